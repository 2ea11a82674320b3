"""Symbolic angles: cheap arithmetic while compiling, one vectorised evaluation when running."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import sympy
from scipy import sparse

from qhw.circuit.parameters import Params as Params
from qhw.circuit.parameters import ParamsLike, by_name
from qhw.core.errors import InputError

_STEEPEST_PHASE = 1e4  # beyond this, the rounding of an engine's gradient would swamp the product
_DIGITS = re.compile(r"(\d+)")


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
            weight, rest = _split(value)
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"The angle {value} is not a real number.") from error
        if not math.isfinite(weight):
            raise InputError(f"The angle {value} is not finite.")
        if not rest:
            return Angle(weight)
        if len(rest) == 1 and rest[0].is_Add:
            return sum(map(Angle.of, rest[0].args), Angle()) * weight
        return Angle(0.0, ((rest[0] if len(rest) == 1 else sympy.Mul(*rest), weight),))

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
        terms = tuple([(term, weight * factor) for term, weight in self.terms]) if factor else ()
        return Angle(self.constant * factor, terms)

    def __neg__(self) -> Angle:
        return self * -1.0

    def is_multiple_of(self, period: float) -> bool:
        return not self.terms and abs(math.remainder(self.constant, period)) < 1e-9

    def expression(self) -> Any:
        """As a float, or as a sympy expression if it has symbols."""
        if not self.terms:
            return float(self.constant)
        if len(self.terms) == 1 and self.terms[0][0].is_Symbol:
            # It is canonical already, and sympy is slow to see that.
            [(term, weight)] = self.terms
            term = term if weight == 1 else sympy.Mul(sympy.Float(weight), term, evaluate=False)
            constant = sympy.Float(self.constant)
            return sympy.Add(constant, term, evaluate=False) if self.constant else term
        parts = [term if weight == 1 else weight * term for term, weight in self.terms]
        return sympy.Add(*parts, self.constant or 0)


def _split(value: Any) -> tuple[float, list[Any]]:
    """The product of its numeric factors, and the factors that hold symbols."""
    if not isinstance(value, sympy.Basic) or value.is_number:
        return float(value), []
    weight, rest = 1.0, []
    for factor in value.args if value.is_Mul else (value,):
        number = None if factor.is_Symbol else _number(factor)
        if number is None:
            rest.append(factor)
        else:
            weight *= number
    return weight, rest


@lru_cache(maxsize=256)
def _number(expression: Any) -> float | None:
    """Kept, because each cirq.rx(symbol) holds a 1/π, and sympy is slow to evaluate it."""
    return None if expression.free_symbols else float(expression)


def symbols_of(angles: Iterable[Angle]) -> tuple[str, ...]:
    """The names of their symbols in natural order, where w2 comes before w10.

    `cirq.parameter_names` cannot serve: it misses the symbols of some gates.
    """
    terms = {term for angle in angles for term, _ in angle.terms}
    names = {symbol.name for term in terms for symbol in term.free_symbols}
    return tuple(sorted(names, key=natural_key))


def natural_key(name: str) -> tuple[list[Any], str]:
    """Sorts w2 before w10."""
    parts: list[Any] = _DIGITS.split(name)
    parts[1::2] = map(Decimal, parts[1::2])  # int refuses thousands of digits
    return parts, name


class AngleTable:
    """Evaluates a list of angles for a whole batch: `term_values @ weights + constants`.

    Args:
        angles: One for each column of the table.
        symbols: The names of all symbols, in the order in which values are given.
    """

    def __init__(self, angles: Sequence[Angle], symbols: Sequence[str]) -> None:
        self.angles, self.symbols = tuple(angles), tuple(symbols)
        index: dict[Any, int] = {}
        entries = [
            (weight, index.setdefault(term, len(index)), column)
            for column, angle in enumerate(angles)
            for term, weight in angle.terms
        ]
        weights, rows, columns = np.array(entries).reshape(-1, 3).T
        self.terms = tuple(index)
        self.constants = np.array([angle.constant for angle in angles])
        self._entries = weights, (rows.astype(int), columns.astype(int))

    @cached_property
    def weights(self) -> Any:
        """[terms, angles]; sparse if it is large."""
        values, places = self._entries
        shape = len(self.terms), len(self.angles)
        if math.prod(shape) > 10_000:
            return sparse.csr_array((values, places), shape=shape)
        dense = np.zeros(shape)
        dense[places] = values
        return dense

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """[batch, symbols] -> [batch, angles]."""
        if self._plain_symbols is not None:
            return values[:, self._plain_symbols] @ self.weights + self.constants
        terms = self._term_values(values)
        bad = ~np.isfinite(terms) | (terms.imag != 0)
        if bad.any() and np.isfinite(values).all():
            raise InputError(
                f"The angle {self.terms[np.argwhere(bad)[0, 1]]} is not a finite real number at "
                "these parameter values."
            )
        return terms.real @ self.weights + self.constants

    def gradient(self, values: np.ndarray, d_angles: np.ndarray) -> np.ndarray:
        """The chain rule: from the gradient of the angles to that of `values`."""
        d_terms, result = d_angles @ self.weights.T, np.zeros(values.shape)
        if self._plain_symbols is not None:
            result[:, self._plain_symbols] = d_terms
        else:
            terms, symbols, slopes = self._slopes
            found = slopes(values).real
            is_phase = [isinstance(self.terms[at], sympy.atan2) for at in terms]
            if np.isfinite(values).all() and not (abs(found[:, is_phase]) < _STEEPEST_PHASE).all():
                raise InputError(
                    "An angle is an atan2 that has no derivative at these values. If the circuit "
                    "was compiled with merge_symbols=True, leave that out to take gradients here."
                )
            np.add.at(result.T, symbols, (d_terms[:, terms] * found).T)
        return result

    def columns_with(self, symbols: Iterable[str]) -> frozenset[int]:
        """The angles that depend on any of the symbols."""
        names = set(symbols)
        uses = np.array([any(s.name in names for s in t.free_symbols) for t in self.terms], bool)
        rows, columns = self._entries[1]
        return frozenset(columns[uses[rows]].tolist())

    @cached_property
    def _plain_symbols(self) -> list[int] | None:
        """If every term is a bare symbol, the position of each in `symbols`."""
        if not all(term.is_Symbol for term in self.terms):
            return None
        position = {name: i for i, name in enumerate(self.symbols)}
        return [position[term.name] for term in self.terms]

    @cached_property
    def _term_values(self) -> Callable[[np.ndarray], np.ndarray]:
        return self._vectorised(self._real_terms)

    @cached_property
    def _slopes(self) -> tuple[list[int], list[int], Callable[[np.ndarray], np.ndarray]]:
        """Each non-zero derivative's term and symbol, and a function for them all."""
        pairs = [(at, s) for at, term in enumerate(self._real_terms) for s in term.free_symbols]
        slopes = self._vectorised([self._real_terms[at].diff(symbol) for at, symbol in pairs])
        return [at for at, _ in pairs], [int(symbol.name[1:]) for _, symbol in pairs], slopes

    @cached_property
    def _arguments(self) -> dict[str, Any]:
        # Users' names never reach the generated code.
        return {name: sympy.Symbol(f"s{i}", real=True) for i, name in enumerate(self.symbols)}

    @cached_property
    def _real_terms(self) -> list[Any]:
        return [
            t.xreplace({s: self._arguments[s.name] for s in t.free_symbols}) for t in self.terms
        ]

    def _vectorised(self, expressions: list[Any]) -> Callable[[np.ndarray], np.ndarray]:
        try:
            function = sympy.lambdify(
                list(self._arguments.values()),
                expressions,
                ["scipy", "numpy"],
                docstring_limit=0,
                cse=any(isinstance(term, sympy.atan2) for term in self.terms),  # those are long
            )
        except (NotImplementedError, ValueError) as error:
            raise InputError(
                f"NumPy cannot evaluate an angle or its derivative: {error}"
            ) from error

        def evaluate(values: np.ndarray) -> np.ndarray:
            try:
                with np.errstate(all="ignore"):
                    columns = function(*values.T)
            except NameError as error:
                raise InputError(
                    f"An angle uses a function with no definition: {error}."
                ) from error
            table = np.empty((len(columns), len(values)), np.result_type(float, *columns))
            for row, column in zip(table, columns, strict=True):
                row[...] = column
            return table.T

        return evaluate

    def __reduce__(self) -> tuple[Any, ...]:
        return AngleTable, (self.angles, self.symbols)


def bind(symbols: Sequence[str], params: ParamsLike | None) -> tuple[np.ndarray, bool]:
    """The values of `symbols` as [batch, symbols], and whether `params` holds a batch at all."""
    given = {name: _real_values(name, value) for name, value in by_name(symbols, params).items()}
    if missing := [name for name in symbols if name not in given]:
        shown = ", ".join(missing[:8]) + (", ..." if len(missing) > 8 else "")
        raise InputError(
            f"No value for {shown}. Give one in params, as in {{{missing[0]!r}: 0.5}}."
        )
    lengths = {len(value): name for name, value in given.items() if not isinstance(value, float)}
    if len(lengths) > 1:
        found = " and ".join(f"{name} has {length}" for length, name in lengths.items())
        raise InputError(f"Arrays in params must have one length, but {found}.")
    values = np.empty((next(iter(lengths), 1), len(symbols)))
    for column, name in enumerate(symbols):
        values[:, column] = given[name]
    return values, bool(lengths)


def _real_values(name: Any, value: Any) -> np.ndarray | float:
    if isinstance(value, float) and math.isfinite(value):
        return value
    try:
        array = np.asarray(float(value) if isinstance(value, sympy.Basic) else value)
    except (TypeError, ValueError):
        array = np.asarray(None)
    if array.dtype.kind not in "biuf" or array.ndim > 1 or not array.size:
        raise InputError(f"The value of {name} must be a real number or a non-empty 1-D array.")
    if not np.isfinite(array).all():
        raise InputError(f"The value of {name} must be finite, but holds NaN or infinity.")
    return array if array.ndim else float(array)
