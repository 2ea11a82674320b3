"""Whether a model survives on a device, and what else a researcher asks first."""

import itertools
import math
from collections import defaultdict
from dataclasses import dataclass

import pandas as pd

from qhw.study.comparison import Comparison, Place
from qhw.study.records import CHANCE, IDEAL, Entry, Row
from qhw.verdicts import INCONCLUSIVE, Kept, Sample, Trial, judged, kept_of, worst_of

_LOST = 0.1
_UNKNOWN = Kept(math.nan, math.nan, math.nan)


@dataclass(frozen=True)
class Verdict:
    """Quality is a model's lead over chance: over its own score when the chip returns random bits.

    Attributes:
        verdict: "survives" or "fails" if the interval is wholly above or below 1 − margin, and
            otherwise "inconclusive". "no signal" if the ideal run does not clearly beat chance.
        kept, low, high: (noisy − chance) / (ideal − chance) and its paired 95% interval; NaN if
            there is no signal.
        metric: The one that keeps least, of those that the model is judged on.
        chance: Its score on random bits. None if that did not run: `kept` then counts from zero,
            and the verdict is "inconclusive".
        source, source_share: The largest source of error.
        remedy, remedy_kept: The best of the mitigations that ran.
        loses_tenth, below_baseline: The noise scale at which that happens, interpolated. It is 0
            if it holds without noise, and infinite if not by `largest_scale`.
    """

    model: str
    variant: str
    device: str
    shots: int
    verdict: str
    kept: float
    low: float
    high: float
    source: str | None
    source_share: float | None
    remedy: str | None
    remedy_kept: float | None
    loses_tenth: float
    below_baseline: float | None
    largest_scale: float
    metric: str = ""
    chance: float | None = None


def verdicts_of(entry: Entry, rows: list[Row], margin: float) -> list[Verdict]:
    comparison = Comparison(rows)
    return [
        _verdict(_Runs(entry, comparison, shots), place, margin)
        for place, shots in itertools.product(comparison.headline()[1:], comparison.shots)
        if _Runs(entry, comparison, shots).seeds(place)
    ]


@dataclass(frozen=True)
class _Runs:
    """One model's rows at one shot count, as samples for the arithmetic."""

    entry: Entry
    comparison: Comparison
    shots: int

    @property
    def metrics(self) -> list[str]:
        return [next(iter(self.entry.metrics)), *self.entry.also_judged_on]

    def seeds(self, place: Place) -> list[int]:
        """Those that ran there, ideally and, if any did, on random bits."""
        here, ideal, chance = (self._rows(at).keys() for at in (place, Place(IDEAL), Place(CHANCE)))
        return sorted(here & ideal & (chance or ideal))

    def kept(self, place: Place) -> Kept | None:
        return worst_of([self.kept_in(metric, place) for metric in self.metrics])

    def kept_in(self, metric: str, place: Place) -> Kept | None:
        higher = self.entry.metrics[metric].higher_is_better
        noisy, ideal = (
            self._samples(metric, at, self.seeds(place)) for at in (place, Place(IDEAL))
        )
        if not noisy:
            return None
        if self._rows(Place(CHANCE)):
            chance = self._samples(metric, Place(CHANCE), self.seeds(place))
            return kept_of(list(map(Trial, noisy, ideal, chance)), higher)
        above, below = (noisy, ideal) if higher else (ideal, noisy)
        return kept_of(list(map(Trial, above, below, itertools.repeat(Sample(0)))), True)

    def score(self, metric: str, place: Place) -> float | None:
        found = self.comparison.score(metric, place, self.shots)
        return found.value if found else None

    def _rows(self, place: Place) -> dict[int, Row]:
        return {row.seed: row for row in self.comparison.rows(place, self.shots)}

    def _samples(self, metric: str, place: Place, seeds: list[int]) -> list[Sample]:
        rows = map(self._rows(place).__getitem__, seeds)
        if metric == self.metrics[0]:
            return [Sample(*row.scores[metric], row.resamples, row.step) for row in rows]
        return [Sample(*row.scores[metric], row.other_resamples.get(metric, ())) for row in rows]


def _verdict(runs: _Runs, place: Place, margin: float) -> Verdict:
    comparison, kept = runs.comparison, runs.kept(place)
    each = {metric: runs.kept_in(metric, place) for metric in runs.metrics}
    metric = min(each, key=lambda name: found.share if (found := each[name]) else -math.inf)
    chance = runs.score(metric, Place(CHANCE))
    shares: dict[str, float] = defaultdict(float)
    for source, _, share in comparison.rows(place, runs.shots)[0].blame:
        shares[source] += share
    mitigated = (
        p for p in comparison.calibrated() if p != place and p._replace(mitigation="none") == place
    )
    remedies = {
        p.mitigation: found.share
        for p in mitigated
        if "drifted" not in p.mitigation and (found := runs.kept(p))
    }
    scaled = [p for p in comparison.curve(place) if runs.seeds(p)]
    curve = {p.noise_scale: found.share for p in scaled if (found := runs.kept(p))}
    return Verdict(
        runs.entry.model,
        runs.entry.variant,
        str(place),
        runs.shots,
        INCONCLUSIVE if chance is None else judged(kept, margin),
        *(kept or _UNKNOWN),
        source=max(shares, key=shares.__getitem__, default=None),
        source_share=max(shares.values(), default=None),
        remedy=max(remedies, key=remedies.__getitem__, default=None),
        remedy_kept=max(remedies.values(), default=None),
        loses_tenth=_crossing(curve | {0: 1}, 1 - _LOST) if kept else math.nan,
        below_baseline=_below_baseline(runs, scaled),
        largest_scale=max(p.noise_scale for p in scaled),
        metric=metric,
        chance=chance,
    )


def _below_baseline(runs: _Runs, scaled: list[Place]) -> float | None:
    metric, (_, higher) = next(iter(runs.entry.metrics.items()))
    name, sign = runs.entry.baseline, 1 if higher else -1
    named = (place for place in runs.comparison.baselines if name and place.name.startswith(name))
    baseline = next((runs.comparison.score(metric, place) for place in named), None)
    scores = {place.noise_scale: runs.score(metric, place) for place in scaled}
    curve = {scale: sign * score for scale, score in scores.items() if score is not None}
    return None if baseline is None else _crossing(curve, sign * baseline.value)


def verdict_table(verdicts: list[Verdict]) -> pd.DataFrame:
    """The verdicts in words."""

    def scale(value: float | None, largest: float) -> str:
        if value is None or math.isnan(value):
            return "–"
        if not value:
            return "even ideally"
        return f"beyond ×{largest:g}" if math.isinf(value) else f"×{float(f'{value:.2g}'):g}"

    def quality(v: Verdict) -> str:
        if math.isnan(v.kept):
            return "–"
        return f"{v.kept:z.0%} ({v.low:z.0%} to {v.high:z.0%})" + ", from zero" * (v.chance is None)

    headings = ["model", "device", "shots", "verdict", "quality kept", "largest error"]
    return pd.DataFrame(
        [
            [
                f"{v.model} {v.variant}",
                v.device,
                f"{v.shots:,}",
                v.verdict,
                quality(v),
                f"{v.source}, {v.source_share:.0%}" if v.source else "–",
                f"{v.remedy}, keeps {v.remedy_kept:z.0%}" if v.remedy else "–",
                scale(v.loses_tenth, v.largest_scale),
                scale(v.below_baseline, v.largest_scale),
            ]
            for v in verdicts
        ],
        columns=[*headings, "best remedy", "loses 10% at", "below baseline at"],
    )


def _crossing(curve: dict[float, float], level: float) -> float:
    """The first noise scale at which the curve is below the level."""
    if curve[0] < level:
        return 0.0
    for (left, above), (right, below) in itertools.pairwise(sorted(curve.items())):
        if below < level:
            return left + (right - left) * (above - level) / (above - below)
    return math.inf
