"""One model's stored rows, as samples for the arithmetic of `qhw.verdicts`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from qhw.device import Device
from qhw.study.comparison import Comparison, Place
from qhw.study.records import CHANCE, IDEAL, RETRAINED, Entry, Row
from qhw.verdicts import Criterion, Goal, Interval, Sample, Standing, Trial, gap_of, standing_of
from qhw.verdicts.judge import worst
from qhw.verdicts.kept import NORMAL_REACH
from qhw.verdicts.verdict import scales_of, worst_over_range


def sample_of(entry: Entry, metric: str, row: Row) -> Sample:
    value, stderr = row.scores[metric]
    if metric != entry.judged_on[0]:
        return Sample(value, stderr, row.other_resamples.get(metric, ()))
    return Sample(value, stderr, row.resamples, row.step, cases=round(1 / (row.step or math.inf)))


@dataclass(frozen=True)
class Runs:
    """Those at one shot count."""

    entry: Entry
    comparison: Comparison
    shots: int
    margin: float

    @property
    def has_chance(self) -> bool:
        return bool(self._rows(Place(CHANCE)))

    def seeds(self, place: Place) -> list[int]:
        """Those that ran there, ideally and, if any did, on random bits."""
        here, ideal, chance = (self._rows(at).keys() for at in (place, Place(IDEAL), Place(CHANCE)))
        return sorted(here & ideal & (chance or ideal))

    def samples(self, metric: str, place: Place, seeds: Sequence[int]) -> list[Sample]:
        rows = self._rows(place)
        found = [sample_of(self.entry, metric, rows[seed]) for seed in seeds]
        if not (self.retrains_once(place) and self.has_retrainings):
            return found
        scatter = self._scatter_of_training(metric)
        return [Sample(run.value, math.hypot(run.stderr, scatter)) for run in found]

    def trials(self, metric: str, place: Place) -> list[Trial]:
        seeds = self.seeds(place)
        noisy, ideal = (self.samples(metric, at, seeds) for at in (place, Place(IDEAL)))
        if self.has_chance:
            return list(map(Trial, noisy, ideal, self.samples(metric, Place(CHANCE), seeds)))
        # Counted from zero, a score that should be low is the ratio's denominator.
        above, below = (noisy, ideal) if self._is_higher(metric) else (ideal, noisy)
        return [Trial(*pair, Sample(0)) for pair in zip(above, below, strict=True)]

    def standing(self, place: Place) -> Standing:
        """That of the worst metric."""
        return worst(self._standings(place))

    def over_range(self, place: Place, device: Device) -> list[Standing] | None:
        """The worst metric's standings there and at each end of the range; None unless all ran."""
        ends = [place.at(place.noise_scale * factor) for factor in scales_of(device)]
        if any(self.seeds(end) != self.seeds(place) for end in ends):
            return None
        return worst_over_range([self._standings(end) for end in ends])

    def gap(self, metric: str, place: Place, other: Place) -> Interval | None:
        """The score there less that at the other place, on the seeds that both have."""
        theirs = {seed for seed, row in self._rows(other).items() if metric in row.scores}
        if not (seeds := sorted(theirs & self._rows(place).keys())):
            return None
        first, second = (self.samples(metric, at, seeds) for at in (place, other))
        return gap_of(list(zip(first, second, strict=True)))

    def named_baseline(self) -> Place | None:
        """The one that the model should beat."""
        name = self.entry.baseline
        return next((at for at in self._baselines() if name and at.name.startswith(name)), None)

    def best_baseline(self) -> Place | None:
        """A model that names none to beat has only references."""
        metric = self.entry.judged_on[0]
        scores = {
            at: s.value for at in self._baselines() if (s := self.comparison.score(metric, at))
        }
        best = max if self._is_higher(metric) else min
        return best(scores, key=scores.__getitem__) if self.named_baseline() else None

    def retrains_once(self, place: Place) -> bool:
        """With several seeds, their t-interval holds the scatter of training already."""
        return place.mitigation in self.entry.retrains and len(self.seeds(place)) == 1

    def _scatter_of_training(self, metric: str) -> float:
        """The standard error that it adds to the difference between two trainings."""
        rows = [*self._rows(Place(IDEAL)).values(), *self._rows(Place(RETRAINED)).values()]
        values = [row.scores[metric].value for row in rows]
        for_so_few = stats.t.ppf(stats.norm.cdf(NORMAL_REACH), len(values) - 1) / NORMAL_REACH
        return float(for_so_few * math.sqrt(2) * np.std(values, ddof=1))

    @property
    def has_retrainings(self) -> bool:
        return bool(self._rows(Place(RETRAINED)))

    def _standings(self, place: Place) -> list[Standing]:
        return [
            standing_of(
                metric,
                Goal(self._is_higher(metric) or not self.has_chance),
                self.trials(metric, place),
                Criterion(self.margin),
            )
            for metric in self.entry.judged_on
        ]

    def _baselines(self) -> list[Place]:
        metric = self.entry.judged_on[0]
        return [at for at in self.comparison.baselines if self.comparison.score(metric, at)]

    def _is_higher(self, metric: str) -> bool:
        return self.entry.metrics[metric].higher_is_better

    def _rows(self, place: Place) -> dict[int, Row]:
        shots = 0 if place in self.comparison.baselines else self.shots
        return {row.seed: row for row in self.comparison.rows(place, shots)}
