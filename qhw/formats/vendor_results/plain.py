"""Bit strings, numbers and rows of bits that do not say whose they are."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from qhw.core.errors import InputError
from qhw.formats.vendor_results.ibm import of_counts
from qhw.formats.vendor_results.ionq import has_decimal_keys, of_histogram
from qhw.formats.vendor_results.shots import Shots, bits_of_rows, bits_of_strings, weights_of

_SEPARATORS = str.maketrans("", "", " ,()[]")
_NUMPY_SCALAR = re.compile(r"np\.\w+")  # as in str() of pytket's tuples


def read_plain_counts(counts: Any, lengths: Sequence[int], order: str | None, name: str) -> Shots:
    """Rows and tuples of bits are in Cirq's order unless another is stated. Strings need one.

    Args:
        lengths: How many bits an outcome may have. A number has the first of them.
    """
    is_listed = isinstance(counts, list | tuple) or getattr(counts, "ndim", 0) == 1
    if is_listed and len(counts) and all(isinstance(shot, str) for shot in counts):
        counts = Counter(map(str, counts))
        if all(shot.startswith("0x") for shot in counts):
            return of_counts(counts)
    if not isinstance(counts, Mapping):
        return _turned(Shots.listed(name, "cirq", _rows(counts, lengths, name)), order)
    if not counts:
        raise InputError(f"{name} has no shots.")
    texts = [_text(key, lengths[0]) for key in counts]
    wrong = [
        key for key, text in zip(counts, texts, strict=True) if not _fits(text, lengths, texts[0])
    ]
    is_decimal = has_decimal_keys(counts)
    if order == "ionq" or (wrong and is_decimal and _are_chances(weights_of(counts, name))):
        return of_histogram(counts)
    if order is None and not all(isinstance(key, tuple) or "," in str(key) for key in counts):
        raise InputError(
            "State the bit order of the counts: qiskit if the first measured bit is the rightmost "
            "character, or cirq if it is the leftmost"
            + ", or ionq for its decimal keys" * is_decimal
            + "."
        )
    if wrong:
        width = min(lengths)
        lost = " A spreadsheet drops leading zeros unless the column is text."
        raise InputError(
            f"{name} measures {width} bits, and {wrong[0]!r:.80} is not {width} of 0 and 1."
            + lost * (len(str(wrong[0])) < width)
            + " For IonQ's decimal keys, the bit order is ionq." * is_decimal
        )
    weights = weights_of(counts, name)
    are_chances = _are_chances(weights) and any(isinstance(c, float) for c in counts.values())
    bits = bits_of_strings(texts, name)
    return _turned(Shots(name, "cirq", bits, weights, are_probabilities=are_chances), order)


def _text(key: Any, width: int) -> str:
    if isinstance(key, int | np.integer) and not isinstance(key, bool):
        return f"{key:0{width}b}"
    return _NUMPY_SCALAR.sub("", str(key)).translate(_SEPARATORS)


def _fits(text: str, lengths: Sequence[int], first: str) -> bool:
    is_alike = len(text) == len(first) or len(first) not in lengths
    return len(text) in lengths and is_alike and not text.strip("01")


def _are_chances(weights: np.ndarray) -> bool:
    return 0.9 < weights.sum() < 1.1


def _rows(counts: Any, lengths: Sequence[int], name: str) -> np.ndarray:
    width = min(lengths)
    if not isinstance(counts, Sequence) and not hasattr(counts, "__array__"):
        is_job = hasattr(counts, "result") or hasattr(counts, "results")
        raise InputError(
            f"{name} needs a vendor's result, bit strings with their counts, or bits as "
            f"[shots, {width}], not a {type(counts).__name__}."
            + " Of a job or task, give its result."
            * is_job
        )
    bits = bits_of_rows(counts, f"{name}, with bits as [shots, {width}],")
    if bits.shape[1] not in lengths or not len(bits):
        raise InputError(
            f"{name} needs 0s and 1s as [shots, {width}], not this array of shape {bits.shape}."
        )
    return bits


def _turned(shots: Shots, order: str | None) -> Shots:
    if order == "ionq":
        raise InputError(f"{shots.origin} has rows of bits, not IonQ's decimal keys.")
    return replace(shots, bits=shots.bits[:, ::-1], order=order) if order == "qiskit" else shots
