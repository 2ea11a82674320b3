"""One circuit's measured bits, and what its format says about each column."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from qhw.core import limits
from qhw.core.errors import InputError, LimitError


@dataclass(frozen=True, eq=False)
class Shots:
    """With neither `registers` nor `qubits`, the columns are the classical bits as declared.

    Attributes:
        origin: What it was read from, as the subject of a sentence.
        order: The bit order of that format's own strings, which a user may state too.
        bits: [outcomes, columns].
        weights: For each outcome, its count or, if they add up to 1, perhaps its probability.
        registers: The name and size of each, as they follow each other with bit 0 first. A size of
            0 is one that only the circuit can tell.
        qubits: The number of the qubit in each column.
        is_open_ended: The outcomes were numbers, so any further column is 0.
        shots: Behind probabilities, if the format says.
    """

    origin: str
    order: str
    bits: np.ndarray
    weights: np.ndarray
    registers: Mapping[str, int] | None = None
    qubits: tuple[int, ...] | None = None
    is_open_ended: bool = False
    are_probabilities: bool = False
    shots: int | None = None

    def __post_init__(self) -> None:
        if not len(self.bits) or not self.bits.shape[1]:
            raise InputError(f"{self.origin} has no measured bits.")
        for name, size in (self.registers or {}).items():
            if not isinstance(name, str) or not isinstance(size, int) or size < 0:
                raise InputError(f"{self.origin} has a register without a name or a size.")
        if self.qubits is not None and len(set(self.qubits)) != self.bits.shape[1]:
            raise InputError(
                f"{self.origin} has {self.bits.shape[1]} bits a shot, for the qubits {self.qubits}."
            )

    @staticmethod
    def listed(origin: str, order: str, bits: np.ndarray, **labels: Any) -> "Shots":
        """From one row for each shot."""
        return Shots(origin, order, bits, np.ones(len(bits), int), **labels)

    @staticmethod
    def by_register(origin: str, order: str, registers: Mapping[str, np.ndarray]) -> "Shots":
        """From [shots, size] for each."""
        if not registers:
            raise InputError(f"{origin} has no measured bits.")
        if len({len(bits) for bits in registers.values()}) > 1:
            raise InputError(f"{origin} has keys that differ in their number of shots.")
        sizes = {name: bits.shape[1] for name, bits in registers.items()}
        return Shots.listed(origin, order, np.hstack(list(registers.values())), registers=sizes)


def bits_of_rows(rows: Any, origin: str) -> np.ndarray:
    try:
        bits = np.asarray(rows)
    except ValueError:  # rows of different lengths
        bits = np.asarray(None)
    if bits.ndim != 2 or bits.dtype.kind not in "biuf" or ((bits != 0) & (bits != 1)).any():
        raise InputError(f"{origin} needs 0s and 1s, in one row of the same length for each shot.")
    return bits.astype(np.uint8)


def bits_of_strings(strings: Iterable[str], origin: str) -> np.ndarray:
    """The leftmost character first. Spaces between registers are dropped."""
    texts = [text.replace(" ", "") for text in strings]
    digits = np.frombuffer("".join(texts).encode(), np.uint8) - np.uint8(ord("0"))
    if len(set(map(len, texts))) != 1 or (digits > 1).any():
        raise InputError(f"{origin} needs strings of 0 and 1, all of the same length.")
    return digits.reshape(len(texts), len(texts[0]))


def bits_of_numbers(numbers: Sequence[int], origin: str, width: int | None = None) -> np.ndarray:
    """The least significant first."""
    needed = max((number.bit_length() for number in numbers), default=0)
    width = max(needed, 1) if width is None else width
    if needed > width or min(numbers, default=0) < 0:
        raise InputError(f"{origin} has an outcome that does not fit its {width} bits.")
    require_width(width, len(numbers), origin)
    packed = b"".join(number.to_bytes((width + 7) // 8, "little") for number in numbers)
    rows = np.frombuffer(packed, np.uint8).reshape(len(numbers), (width + 7) // 8)
    return np.unpackbits(rows, axis=1, count=width, bitorder="little")


def gathered(
    columns: np.ndarray, places: Sequence[tuple[str, int]], origin: str
) -> tuple[np.ndarray, dict[str, int]]:
    """Columns that each name a register and an index, as whole registers and their sizes."""
    if len(set(places)) != columns.shape[1] or any(index < 0 for _, index in places):
        raise InputError(f"{origin} does not name each of its {columns.shape[1]} bits once.")
    sizes: dict[str, int] = {}
    for name, index in places:
        sizes[name] = max(sizes.get(name, 0), index + 1)
    require_width(sum(sizes.values()), len(columns), origin)
    starts = dict(zip(sizes, np.cumsum([0, *sizes.values()]).tolist(), strict=False))
    bits = np.zeros((len(columns), sum(sizes.values())), np.uint8)
    bits[:, [starts[name] + index for name, index in places]] = columns
    return bits, sizes


def weights_of(counts: Mapping[Any, Any], origin: str) -> np.ndarray:
    for key, count in counts.items():
        is_number = isinstance(count, int | float | np.integer | np.floating)
        if not is_number or isinstance(count, bool) or not 0 <= count < 2**53:
            raise InputError(f"{origin}: {key} has {count!r:.40}, which is not a count of shots.")
    return np.array(list(counts.values()), float)


def require_width(width: int, outcomes: int, origin: str) -> None:
    if width * outcomes > limits.FILE_BYTES * 8:
        raise LimitError(f"{origin} has more than the limit of {limits.FILE_BYTES * 8:,} bits.")
