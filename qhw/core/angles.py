"""Symbolic angles: cheap arithmetic while compiling, one vectorised evaluation when running."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import sympy
from scipy import sparse

from qhw.core.errors import InputError

Params = Mapping[Any, Any]
"""Symbol or symbol name -> number, or -> 1-D array for a batch."""


@dataclass(frozen=True, slots=True)
class Angle:
    """`constant + Σ weight · term`, in radians, where a term is any sympy expression.

    The compiler only adds and scales angles. Doing that on floats is far faster than in sympy.
    """

    constant: float = 0.0
    terms: tuple[tuple[Any, float], ...] = ()

    @staticmethod
    def of(value: Any) -> Angle:
        """From a number or a sympy expression."""
        try:
            if not isinstance(value, sympy.Basic) or not value.free_symbols:
                angle = Angle(float(value))
            elif value.is_Add:
                angle = sum(map(Angle.of, value.args), Angle())
            else:
                factors = value.args if value.is_Mul else (value,)
                weight = math.prod(float(f) for f in factors if not f.free_symbols)
                rest = [f for f in factors if f.free_symbols]
                if len(rest) == 1 and rest[0].is_Add:
                    return Angle.of(rest[0]) * weight
                angle = Angle(0.0, ((rest[0] if len(rest) == 1 else sympy.Mul(*rest), weight),))
        except TypeError as error:
            raise InputError(f"The angle {value} is not a real number.") from error
        if not math.isfinite(angle.constant + sum(weight for _, weight in angle.terms)):
            raise InputError(f"The angle {value} is not finite.")
        return angle

    def __add__(self, other: Angle | float) -> Angle:
        if not isinstance(other, Angle):
            return Angle(self.constant + other, self.terms)
        if not (self.terms and other.terms):
            return Angle(self.constant + other.constant, self.terms or other.terms)
        weights = dict(self.terms)
        for term, weight in other.terms:
            before = weights.get(term, 0.0)
            weights[term] = before + weight
            if abs(before + weight) <= 1e-14 * abs(weight):
                del weights[term]
        return Angle(self.constant + other.constant, tuple(weights.items()))

    def __mul__(self, factor: float) -> Angle:
        terms = tuple((term, weight * factor) for term, weight in self.terms) if factor else ()
        return Angle(self.constant * factor, terms)

    def __neg__(self) -> Angle:
        return self * -1.0

    def is_multiple_of(self, period: float) -> bool:
        return not self.terms and abs(math.remainder(self.constant, period)) < 1e-9

    def expression(self) -> Any:
        """As a float, or as a sympy expression if it has symbols."""
        if not self.terms:
            return float(self.constant)
        parts = [term if weight == 1 else weight * term for term, weight in self.terms]
        return sympy.Add(*parts, self.constant or 0)


def natural_order(names: Iterable[str]) -> tuple[str, ...]:
    """Sorts names with their numbers read as numbers: w2 comes before w10."""

    def key(name: str) -> tuple[list[Any], str]:
        return [int(p) if i % 2 else p for i, p in enumerate(re.split(r"(\d+)", name))], name

    return tuple(sorted(names, key=key))


class AngleTable:
    """Evaluates a list of angles for a whole batch: `term_values @ weights + constants`.

    Args:
        angles: One for each column of the table.
        symbols: The names of all symbols, in the order in which values are given.
    """

    def __init__(self, angles: Sequence[Angle], symbols: Sequence[str]) -> None:
        self.symbols = tuple(symbols)
        index: dict[Any, int] = {}
        entries = [
            (weight, index.setdefault(term, len(index)), column)
            for column, angle in enumerate(angles)
            for term, weight in angle.terms
        ]
        weights, rows, columns = np.array(entries).reshape(-1, 3).T
        self.terms = tuple(index)
        self.constants = np.array([angle.constant for angle in angles])
        self.weights = sparse.csr_array(
            (weights, (rows.astype(int), columns.astype(int))), shape=(len(index), len(angles))
        )

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """[batch, symbols] -> [batch, angles]."""
        if self.plain_symbols is not None:
            terms = values[:, self.plain_symbols]
        else:
            with np.errstate(all="ignore"):
                terms = np.stack(self._numpy_terms(*values.T), axis=1)
            bad = ~np.isfinite(terms) | (terms.imag != 0)
            if bad.any():
                raise InputError(
                    f"The angle {self.terms[np.argwhere(bad)[0, 1]]} is not a finite real number "
                    "at these parameter values."
                )
        return terms.real @ self.weights + self.constants

    @cached_property
    def plain_symbols(self) -> list[int] | None:
        """If every term is a bare symbol, the position of each in `symbols`."""
        if not all(term.is_Symbol for term in self.terms):
            return None
        position = {name: i for i, name in enumerate(self.symbols)}
        return [position[term.name] for term in self.terms]

    def term_function(self, modules: Any) -> Callable[..., list[Any]]:
        """A function from one array a symbol to one array a term, in the given array library."""
        # Users' names never reach the generated code.
        arguments = {name: sympy.Symbol(f"s{i}") for i, name in enumerate(self.symbols)}
        terms = [t.xreplace({s: arguments[s.name] for s in t.free_symbols}) for t in self.terms]
        return sympy.lambdify(list(arguments.values()), terms, modules=modules, docstring_limit=0)

    @cached_property
    def _numpy_terms(self) -> Callable[..., list[Any]]:
        return self.term_function(["scipy", "numpy"])

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_numpy_terms"}


def bind(symbols: Sequence[str], params: Params | None) -> tuple[np.ndarray, bool]:
    """The values of `symbols` as [batch, symbols], and whether `params` holds a batch at all."""
    params = getattr(params, "param_dict", params)
    if params is not None and not isinstance(params, Mapping):
        raise InputError("params must map each symbol's name to a number or a 1-D array.")
    given = {str(name): _real_values(name, value) for name, value in (params or {}).items()}
    if missing := [name for name in symbols if name not in given]:
        shown = ", ".join(missing[:8]) + (", ..." if len(missing) > 8 else "")
        raise InputError(f"No value for {shown}. Give one in params, as in {{{missing[0]!r}: 0.5}}.")
    lengths = {len(value): name for name, value in given.items() if value.ndim}
    if len(lengths) > 1:
        found = " and ".join(f"{name} has {length}" for length, name in lengths.items())
        raise InputError(f"Arrays in params must have one length, but {found}.")
    values = np.empty((next(iter(lengths), 1), len(symbols)))
    for column, name in enumerate(symbols):
        values[:, column] = given[name]
    return values, bool(lengths)


def _real_values(name: Any, value: Any) -> np.ndarray:
    try:
        array = np.asarray(float(value) if isinstance(value, sympy.Basic) else value)
    except (TypeError, ValueError):
        array = np.asarray(None)
    if array.dtype.kind not in "biuf" or array.ndim > 1 or not array.size:
        raise InputError(f"The value of {name} must be a real number or a non-empty 1-D array.")
    if not np.isfinite(array).all():
        raise InputError(f"The value of {name} must be finite, but holds NaN or infinity.")
    return array
