"""The one place that imports TensorFlow, Keras and TensorFlow Quantum."""

import os
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from qhw.core.errors import InputError, PlatformError
from qhw.training import why_no_tfq, why_unavailable
from qhw.training.arrays import NO_SECOND_DERIVATIVE

__all__ = ["Tensor", "differentiable", "keras", "tf"]

Tensor = Any

# Loaded on first use, by `__getattr__`.
tfq: Any
tfq_adj_grad: Any
tfq_program: Any

_NO_EXPORT = (
    "A QuantumLayer calls qhw's simulators, which a SavedModel cannot hold. Use "
    'model.save("model.keras"), and import QuantumLayer before loading it.'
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
    """TensorFlow Quantum's names load it, or say why it is not there."""
    if name not in ("tfq", "tfq_adj_grad", "tfq_program"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if missing := why_no_tfq():
        raise PlatformError(missing)
    with _quietly():
        import tensorflow_quantum as tfq
        from tensorflow_quantum.core.ops.tfq_adj_grad_op import tfq_adj_grad
        from tensorflow_quantum.core.proto.program_pb2 import Program
    globals().update(tfq=tfq, tfq_adj_grad=tfq_adj_grad, tfq_program=Program)
    return globals()[name]


def differentiable(
    values: Callable[[np.ndarray, np.ndarray], np.ndarray],
    gradients: Callable[[np.ndarray, np.ndarray, np.ndarray], Sequence[np.ndarray]],
    outputs: int,
    *,
    draws: bool = False,
) -> Callable[[Tensor, Tensor], Tensor]:
    """One graph op from the weights and a batch x to [rows, outputs], which NumPy computes.

    Args:
        gradients: Of Σ upstream · values, for the weights and, if it holds numbers, for x.
        draws: Whether the results are random.
    """

    def forward(*given: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(values(*given), np.float32)

    def backward(*given: np.ndarray) -> list[np.ndarray]:
        return [np.array(part, np.float32, order="C") for part in gradients(*given)]

    def operation(weights: Tensor, x: Tensor) -> Tensor:
        circuits = [x] if x.dtype == tf.string else []

        @tf.custom_gradient
        def gradient(*given: Tensor) -> tuple[Any, Callable[..., Any]]:
            *numbers, upstream = given
            arguments, kinds = [*numbers, *circuits, upstream], [tf.float32] * len(numbers)
            found = tf.nest.flatten(tf.numpy_function(backward, arguments, kinds, stateful=draws))
            for slope, tensor in zip(found, numbers, strict=True):
                slope.set_shape(tensor.shape)
            return found, lambda *_: _refuse_second_derivative(*given)

        @tf.custom_gradient
        def value(*numbers: Tensor) -> tuple[Tensor, Callable[[Tensor], Any]]:
            result = tf.numpy_function(forward, [*numbers, *circuits], tf.float32, stateful=draws)
            result.set_shape([x.shape[0], outputs])
            return result, lambda upstream: gradient(*numbers, tf.convert_to_tensor(upstream))

        if tf.inside_function():
            tf.compat.v1.get_default_graph().mark_as_unsaveable(_NO_EXPORT)
        return value(weights) if circuits else value(weights, x)

    return operation


def _refuse_second_derivative(*inputs: Tensor) -> list[Tensor]:
    """In a graph, only when it runs: a tape traces derivatives that nobody has asked for."""
    if tf.executing_eagerly():
        raise InputError(NO_SECOND_DERIVATIVE)
    with tf.control_dependencies([tf.debugging.Assert(False, [NO_SECOND_DERIVATIVE])]):
        return [tf.identity(tensor) * np.nan for tensor in inputs]
