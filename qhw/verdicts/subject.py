"""What a thing must do to be judged."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from qhw.compiler import Compiled
from qhw.device import Device
from qhw.noise import Noise
from qhw.simulate import MitigationLike, Request
from qhw.verdicts.chance import ONLY_READOUT, flipping_coins
from qhw.verdicts.effort import Effort, effort_of
from qhw.verdicts.kept import Sample

Samples = dict[str, Sample]
"""By the title of the metric."""


class Goal(NamedTuple):
    """What is wanted of a metric.

    Attributes:
        higher_is_better: None takes the side of chance on which the ideal run falls.
        both_sides: Whether passing the ideal value is an error too.
    """

    higher_is_better: bool | None = True
    both_sides: bool = False


class Setup(NamedTuple):
    """One way to run a subject."""

    compiled: Compiled
    shots: int
    mitigation: MitigationLike = None


class Alternative(NamedTuple):
    """Another model for the same task, where the trouble lies in the model itself.

    Attributes:
        changes: Why, and what to do, in words.
        only_saves_time: If so it need not score better, only about as well.
    """

    subject: "Subject"
    changes: str
    only_saves_time: bool


class Subject(ABC):
    """A circuit or a model, with the metrics that it is judged on.

    Attributes:
        goals: By each metric's title. The verdict is that of the worst.
        mitigation: The one that it comes with.
        can_move: Whether it can be compiled for other devices.
        seconds_to_score: About what `evaluate` takes besides simulating.
    """

    goals: dict[str, Goal]
    mitigation: MitigationLike = None
    can_move = True
    seconds_to_score = 0.01

    @abstractmethod
    def compile(self, device: Device, **options: Any) -> Compiled:
        """As its user would or, given some of the `placements`, with those."""

    @abstractmethod
    def evaluate(
        self, compiled: Compiled, noise: Noise, shots: int, mitigation: MitigationLike, seed: int
    ) -> Samples:
        """It must run these very gates. One seed draws the same test cases in every call."""

    def by_chance(self, compiled: Compiled, shots: int, seed: int) -> Samples:
        """What it scores when the chip returns random bits."""
        coins = compiled.with_device(flipping_coins(compiled.device))
        return self.evaluate(coins, ONLY_READOUT, shots, None, seed)

    def request(self, setup: Setup) -> Request:
        """What the chip must run, for the bill and the export."""
        return Request(setup.compiled, None, None, setup.shots, setup.mitigation)

    def slopes(self, setup: Setup, metric: str, seed: int) -> tuple[Request, np.ndarray] | None:
        """A few of its rows, and how the metric moves with each of their results.

        They tell which qubits and couplers matter. With None, those are ranked by their errors.
        """
        return None

    def effort(self, setup: Setup) -> Effort:
        """About how long `evaluate` takes, which decides how much a search can try."""
        once, always = effort_of(self.request(setup))
        return Effort(once, always + self.seconds_to_score)

    def alternative(self, setup: Setup) -> Alternative | None:
        """What the advisor should try in its place on that chip."""
        return None

    def placements(self) -> set[str]:
        """The options of `qhw.compile` that `compile` takes here."""
        return set()

    def options_of(self, compiled: Compiled) -> dict[str, Any]:
        """Those of `qhw.compile` that give what `compile` gave without any."""
        return {}

    def code(self, device: str, options: str, shots: int, mitigation: str) -> str:
        """The line that runs it so. Each text is Python, and `options` is empty or ends a call."""
        return f"device={device}, shots={shots}, mitigation={mitigation}"
