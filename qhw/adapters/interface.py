"""The small interface through which a study runs a model, ours or a user's."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import cirq
import numpy as np
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    InstanceOf,
    PrivateAttr,
    model_validator,
)

from qhw.compiler import Compiled, compiled_once
from qhw.core import limits
from qhw.core.accuracy import accuracies, hits_by_class
from qhw.core.errors import unknown
from qhw.core.records import validate
from qhw.device import CALIBRATION_KEYS, Device, load_device, what_if_device
from qhw.hardware import Bill, bill
from qhw.noise import Noise
from qhw.simulate import MITIGATIONS, Request, in_order

Progress = Callable[[int, int], None]
"""Called with the steps done and the steps in all."""

Shared = dict[str, np.ndarray]
"""What `Model.prepare` works out once for a seed, such as trained weights."""

RESAMPLES = 200


def listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _device(value: Any) -> Device:
    """A table holds the arguments of `what_if_device`, unless it is a calibration."""
    if isinstance(value, dict) and value.keys().isdisjoint(CALIBRATION_KEYS):
        return validate(what_if_device, value, "a what-if device")
    return load_device(value)


Count = Annotated[int, Field(ge=1, strict=True)]
ONE_OR_MORE, SOME = BeforeValidator(listed), Field(min_length=1)
Shots = Annotated[tuple[Annotated[Count, Field(le=limits.SHOTS)], ...], ONE_OR_MORE, SOME]
Devices = Annotated[
    tuple[Annotated[InstanceOf[Device], BeforeValidator(_device)], ...], ONE_OR_MORE
]


class Score(NamedTuple):
    """A figure and its standard error, which is 0 if nothing in it was sampled."""

    value: float
    stderr: float = 0.0

    @staticmethod
    def fraction(value: float, count: int) -> "Score":
        """Of `count` independent trials. The error is Agresti and Coull's, which is never 0."""
        centre = (value * count + 2) / (count + 4)
        return Score(float(value), math.sqrt(max(0, centre * (1 - centre)) / (count + 4)))


class Metric(NamedTuple):
    title: str
    higher_is_better: bool


class NoiseLabel(NamedTuple):
    """How a study's tables tell one noise from another. `noise` names one of the study's own."""

    noise_scale: float = 0.0
    without: str = ""
    noise: str = ""


@dataclass(frozen=True)
class Condition:
    """Where a model runs. Without a device it runs ideally, but still with these shots.

    Attributes:
        mitigation: For `mitigation=`. It is a name, except while a remedy is being confirmed.
    """

    device: Device | None
    noise: Noise | None
    shots: int
    mitigation: Any = None
    engine: str | None = None
    label: NoiseLabel = field(default_factory=NoiseLabel)


@dataclass(frozen=True)
class Outcome:
    """
    Attributes:
        resamples: The first metric on each of `resampled` rows. They pair a noisy result with the
            ideal one, for the verdict's interval.
        picture: A uint8 image to show.
        request: What ran. It gives the error budget and the cross-check on qsim.
        cross_check: In place of the request's: the largest difference from qsim on a few circuits.
        also: Further results that the same work gave, each under its own name for a mitigation.
        other_resamples: Those of further metrics that the model is judged on.
        step: If the first metric counts successes, what one test case adds to it. The interval
            then allows for failures too rare to have been seen.
    """

    scores: dict[str, Score]
    resamples: np.ndarray | None = None
    picture: np.ndarray | None = None
    request: Request | None = None
    cross_check: Callable[[], float] | None = None
    also: dict[str, "Outcome"] = field(default_factory=dict)
    other_resamples: dict[str, np.ndarray] = field(default_factory=dict)
    step: float = 0.0


def resampled(count: int, seed: int) -> np.ndarray:
    """[resample, count] of bootstrap indices, which are the same under every condition."""
    return np.random.default_rng(seed).integers(count, size=(RESAMPLES, count))


def mean_outcome(metric: str, values: np.ndarray, seed: int, **rest: Any) -> Outcome:
    """The outcome of a first metric that is a mean over test cases."""
    values = np.asarray(values, float)
    score = Score(
        float(values.mean()), float(values.std(ddof=len(values) > 1) / math.sqrt(len(values)))
    )
    scores = {metric: score} | rest.pop("scores", {})
    step = 1 / len(values) if np.isin(values, (0, 1)).all() else 0.0
    return Outcome(scores, values[resampled(len(values), seed)].mean(axis=1), step=step, **rest)


def accuracy_outcome(predicted: Any, answers: Any, seed: int, **rest: Any) -> Outcome:
    """A classifier's "balanced_accuracy", the mean over classes of the share found, and "accuracy"."""
    classes, found, rows = (
        hits_by_class(answers, predicted),
        accuracies(answers, predicted),
        len(answers),
    )
    resamples = np.mean(
        [hits[resampled(len(hits), seed + at)].mean(axis=1) for at, hits in enumerate(classes)], 0
    )
    error = math.hypot(*(Score.fraction(hits.mean(), len(hits)).stderr for hits in classes))
    scores = {
        "balanced_accuracy": Score(found["balanced_accuracy"], error / len(classes)),
        "accuracy": Score.fraction(found["accuracy"], rows),
    }
    return Outcome(scores | rest.pop("scores", {}), resamples, step=1 / rows, **rest)


class Model(BaseModel):
    """One `[[models]]` table of a study: a model's settings, and how to run it.

    A subclass gives `METRICS`, of which the first decides the verdict, `workload` and `evaluate`.

    Attributes:
        devices: In place of the study's.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    TITLE: ClassVar[str] = "Model"
    METRICS: ClassVar[dict[str, Metric]]
    ALSO_JUDGED_ON: ClassVar[tuple[str, ...]] = ()
    """Metrics besides the first. The verdict is that of the worst."""
    OWN_MITIGATIONS: ClassVar[tuple[str, ...]] = ()
    """Those that `evaluate` applies itself. They add no circuit to the bill."""
    RETRAINS: ClassVar[tuple[str, ...]] = ()
    """Those of them that train anew. What they gain is compared with the scatter of training."""
    ANY_SEED: ClassVar[bool] = False
    """Whether `evaluate` may get another seed than `prepare` did. Not if the seed splits the data."""
    TAKES_PLACEMENT: ClassVar[bool] = True
    """Whether `evaluate` runs `self.compiled(device)`, so that a search can place it otherwise."""
    SECONDS_A_CIRCUIT: ClassVar[float] = 0.1
    """About what `evaluate` takes besides its request. A search tries less for a slower model."""
    RUNS_REQUESTS: ClassVar[bool] = True
    """Whether it runs a `Request`, and so takes all of `qhw.simulate.MITIGATIONS`."""
    OWN_ENGINE: ClassVar[bool] = False
    """Whether a study's `engine` leaves it unchanged."""
    BASELINE: ClassVar[str | None] = None
    """How the name of the control that the model should beat begins."""
    BLOCKS: ClassVar[bool] = False
    """Whether its circuit is compiled in block mode."""
    PATHS: ClassVar[tuple[str, ...]] = ()
    """The settings that may name files, which are relative to the study's file."""
    FOLDERS: ClassVar[tuple[str, ...]] = ()
    """Those of them that may name a folder."""
    BUNDLED_DATA: ClassVar[tuple[str, ...]] = ()
    """Values of those settings that name no file."""

    model: str = "own"
    name: str | None = None
    shots: Shots = (1000,)
    mitigation: Annotated[tuple[str, ...], ONE_OR_MORE] = ("none",)
    devices: Annotated[Devices, Field(exclude=True)] = ()
    _placed: Compiled | None = PrivateAttr(None)

    @model_validator(mode="after")
    def _known_mitigations(self) -> Self:
        known = [*(MITIGATIONS if self.RUNS_REQUESTS else ()), *self.OWN_MITIGATIONS]
        for joined in set(self.mitigation) - {"none"}:
            names = joined.split("+")
            for name in {name.partition("(")[0] for name in names}.difference(known):
                raise unknown("mitigation", name, ["none", *known])
            in_order(name for name in names if name not in self.OWN_MITIGATIONS)
        return self

    @property
    def variant(self) -> str:
        """The name that tells this entry from others of the same model."""
        return self.name or self.default_variant()

    def default_variant(self) -> str:
        return type(self).__name__

    def describe(self) -> str:
        """What runs, and what its pictures show, for the report."""
        return " ".join((type(self).__doc__ or "").split())

    def data_digest(self) -> str:
        """Changes whenever data that the settings only point to do."""
        return ""

    def input_files(self) -> list[Path]:
        """The files and folders that its settings name."""
        values = (value for name in self.PATHS for value in listed(getattr(self, name)))
        return [Path(v) for v in values if isinstance(v, str | Path) and v not in self.BUNDLED_DATA]

    def reported_metrics(self) -> dict[str, Metric]:
        """`METRICS`, unless they depend on the settings."""
        return self.METRICS

    def unused_settings(self) -> dict[str, str]:
        """The settings that others leave without effect, each with what it is for."""
        return {}

    def why_unavailable(self) -> str | None:
        return None

    def workload(self) -> tuple[cirq.AbstractCircuit, int]:
        """The circuit that a chip would run, and for how many sets of angles."""
        raise NotImplementedError

    def prepare(self, seed: int, progress: Progress) -> Shared:
        """The work that all conditions share. It is done once and stored."""
        return {}

    def prepare_again(self, seed: int) -> Shared:
        """Another training, to measure their scatter. A model may know a quicker way to one."""
        return self.prepare(seed, lambda *_: None)

    def controls(self, seed: int, shared: Shared) -> dict[str, Outcome]:
        """Classical baselines and references, by name."""
        return {}

    def evaluate(self, condition: Condition, seed: int, shared: Shared) -> Outcome:
        raise NotImplementedError

    def evaluate_chance(self, condition: Condition, seed: int, shared: Shared) -> Outcome:
        """The condition's chip returns random bits. A model may know the result without a run."""
        return self.evaluate(condition, seed, shared)

    def compiled(self, device: Device) -> Compiled:
        """Raises `DoesNotFitError` if the device cannot run the model."""
        if self._placed is not None and self._placed.device == device:
            return self._placed
        return compiled_once(self.workload()[0], device, self.BLOCKS)

    def running(self, compiled: Compiled) -> Self:
        """A copy that runs these gates on their device."""
        placed = self.model_copy()
        placed._placed = compiled
        return placed

    def line_of_code(self, device: str, options: str, shots: int, mitigation: str) -> str:
        """What applies a remedy. Each text is Python, and `options` is empty or ends a call."""
        target = f"qhw.compile(circuit, {device}{options})"
        return f"Request({target}, observables, params, shots={shots}, mitigation={mitigation})"

    def bill(self, device: Device, shots: int, mitigation: str | None = None) -> Bill:
        """For one evaluation with settings already chosen; training and tuning are simulated."""
        planned = [n for n in (mitigation or "").split("+") if n not in self.OWN_MITIGATIONS]
        request = Request(self.compiled(device), mitigation=planned)
        return bill(request, shots, rows=self.workload()[1])
