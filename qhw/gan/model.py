"""`QCGAN`."""

import math
from collections.abc import Callable
from typing import Any

import cirq
import numpy as np
from scipy.special import expit, logit

from qhw import training
from qhw.compiler import Compiled, compile
from qhw.core.errors import InputError, require_count, unknown
from qhw.device import Device, DeviceLike, load_device
from qhw.gan.circuit import generator_circuit
from qhw.noise import Noise
from qhw.simulate import expectations, probabilities
from qhw.simulate.api import Seed, random_generator
from qhw.simulate.mitigation import MitigationLike

READOUTS = ("probabilities", "expectations")


class QCGAN:
    """A circuit and one dense layer generate images; a classical network discriminates.

    Args:
        readout: What the dense layer sees: all 2^n "probabilities" as 2^n p − 1, or the n
            "expectations" of Z, as in the paper's text.
        steps: Training steps, of one minibatch each.

    Attributes:
        angles_: The trained weights of the circuit, by symbol.
        kernel_, bias_: Those of the dense layer.
        losses_: [steps, 2], of the generator and the discriminator.
    """

    def __init__(
        self,
        qubits: int = 5,
        layers: int = 4,
        *,
        readout: str = "probabilities",
        steps: int = 2500,
        batch_size: int = 64,
        seed: int | None = None,
    ) -> None:
        if readout not in READOUTS:
            raise unknown("readout", readout, READOUTS)
        self.qubits, self.layers, self.readout, self.seed = qubits, layers, readout, seed
        self.steps = require_count("steps", steps)
        self.batch_size = require_count("batch_size", batch_size)
        self.circuit = generator_circuit(qubits, layers)
        self._compiled: dict[Device, Compiled] = {}

    def fit(
        self, images: np.ndarray, progress: Callable[[int, int], None] | None = None
    ) -> "QCGAN":
        """Trains without noise, through `QuantumLayer` on TensorFlow Quantum.

        Args:
            images: [count, height, width], as floats from 0 to 1 or as uint8.
            progress: Called with the steps done and the steps in all.
        """
        real, rng = _pixels(images), random_generator(self.seed)
        quantum = training.QuantumLayer(
            self.circuit, self._observables(), self._inputs(), seed=int(rng.integers(2**31))
        )
        from qhw.gan import adversarial
        from qhw.training.backend import keras

        head = adversarial.dense(real.shape[1], rng, "sigmoid")
        generator = keras.Sequential(
            [keras.Input((self.qubits,)), quantum, keras.layers.Rescaling(*self._scaling()), head]
        )
        head.bias.assign(logit(np.clip(real.mean(axis=0), 0.01, 0.99)))
        discriminator = adversarial.dense_discriminator(real.shape[1], (128, 64), rng)

        def batches() -> tuple[np.ndarray, np.ndarray]:
            chosen = rng.integers(len(real), size=self.batch_size)
            return real[chosen], self._latent(self.batch_size, rng)

        self.losses_ = adversarial.train(generator, discriminator, batches, self.steps, progress)
        self.angles_ = dict(
            zip(quantum.weight_names, quantum.get_weights()[0].tolist(), strict=True)
        )
        self.kernel_, self.bias_ = head.get_weights()
        self.image_shape_ = np.shape(images)[1:]
        return self

    def sample(
        self,
        count: int,
        device: DeviceLike | None = None,
        *,
        shots: int | None = None,
        noise: Noise | None = None,
        mitigation: MitigationLike = None,
        engine: str | None = None,
        seed: Seed = None,
    ) -> np.ndarray:
        """Images as [count, height, width] from 0 to 1, from the compiled circuit on a device.

        One seed gives the same latent variables on every device, so images can be compared in
        pairs. `shots` is for each image; the other options are those of `qhw.probabilities`.
        """
        if not hasattr(self, "angles_"):
            raise InputError("This QCGAN is not trained yet. Call fit first.")
        rng = random_generator(seed)
        latent = self._latent(require_count("count", count), rng)
        params = self.angles_ | dict(zip(self._inputs(), latent.T, strict=True))
        target = self.circuit if device is None else self.compiled(device)
        options: dict[str, Any] = dict(
            shots=shots, noise=noise, mitigation=mitigation, engine=engine, seed=rng
        )
        if self.readout == "probabilities":
            found = probabilities(target, params, **options)
        else:
            found = expectations(target, self._observables(), params, **options)
        scale, offset = self._scaling()
        pixels = expit(
            (scale * found.value + offset).astype(np.float32) @ self.kernel_ + self.bias_
        )
        return pixels.reshape(count, *self.image_shape_)

    def compiled(self, device: DeviceLike) -> Compiled:
        """The generator's circuit on that device, with its symbols."""
        device = load_device(device)
        if device not in self._compiled:
            self._compiled[device] = compile(self.circuit, device)
        return self._compiled[device]

    def _inputs(self) -> list[str]:
        return [f"z{index}" for index in range(self.qubits)]

    def _latent(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return rng.uniform(-math.pi, math.pi, (count, self.qubits)).astype(np.float32)

    def _observables(self) -> Any:
        if self.readout == "probabilities":
            return self.readout
        return [cirq.Z(qubit) for qubit in cirq.LineQubit.range(self.qubits)]

    def _scaling(self) -> tuple[float, float]:
        """Unscaled probabilities are so small that the images stay a blur."""
        return (2.0**self.qubits, -1.0) if self.readout == "probabilities" else (1.0, 0.0)


def _pixels(images: np.ndarray) -> np.ndarray:
    array = np.asarray(images)
    if array.ndim < 3 or not array.size or array.dtype.kind not in "buif":
        raise InputError(f"images must be numbers as [count, height, width], not {array.shape}.")
    pixels = array.reshape(len(array), -1) / np.float32(255 if array.dtype == np.uint8 else 1)
    if not 0 <= pixels.min() <= pixels.max() <= 1:
        raise InputError("images must be uint8, or numbers from 0 to 1 without NaN. Rescale them.")
    return pixels.astype(np.float32)
