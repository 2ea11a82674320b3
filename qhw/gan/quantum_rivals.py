"""The networks of the two other quantum GANs. Importing this loads TensorFlow."""

import math

import cirq
import numpy as np

from qhw.core.errors import InputError
from qhw.gan.circuit import discriminator_circuit, generator_circuit, latent_names, patch_circuit
from qhw.gan.networks import dense
from qhw.training import QuantumLayer
from qhw.training.backend import Tensor, keras, tf

PATCH_QUBITS, _PATCH_LAYERS = 5, 6
QUGAN_QUBITS, _QUGAN_LAYERS, _JUDGING_QUBITS = 6, 6, 4


class Patches(keras.layers.Layer):
    """One circuit for each 16 pixels, which are tanh(16 p) of the outcomes whose first bit is 0.

    The original divides each patch by its peak, which would put a white pixel in every blank one.
    """

    def __init__(self, pixels: int, engine: str | None, rng: np.random.Generator) -> None:
        super().__init__()
        self._pixels, self._size = pixels, 2 ** (PATCH_QUBITS - 1)
        weights = [f"w{index}" for index in range(PATCH_QUBITS * _PATCH_LAYERS)]
        # All patches run as one batch, so their weights are inputs of the layer.
        circuit, inputs = patch_circuit(PATCH_QUBITS, _PATCH_LAYERS), latent_names(PATCH_QUBITS)
        self._quantum = QuantumLayer(circuit, "probabilities", inputs + weights, engine=engine)
        self._quantum.trainable = False
        initial = keras.initializers.RandomUniform(0, 1, seed=int(rng.integers(2**31)))
        self.angles = self.add_weight((-(-pixels // self._size), len(weights)), initial)

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return input_shape[0], self._pixels

    def call(self, latent: Tensor) -> Tensor:
        rows, patches = tf.shape(latent)[0], self.angles.shape[0]
        values = tf.concat([tf.repeat(latent, patches, 0), tf.tile(self.angles, [rows, 1])], 1)
        pixels = tf.tanh(self._size * self._quantum(values)[:, : self._size])
        return tf.reshape(pixels, [rows, patches * self._size])[:, : self._pixels]


def all_quantum_pair(
    pixels: int, engine: str | None, rng: np.random.Generator
) -> tuple[keras.Model, keras.Model]:
    """The generator's probabilities are the pixels, and the discriminator reads them as angles."""
    if pixels != 2**QUGAN_QUBITS:
        raise InputError(
            f"The QuGAN has one pixel for each of 64 outcomes, not {pixels}. Use 8 × 8."
        )
    making = QuantumLayer(
        generator_circuit(QUGAN_QUBITS, _QUGAN_LAYERS),
        "probabilities",
        latent_names(QUGAN_QUBITS),
        engine=engine,
        seed=int(rng.integers(2**31)),
    )
    judging = QuantumLayer(
        discriminator_circuit(pixels, _JUDGING_QUBITS),
        [cirq.Z(qubit) for qubit in cirq.LineQubit.range(_JUDGING_QUBITS)],
        [f"x{index}" for index in range(pixels)],
        engine=engine,
        seed=int(rng.integers(2**31)),
    )
    generator = [keras.Input((QUGAN_QUBITS,)), making, keras.layers.Lambda(_over_peak)]
    discriminator = [
        keras.Input((pixels,)),
        keras.layers.Rescaling(math.pi / 4),
        judging,
        dense(1, rng),
    ]
    return keras.Sequential(generator), keras.Sequential(discriminator)


def _over_peak(probabilities: Tensor) -> Tensor:
    return probabilities / (tf.reduce_max(probabilities, axis=1, keepdims=True) + 1e-9)
