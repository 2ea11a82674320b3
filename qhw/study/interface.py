"""The small interface through which a study runs a model."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, ClassVar, NamedTuple, Protocol

import cirq
import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from qhw.compiler import Compiled
from qhw.core import limits
from qhw.device import Device
from qhw.noise import Noise

Progress = Callable[[int, int], None]
"""Called with the steps done and the steps in all."""

Count = Annotated[int, Field(ge=1, strict=True)]
ONE_OR_MORE = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
Shots = Annotated[
    tuple[Annotated[Count, Field(le=limits.SHOTS)], ...], ONE_OR_MORE, Field(min_length=1)
]


class Score(NamedTuple):
    """A figure and its standard error, which is 0 if nothing in it was sampled."""

    value: float
    stderr: float = 0.0

    @staticmethod
    def fraction(value: float, count: int) -> "Score":
        """Of `count` independent trials."""
        return Score(float(value), math.sqrt(value * (1 - value) / count))


class Metric(NamedTuple):
    title: str
    higher_is_better: bool


@dataclass(frozen=True)
class Condition:
    """Where a model runs. Without a device it runs ideally, but still with these shots."""

    device: Device | None
    noise: Noise | None
    shots: int


@dataclass(frozen=True)
class Outcome:
    """
    Attributes:
        picture: A grey uint8 image to show.
        compiled: The circuit that ran on the device.
    """

    scores: dict[str, Score]
    picture: np.ndarray | None = None
    compiled: Compiled | None = None


class Experiment(Protocol):
    """A model with its data, and whatever training all conditions share, for one seed."""

    def controls(self) -> dict[str, Outcome]:
        """Classical baselines and references, by name."""

    def evaluate(self, condition: Condition) -> Outcome:
        """Raises `DoesNotFitError` if the device cannot run the model."""


class Model(BaseModel):
    """One `[[models]]` table of a study: a model's settings, and how to run it."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    TITLE: ClassVar[str]
    METRICS: ClassVar[dict[str, Metric]]
    BLOCKS: ClassVar[bool] = False
    """Whether its circuit is compiled in block mode."""

    model: str
    shots: Shots
    name: str | None = None

    @property
    def variant(self) -> str:
        """The name that tells this entry from others of the same model."""
        return self.name or self.default_variant()

    def default_variant(self) -> str:
        raise NotImplementedError

    def describe(self) -> str:
        """What runs, and what its pictures show, for the report."""
        raise NotImplementedError

    def circuit(self) -> cirq.Circuit:
        """The circuit that a chip would run, for `qhw check`."""
        raise NotImplementedError

    def why_unavailable(self) -> str | None:
        return None

    def prepare(self, seed: int, progress: Progress) -> Experiment:
        raise NotImplementedError
