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
from qhw.training import why_unavailable

__all__ = ["Tensor", "differentiable", "keras", "tf", "tfq", "tfq_adj_grad"]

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
    import tensorflow_quantum as tfq
    from tensorflow_quantum.core.ops.tfq_adj_grad_op import tfq_adj_grad

    tf.config.list_physical_devices()

if keras.backend.backend() != "tensorflow":
    raise PlatformError("qhw's layer needs Keras on TensorFlow. Set KERAS_BACKEND=tensorflow.")


def differentiable(
    forward: Callable[[np.ndarray], np.ndarray],
    backward: Callable[[np.ndarray, np.ndarray], np.ndarray],
    outputs: int,
) -> Callable[[Tensor], Tensor]:
    """A NumPy function from [rows, inputs] to [rows, outputs], and its gradient, as one graph op."""

    def call(function: Callable[..., np.ndarray], *tensors: Tensor) -> Tensor:
        def single(*arrays: np.ndarray) -> np.ndarray:
            return np.ascontiguousarray(function(*arrays), dtype=np.float32)

        if tf.inside_function():
            tf.compat.v1.get_default_graph().mark_as_unsaveable(_NO_EXPORT)
        return tf.numpy_function(single, tensors, tf.float32, stateful=False)

    @tf.custom_gradient
    def gradient(values: Tensor, upstream: Tensor) -> tuple[Tensor, Callable[[Tensor], Any]]:
        result = call(backward, values, upstream)
        result.set_shape(values.shape)
        return result, lambda _: _refuse_second_derivative(values, upstream)

    @tf.custom_gradient
    def operation(values: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        result = call(forward, values)
        result.set_shape([values.shape[0], outputs])
        return result, lambda upstream: gradient(values, tf.convert_to_tensor(upstream))

    return operation


def _refuse_second_derivative(*inputs: Tensor) -> list[Tensor]:
    """In a graph, only when it runs: a tape traces derivatives that nobody has asked for."""
    if tf.executing_eagerly():
        raise InputError(_NO_SECOND_DERIVATIVE)
    with tf.control_dependencies([tf.debugging.Assert(False, [_NO_SECOND_DERIVATIVE])]):
        return [tf.identity(tensor) * np.nan for tensor in inputs]
