"""The GAN's adapter. A study trains it once, then samples or retrains it under each condition."""

import inspect
import io
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import cirq
import numpy as np
from pydantic import Field, PrivateAttr, field_validator

from qhw import gan, training
from qhw.adapters.adapter import Adapter, Arrays, Context, Scored, export
from qhw.adapters.interface import (
    ONE_OR_MORE,
    SOME,
    Condition,
    Count,
    Metric,
    Outcome,
    Progress,
    Score,
    Shared,
    Shots,
    resampled,
)
from qhw.compiler import Compiled
from qhw.core import limits
from qhw.core.archive import digest
from qhw.core.errors import InputError
from qhw.core.files import PathLike
from qhw.core.pictures import write_picture
from qhw.device import DeviceLike, drifted_device
from qhw.hardware import Bill
from qhw.simulate import MitigationLike

NOISE_AWARE = "noise-aware"
_RESAMPLES = 50
_HELD_OUT, _MOST_HELD_OUT = 0.3, 4000
_FEWEST_IMAGES = 14  # so that four are held out, which the recall needs
USUAL_SHOTS = 4000


class GanModel(Adapter):
    TITLE: ClassVar[str] = "Hybrid GAN"
    GAN: ClassVar[type[gan.QCGAN]] = gan.QCGAN
    PATHS: ClassVar = ("data",)
    BUNDLED_DATA: ClassVar = gan.DIGIT_SETS
    FOLDERS: ClassVar = ("data",)
    SIZES: ClassVar = ("qubits", "layers")
    PAPER_NAME: ClassVar[str] = "qcgan"
    JOB: ClassVar = "gan"
    ALSO_JUDGED_ON: ClassVar = ("recall",)
    OWN_MITIGATIONS: ClassVar = (gan.RESCALE, NOISE_AWARE)
    RETRAINS: ClassVar = (NOISE_AWARE,)
    ANY_SEED: ClassVar = True
    SECONDS_A_CIRCUIT: ClassVar = 0.25
    TITLES: ClassVar = {
        "qcgan-probabilities": "",
        "qcgan-expectations": "read out as expectations",
        "real-images": "real images",
        "gaussian": "a plain Gaussian into the decoder",
    }
    METRICS: ClassVar = {
        "digit_frechet": Metric("Fréchet distance (digit features)", False),
        "precision": Metric("Precision", True),
        "recall": Metric("Recall", True),
        "confident_fraction": Metric("Confident digits", True),
        "coverage": Metric("Class coverage", True),
    }

    model: Literal["gan"] = "gan"
    shots: Shots = (USUAL_SHOTS,)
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
    _own: dict[str, np.ndarray] = PrivateAttr(default_factory=dict)

    @field_validator("trainer", mode="before")
    @classmethod
    def _the_trainer_here(cls, name: Any) -> Any:
        """Resolved at once, so that the study's folder and report name the one that ran."""
        if name != "tfq-where-installed":
            return name
        return "batched-state-vector" if training.why_no_tfq() else "tfq-adjoint"

    def model_post_init(self, _: Any) -> None:
        if any(NOISE_AWARE in name and name != NOISE_AWARE for name in self.mitigation):
            raise InputError(
                f'"{NOISE_AWARE}" cannot be joined to another mitigation. List it alone.'
            )
        if self.data == "mnist":  # every machine has it, so it need not travel
            gan.load_images(part="validation", classes=self.classes)
            return
        images = gan.load_images(self.data, classes=self.classes, size=self.size)
        if len(images) < _FEWEST_IMAGES:
            raise InputError(
                f"{self.data} has {len(images)} images. A study needs at least {_FEWEST_IMAGES}."
            )
        held = min(_MOST_HELD_OUT, int(_HELD_OUT * len(images)))
        test, train = np.split(np.random.default_rng(0).permutation(images), [held])
        train, validation = (train, None) if self._digits else gan.split_off_validation(train)
        self._own = {"train": train, "test": test}
        self._own |= {} if validation is None else {"validation": validation}

    @classmethod
    def sized(cls, sizes: dict[str, Any]) -> Self:
        # As `qhw gan train` builds it, whatever a study's defaults are.
        defaults = inspect.signature(gan.QCGAN).parameters
        return super().sized({name: defaults[name].default for name in cls.SIZES} | sizes)

    def default_variant(self) -> str:
        return f"qcgan-{self.readout}" + f"/{Path(self.data).stem}" * (self.data != "mnist")

    def describe(self) -> str:
        chosen = f" ({', '.join(map(str, self.classes))})" if self.classes else ""
        on_tfq = self.trainer == "tfq-adjoint"
        engine = "TensorFlow Quantum" if on_tfq else "qhw's batched state vectors"
        features = "a small digit classifier's features" if self._digits else "the pixels"
        best = ", keeping the step nearest to validation images" * ("validation" in self._own)
        return (
            f"The generator of Shu et al. with {self.qubits} qubits and {self.layers} layers, read "
            f"out as {self.readout}, trained without noise on {engine} for {self.recipe.steps:,} "
            f"steps on {Path(self.data).name}{chosen}{best}. Noise-aware training starts anew under "
            "the device's noise and shots, and “drifted” is that model on the same qubits after a random "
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
        return digest(*self._own.values())

    def why_unavailable(self) -> str | None:
        if self.trainer == "tfq-adjoint" and (reason := training.why_no_tfq()):
            return f'{reason} In a study, set trainer = "tfq-where-installed".'
        return training.why_unavailable()

    def workload(self) -> tuple[cirq.AbstractCircuit, int]:
        return gan.generator_circuit(self.qubits, self.layers), self.samples

    def prepare(self, seed: int, progress: Progress) -> Shared:
        return self._trained(seed, self.trainer, progress)

    def prepare_again(self, seed: int) -> Shared:
        return self._trained(seed, "batched-state-vector", None)

    def line_of_code(self, device: str, options: str, shots: int, mitigation: str) -> str:
        return f"model.sample({self.samples}, {device}, shots={shots}, mitigation={mitigation})"

    def controls(self, seed: int, shared: Shared) -> dict[str, Outcome]:
        real = np.random.default_rng(seed).permutation(self._images("train"))[: self.samples]
        return {f"real-images/{self.variant}": self._scored(real, seed)}

    def evaluate(self, condition: Condition, seed: int, shared: Shared) -> Outcome:
        device, shots, noise = condition.device, condition.shots, condition.noise
        method = None if condition.mitigation == NOISE_AWARE else condition.mitigation
        if method == condition.mitigation:
            model = _loaded(shared)
        else:
            untrained = self._untrained(seed, device=device, noise=noise, shots=shots)
            model = self._fitted(self._starting_from(untrained, shared), None)

        options: dict[str, Any] = {"shots": shots, "noise": noise, "mitigation": method}

        def outcome(target: Compiled | None, **rest: Any) -> Outcome:
            images = model.sample(
                self.samples, target, engine=condition.engine, seed=seed, **options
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

    @staticmethod
    def score_job(context: Context, column: str) -> Scored:
        record, arrays, file = context
        kept = 1 if column == "ideal" else record["signal_kept"]
        images = gan.QCGAN.load(file).images(arrays[column], kept)
        features = record.get("features") or gan.features_for(arrays["real"])  # not in version 1
        scores = gan.score_images(images, arrays["real"], features=features)
        return {name: score["value"] for name, score in scores.items()}, images

    @staticmethod
    def write_outputs(path: Path, outputs: Arrays) -> None:
        write_picture(path, gan.image_grid(outputs["measured"], len(outputs["measured"])))

    @property
    def _digits(self) -> bool:
        return self.data in self.BUNDLED_DATA

    def _untrained(self, seed: int, **options: Any) -> gan.QCGAN:
        options |= dict(self.recipe)
        return self.GAN(self.qubits, self.layers, readout=self.readout, seed=seed, **options)

    def _starting_from(self, model: Any, shared: Shared) -> gan.QCGAN:
        """The model, with whatever of the shared one it need not train again."""
        return model

    def _fitted(self, model: gan.QCGAN, progress: Progress | None) -> gan.QCGAN:
        return model.fit(self._images("train"), progress, validation=self._own.get("validation"))

    def _trained(self, seed: int, engine: str, progress: Progress | None) -> Shared:
        file = io.BytesIO()
        self._fitted(self._untrained(seed, engine=engine), progress).save(file)
        return {"model": np.frombuffer(file.getvalue(), np.uint8)}

    def _images(self, part: str) -> np.ndarray:
        if self._own:
            return self._own[part]
        return gan.load_images(part=part, classes=self.classes, size=self.size)

    def _scored(self, images: np.ndarray, seed: int, **rest: Any) -> Outcome:
        """The distance's error is a bootstrap over the images, with the test images held fixed."""
        kind = "digit" if self._digits else "pixel"
        digits = [int(digit) for digit in self.classes or range(10)] if self._digits else None
        real = gan.features_of(self._images("test"), kind)
        found, made, recalled = gan.closeness(images, real, kind, digits)
        draws = resampled(len(made), seed)[:_RESAMPLES]
        distances = gan.resampled_distances(made, real, draws)
        trials = {"precision": len(made), "recall": len(real), "confident_fraction": len(made)}
        scores = {
            name: Score.fraction(value, trials[name]) if name in trials else Score(value)
            for name, value in found.items()
        }
        scores[f"{kind}_frechet"] = Score(found[f"{kind}_frechet"], float(distances.std(ddof=1)))
        recalls = recalled[resampled(len(real), seed)].mean(axis=1)
        grid = gan.image_grid(images, 6)
        return Outcome(scores, distances, grid, other_resamples={"recall": recalls}, **rest)


class LatentGanModel(GanModel):
    TITLE: ClassVar = "Latent GAN"
    GAN: ClassVar = gan.LatentQCGAN
    PAPER_NAME: ClassVar = "latent-qcgan"

    model: Literal["latent-gan"] = "latent-gan"  # type: ignore[assignment]
    qubits: Annotated[Count, Field(le=limits.DEVICE_QUBITS)] = 6
    recipe: gan.LatentRecipe = gan.LatentRecipe()  # type: ignore[assignment]

    def describe(self) -> str:
        return (
            f"{super().describe()} The generator makes the {self.recipe.code_size} values of an "
            "autoencoder's code, and its decoder draws the image. Noise-aware training keeps that "
            "autoencoder."
        )

    def controls(self, seed: int, shared: Shared) -> dict[str, Outcome]:
        images = _loaded(shared).gaussian_control(self._images("train"), self.samples, seed)
        gaussian = {f"gaussian/{self.variant}": self._scored(images, seed)}
        return super().controls(seed, shared) | gaussian

    def _starting_from(self, model: Any, shared: Shared) -> gan.QCGAN:
        return model.with_autoencoder_of(_loaded(shared))


def _loaded(shared: Shared) -> Any:
    return gan.QCGAN.load(io.BytesIO(shared["model"].tobytes()))


def export_gan(
    model: gan.QCGAN,
    folder: PathLike,
    device: DeviceLike,
    real: np.ndarray,
    *,
    count: int = 100,
    shots: int = USUAL_SHOTS,
    mitigation: MitigationLike = None,
    features: str | None = None,
    seed: int | None = 0,
    route: str | None = None,
) -> Bill:
    """Exports the circuits of `count` images, which will be scored against the `real` ones.

    Args:
        features: As in `score_images`. By default "digit" if `real` is of MNIST, and else "pixel".
        route: As in `Compiled.export`.
    """
    request = model.request(count, device, shots=shots, mitigation=mitigation, seed=seed)
    kept = model.signal_kept(request.target, mitigation)
    reference = np.random.default_rng(0).permutation(gan.unit_images(real))[: 2 * count]
    features = gan.features_for(reference) if features is None else features
    gan.features_of(reference[:1], features)  # refuses an unknown kind before the chip has run
    record = {"signal_kept": kept, "features": features}
    return export(GanModel, request, folder, model, {"real": reference}, record, route=route)
