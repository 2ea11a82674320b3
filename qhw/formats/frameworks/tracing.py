"""Stand-ins for a function's arguments, which record the arithmetic that it does on them."""

import operator
from collections.abc import Callable
from functools import partial
from numbers import Integral, Number
from typing import Any, NoReturn

import numpy as np
import sympy

from qhw.circuit.parameters import element
from qhw.core import limits
from qhw.core.errors import InputError, require_count

# NumPy calls the method of a function's name on each object in an array.
_FUNCTIONS = {
    **{name: name for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "exp", "log", "sqrt")},
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "tan2")},
    **{"__abs__": "Abs", "fabs": "Abs"},
}
_OPERATORS = ("add", "sub", "mul", "truediv", "pow", "mod")
_ON_THE_VALUE = ("bool", "float", "complex", "index", "eq", "ne", "lt", "le", "gt", "ge")


class Traced:
    """A real number that is not known yet. Whatever would need its value raises a TypeError, so
    that no branch is taken in silence.
    """

    def __init__(self, expression: Any) -> None:
        self.expression = expression

    def __repr__(self) -> str:
        return str(self.expression)

    def __neg__(self) -> "Traced":
        return Traced(-self.expression)

    def __pos__(self) -> "Traced":
        return self

    def conjugate(self) -> "Traced":
        return Traced(self.expression.xreplace({sympy.I: -sympy.I}))  # its symbols are real

    def _needs_value(self, *_: Any) -> NoReturn:
        raise TypeError(f"it needs the value of {self}")


def _method(function: Callable[..., Any], reflected: bool = False) -> Callable[..., Any]:
    def applied(*operands: Any) -> Any:
        if not all(isinstance(one, Traced | Number) for one in operands):
            return NotImplemented
        parts = [getattr(one, "expression", one) for one in operands]
        return Traced(function(*parts[:: -1 if reflected else 1]))

    return applied


for _name, _function in _FUNCTIONS.items():
    setattr(Traced, _name, _method(getattr(sympy, _function)))
for _name in _OPERATORS:
    setattr(Traced, f"__{_name}__", _method(getattr(operator, _name)))
    setattr(Traced, f"__r{_name}__", _method(getattr(operator, _name), reflected=True))
for _name in _ON_THE_VALUE:
    setattr(Traced, f"__{_name}__", Traced._needs_value)


class Probe(Traced):
    """An argument of unknown shape, which learns it from the indices that are asked of it."""

    def __init__(self, name: str, at: tuple[int, ...] = (), seen: set | None = None) -> None:
        super().__init__(sympy.Symbol(element(name, at)))
        self._name, self._at, self._seen = name, at, set() if seen is None else seen
        self._seen.add(at)

    def __getitem__(self, key: Any) -> "Probe":
        parts = [part for part in (key if type(key) is tuple else (key,)) if part is not Ellipsis]
        if not all(isinstance(part, Integral) and int(part) >= 0 for part in parts):
            self.__iter__()
        return Probe(self._name, (*self._at, *map(int, parts)), self._seen)

    def __iter__(self) -> NoReturn:
        raise TypeError(f"it needs the shape of {self._name}")

    def least_shape(self) -> tuple[int, ...]:
        axes = range(max(map(len, self._seen)))
        return tuple(1 + max(at[axis] for at in self._seen if len(at) > axis) for axis in axes)


def symbolic(name: str, shape: tuple[int, ...]) -> Any:
    """An array of the symbols name[0,0], name[0,1], ..., or the one symbol for the shape ()."""
    require_count(f"The size of {name}", int(np.prod(shape, dtype=object)), limits.GATES)
    array = np.empty(shape, dtype=object)
    for index in np.ndindex(shape):
        array[index] = Traced(sympy.Symbol(element(name, index)))
    return array[()]


def traced_in(value: Any) -> list[Any]:
    """The expressions in a stand-in or an array of them, row by row."""
    items = value.flat if isinstance(value, np.ndarray) and value.dtype == object else [value]
    return [item.expression for item in items if isinstance(item, Traced)]


def with_shapes(qnode: Any, /, **shapes: int | tuple[int, ...]) -> Any:
    """A PennyLane QNode whose arguments are arrays of symbols, to give wherever a circuit goes.

    Only one that takes an argument whole needs this, as a template does. With `weights=(2, 3)` its
    symbols are weights[0,0] to weights[1,2], and a vector holds them as `weights.ravel()` does.
    """
    if not callable(qnode):
        raise InputError(f"with_shapes takes a QNode, not a {type(qnode).__name__}.")
    arrays = {}
    for name, shape in shapes.items():
        axes = shape if isinstance(shape, tuple | list) else (shape,)
        arrays[name] = symbolic(name, tuple(require_count(f"A size of {name}", n) for n in axes))
    return partial(qnode, **arrays)
