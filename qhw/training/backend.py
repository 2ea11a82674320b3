"""The one place that imports TensorFlow, Keras and TensorFlow Quantum."""

import os
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from qhw.core.errors import InputError, PlatformError
from qhw.simulate import QuantumFunction
from qhw.training import why_no_tfq, why_unavailable

__all__ = ["Tensor", "differentiable", "keras", "tf"]

Tensor = Any

_NO_EXPORT = (
    "A QuantumLayer calls qhw's simulators, which a SavedModel cannot hold. Use "
    'model.save("model.keras"), and import QuantumLayer before loading it.'
)
_NO_SECOND_DERIVATIVE = (
    "A QuantumLayer has no second derivatives. In a loss, take the derivative by its input as a "
    "difference of two calls, such as (layer(x + h) - layer(x - h)) / (2 * h)."
)


@contextmanager
def _quietly() -> Iterator[None]:
    """TensorFlow's libraries write about CUDA straight to the descriptor while they load."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    sys.stderr.flush()
    saved = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            os.dup2(nowhere.fileno(), 2)
            yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


if reason := why_unavailable():
    raise PlatformError(reason)

with _quietly():
    import keras
    import tensorflow as tf

    tf.config.list_physical_devices()

if keras.backend.backend() != "tensorflow":
    raise PlatformError("qhw's layer needs Keras on TensorFlow. Set KERAS_BACKEND=tensorflow.")


def __getattr__(name: str) -> Any:
    """`tfq` and `tfq_adj_grad`, which load TensorFlow Quantum, or say why it is not there."""
    if name not in ("tfq", "tfq_adj_grad"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if missing := why_no_tfq():
        raise PlatformError(missing)
    with _quietly():
        import tensorflow_quantum as tfq
        from tensorflow_quantum.core.ops.tfq_adj_grad_op import tfq_adj_grad
    return tfq if name == "tfq" else tfq_adj_grad


def differentiable(function: QuantumFunction) -> Callable[[Tensor, Tensor], Tensor]:
    """The function as one graph op from its weights and [rows, inputs], with its gradient."""

    def values(weights: np.ndarray, x: np.ndarray) -> np.ndarray:
        if not _all_finite(weights, x):
            return np.full((len(x), function.outputs), np.nan, np.float32)
        return np.ascontiguousarray(function(weights, x), np.float32)

    def slopes(weights: np.ndarray, x: np.ndarray, upstream: np.ndarray) -> list[np.ndarray]:
        if not _all_finite(weights, x, upstream):
            return [np.full(array.shape, np.nan, np.float32) for array in (weights, x)]
        return [
            np.array(part, np.float32, order="C") for part in function.vjp(weights, x, upstream)
        ]

    @tf.custom_gradient
    def gradient(weights: Tensor, x: Tensor, upstream: Tensor) -> tuple[Any, Callable[..., Any]]:
        draws = bool(function.gradient_shots)
        found = tf.numpy_function(slopes, [weights, x, upstream], [tf.float32] * 2, stateful=draws)
        for slope, tensor in zip(found, (weights, x), strict=True):
            slope.set_shape(tensor.shape)
        return found, lambda *_: _refuse_second_derivative(weights, x, upstream)

    @tf.custom_gradient
    def operation(weights: Tensor, x: Tensor) -> tuple[Tensor, Callable[[Tensor], Any]]:
        if tf.inside_function():
            tf.compat.v1.get_default_graph().mark_as_unsaveable(_NO_EXPORT)
        result = tf.numpy_function(values, [weights, x], tf.float32, stateful=bool(function.shots))
        result.set_shape([x.shape[0], function.outputs])
        return result, lambda upstream: gradient(weights, x, tf.convert_to_tensor(upstream))

    return operation


def _all_finite(*arrays: np.ndarray) -> bool:
    """If not, NaN is passed on as any layer does, for Keras's callbacks and loss scaling to see."""
    return all(np.isfinite(array).all() for array in arrays)


def _refuse_second_derivative(*inputs: Tensor) -> list[Tensor]:
    """In a graph, only when it runs: a tape traces derivatives that nobody has asked for."""
    if tf.executing_eagerly():
        raise InputError(_NO_SECOND_DERIVATIVE)
    with tf.control_dependencies([tf.debugging.Assert(False, [_NO_SECOND_DERIVATIVE])]):
        return [tf.identity(tensor) * np.nan for tensor in inputs]
