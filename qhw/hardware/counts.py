"""Counts measured elsewhere. Their bit order is stated, never guessed."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import cirq
import numpy as np

from qhw.core import limits
from qhw.core.errors import InputError, require_count, unknown
from qhw.core.records import read_json
from qhw.core.tables import Sheet
from qhw.engines import require_result_size
from qhw.formats import from_cirq_json

BIT_ORDERS = ("qiskit", "cirq")
"""The first measured bit is the last of a string or a row for Qiskit, and the first for Cirq."""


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
    if counts.empty or (counts < 0).any():
        raise InputError(f"{source} must have rows whose counts are 0 or more.")
    circuits = sheet.column("circuit") if sheet.has("circuit") else dict.fromkeys(bits, "")
    found: dict[str, Counter[str]] = {}
    for row, count in counts.items():
        found.setdefault(str(circuits[row]).strip(), Counter())[str(bits[row]).strip(" '\"=")] += (
            count
        )
    return found if sheet.has("circuit") else found[""]


def count_vector(
    counts: Any, width: int, keys: Mapping[str, int], bit_order: str | None, name: str
) -> np.ndarray:
    """One circuit's counts as [2^width], in the order of `qhw.probabilities`."""
    require_result_size(2**width)
    outcomes, seen = count_table(counts, width, keys, bit_order, name)
    vector = np.zeros(2**width, int)
    np.add.at(vector, outcomes @ (1 << np.arange(width))[::-1], seen)
    return vector


def count_table(
    counts: Any, width: int, keys: Mapping[str, int], bit_order: str | None, name: str
) -> tuple[np.ndarray, np.ndarray]:
    """Outcomes as [rows, width], the first measured bit first, and the count of each row.

    Args:
        counts: Bit strings with their counts; a `cirq.Result`; or bits as [shots, width].
        keys: For a `cirq.Result`, the width of each of the circuit's measurements, in order.
    """
    if bit_order is not None and bit_order not in BIT_ORDERS:
        raise unknown("bit order", bit_order, BIT_ORDERS)
    if isinstance(counts, Mapping):
        return _from_strings(counts, width, bit_order, name)
    if isinstance(counts, cirq.Result):
        if bit_order == "qiskit":
            raise InputError("A cirq.Result has its own bit order, not qiskit's. Leave it out.")
        counts = _bits_of(counts, keys, name)
    bits = _bit_array(counts, width, name)
    return bits[:, ::-1] if bit_order == "qiskit" else bits, np.ones(len(bits), int)


def _bits_of(result: cirq.Result, keys: Mapping[str, int], name: str) -> np.ndarray:
    records = {key: np.asarray(record) for key, record in result.records.items()}
    if not records or any(r.ndim != 3 or r.dtype.kind not in "biuf" for r in records.values()):
        raise InputError(f"{name} has a cirq.Result with no measured bits.")
    for key, record in records.items():
        if record.shape[1] != 1:
            raise InputError(
                f"{name} has the measurement key {key!r} {record.shape[1]} times, so its bits "
                "cannot be told apart. Give each measurement its own key."
            )
    if len(records) == 1 and len(keys) <= 1:  # a lone key may have any name
        return next(iter(records.values()))[:, 0]
    widths = {key: record.shape[2] for key, record in records.items()}
    if widths != keys:
        raise InputError(
            f"{name} has the measurement keys and widths {dict(keys)}, but the result {widths}."
        )
    if len({len(record) for record in records.values()}) > 1:
        raise InputError(f"{name} has a cirq.Result whose keys differ in their number of shots.")
    return np.hstack([records[key][:, 0] for key in keys])


def _bit_array(counts: Any, width: int, name: str) -> np.ndarray:
    try:
        bits = np.asarray(counts)
    except ValueError:  # rows of different lengths
        bits = np.asarray(None)
    if bits.dtype.kind not in "biuf" or not bits.ndim:
        raise InputError(
            f"{name} needs bit strings with their counts, a cirq.Result, or bits as "
            f"[shots, {width}]. Of Qiskit's results, give get_counts()."
        )
    if bits.shape[1:] != (width,) or not bits.size or not np.isin(bits, (0, 1)).all():
        raise InputError(
            f"{name} needs 0s and 1s as [shots, {width}], not this array of shape {bits.shape}."
        )
    return bits.astype(int)


def _from_strings(
    counts: Mapping[Any, Any], width: int, bit_order: str | None, name: str
) -> tuple[np.ndarray, np.ndarray]:
    if bit_order is None:
        raise InputError(
            "State the bit order of the counts: qiskit if the first measured bit is the rightmost "
            "character, or cirq if it is the leftmost."
        )
    outcomes, seen = [], []
    for key, count in counts.items():
        text = str(key).replace(" ", "")
        is_number = isinstance(key, int | np.integer) and not isinstance(key, bool)
        if is_number or re.fullmatch(r"0x[0-9a-fA-F]+", text):
            text = f"{int(text, 0):0{width}b}"
        if not re.fullmatch(f"[01]{{{width}}}", text):
            lost = " A spreadsheet drops leading zeros unless the column is text." * (
                len(text) < width
            )
            raise InputError(
                f"{name} measures {width} bits, and {key!r} is not {width} of 0 and 1.{lost}"
            )
        if (
            not isinstance(count, int | float | np.integer | np.floating)
            or isinstance(count, bool)
            or not 0 <= count < 2**53
            or float(count) % 1
        ):
            raise InputError(f"{name}: {key} has {count!r}, which is not a count of shots.")
        outcomes.append([bit == "1" for bit in (text[::-1] if bit_order == "qiskit" else text)])
        seen.append(int(count))
    require_count(f"{name}'s number of shots", max(1, sum(seen)), limits.SHOTS)
    if not any(seen):
        raise InputError(f"{name} has no shots.")
    return np.array(outcomes), np.array(seen)


def by_name(counts: Any, names: list[str]) -> Mapping[str, Any]:
    """The counts of just these circuits, from a mapping or from a list in their order."""
    if isinstance(counts, Sequence) or (isinstance(counts, np.ndarray) and counts.ndim):
        if len(counts) != len(names):
            raise InputError(
                f"The job has {len(names):,} circuits, and there are counts for {len(counts):,}. "
                f"Name each, as in {names[0]}."
            )
        return dict(zip(names, counts, strict=True))
    if not isinstance(counts, Mapping):
        raise InputError(
            "counts must map each circuit's name to its counts, or list them in order."
        )
    missing, foreign = (
        [n for n in names if n not in counts],
        sorted(map(str, counts.keys() - set(names))),
    )
    problems = [
        f"{what} {', '.join(found[:5])}" + f" and {len(found) - 5:,} more" * (len(found) > 5)
        for what, found in (
            ("Counts are missing for", missing),
            ("The job has no circuit", foreign),
        )
        if found
    ]
    if problems:
        raise InputError(". ".join(problems) + ".")
    return counts
