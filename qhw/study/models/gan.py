"""The GAN in a study: trained ideally once, then sampled, or trained anew, under each condition."""

import io
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import cirq
import numpy as np
from pydantic import Field, PrivateAttr
from sklearn.metrics import pairwise_distances_chunked
from sklearn.neighbors import NearestNeighbors

from qhw import gan, training
from qhw.compiler import Compiled
from qhw.core import limits
from qhw.core.archive import digest
from qhw.core.errors import InputError
from qhw.device import drifted_device
from qhw.gan.data import resized
from qhw.gan.metrics import features_of
from qhw.study.interface import (
    ONE_OR_MORE,
    SOME,
    Condition,
    Count,
    Metric,
    Model,
    Outcome,
    Progress,
    Score,
    Shared,
    Shots,
    resampled,
)

NOISE_AWARE = "noise-aware"
_RESAMPLES = 50
_HELD_OUT = 0.3


class GanModel(Model):
    TITLE: ClassVar = "Hybrid GAN"
    PATHS: ClassVar = ("data",)
    BUNDLED_DATA: ClassVar = ("mnist", "mnist-full")
    ALSO_JUDGED_ON: ClassVar = ("recall",)
    MITIGATIONS: ClassVar = (*Model.MITIGATIONS, "rescale", "readout+rescale", NOISE_AWARE)
    METRICS: ClassVar = {
        "digit_frechet": Metric("Fréchet distance (digit features)", False),
        "precision": Metric("Precision", True),
        "recall": Metric("Recall", True),
        "confident_fraction": Metric("Confident digits", True),
        "coverage": Metric("Class coverage", True),
    }

    model: Literal["gan"] = "gan"
    shots: Shots = (4000,)
    data: str = "mnist"
    classes: Annotated[tuple[int | str, ...], ONE_OR_MORE, SOME] | None = None
    size: Count | None = None
    qubits: Annotated[Count, Field(le=limits.DEVICE_QUBITS)] = 5
    layers: Annotated[Count, Field(le=100)] = 4
    readout: Literal["probabilities", "expectations"] = "probabilities"
    recipe: gan.Recipe = gan.Recipe()
    trainer: Literal["tfq-adjoint", "batched-state-vector"] = "batched-state-vector"
    samples: Annotated[Count, Field(ge=4, le=100_000)] = 1000
    drift: Annotated[float, Field(ge=0, le=2)] = 0.3
    _own: tuple[np.ndarray, np.ndarray] | None = PrivateAttr(None)

    def model_post_init(self, _: Any) -> None:
        if self.data == "mnist":  # every machine has it, so it need not travel
            gan.load_images(part="validation", classes=self.classes)
            return
        images = gan.load_images(self.data, classes=self.classes, size=self.size)
        if len(images) < 14:
            raise InputError(f"{self.data} has {len(images)} images. A study needs at least 14.")
        held = min(4000, int(_HELD_OUT * len(images)))
        test, train = np.split(np.random.default_rng(0).permutation(images), [held])
        self._own = train, test

    def default_variant(self) -> str:
        return f"qcgan-{self.readout}" + f"/{Path(self.data).stem}" * (self.data != "mnist")

    def describe(self) -> str:
        chosen = f" ({', '.join(map(str, self.classes))})" if self.classes else ""
        engine = "TensorFlow Quantum" if self.trainer == "tfq-adjoint" else "state vectors"
        features = "a small digit classifier's features" if self._digits else "the pixels"
        return (
            f"The generator of Shu et al. with {self.qubits} qubits and {self.layers} layers, read "
            f"out as {self.readout}, trained without noise on {engine} for {self.recipe.steps:,} "
            f"steps on {Path(self.data).name}{chosen}. “noise-aware” is trained anew under the "
            "device's noise and shots, and “drifted” is that model on the same qubits after a random "
            f"drift of {self.drift:.0%}. Scores compare {self.samples:,} images, from the same latent "
            "variables each time, with held-out images. "
            f"The distance is on {features}, so it is not the FID. A blurred average has no recall."
        )

    def reported_metrics(self) -> dict[str, Metric]:
        if self._digits:
            return self.METRICS
        distance = {"pixel_frechet": Metric("Fréchet distance (pixels)", False)}
        return distance | {name: self.METRICS[name] for name in ("precision", "recall")}

    def unused_settings(self) -> dict[str, str]:
        return {} if NOISE_AWARE in self.mitigation else {"drift": f'mitigation = "{NOISE_AWARE}"'}

    def data_digest(self) -> str:
        return digest(*self._own or ())

    def why_unavailable(self) -> str | None:
        return training.why_unavailable()

    def workload(self) -> tuple[cirq.AbstractCircuit, int]:
        return gan.generator_circuit(self.qubits, self.layers), self.samples

    def prepare(self, seed: int, progress: Progress) -> Shared:
        file = io.BytesIO()
        self._untrained(seed, engine=self.trainer).fit(self._images("train"), progress).save(file)
        return {"model": np.frombuffer(file.getvalue(), np.uint8)}

    def controls(self, seed: int, shared: Shared) -> dict[str, Outcome]:
        real = np.random.default_rng(seed).permutation(self._images("train"))[: self.samples]
        return {f"real-images/{self.variant}": self._scored(real, seed)}

    def evaluate(self, condition: Condition, seed: int, shared: Shared) -> Outcome:
        device, shots, noise = condition.device, condition.shots, condition.noise
        method = None if condition.mitigation == NOISE_AWARE else condition.mitigation
        if method == condition.mitigation:
            model = gan.QCGAN.load(io.BytesIO(shared["model"].tobytes()))
        else:
            model = self._untrained(seed, device=device, noise=noise, shots=shots).fit(
                self._images("train")
            )

        def outcome(target: Compiled | None, **rest: Any) -> Outcome:
            images = model.sample(
                self.samples,
                target,
                shots=shots,
                noise=noise,
                mitigation=method,
                engine=condition.engine,
                seed=seed,
            )
            return self._scored(images, seed, **rest)

        compiled = model.compiled(device) if device else None
        also = {}
        if compiled and model.device:
            later = compiled.with_device(drifted_device(compiled.device, self.drift, seed))
            also[f"{NOISE_AWARE}, drifted"] = outcome(later)
        return outcome(
            compiled, request=model.request(self.samples, compiled, seed=seed), also=also
        )

    @property
    def _digits(self) -> bool:
        return self.data in self.BUNDLED_DATA

    def _features(self, images: np.ndarray) -> np.ndarray:
        return features_of(images, "digit" if self._digits else "pixel")

    def _untrained(self, seed: int, **options: Any) -> gan.QCGAN:
        return gan.QCGAN(
            self.qubits,
            self.layers,
            readout=self.readout,
            seed=seed,
            **options,
            **dict(self.recipe),
        )

    def _images(self, part: str) -> np.ndarray:
        if self._own is not None:
            return self._own[part == "test"]
        return gan.load_images(part=part, classes=self.classes, size=self.size)

    def _scored(self, images: np.ndarray, seed: int, **rest: Any) -> Outcome:
        """The distance's error is a bootstrap over the images, with the test images held fixed."""
        count = len(images)
        made, real = self._features(images), self._features(self._images("test"))
        again = np.array(
            [gan.frechet_distance(made[at], real) for at in resampled(count, seed)[:_RESAMPLES]]
        )
        precision, recall = gan.precision_recall(made, real)
        distance = next(iter(self.reported_metrics()))
        scores = {
            distance: Score(gan.frechet_distance(made, real), float(again.std(ddof=1))),
            "precision": Score.fraction(precision, count),
            "recall": Score.fraction(recall, len(real)),
        }
        if self._digits:
            small = resized(images, 28)
            digits = [int(digit) for digit in self.classes or range(10)]
            scores["confident_fraction"] = Score.fraction(
                gan.confident_fraction(small, digits), count
            )
            scores["coverage"] = Score(gan.class_coverage(small, digits))
        recalls = _recalled(made, real)[resampled(len(real), seed)].mean(axis=1)
        grid = gan.image_grid(images, 6)
        return Outcome(scores, again, grid, other_resamples={"recall": recalls}, **rest)


def _recalled(made: np.ndarray, real: np.ndarray) -> np.ndarray:
    """Which real images count towards the recall."""
    radii = NearestNeighbors(n_neighbors=3).fit(made).kneighbors()[0][:, -1]
    near = pairwise_distances_chunked(real, made, working_memory=64)
    return np.concatenate([(rows <= radii).any(axis=1) for rows in near])
