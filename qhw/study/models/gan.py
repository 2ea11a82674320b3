"""The GAN in a study: trained ideally once, then sampled under each condition."""

from typing import Annotated, ClassVar, Literal

import cirq
import numpy as np
from pydantic import Field

from qhw import gan, training
from qhw.core import limits
from qhw.gan.digits import digit_features
from qhw.study.interface import (
    ONE_OR_MORE,
    Condition,
    Count,
    Metric,
    Model,
    Outcome,
    Progress,
    Score,
    Shots,
)

_RESAMPLES = 50


class GanModel(Model):
    TITLE: ClassVar = "Hybrid GAN"
    METRICS: ClassVar = {
        "digit_frechet": Metric("Fréchet distance (digit features)", False),
        "confident_fraction": Metric("Confident digits", True),
    }

    model: Literal["gan"] = "gan"
    shots: Shots = (4000,)
    digits: Annotated[
        tuple[Annotated[int, Field(ge=0, le=9)], ...], ONE_OR_MORE, Field(min_length=1)
    ] = (0,)
    qubits: Annotated[Count, Field(le=limits.DEVICE_QUBITS)] = 5
    layers: Annotated[Count, Field(le=100)] = 4
    readout: Literal["probabilities", "expectations"] = "probabilities"
    steps: Count = 2500
    batch_size: Count = 64
    samples: Annotated[Count, Field(ge=2, le=100_000)] = 1000

    def default_variant(self) -> str:
        return f"qcgan-{self.readout}"

    def describe(self) -> str:
        return (
            f"The generator of Shu et al. with {self.qubits} qubits and {self.layers} layers, read "
            f"out as {self.readout}. It is trained without noise on TensorFlow Quantum for "
            f"{self.steps:,} steps of {self.batch_size} MNIST images of "
            f"{', '.join(map(str, self.digits))}, and then run unchanged. Scores compare "
            f"{self.samples:,} images, from the same latent variables each time, with MNIST test "
            "images. The distance is on a small digit classifier's features, so it is not the FID. "
            "A digit is confident if that classifier gives a trained digit over 0.9, which a blurred "
            "average digit also achieves: read it together with the distance."
        )

    def why_unavailable(self) -> str | None:
        return training.why_unavailable()

    def circuit(self) -> cirq.Circuit:
        return gan.generator_circuit(self.qubits, self.layers)

    def prepare(self, seed: int, progress: Progress) -> "_Experiment":
        return _Experiment(self, seed, progress)


class _Experiment:
    def __init__(self, settings: GanModel, seed: int, progress: Progress) -> None:
        self._settings, self._seed = settings, seed
        self._train, _ = gan.load_mnist("train", settings.digits)
        self._test_features = digit_features(gan.load_mnist("test", settings.digits)[0])
        options = settings.model_dump(
            include={"qubits", "layers", "readout", "steps", "batch_size"}
        )
        self._gan = gan.QCGAN(**options, seed=seed).fit(self._train, progress)

    def controls(self) -> dict[str, Outcome]:
        real = np.random.default_rng(self._seed).permutation(self._train)[: self._settings.samples]
        return {"real-images": Outcome(self._scores(real), _grid(real))}

    def evaluate(self, condition: Condition) -> Outcome:
        device = condition.device
        images = self._gan.sample(
            self._settings.samples,
            device,
            shots=condition.shots,
            noise=condition.noise,
            seed=self._seed,
        )
        return Outcome(
            self._scores(images), _grid(images), self._gan.compiled(device) if device else None
        )

    def _scores(self, images: np.ndarray) -> dict[str, Score]:
        """The distance's error is a bootstrap over the images, with the test images held fixed."""
        features, rng = digit_features(images), np.random.default_rng(self._seed)
        resamples = (rng.choice(features, len(features)) for _ in range(_RESAMPLES))
        spread = np.std([gan.frechet_distance(r, self._test_features) for r in resamples], ddof=1)
        confident = gan.confident_fraction(images, self._settings.digits)
        return {
            "digit_frechet": Score(
                gan.frechet_distance(features, self._test_features), float(spread)
            ),
            "confident_fraction": Score.fraction(confident, len(images)),
        }


def _grid(images: np.ndarray) -> np.ndarray:
    side = min(6, int(np.sqrt(len(images))))
    rows = images[: side**2].reshape(side, side, 28, 28).swapaxes(1, 2)
    return np.rint(255 * rows.reshape(28 * side, -1)).astype(np.uint8)
