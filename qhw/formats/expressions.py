"""Sympy expressions from the parts in a file, with no text parsed and no endless arithmetic."""

import cmath
from collections.abc import Sequence
from typing import Any

import sympy

from qhw.core.errors import InputError

_FUNCTIONS = """
    sin cos tan cot sec csc asin acos atan acot asec acsc atan2 sinc
    sinh cosh tanh coth sech csch asinh acosh atanh acoth asech acsch exp log LambertW
    Abs sign re im arg conjugate floor ceiling frac Mod Min Max Heaviside KroneckerDelta
    erf erfc erfi erfinv erfcinv fresnels fresnelc Si Ci Shi Chi Ei expint li zeta
    gamma loggamma polygamma lowergamma uppergamma beta factorial binomial RisingFactorial
    besselj bessely besseli besselk jn yn airyai airybi airyaiprime airybiprime
    elliptic_k elliptic_e elliptic_f
"""
_STRUCTURE = """
    Add Mul Pow Piecewise Tuple And Or Not Xor ITE
    Equality Unequality LessThan StrictLessThan GreaterThan StrictGreaterThan
"""
_KINDS = {name: getattr(sympy, name) for name in (_FUNCTIONS + _STRUCTURE).split()}
_KINDS["ExprCondPair"] = sympy.Tuple

# Sympy works out powers and special functions of whole numbers exactly, however long that takes.
_LARGEST_EXACT = 64
_MOST_BITS = 1023


def known_kind(name: Any) -> Any:
    if not isinstance(name, str) or name not in _KINDS:
        raise InputError(f"An angle uses {name!r:.60}, which qhw neither saves nor loads.")
    return _KINDS[name]


def symbol(name: Any) -> sympy.Symbol:
    if not isinstance(name, str):
        raise InputError(f"A symbol's name must be text, not {name!r:.60}.")
    return sympy.Symbol(name)


def operand(value: Any) -> Any:
    """A finite number or an expression, as sympy's."""
    if isinstance(value, sympy.Basic):
        return value
    if not isinstance(value, int | float | complex):
        raise InputError("An angle holds text or an object where a number or a symbol belongs.")
    return _bounded(sympy.sympify(value, strict=True))


def applied(name: str, arguments: Sequence[Any]) -> Any:
    """The function or operator of that name, on numbers and expressions."""
    kind, parts = known_kind(name), [operand(argument) for argument in arguments]
    if name == "Pow":
        base, exponent = parts
        parts = [base, _inexact(exponent)]
    elif name in _FUNCTIONS.split():
        if all(part.is_number for part in parts):  # a saved angle holds its value instead
            raise InputError(f"An angle takes {name} of no symbol.")
        parts = [_inexact(part) for part in parts]
    return _bounded(kind(*parts))


def _inexact(expression: Any) -> Any:
    large = (n for n in expression.atoms(sympy.Rational) if max(abs(n.p), n.q) > _LARGEST_EXACT)
    return expression.xreplace({number: sympy.Float(number) for number in large})


def _bounded(expression: Any) -> Any:
    """Checked at every step, so that a tower of powers stops at its first floor that overflows."""
    exact = expression.atoms(sympy.Rational)
    fits = all(max(abs(n.p), n.q).bit_length() <= _MOST_BITS for n in exact)
    numbers = (part for part in (expression, *expression.args) if part.is_number)
    if not fits or not all(cmath.isfinite(complex(number)) for number in numbers):
        raise InputError("An angle holds a number that is not finite, or too large to work with.")
    return expression
