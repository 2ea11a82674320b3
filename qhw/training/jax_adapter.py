"""`jax_function`. This is the one place that imports JAX.

It is made of primitives rather than of a `custom_vjp`, whose gradient under `vmap` would be taken
for each row alone. Here a mapped axis joins the rows before anything is differentiated.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from qhw.core.errors import InputError
from qhw.simulate import QuantumFunction
from qhw.training import arrays


def jax_function(function: QuantumFunction) -> Callable[..., Any]:
    """A `qhw.QuantumFunction` as `f(weights, x=None)` on JAX's arrays, for `jit`, `grad` and `vmap`.

    It maps x as [..., inputs] to [..., outputs], in the precision of its arguments, but simulates in
    single precision on the CPU. Shots come from the function's own generator, not from a key.
    """
    count = len(arrays.checked_function(function).weight_names)

    def on_arrays(weights: Any, x: Any = None) -> Any:
        weights, rows = jnp.asarray(weights), jnp.zeros(0, bool) if x is None else jnp.asarray(x)
        if weights.shape != (count,):
            raise InputError(
                f"weights must be {count} numbers, in the order of weight_names, not of shape "
                f"{weights.shape}. Use jax.vmap for several sets."
            )
        arrays.require_inputs(function, None if x is None else rows.shape)
        kind = jnp.result_type(weights, rows, float)
        if not jnp.issubdtype(kind, jnp.floating):
            raise InputError(f"weights and x must hold real numbers, not {kind}.")
        return _VALUES.bind(weights.astype(kind), rows.astype(kind), function=function)[0]

    return on_arrays


def _primitive(
    name: str, compute: Callable[..., Sequence[np.ndarray]], shapes: Callable[..., Any]
) -> Primitive:
    """One that runs in NumPy. Its arguments start with the weights and x, and share their type."""
    primitive = Primitive(name)
    primitive.multiple_results = True

    def on_host(function: QuantumFunction, *given: Any) -> list[np.ndarray]:
        found = compute(function, *(np.asarray(array, float) for array in given))
        return [np.ascontiguousarray(array, given[0].dtype) for array in found]

    def eagerly(*given: Any, function: QuantumFunction) -> list[Any]:
        return list(map(jnp.asarray, on_host(function, *given)))

    def abstractly(weights: Any, x: Any, *_: Any, function: QuantumFunction) -> list[Any]:
        return [jax.core.ShapedArray(shape, x.dtype) for shape in shapes(function, weights, x)]

    def lowered(context: Any, *given: Any, function: QuantumFunction) -> Any:
        call, kinds = partial(on_host, function), (context.avals_in, context.avals_out)
        draws = bool(function.shots or function.gradient_shots)
        return mlir.emit_python_callback(context, call, None, given, *kinds, has_side_effect=draws)[
            0
        ]

    primitive.def_impl(eagerly)
    primitive.def_abstract_eval(abstractly)
    mlir.register_lowering(primitive, lowered)
    batching.primitive_batchers[primitive] = partial(_mapped, primitive)
    ad.primitive_jvps[primitive] = _refuse_second_derivative
    return primitive


def _mapped(primitive: Primitive, given: Any, axes: Any, *, function: QuantumFunction) -> Any:
    if primitive is _VALUES and axes[0] is None:  # the new axis is one of rows
        groups = given[0].ndim - 1
        rows = jnp.moveaxis(given[1], axes[1], groups)
        return primitive.bind(given[0], rows, function=function), [groups]
    pairs = list(zip(given, axes, strict=True))
    size = next(array.shape[axis] for array, axis in pairs if axis is not None)
    as_groups = (
        jnp.broadcast_to(array, (size, *array.shape))
        if axis is None
        else jnp.moveaxis(array, axis, 0)
        for array, axis in pairs
    )
    found = primitive.bind(*as_groups, function=function)
    return found, [0] * len(found)


def _refuse_second_derivative(*_: Any, **__: Any) -> None:
    raise InputError(arrays.NO_SECOND_DERIVATIVE)


def _with_tangents(given: Any, directions: Any, *, function: QuantumFunction) -> Any:
    full = map(ad.instantiate_zeros, directions)
    return _VALUES.bind(*given, function=function), _TANGENTS.bind(*given, *full, function=function)


def _transposed(
    upstream: Any, weights: Any, x: Any, *directions: Any, function: QuantumFunction
) -> list[Any]:
    found = _GRADIENTS.bind(weights, x, ad.instantiate_zeros(upstream[0]), function=function)
    asked = map(ad.is_undefined_primal, directions)
    return [None, None, *(slope if on else None for slope, on in zip(found, asked, strict=True))]


def _output_shape(function: QuantumFunction, _: Any, x: Any) -> list[tuple[int, ...]]:
    return [(*x.shape[:-1], function.outputs)]


_VALUES = _primitive("qhw_values", lambda *given: [arrays.values(*given)], _output_shape)
_TANGENTS = _primitive("qhw_tangents", lambda *given: [arrays.tangents(*given)], _output_shape)
_GRADIENTS = _primitive("qhw_gradients", arrays.gradients, lambda _, w, x: [w.shape, x.shape])
ad.primitive_jvps[_VALUES] = _with_tangents
ad.primitive_transposes[_TANGENTS] = _transposed
