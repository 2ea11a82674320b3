"""Trying options on chips that have drifted, at equal chip time and within a budget of effort."""

import math
from collections.abc import Hashable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from qhw.compiler import Compiled
from qhw.core import limits
from qhw.core.errors import InputError, LimitError
from qhw.device import Device, drifted_device
from qhw.hardware import bill
from qhw.simulate import Plan
from qhw.verdicts.advice.option import Option
from qhw.verdicts.effort import Effort
from qhw.verdicts.judge import Judge, Standing, worst
from qhw.verdicts.kept import pooled
from qhw.verdicts.repeats import prepared
from qhw.verdicts.subject import Samples, Setup

_ROOMY_RUNS = 25

Day = list[Samples]
"""What one drifted chip gave, for each of the judge's seeds."""


class Tried(NamedTuple):
    """
    Attributes:
        setup: On the chip as calibrated, with the shots that fit its time.
        standing: The worst metric's, for one run on any of the days.
        miss: The most that any metric then loses on average.
        effort: What one more day would take to simulate.
    """

    option: Option
    setup: Setup
    standing: Standing
    miss: float
    effort: Effort


class Days:
    """Each device as it may be on a few days. Mitigations go on assuming its calibration."""

    def __init__(self, judge: Judge, shots: int, drift: float, seeds: Sequence[int]) -> None:
        self.judge, self.shots, self.drift, self.seeds = judge, shots, drift, tuple(seeds)
        self._devices: dict[tuple[Device, int], Device] = {}
        self._compiled: dict[tuple[Compiled, int], Compiled] = {}

    def on(self, setup: Setup, day: int) -> Setup:
        compiled, device = setup.compiled, setup.compiled.device
        if (device, day) not in self._devices:
            self._devices[device, day] = drifted_device(device, self.drift, self.seeds[day])
        if (compiled, day) not in self._compiled:
            self._compiled[compiled, day] = compiled.with_device(self._devices[device, day])
        return setup._replace(compiled=self._compiled[compiled, day])

    def run(self, setup: Setup) -> list[Day]:
        return [self.judge.samples(self.on(setup, day)) for day in range(len(self.seeds))]

    def yardstick(self, setup: Setup) -> int:
        """The ideal run's shots. Those that a mitigation gives up count against it."""
        return max(self.shots, setup.shots)

    def standings(self, setup: Setup, days: Sequence[Day]) -> list[Standing]:
        return self.judge.standings(any_day(days), self.yardstick(setup))

    def miss(self, setup: Setup, days: Sequence[Day]) -> float:
        return max(standing.miss for standing in self.standings(setup, days))


def any_day(days: Sequence[Day]) -> Day:
    return [
        {metric: pooled([samples[metric] for samples in of_seed]) for metric in of_seed[0]}
        for of_seed in zip(*days, strict=True)
    ]


class Bench:
    """
    Args:
        first: What the user has, whose time on the chip the options get.
        seconds: Of simulation, for the search and then for confirming its winner.
        confirming_runs: How many more simulations that takes.

    Attributes:
        skipped: Why each option that was not tried was not.
        wasteful: Those that do hardly better than they would with far fewer shots.
    """

    def __init__(self, days: Days, first: Setup, seconds: float, confirming_runs: float) -> None:
        self.days, self.first, self.subject = days, first, days.judge.subject
        self.seconds_left, self._confirming_runs = seconds, confirming_runs
        self.tried: list[Tried] = []
        self.wasteful: set[Option] = set()
        self.skipped: dict[Option, str] = {}
        self._chip_seconds = bill(self.subject.request(first)).running_seconds
        self._simulated: set[Hashable] = set()

    def trying(self, option: Option, *, always: bool = False) -> Tried | None:
        """None if it cannot run or, unless `always`, would take too long."""
        for earlier in self.tried:
            if _identity(earlier.option) == _identity(option):
                return earlier
        try:
            setup = self._fitted(option)
            effort = self.subject.effort(self.days.on(setup, 0))
            seconds = len(self.days.seeds) * effort.beyond(self._simulated)
            # Another way to combine circuits that have run costs no more to confirm than they do.
            always |= bool(effort.once) and self._simulated >= effort.once.keys()
            if not always and not self.affords(effort.seconds, option, seconds):
                return None
            with np.errstate(invalid="ignore"):  # a score may not take negative probabilities
                standings = self.days.standings(setup, self.days.run(setup))
        except (InputError, LimitError) as refusal:
            self.skipped[option] = str(refusal)
            return None
        self.seconds_left -= seconds
        self._simulated.update(effort.once)
        miss = max(standing.miss for standing in standings)
        self.tried.append(Tried(option, setup, worst(standings), miss, effort))
        return self.tried[-1]

    def affords(self, a_day: float, option: Option, to_try: float | None = None) -> bool:
        """Whether it could be tried and then confirmed, at so many seconds a day."""
        to_try = len(self.days.seeds) * a_day if to_try is None else to_try
        if to_try + self._confirming_runs * a_day > self.seconds_left:
            self.skipped[option] = "It takes too long to simulate. Give a higher effort."
            return False
        return True

    @property
    def has_room(self) -> bool:
        """Whether the effort stretches to options that seldom gain much."""
        return not self.tried or self.seconds_left > _ROOMY_RUNS * self.tried[0].effort.seconds

    def circuits_that_fit(self, option: Option, share: float) -> float:
        """How many times the first setup's circuits can be loaded in that share of the time."""
        one_shot = self.first._replace(shots=1, mitigation=None)
        loading = bill(self.subject.request(one_shot)).running_seconds
        return share * option.more_time * self._chip_seconds / loading

    def _fitted(self, option: Option) -> Setup:
        """With as many shots as its time allows, and no more than `more_time` times the user's."""
        shots = min(self.first.shots * option.more_time, limits.SHOTS)
        setup = Setup(option.compiled, shots, option.mitigation)
        if option.compiled.device != self.first.compiled.device:
            return setup  # one chip's seconds are not worth another's
        plan = prepared(self.subject.request(self.days.on(setup, 0)), None)[0].plan

        def seconds(count: int) -> float:
            planned = setup._replace(shots=count, mitigation=partial(_as_planned, plan))
            return bill(self.subject.request(planned)).running_seconds

        allowed = option.more_time * self._chip_seconds
        if (whole := seconds(shots)) <= allowed:
            return setup
        a_shot = (whole - seconds(shots // 2)) / (shots - shots // 2)
        while (excess := seconds(shots) - allowed) > 0:
            shots -= math.ceil(excess / a_shot) if a_shot > 0 else shots
            if shots < 1:
                raise InputError("Loading its circuits takes all of the time on the chip.")
        return setup._replace(shots=shots)


def _as_planned(plan: Plan, _: Plan) -> Plan:
    """A mitigation that saves building the same plan again."""
    return plan


def _identity(option: Option) -> Hashable:
    return option.compiled, option.methods, option.more_time
