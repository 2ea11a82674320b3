"""The readout of the authors' script, which only a simulator has. Importing this loads TensorFlow."""

import math
from collections.abc import Sequence

import cirq
import numpy as np

from qhw.engines import amplitudes, real_part_gradient
from qhw.noise import program_of
from qhw.training.backend import Tensor, differentiable, keras, tf


class AmplitudeLayer(keras.layers.Layer):
    """The real part of each amplitude.

    The global phase counts here. The engines keep it for the generator's plain and controlled
    rotations, though not for every gate.
    """

    def __init__(
        self, circuit: cirq.Circuit, inputs: Sequence[str], weights: Sequence[str], seed: int
    ) -> None:
        super().__init__()
        self.supports_jit = False
        program, outputs = program_of(circuit), 2 ** len(circuit.all_qubits())
        order = np.array([[*weights, *inputs].index(name) for name in program.angles.symbols])

        def symbols(angles: np.ndarray, x: np.ndarray) -> np.ndarray:
            return np.hstack([np.tile(angles, (len(x), 1)), x], dtype=float)[:, order]

        def values(angles: np.ndarray, x: np.ndarray) -> np.ndarray:
            return amplitudes(program, program.angles(symbols(angles, x))).real

        def gradients(angles: np.ndarray, x: np.ndarray, upstream: np.ndarray) -> list[np.ndarray]:
            at = symbols(angles, x)
            by_angle = real_part_gradient(program, program.angles(at), upstream)
            slopes = program.angles.gradient(at, by_angle)[:, np.argsort(order)]
            return [slopes[:, : len(angles)].sum(axis=0), slopes[:, len(angles) :]]

        self._evaluate, self._outputs = differentiable(values, gradients, outputs), outputs
        initial = keras.initializers.RandomUniform(-math.pi, math.pi, seed=seed)
        self.angles = self.add_weight(shape=(len(weights),), initializer=initial)

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return input_shape[0], self._outputs

    def call(self, inputs: Tensor) -> Tensor:
        return self._evaluate(tf.convert_to_tensor(self.angles), inputs)
