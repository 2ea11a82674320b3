"""Counts measured elsewhere. Their bit order is stated, never guessed."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import cirq
import numpy as np

from qhw.compiler.cirq_json import from_cirq_json
from qhw.core.errors import InputError, unknown
from qhw.core.records import read_json
from qhw.core.tables import Sheet
from qhw.simulate.measure import require_size

BIT_ORDERS = ("qiskit", "cirq")
"""The first measured bit is the rightmost character of Qiskit's strings, and the leftmost of Cirq's."""


def load_counts(source: Any) -> Any:
    """A JSON file's contents, or a table with the columns bits, count and perhaps circuit."""
    if not isinstance(source, str | os.PathLike):
        return source
    if Path(source).suffix.lower() == ".json":
        return from_cirq_json(read_json(source))
    sheet = Sheet(source, "bits", "bitstring", "bit string")
    bits, counts = (
        sheet.column(sheet.anchor),
        sheet.numbers([sheet.first_of("count", "counts")]).iloc[:, 0],
    )
    circuits = sheet.column("circuit") if sheet.has("circuit") else dict.fromkeys(bits, "")
    found: dict[str, Counter[str]] = {}
    for row, count in counts.items():
        found.setdefault(str(circuits[row]).strip(), Counter())[str(bits[row]).strip(" '\"=")] += (
            count
        )
    return found if sheet.has("circuit") else found[""]


def count_vector(
    counts: Any, width: int, keys: Sequence[str], bit_order: str | None, name: str
) -> np.ndarray:
    """One circuit's counts as [2^width], in the order of `qhw.probabilities`.

    Args:
        counts: Bit strings with their counts; a `cirq.Result`; or bits as [shots, width].
        keys: Of the circuit's measurements, for a `cirq.Result`.
    """
    require_size(2**width)
    if isinstance(counts, cirq.Result):
        found = counts.measurements
        if len(found) > 1 and set(found) != set(keys):
            raise InputError(f"{name} has the measurement keys {sorted(found)}, not {list(keys)}.")
        counts = np.hstack([found[key] for key in (keys if len(found) > 1 else found)])
    if isinstance(counts, np.ndarray):
        if counts.shape[1:] != (width,) or not counts.size or not np.isin(counts, (0, 1)).all():
            raise InputError(
                f"{name} must be bits as [shots, {width}], not of shape {counts.shape}."
            )
        return np.bincount(counts.astype(int) @ (1 << np.arange(width))[::-1], minlength=2**width)
    if not isinstance(counts, Mapping):
        raise InputError(f"{name} must map bit strings to counts, or be a cirq.Result.")
    if bit_order is None:
        raise InputError(
            "State the bit order of the counts: qiskit if the first measured bit is the rightmost "
            "character, or cirq if it is the leftmost."
        )
    if bit_order not in BIT_ORDERS:
        raise unknown("bit order", bit_order, BIT_ORDERS)
    vector = np.zeros(2**width, int)
    for key, count in counts.items():
        text = str(key).replace(" ", "")
        if isinstance(key, int | np.integer) or re.fullmatch(r"0x[0-9a-fA-F]+", text):
            text = f"{int(text, 0):0{width}b}"
        if not re.fullmatch(f"[01]{{{width}}}", text):
            lost = " A spreadsheet drops leading zeros unless the column is text." * (
                len(text) < width
            )
            raise InputError(
                f"{name} measures {width} bits, and {key!r} is not {width} of 0 and 1.{lost}"
            )
        if (
            not isinstance(count, int | float | np.number)
            or not 0 <= count < 2**53
            or float(count) % 1
        ):
            raise InputError(f"{name}: {key} has {count!r}, which is not a count of shots.")
        vector[int(text[::-1] if bit_order == "qiskit" else text, 2)] += int(count)
    if not vector.any():
        raise InputError(f"{name} has no shots.")
    return vector
