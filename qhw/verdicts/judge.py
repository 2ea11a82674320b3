"""Where a setup stands against the ideal run and chance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from qhw.compiler import Compiled
from qhw.core.errors import InputError
from qhw.noise import CALIBRATED, Noise
from qhw.simulate import Mitigation, Plan, mitigated, mitigations_of
from qhw.verdicts.kept import (
    FAILS,
    INCONCLUSIVE,
    NO_SIGNAL,
    NORMAL_REACH,
    SURVIVES,
    Interval,
    Kept,
    Sample,
    Trial,
    gap_of,
    judged,
    kept_of,
    shortfalls,
)
from qhw.verdicts.subject import Goal, Samples, Setup, Subject

USUAL_MARGIN = 0.1
_WORST_FIRST = (NO_SIGNAL, FAILS, INCONCLUSIVE, SURVIVES)


@dataclass(frozen=True)
class Criterion:
    """A subject survives if it loses at most `margin` or, given `within`, moves by at most that."""

    margin: float = USUAL_MARGIN
    within: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.margin, Real) or not 0 < float(self.margin) < 1:
            raise InputError(f"margin must be between 0 and 1, not {self.margin!r}.")
        within = self.within
        if within is not None and not (isinstance(within, Real) and 0 < float(within) < math.inf):
            raise InputError(f"within must be a number above 0, not {within!r}.")


class Standing(NamedTuple):
    """One metric's, at one strength of noise or over a range.

    Attributes:
        noisy, ideal, chance: Its values.
        kept: None if the ideal run does not clearly beat chance.
        closeness: What the verdict is on, scaled so that 1 is ideal and 1 − `margin` just
            survives. Without `within`, that is `kept`.
        error: Given `within`, noisy − ideal.
    """

    metric: str
    goal: Goal
    noisy: float
    ideal: float
    chance: float
    kept: Kept | None
    closeness: Kept | None
    margin: float
    error: Interval | None = None

    @property
    def verdict(self) -> str:
        return judged(self.closeness, self.margin, both_sides=self.goal.both_sides)

    @property
    def shortfalls(self) -> tuple[float, float, float]:
        """The least, the expected and the most that is lost. Surviving allows `margin`."""
        if self.closeness is None:
            return math.inf, math.inf, math.inf
        return shortfalls(self.closeness, self.goal.both_sides)

    @property
    def miss(self) -> float:
        """What a single run loses on average, through both its bias and its scatter.

        Unless more is known to be better, passing the ideal counts as missing it.
        """
        if self.closeness is None or not np.isfinite(self.closeness).all():
            return math.inf
        share, low, high = self.closeness
        bias, scatter = 1 - share, max((high - low) / (2 * NORMAL_REACH), 1e-12)
        density = math.exp(-((bias / scatter) ** 2) / 2) / math.sqrt(2 * math.pi)
        below = bias * float(special.ndtr(bias / scatter)) + scatter * density
        only_below = self.goal.higher_is_better is not None and not self.goal.both_sides
        return below if only_below else 2 * below - bias

    def spanning(self, others: Sequence["Standing"]) -> "Standing":
        """With intervals that hold those of the others too."""

        def widened(name: str) -> Any:
            own, every = getattr(self, name), [getattr(one, name) for one in (self, *others)]
            ends = [end for found in every if found for end in (found.low, found.high)]
            return own and own._replace(low=float(np.min(ends)), high=float(np.max(ends)))

        return self._replace(**{name: widened(name) for name in ("kept", "closeness", "error")})


def standing_of(metric: str, goal: Goal, trials: Sequence[Trial], criterion: Criterion) -> Standing:
    """From one trial for each seed."""
    noisy, ideal, chance = np.mean([[run.value for run in trial] for trial in trials], axis=0)
    higher = ideal > chance if goal.higher_is_better is None else goal.higher_is_better
    # A single ideal run must beat chance. After that, its mean over runs is the yardstick.
    has_signal = kept_of([Trial(t.ideal, t.ideal, _mean(t.chance)) for t in trials], higher)
    trials = [Trial(trial.noisy, _mean(trial.ideal), _mean(trial.chance)) for trial in trials]
    closeness = kept = has_signal and kept_of(trials, higher)
    gap = None
    if criterion.within is not None:
        gap = gap_of([(trial.noisy, trial.ideal) for trial in trials])
        scale = (1 if higher else -1) * criterion.margin / criterion.within
        closeness = Kept(1 + scale * gap.value, *sorted(1 + scale * end for end in gap[1:]))
        goal = goal._replace(both_sides=goal.both_sides or goal.higher_is_better is None)
    values = float(noisy), float(ideal), float(chance)
    return Standing(metric, goal, *values, kept, closeness, criterion.margin, gap)


def worst(standings: Sequence[Standing]) -> Standing:
    return min(standings, key=lambda one: (_WORST_FIRST.index(one.verdict), -one.shortfalls[1]))


class Judge:
    """Runs one subject on the same seeds each time, and keeps its ideal and chance runs.

    Args:
        reference: An exact compilation for any device, on which those two run.
    """

    def __init__(
        self, subject: Subject, reference: Compiled, criterion: Criterion, seeds: Sequence[int]
    ) -> None:
        self.subject, self.criterion, self.seeds = subject, criterion, tuple(seeds)
        self.reference = reference
        self._yardsticks: dict[int, list[tuple[Samples, Samples]]] = {}

    def samples(self, setup: Setup, noise: Noise = CALIBRATED) -> list[Samples]:
        """For each seed. A mitigation knows of this noise, as if the chip were calibrated so."""
        compiled, shots, mitigation = setup
        return [self.subject.evaluate(compiled, noise, shots, mitigation, s) for s in self.seeds]

    def samples_unaware(self, setup: Setup, scale: float) -> list[Samples]:
        """On a chip whose noise is so many times what its calibration says, and mitigations assume."""
        if scale != 1 and (methods := mitigations_of(setup.mitigation, setup.compiled)):
            setup = setup._replace(mitigation=_AsCalibrated(methods))
        return self.samples(setup, Noise(scale))

    def trials(self, samples: list[Samples], shots: int, metric: str) -> list[Trial]:
        pairs = zip(samples, self._ideal_and_chance(shots), strict=True)
        return [Trial(run[metric], ideal[metric], chance[metric]) for run, (ideal, chance) in pairs]

    def standings(self, samples: list[Samples], shots: int) -> list[Standing]:
        """For each metric, against the ideal run with so many shots. `within` is for the first."""
        others = replace(self.criterion, within=None)
        return [
            standing_of(
                metric, goal, self.trials(samples, shots, metric), others if at else self.criterion
            )
            for at, (metric, goal) in enumerate(self.subject.goals.items())
        ]

    def standing(self, setup: Setup, noise: Noise = CALIBRATED) -> Standing:
        """That of the worst metric."""
        return worst(self.standings(self.samples(setup, noise), setup.shots))

    def _ideal_and_chance(self, shots: int) -> list[tuple[Samples, Samples]]:
        if shots not in self._yardsticks:
            ideal = self.samples(Setup(self.reference, shots), Noise(0))
            chance = [self.subject.by_chance(self.reference, shots, seed) for seed in self.seeds]
            if not np.isfinite([s.value for run in ideal + chance for s in run.values()]).all():
                raise InputError("The score is not a finite number, ideally or on random bits.")
            self._yardsticks[shots] = list(zip(ideal, chance, strict=True))
        return self._yardsticks[shots]


@dataclass(frozen=True)
class _AsCalibrated:
    """Keeps these mitigations from knowing the noise that is simulated."""

    methods: tuple[Mitigation, ...]

    def __call__(self, plan: Plan) -> Plan:
        return mitigated(replace(plan, noise=CALIBRATED), self.methods)


def _mean(sample: Sample) -> Sample:
    """With the error of its mean over runs."""
    return sample._replace(stderr=sample.stderr / math.sqrt(sample.runs), runs=1)
