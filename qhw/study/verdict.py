"""Whether a model survives on a device, and what else a researcher asks first."""

import itertools
import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from qhw.study.comparison import Comparison, Place
from qhw.study.results import IDEAL, Entry, Row

_LOST = 0.1
_NORMAL = stats.norm.ppf(0.975)


@dataclass(frozen=True)
class Verdict:
    """Quality is the model's first metric or, if lower is better, its inverse.

    Attributes:
        verdict: "survives" or "fails" if the interval is wholly above or below 1 − margin, and
            otherwise "inconclusive".
        kept, low, high: Noisy quality over ideal quality, and its paired 95% interval.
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


def verdicts_of(entry: Entry, rows: list[Row], margin: float) -> list[Verdict]:
    comparison = Comparison(rows)
    metric, (_, higher) = next(iter(entry.metrics.items()))

    def ratio(noisy: np.ndarray, ideal: np.ndarray) -> np.ndarray:
        above, below = (noisy, ideal) if higher else (ideal, noisy)
        return np.where(above == below, 1, above / np.maximum(below, 1e-12))

    def kept(place: Place, shots: int) -> tuple[float, float] | None:
        """The mean ratio over the seeds, and half the width of its interval."""
        ideal = {row.seed: row for row in comparison.rows(Place(IDEAL), shots)}
        pairs = [
            (row, ideal[row.seed]) for row in comparison.rows(place, shots) if row.seed in ideal
        ]
        if not pairs:
            return None
        ratios = ratio(*np.array([[row.scores[metric].value for row in pair] for pair in pairs]).T)
        within = [
            ratio(np.array(a.resamples), np.array(b.resamples)).std()
            if a.resamples and b.resamples
            else value
            * math.hypot(*(s.stderr / (s.value or 1) for s in (a.scores[metric], b.scores[metric])))
            for (a, b), value in zip(pairs, ratios, strict=True)
        ]
        reach = _NORMAL * np.linalg.norm(within) / len(pairs)
        if len(pairs) > 1:
            reach = max(reach, stats.t.ppf(0.975, len(pairs) - 1) * stats.sem(ratios))
        return float(ratios.mean()), float(reach)

    named = (
        b for b in comparison.baselines if entry.baseline and b.name.startswith(entry.baseline)
    )
    baseline = next((comparison.score(metric, place) for place in named), None)
    verdicts = []
    for place, shots in itertools.product(comparison.headline()[1:], comparison.shots):
        if (found := kept(place, shots)) is None:
            continue
        low, high = found[0] - found[1], found[0] + found[1]
        shares: dict[str, float] = defaultdict(float)
        for source, _, share in comparison.rows(place, shots)[0].blame:
            shares[source] += share
        mitigated = (
            p
            for p in comparison.calibrated()
            if p != place and p._replace(mitigation="none") == place
        )
        remedies = {
            p.mitigation: k[0]
            for p in mitigated
            if "drifted" not in p.mitigation and (k := kept(p, shots))
        }
        curve = {p.noise_scale: k[0] for p in comparison.curve(place) if (k := kept(p, shots))}
        ideal = comparison.score(metric, Place(IDEAL), shots)
        level = baseline and ideal and float(ratio(np.array(baseline.value), np.array(ideal.value)))
        verdicts.append(
            Verdict(
                entry.model,
                entry.variant,
                str(place),
                shots,
                "survives"
                if low >= 1 - margin
                else "fails"
                if high < 1 - margin
                else "inconclusive",
                found[0],
                low,
                high,
                max(shares, key=shares.__getitem__, default=None),
                max(shares.values(), default=None),
                max(remedies, key=remedies.__getitem__, default=None),
                max(remedies.values(), default=None),
                _crossing(curve, 1 - _LOST),
                level if level is None else _crossing(curve, level),
                max(curve),
            )
        )
    return verdicts


def verdict_table(verdicts: list[Verdict]) -> pd.DataFrame:
    """The verdicts in words."""

    def scale(value: float | None, largest: float) -> str:
        if value is None or not value:
            return "–" if value is None else "even ideally"
        return f"beyond ×{largest:g}" if math.isinf(value) else f"×{float(f'{value:.2g}'):g}"

    headings = [
        "model",
        "device",
        "shots",
        "verdict",
        "quality kept",
        "largest error",
        "best remedy",
    ]
    return pd.DataFrame(
        [
            [
                f"{v.model} {v.variant}",
                v.device,
                f"{v.shots:,}",
                v.verdict,
                f"{v.kept:.0%} ({v.low:.0%} to {v.high:.0%})",
                f"{v.source}, {v.source_share:.0%}" if v.source else "–",
                f"{v.remedy}, keeps {v.remedy_kept:.0%}" if v.remedy else "–",
                scale(v.loses_tenth, v.largest_scale),
                scale(v.below_baseline, v.largest_scale),
            ]
            for v in verdicts
        ],
        columns=[*headings, "loses 10% at", "below baseline at"],
    )


def _crossing(curve: dict[float, float], level: float) -> float:
    """The first noise scale at which the curve is below the level."""
    if curve[0] < level:
        return 0.0
    for (left, above), (right, below) in itertools.pairwise(curve.items()):
        if below < level:
            return left + (right - left) * (above - level) / (above - below)
    return math.inf
