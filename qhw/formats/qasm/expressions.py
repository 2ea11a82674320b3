"""Variables, and the values of expressions."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from qhw.circuit.angles import Angle
from qhw.circuit.conditions import ALWAYS, Cases
from qhw.formats.qasm import syntax, values
from qhw.formats.qasm.budget import Budget
from qhw.formats.qasm.errors import Invalid, Unsupported
from qhw.formats.qasm.measured import Bits, Cell, Logic, flag
from qhw.formats.qasm.values import (
    Duration,
    Qubits,
    described,
    real,
    require_width,
    single_qubit,
    whole,
)

_SYMPY_COST = 10  # tokens that take as long as sympy needs for one part of an expression


class Kind(NamedTuple):
    """A `syntax.Type` with its sizes worked out."""

    name: str
    size: int | None = None
    shape: tuple[int, ...] | None = None


@dataclass(slots=True)
class Variable:
    """
    Attributes:
        kind: What a value is cast to on assignment. A constant has none.
        cases: Those of the branch that declared it.
    """

    value: Any
    kind: Kind | None = None
    cases: Cases | None = None


Names = dict[str, Variable]


class Evaluator:
    """
    Attributes:
        scopes: From the outermost inwards. The first holds all that a gate's body may see.
        subroutines: The file's own functions.
    """

    def __init__(self, budget: Budget, quantum: Mapping[type, Callable[[Any], Any]]) -> None:
        """`quantum` evaluates the nodes that concern the circuit."""
        self._budget, self.logic = budget, Logic(budget)
        self._seen: set[Angle] = set()  # which cost little a second time
        self.scopes: list[Names] = [{}, {}]
        self.subroutines: dict[str, Callable[[list[Any]], Any]] = {}
        self._by_node: dict[type, Callable[[Any], Any]] = {
            str: self._named,
            Bits: self._charged,
            syntax.Unary: self._unary,
            syntax.Chain: self._chain,
            syntax.Index: self._index,
            syntax.Listing: lambda node: list(map(self.value, node.items)),
            syntax.Call: self._call,
            syntax.Cast: lambda node: self.cast(self.value(node.operand), self.kind(node.type)),
            **quantum,
        }

    def value(self, node: syntax.Expression) -> Any:
        evaluate = self._by_node.get(type(node))
        return node if evaluate is None else evaluate(node)

    def angle(self, node: syntax.Expression) -> Any:
        value = self.value(node)
        return value if type(value) is float else real(value)

    def cases(self, value: Any) -> Cases:
        """Those in which it counts as true."""
        if isinstance(value, Bits):
            return self.logic.nonzero(value)
        return ALWAYS if values.binary("!=", value, 0) else []

    @contextmanager
    def within(self, names: Names, outer: int | None = None) -> Iterator[None]:
        """A new scope inside the present ones, or inside only so many of the outermost."""
        before, self.scopes = self.scopes, [*self.scopes[:outer], names]
        try:
            yield
        finally:
            self.scopes = before

    @property
    def is_global(self) -> bool:
        return len(self.scopes) == 2

    def declare(self, name: str, variable: Variable, is_constant: bool = False) -> None:
        if name in self.scopes[-1] or (self.is_global and name in self.scopes[0]):
            raise Invalid(f"{name} is declared twice")
        self.scopes[0 if is_constant and self.is_global else -1][name] = variable

    def variable(self, name: str) -> Variable:
        for scope in reversed(self.scopes):
            if name in scope:
                return scope[name]
        if name not in values.CONSTANTS:
            raise Invalid(f"{name:.60} is not declared")
        return Variable(values.CONSTANTS[name])

    def _named(self, name: str) -> Any:
        value = self.variable(name).value
        if value is None:
            raise Unsupported(f"{name} is read before it has a value. Give it one")
        return self._charged(value) if type(value) is Bits else value

    def _unary(self, node: syntax.Unary) -> Any:
        value = self.value(node.operand)
        if node.operator == "-":
            return self._binary("*", value, -1)
        if node.operator == "!":
            return flag(self.logic.unless(self.cases(value)))
        if isinstance(value, Bits):
            return Bits([Cell(self.logic.unless(c.cases)) for c in value.cells], value.is_signed)
        return not value if isinstance(value, bool) else ~whole(value)

    def _chain(self, node: syntax.Chain) -> Any:
        value = self.value(node.first)
        for operator, operand in node.rest:
            if operator not in ("&&", "||"):
                value = self._binary(operator, value, self.value(operand))
                continue
            cases, is_and = self.cases(value), operator == "&&"
            if cases != ([] if is_and else ALWAYS):
                join = self.logic.both if is_and else self.logic.either
                cases = join(cases, self.cases(self.value(operand)))
            value = flag(cases)
        return value

    def _binary(self, operator: str, a: Any, b: Any) -> Any:
        if operator == "++":
            return self._joined(a, b)
        if type(a) is not Bits and type(b) is not Bits:
            return self._charged(values.binary(operator, a, b))
        bits, other = (a, b) if type(a) is Bits else (b, a)
        if operator in ("==", "!=") and isinstance(other, int):
            equal = self.logic.equal(bits, other)
            return flag(equal if operator == "==" else self.logic.unless(equal))
        widths = [len(operand.cells) for operand in (a, b) if type(operand) is Bits]
        if operator == "&" and widths == [1, 1]:
            return flag(self.logic.both(a.cells[0].cases, b.cells[0].cases))
        if all(type(operand) is not Bits or operand.is_known for operand in (a, b)):
            result = values.binary(operator, a, b)
        else:
            result = self.logic.tabulated(lambda x, y: values.binary(operator, x, y), (a, b))
        is_bitwise = operator in values.BITWISE and type(a) is Bits and not a.is_signed
        return self.cast(result, Kind("bit", max(widths))) if is_bitwise else result

    def _charged(self, value: Any) -> Any:
        """For the work that comes with a value of that size."""
        if type(value) is Bits:
            self._budget.spend(len(value.cells))
        elif type(value) is Angle:
            self._budget.spend(len(value.terms))
            if (size := values.written_size(value)) > len(value.terms) and value not in self._seen:
                self._seen.add(value)
                self._budget.spend(_SYMPY_COST * (size + 20))
        return value

    def _joined(self, a: Any, b: Any) -> Any:
        if type(a) is not type(b) or not isinstance(a, Qubits | Bits | list):
            raise Invalid(f"++ cannot join {described(a)} and {described(b)}")
        joined = [*_items(a), *_items(b)]
        require_width(len(joined))
        self._budget.spend(len(joined))
        return type(a)(joined)

    def _index(self, node: syntax.Index) -> Any:
        base = self.variable(node.base).value if type(node.base) is str else None
        if type(base) is Qubits and type(at := node.selector) is int and 0 <= at < len(base.ids):
            return single_qubit(base.ids[at])  # the common case, ahead of the checks
        base = self.value(node.base) if base is None else base
        if isinstance(base, int):
            kind = self.variable(node.base).kind if type(node.base) is str else None
            base = self._charged(Bits.of(base, (kind and kind.size) or 64))
        if not isinstance(base, Qubits | Bits | list):
            raise Unsupported(f"{described(base)} is indexed, and is no register and no array")
        items = _items(base)
        places = self.places(node, len(items))
        if isinstance(places, int):
            if isinstance(base, list):
                return items[places]
            return single_qubit(items[places]) if type(base) is Qubits else Bits([items[places]])
        return type(base)([items[place] for place in places])

    def places(self, node: syntax.Index, length: int) -> int | list[int]:
        """Those that it selects among so many."""

        def place(index: int) -> int:
            if not -length <= index < length:
                name = node.base if type(node.base) is str else "it"
                raise Invalid(f"the index {index!s:.30} is too large: {name} has the size {length}")
            return index % length

        selector = node.selector
        if type(selector) is syntax.Range:
            step = self._step(selector)
            first, last = (0, -1) if step > 0 else (-1, 0)
            start = place(first if selector.start is None else whole(self.value(selector.start)))
            stop = place(last if selector.stop is None else whole(self.value(selector.stop)))
            places = list(_inclusive(start, step, stop))
        elif isinstance(chosen := self.value(selector), list):
            places = [place(whole(index)) for index in chosen]
        else:
            return place(whole(chosen))
        if not places:
            raise Invalid("a slice is empty")
        self._budget.spend(len(places))
        return places

    def _step(self, node: syntax.Range) -> int:
        step = 1 if node.step is None else whole(self.value(node.step))
        if not step:
            raise Invalid("a range has a step of 0")
        return step

    def rounds(self, node: syntax.Expression) -> tuple[Sequence[Any], int]:
        """The values of a loop, and their number, which may be too large for `len`."""
        if type(node) is syntax.Range:
            start, stop = whole(self.value(node.start)), whole(self.value(node.stop))
            step = self._step(node)
            return _inclusive(start, step, stop), max(0, (stop - start) // step + 1)
        value = self.value(node)
        if isinstance(value, Bits):
            return [flag(cell.cases) for cell in value.cells], len(value.cells)
        if not isinstance(value, list):
            raise Invalid(f"a loop cannot go through {described(value)}")
        return value, len(value)

    def _call(self, node: syntax.Call) -> Any:
        name, arguments = node.name, list(map(self.value, node.arguments))
        if name in self.subroutines:
            return self.subroutines[name](arguments)
        match name, arguments:
            case _ if values.FUNCTIONS.get(name) == len(arguments):
                return self._charged(values.function(name, *arguments))
            case "popcount", [value]:
                if not isinstance(value, Bits):
                    return whole(value).bit_count()
                return self.logic.tabulated(int.bit_count, [Bits(value.cells)])
            case (("rotl" | "rotr"), [Bits(cells), distance]):
                cut = whole(distance) * (1 if name == "rotr" else -1) % len(cells)
                return Bits([*cells[cut:], *cells[:cut]])
            case (("rotl" | "rotr"), [_, _]):
                raise Unsupported(f"{name} is of a number. Cast it to bits")
            case "sizeof", [list() as array, *axis] if len(axis) < 2:
                for _ in range(whole(*axis) if axis else 0):
                    if not (array and isinstance(array[0], list)):
                        raise Invalid("sizeof asks for a dimension that the array lacks")
                    array = array[0]
                return len(array)
        raise Invalid(f"there is no function {name:.60} for {len(arguments)} such argument(s)")

    def kind(self, node: syntax.Type) -> Kind:
        size = None if node.size is None else whole(self.value(node.size))
        shape = None if node.shape is None else tuple(whole(self.value(n)) for n in node.shape)
        if min((1 if size is None else size, *(shape or ()))) < 1:
            raise Invalid("a size must be at least 1")
        require_width(size or 0)
        self._budget.spend(_SYMPY_COST * math.prod(shape or (0,)) + (size or 0))
        return Kind(node.kind, size, shape)

    def cast(self, value: Any, kind: Kind) -> Any:
        """A copy, but for qubits and for an array of no given shape."""
        name, size, shape = kind
        if shape is not None:
            if not isinstance(value, list) or (shape and len(value) != shape[0]):
                raise Invalid(f"expected an array of that shape, but found {described(value)}")
            self._budget.spend(len(value) * (size or 1))
            inner = kind._replace(shape=shape[1:] or None)
            return [self.cast(item, inner) for item in value] if shape else value
        if name in ("qubit", "duration"):
            if type(value) is not (Qubits if name == "qubit" else Duration):
                raise Invalid(f"expected a {name}, but found {described(value)}")
            if isinstance(value, Qubits) and len(value.ids) != (size or 1):
                raise Invalid(f"expected {size or 1} qubit(s), but found {len(value.ids)}")
            return value
        if name == "bool":
            return flag(self.cases(value))
        if name == "bit":
            if isinstance(value, float):
                raise Unsupported("the bits of a real number are taken")
            self._budget.spend(width := size or 1)
            return value.resized(width) if type(value) is Bits else Bits.of(whole(value), width)
        if name in ("int", "uint"):
            return _integer(value, size, name == "int")
        if name == "angle":
            return _angle(value, size)
        return values.number(value) if name == "complex" else real(value)


def _items(value: Qubits | Bits | list[Any]) -> Sequence[Any]:
    return (
        value.ids
        if isinstance(value, Qubits)
        else value.cells
        if isinstance(value, Bits)
        else value
    )


def _inclusive(start: int, step: int, stop: int) -> range:
    return range(start, stop + (1 if step > 0 else -1), step)


def _integer(value: Any, size: int | None, is_signed: bool) -> Any:
    if type(value) is Bits and not value.is_known:
        if size is None:
            return value.resized(len(value.cells), value.is_signed)
        return value.resized(size, is_signed)
    number = int(value) if isinstance(value, float) else whole(value)
    if size is None:
        return number
    offset = 1 << size - 1 if is_signed else 0
    return (number + offset) % (1 << size) - offset


def _angle(value: Any, size: int | None) -> Any:
    """From 0 to 2π, in 2^size steps."""
    if type(value) is Bits:
        return math.tau * (whole(value) / (1 << len(value.cells)))
    angle = real(value)
    if not isinstance(angle, float):
        return angle
    steps = 1 << min(size or 64, 64)
    return (
        angle % math.tau
        if steps >> 50
        else round(angle / math.tau % 1 * steps) % steps * math.tau / steps
    )
