"""The values of OpenQASM's expressions, and arithmetic on those that no measurement affects.

Besides the classes here and `Bits`, they are Python's numbers, lists, and, for what depends on an
input, `Angle`s.
"""

import cmath
import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import sympy

from qhw.circuit.angles import Angle
from qhw.core import limits
from qhw.core.errors import InputError, LimitError, QhwError
from qhw.formats.expressions import applied
from qhw.formats.qasm.errors import Invalid, Unsupported
from qhw.formats.qasm.measured import Bits

_MOST_BITS = limits.DEVICE_QUBITS + 1  # so that any register can be compared with a number
_DEEPEST = 60  # sympy recurses several times for each level of an angle, to print or derive it


@dataclass(frozen=True, slots=True)
class Qubits:
    """A register or a part of one, or else a single qubit, which repeats beside a register."""

    ids: Sequence[int]
    is_single: bool = False


@cache
def single_qubit(id_: int) -> Qubits:
    return Qubits((id_,), True)


@dataclass(frozen=True, slots=True)
class Duration:
    nanos: float
    ticks: float = 0.0


CONSTANTS = {"pi": math.pi, "π": math.pi, "tau": math.tau, "τ": math.tau}
CONSTANTS |= {"euler": math.e, "ℇ": math.e}


def require_width(count: int) -> None:
    if count > limits.DEVICE_QUBITS:
        raise LimitError(
            f"It declares more than the limit of {limits.DEVICE_QUBITS:,} qubits or bits."
        )


def described(value: Any) -> str:
    kinds = {Qubits: "a qubit", Bits: "a bit", Duration: "a duration", list: "an array"}
    if value is None:
        return "a subroutine that returns nothing"
    return kinds.get(type(value), "an input" if isinstance(value, Angle) else f"{value!r:.30}")


def number(value: Any) -> Any:
    """A number or a symbolic one."""
    if isinstance(value, int | float | complex | Angle):
        return value
    if not isinstance(value, Bits):
        raise Invalid(f"expected a number, but found {described(value)}")
    if not value.is_known:
        raise Unsupported("a number depends on a measurement. Put each gate under an if")
    return value.number()


def whole(value: Any) -> int:
    value = number(value)
    if isinstance(value, Angle):
        raise Unsupported("an input may stand only in an angle")
    if not isinstance(value, int):
        raise Invalid(f"expected a whole number, but found {value}")
    return int(value)


def real(value: Any) -> Any:
    """A float or a symbolic one."""
    value = number(value)
    if isinstance(value, complex):
        raise Invalid(f"expected a real number, but found {value}")
    if isinstance(value, int) and value.bit_length() > 1023:
        raise Invalid("a number is too large")
    return value if isinstance(value, Angle) else float(value)


def bounded(value: Any) -> Any:
    """Checked at every step, so that a tower of powers stops at its first floor that overflows."""
    if type(value) is float and math.isfinite(value):
        return value
    if isinstance(value, Angle):
        if written_size(value) > limits.ANGLE_TERMS:
            raise LimitError(f"An angle has more than the limit of {limits.ANGLE_TERMS:,} terms.")
        bounded(abs(value.constant) + sum(abs(weight) for _, weight in value.terms))
        return value if value.terms else float(value.constant)
    if value.bit_length() > _MOST_BITS if isinstance(value, int) else not cmath.isfinite(value):
        raise Invalid("a number is too large")
    return value


def written_size(angle: Angle) -> int:
    return sum(_size_and_depth(term)[0] for term, _ in angle.terms)


@lru_cache(maxsize=1 << 16)
def _size_and_depth(expression: Any) -> tuple[int, int]:
    """Sympy shares equal parts, so an angle that doubles at each step costs it nothing at first."""
    if expression.is_Number and not math.isfinite(expression):
        raise Invalid("a number is too large")
    sizes, depths = zip((0, 0), *map(_size_and_depth, expression.args), strict=True)
    if max(depths) >= _DEEPEST:
        raise Unsupported("an angle is nested too deeply")
    return 1 + sum(sizes), 1 + max(depths)


def _divided(a: Any, b: Any) -> Any:
    if b == 0:
        raise ZeroDivisionError
    if isinstance(a, int) and isinstance(b, int):  # towards zero, as in C
        return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
    return a / b


def _remainder(a: Any, b: Any) -> Any:
    return a - b * _divided(a, b) if isinstance(a, int) and isinstance(b, int) else a % b


def _power(a: Any, b: Any) -> Any:
    if isinstance(a, int) and isinstance(b, int) and (a.bit_length() - 1) * b > _MOST_BITS:
        raise OverflowError
    result = a**b
    if isinstance(result, complex) and complex not in (type(a), type(b)):
        raise ValueError
    return result


_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": _divided},
    **{"%": _remainder, "**": _power, "&": operator.and_, "|": operator.or_, "^": operator.xor},
    **{"<<": lambda a, b: a << min(b, _MOST_BITS + 1), ">>": operator.rshift},
    **{"==": operator.eq, "!=": operator.ne, "<": operator.lt, ">": operator.gt},
    **{"<=": operator.le, ">=": operator.ge},
}


BITWISE = {"&", "|", "^", "<<", ">>"}


def binary(name: str, a: Any, b: Any) -> Any:
    try:
        if type(a) is float and type(b) in (float, int) and name not in BITWISE:  # the common case
            return bounded(_OPERATORS[name](a, b))
        if type(a) is Duration or type(b) is Duration:
            return _timed(name, a, b)
        a, b = number(a), number(b)
        if name in BITWISE and not (isinstance(a, int) and isinstance(b, int)):
            raise Unsupported(f"{name} takes whole numbers and bits here. For a power, write **")
        if isinstance(a, Angle) or isinstance(b, Angle):
            return bounded(_symbolic(name, real(a), real(b)))
        return bounded(_OPERATORS[name](a, b))
    except QhwError:
        raise
    except ZeroDivisionError as error:
        raise Invalid("it divides by zero") from error
    except OverflowError as error:
        raise Invalid("a number is too large") from error
    except (TypeError, ValueError) as error:
        raise Invalid(f"{described(a)} {name} {described(b)} has no value") from error


@lru_cache(maxsize=1024)  # since a file has no way to name a part that its angles share
def _symbolic(name: str, a: Any, b: Any) -> Angle:
    if name in ("+", "-"):
        return Angle() + a + (b if name == "+" else -b)
    if name in ("*", "/") and isinstance(b, float):
        return a * (b if name == "*" else 1 / b)
    if name == "*" and isinstance(a, float):
        return b * a
    if name in ("*", "/"):
        return _angle_of(lambda: _OPERATORS[name](_expression(a), _expression(b)))
    if name == "**":
        exponent = int(b) if isinstance(b, float) and b.is_integer() else _expression(b)
        return _angle_of(lambda: applied("Pow", [_expression(a), exponent]))
    if name == "%":
        return _symbolic("-", a, binary("*", b, function("floor", binary("/", a, b))))
    raise Unsupported(f"an input is an operand of {name}, and may stand only in an angle")


def _expression(value: Any) -> Any:
    return value.expression() if isinstance(value, Angle) else value


def _angle_of(expression: Callable[[], Any]) -> Angle:
    try:
        return Angle.of(expression())
    except InputError as error:
        raise Invalid("an angle has no finite real value") from error


def _timed(name: str, a: Any, b: Any) -> Any:
    operation = _OPERATORS[name]
    if type(a) is type(b) and name in ("+", "-"):
        return Duration(bounded(operation(a.nanos, b.nanos)), bounded(operation(a.ticks, b.ticks)))
    if type(a) is type(b):
        if (a.nanos or b.nanos) and (a.ticks or b.ticks):
            raise Unsupported(f"{name} needs the length of dt, which only a device defines")
        if name in ("*", "**"):
            raise TypeError
        return bounded(operation(a.nanos + a.ticks, b.nanos + b.ticks))
    if name != "*" and not (name == "/" and type(a) is Duration):
        raise TypeError
    time, factor = (a, real(b)) if type(a) is Duration else (b, real(a))
    if not isinstance(factor, float):
        raise Unsupported("a duration depends on an input. Give it a number")
    return Duration(bounded(operation(time.nanos, factor)), bounded(operation(time.ticks, factor)))


# For each name in a file: the function on numbers, and sympy's name for it.
_FUNCTIONS: dict[str, tuple[Callable[[Any], Any], str]] = {
    **{name: (getattr(math, name), name) for name in ("sin", "cos", "tan", "exp", "log")},
    **{name: (getattr(math, name), name) for name in ("asin", "acos", "atan")},
    **{f"arc{name}": (getattr(math, f"a{name}"), f"a{name}") for name in ("sin", "cos", "tan")},
    "ln": (math.log, "log"),
    "abs": (abs, "Abs"),
    "sign": (lambda x: float((x > 0) - (x < 0)), "sign"),
    "floor": (lambda x: float(math.floor(x)), "floor"),
    "ceiling": (lambda x: float(math.ceil(x)), "ceiling"),
    "sqrt": (math.sqrt, "sqrt"),
    "real": (lambda x: x.real, "re"),
    "imag": (lambda x: x.imag, "im"),
}
_AS_OPERATORS = {"pow": "**", "mod": "%"}
FUNCTIONS = dict.fromkeys(_FUNCTIONS, 1) | dict.fromkeys(_AS_OPERATORS, 2)
"""How many arguments each takes."""


@lru_cache(maxsize=1024)
def _symbolic_function(name: str, angle: Angle) -> Any:
    apply = sympy.sqrt if name == "sqrt" else lambda argument: applied(name, [argument])
    return bounded(_angle_of(lambda: apply(angle.expression())))


def function(name: str, *arguments: Any) -> Any:
    if name in _AS_OPERATORS:
        return binary(_AS_OPERATORS[name], *arguments)
    (numeric, symbolic), value = _FUNCTIONS[name], number(*arguments)
    if isinstance(value, Angle):
        return _symbolic_function(symbolic, value)
    if isinstance(value, complex) and hasattr(cmath, symbolic):
        numeric = getattr(cmath, symbolic)
    try:
        return bounded(numeric(value))
    except (ArithmeticError, TypeError, ValueError) as error:
        raise Invalid(f"{name}({described(value)}) has no finite real value") from error
