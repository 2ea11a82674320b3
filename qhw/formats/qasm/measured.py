"""Classical bits, whose values may depend on what was measured, and arithmetic on them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from qhw.circuit.conditions import ALWAYS, Cases, both, true_rows, unless
from qhw.core import limits
from qhw.core.errors import LimitError
from qhw.formats.qasm.budget import Budget
from qhw.formats.qasm.errors import Unsupported


@dataclass(eq=False, slots=True)
class Cell:
    """One bit, shared by its aliases, with the cases of readings in which it is 1."""

    cases: Cases

    @property
    def reading(self) -> int | None:
        """The one that it is a plain copy of."""
        match self.cases:
            case [[(reading, True)]]:
                return reading
        return None

    @property
    def is_known(self) -> bool:
        return not self.cases or self.cases == ALWAYS


@dataclass(frozen=True, eq=False, slots=True)
class Bits:
    """A whole number, with its lowest bit first."""

    cells: Sequence[Cell]
    is_signed: bool = False

    @staticmethod
    def of(value: int, width: int) -> "Bits":
        return Bits([Cell(ALWAYS if value >> at & 1 else []) for at in range(width)])

    @property
    def is_known(self) -> bool:
        return all(cell.is_known for cell in self.cells)

    def number(self, ones: Iterable[object] | None = None) -> int:
        """Its value if it is known, or else for these values of its bits."""
        ones = (cell.cases for cell in self.cells) if ones is None else ones
        value, width = sum(1 << at for at, one in enumerate(ones) if one), len(self.cells)
        return value - (1 << width) if self.is_signed and value >> width - 1 else value

    def resized(self, width: int, is_signed: bool = False) -> "Bits":
        """A copy, cut or padded."""
        kept = [cell.cases for cell in self.cells[:width]]
        padding = [self.cells[-1].cases if self.is_signed else []] * (width - len(kept))
        return Bits([Cell(cases) for cases in kept + padding], is_signed)


def flag(cases: Cases) -> Bits:
    return Bits([Cell(cases)])


class Logic:
    """Tests of many bits stay one case where they can. The rest go through a table of all readings."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget

    def both(self, first: Cases, second: Cases) -> Cases:
        self._budget.spend(_size(first) * len(second) + _size(second) * len(first))
        return both(first, second)

    def unless(self, cases: Cases) -> Cases:
        if len(cases) > 1 and len(_readings([cases])) <= limits.CONDITION_BITS:
            return self.tabulated(lambda one: not one, [flag(cases)]).cells[0].cases
        result = ALWAYS
        for case in cases:
            self._budget.spend(len(case) ** 2)
            result = self.both(result, unless([case]))
        return result

    def either(self, first: Cases, second: Cases) -> Cases:
        return first + self.both(self.unless(first), second)

    def choice(self, cases: Cases, then: Cases, otherwise: Cases) -> Cases:
        if then == otherwise:
            return then
        return self.both(cases, then) + self.both(self.unless(cases), otherwise)

    def equal(self, bits: Bits, value: int) -> Cases:
        """By the pattern of bits, since the specification's examples test int[2](c) == 3."""
        width = len(bits.cells)
        if not (-(1 << width - 1) if bits.is_signed else 0) <= value < 1 << width:
            return []
        plain, result = dict[int, bool](), ALWAYS
        for at, cell in enumerate(bits.cells):
            one, reading = bool(value >> at & 1), cell.reading
            if reading is not None:
                if plain.setdefault(reading, one) != one:
                    return []
            elif cell.is_known:
                result = result if bool(cell.cases) == one else []
            else:
                result = self.both(result, cell.cases if one else self.unless(cell.cases))
        return self.both(result, [tuple(plain.items())])

    def nonzero(self, bits: Bits) -> Cases:
        return bits.cells[0].cases if len(bits.cells) == 1 else self.unless(self.equal(bits, 0))

    def tabulated(self, function: Callable[..., Any], operands: Sequence[Any]) -> Bits:
        """The function of whole numbers, of which some are `Bits`."""
        cells = [cell for bits in operands if isinstance(bits, Bits) for cell in bits.cells]
        readings = _readings(cell.cases for cell in cells)
        if len(readings) > limits.CONDITION_BITS:
            raise LimitError(
                f"An expression reads {len(readings)} measured bits; the limit is "
                f"{limits.CONDITION_BITS}. Compare a register with a number, which has no limit."
            )
        self._budget.spend(
            (len(cells) + sum(len(cell.cases) for cell in cells) + 4) << len(readings)
        )
        rows = product(*[((reading, False), (reading, True)) for reading in readings])
        values = [
            function(*[_in_row(operand, row) for operand in operands]) for row in map(set, rows)
        ]
        if not all(isinstance(value, int) for value in values):
            raise Unsupported("a real number depends on a measurement. Put each gate under an if")
        is_signed = min(values) < 0
        width = max(1, *(value.bit_length() for value in values)) + is_signed
        self._budget.spend(width << len(readings))

        def cell(at: int) -> Cell:
            ones = true_rows([bool(value >> at & 1) for value in values])
            pairs = (zip(readings, row, strict=True) for row in ones)
            return Cell([tuple((r, bool(v)) for r, v in row if v is not None) for row in pairs])

        return Bits([cell(at) for at in range(width)], is_signed)


def _size(cases: Cases) -> int:
    return sum(len(case) + 1 for case in cases)


def _readings(bits: Iterable[Cases]) -> list[int]:
    return sorted({reading for cases in bits for case in cases for reading, _ in case})


def _in_row(operand: Any, row: set[tuple[int, bool]]) -> Any:
    if not isinstance(operand, Bits):
        return operand
    return operand.number(any(map(row.issuperset, cell.cases)) for cell in operand.cells)
