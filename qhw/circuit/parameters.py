"""Values for a circuit's symbols, from any of the forms in which users hold them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import cirq
import numpy as np
import sympy

from qhw.core import limits
from qhw.core.errors import InputError, require_count

Params = Mapping[Any, Any]
"""Symbol or symbol name -> number, or -> 1-D array for a batch."""

ParamsLike = Params | Sequence[Any] | np.ndarray | cirq.Sweep | cirq.ParamResolver
"""Also a vector in the order of the symbols, [rows, symbols] of them, or a sweep."""

_ELEMENT = re.compile(r"(.+)\[(\d+(?:,\d+)*)\]")


def element(array: str, index: Sequence[int]) -> str:
    """The symbol for one number of an array, as in θ[0] or weights[1,0,2]."""
    return f"{array}[{','.join(map(str, index))}]" if index else array


def elements_of(array: str, symbols: Iterable[str]) -> list[str]:
    return [name for name in symbols if (part := _ELEMENT.fullmatch(name)) and part[1] == array]


def is_group(key: Any) -> bool:
    """Whether it stands for several symbols, as Qiskit's ParameterVector does."""
    # Python's own test for Iterable passes over what only has items and a length.
    return hasattr(key, "__len__") and not isinstance(key, str | sympy.Basic)


def by_name(symbols: Sequence[str], params: ParamsLike | None) -> dict[str, Any]:
    """Each value under its symbol's name. It may lack some symbols, and hold other names."""
    given: Any = getattr(params, "param_dict", params)
    if given is None:
        return {}
    if isinstance(given, cirq.Sweep):
        require_count("The length of a sweep", len(given), limits.GATES)
        return _columns([by_name(symbols, row) for row in given])
    if hasattr(given, "keys"):
        return _of_mapping(symbols, dict(given))
    if isinstance(given, list | tuple) and given and all(map(_is_named, given)):
        return _columns([by_name(symbols, row) for row in given])
    return _of_vector(symbols, given)


def _is_named(row: Any) -> bool:
    return isinstance(row, Mapping | cirq.ParamResolver)


def _columns(rows: list[dict[str, Any]]) -> dict[str, Any]:
    if not rows or any(row.keys() != rows[0].keys() for row in rows):
        raise InputError("params must have at least one row, and the same symbols in each.")
    return {name: _array([row[name] for row in rows]) for name in rows[0]}


def _of_vector(symbols: Sequence[str], vector: Any) -> dict[str, Any]:
    values = _array(vector)
    if values.ndim not in (1, 2) or values.shape[-1] != len(symbols):
        shown = ", ".join(symbols[:8]) + (", ..." if len(symbols) > 8 else "")
        found = f"of shape {values.shape}" if values.ndim else f"{vector!r:.60}"
        raise InputError(
            f"params must map each symbol's name to a number or a 1-D array, or else be "
            f"{len(symbols)} numbers ({shown or 'there is no symbol'}) or rows of them, not {found}."
        )
    return dict(zip(symbols, values.T if values.ndim == 2 else values.tolist(), strict=True))


def _of_mapping(symbols: Sequence[str], params: Params) -> dict[str, Any]:
    known = set(symbols)
    pairs: list[tuple[str, Any]] = []
    for key, value in params.items():
        if type(key) is not str and is_group(key):
            pairs += _of_vector(list(map(str, key)), value).items()
        elif (name := str(key)) not in known and (inner := elements_of(name, symbols)):
            pairs += _of_array(name, inner[0].removeprefix(name).count(",") + 1, _array(value))
        else:
            pairs.append((name, value))
    if len(named := dict(pairs)) < len(pairs):
        twice = Counter(name for name, _ in pairs).most_common(1)[0][0]
        raise InputError(f"params gives {twice} twice, as a symbol and by name. Keep one.")
    return named


def _of_array(name: str, axes: int, values: np.ndarray) -> Iterator[tuple[str, Any]]:
    if values.ndim not in (axes, axes + 1):
        raise InputError(
            f"{name} must be a {axes}-D array, or rows of those, not of shape {values.shape}."
        )
    for index in np.ndindex(values.shape[-axes:]):
        yield element(name, index), values[(..., *index)]


def _array(values: Any) -> np.ndarray:
    try:
        array = np.asarray(values)
        return array.astype(float) if array.dtype == object and array.ndim else array
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"params must hold real numbers in rows of one length: {error}") from error
