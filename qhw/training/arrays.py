"""A `QuantumFunction` on arrays with any leading axes, as the frameworks' adapters need it.

Weights are [*groups, weights], and x is [*groups, *rows, inputs]: each group has its own weights.
NaN is passed on as any layer does, for callbacks and loss scaling to see.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from qhw.core.errors import InputError
from qhw.simulate import QuantumFunction

NO_SECOND_DERIVATIVE = (
    "qhw's circuits have no second derivatives. In a loss, take the derivative by the input as a "
    "difference of two calls, such as (f(x + h) - f(x - h)) / (2 * h)."
)
_FEW_ROWS = 8  # in a group, for which a call of its own is not worth while


def checked_function(function: Any) -> QuantumFunction:
    if not isinstance(function, QuantumFunction):
        raise InputError(
            f"This takes a qhw.QuantumFunction, not a {type(function).__name__}. Make one with "
            "qhw.QuantumFunction(circuit, observables, inputs)."
        )
    if function.is_on_rows:
        raise InputError("This function is bound to its rows. Give the one without on_rows.")
    return function


def require_inputs(function: QuantumFunction, shape: Sequence[int] | None) -> None:
    """Of x, which is None if it was left out."""
    count = len(function.input_names)
    if tuple((0,) if shape is None else shape)[-1:] != (count,):
        meant = ", ".join(function.input_names) or "no symbol, since inputs= is empty"
        found = "None" if shape is None else f"of shape {tuple(shape)}"
        raise InputError(f"x must be [..., {count}] for {meant}, not {found}.")


def values(function: QuantumFunction, weights: np.ndarray, x: np.ndarray) -> np.ndarray:
    """[*groups, *rows, outputs]."""
    shape = *x.shape[:-1], function.outputs
    if not _all_finite(weights, x):
        return np.full(shape, np.nan)
    if (weights.ndim, x.ndim) == (1, 2):
        return function(weights, x)
    each, rows = _grouped(weights, x)
    if _are_small(rows):
        return function.of_inputs_alone()((), _joined(each, rows)).reshape(shape)
    return np.array([function(*group) for group in zip(each, rows, strict=True)]).reshape(shape)


def gradients(
    function: QuantumFunction, weights: np.ndarray, x: np.ndarray, upstream: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Of Σ upstream · `values`, for the weights and for x."""
    if not _all_finite(weights, x, upstream):
        return np.full(weights.shape, np.nan), np.full(x.shape, np.nan)
    if (weights.ndim, x.ndim) == (1, 2):
        return function.vjp(weights, x, upstream)  # type: ignore[return-value]
    each, rows = _grouped(weights, x)
    back, count = upstream.reshape(*rows.shape[:2], function.outputs), each.shape[1]
    by_weight, by_input = np.empty(each.shape), np.empty(rows.shape)
    if _are_small(rows):
        found = _by_symbol(function, each, rows, back.reshape(-1, function.outputs))
        by_weight, by_input = found[..., :count].sum(axis=1), found[..., count:]
    else:
        for at, group in enumerate(zip(each, rows, back, strict=True)):
            by_weight[at], by_input[at] = function.vjp(*group)
    return by_weight.reshape(weights.shape), by_input.reshape(x.shape)


def weight_gradient(
    function: QuantumFunction, weights: np.ndarray, x: np.ndarray, upstream: np.ndarray
) -> np.ndarray:
    """The first of `gradients`, for one group and [rows, inputs]."""
    if not _all_finite(weights, x, upstream):
        return np.full(weights.shape, np.nan)
    return function.vjp(weights, x, upstream, of_x=False)[0]


def tangents(
    function: QuantumFunction,
    weights: np.ndarray,
    x: np.ndarray,
    d_weights: np.ndarray,
    d_x: np.ndarray,
) -> np.ndarray:
    """The derivative of `values` in that direction. It takes one gradient for each output."""
    shape = *x.shape[:-1], function.outputs
    if not _all_finite(weights, x):
        return np.full(shape, np.nan)
    each, rows = _grouped(weights, x)
    direction = _joined(*_grouped(d_weights, d_x))
    result = np.empty((len(direction), function.outputs))
    for at, output in enumerate(np.eye(function.outputs)):
        slopes = _by_symbol(function, each, rows, np.broadcast_to(output, result.shape))
        result[:, at] = (slopes.reshape(direction.shape) * direction).sum(axis=1)
    return result.reshape(shape)


def _grouped(weights: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As [groups, weights] and [groups, rows, inputs]."""
    groups, rows = math.prod(weights.shape[:-1]), math.prod(x.shape[weights.ndim - 1 : -1])
    return weights.reshape(groups, weights.shape[-1]), x.reshape(groups, rows, x.shape[-1])


def _are_small(rows: np.ndarray) -> bool:
    return len(rows) > 1 and rows.shape[1] <= _FEW_ROWS


def _joined(each: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Every row with its weights before it."""
    repeated = each.repeat(rows.shape[1], axis=0)
    return np.hstack([repeated, rows.reshape(len(repeated), rows.shape[2])])


def _by_symbol(
    function: QuantumFunction, each: np.ndarray, rows: np.ndarray, upstream: np.ndarray
) -> np.ndarray:
    """[groups, rows, weights and inputs]."""
    joined = _joined(each, rows)
    found = function.of_inputs_alone().vjp((), joined, upstream)[1]
    assert found is not None
    return found.reshape(*rows.shape[:2], joined.shape[1])


def _all_finite(*arrays: np.ndarray) -> bool:
    return bool(np.isfinite(np.concatenate(arrays, axis=None)).all())
