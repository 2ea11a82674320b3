"""The arithmetic of a verdict: the share of its lead over chance that a noisy run keeps."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

SURVIVES, FAILS, INCONCLUSIVE, NO_SIGNAL = "survives", "fails", "inconclusive", "no signal"

_QUANTILE = 0.975
NORMAL_REACH = float(stats.norm.ppf(_QUANTILE))
_CLEAR_LEAD = 3  # standard errors
_ROUNDING = 1e-6  # the engines work in single precision
# If no case of n changed, up to 3 / n still may. A variance of two cases gives that bound.
_UNSEEN_CASES = 2


class Sample(NamedTuple):
    """One run's score.

    Attributes:
        resamples: The score on bootstrap draws of the test cases, the same draws in every run.
        step: For a count of successes, what one test case adds to the score.
        bias: How far a simulation that is not exact may have moved the value.
        runs: Of how many runs the value is the mean. `stderr` is still the scatter of one.
        cases: How many test cases the resamples draw from, if that is known.
    """

    value: float
    stderr: float = 0.0
    resamples: Sequence[float] | np.ndarray = ()
    step: float = 0.0
    bias: float = 0.0
    runs: int = 1
    cases: int = 0


class Trial(NamedTuple):
    """One seed's runs: on the chip, without noise, and on a chip that returns random bits."""

    noisy: Sample
    ideal: Sample
    chance: Sample


class Kept(NamedTuple):
    """(noisy − chance) / (ideal − chance), and its 95% interval."""

    share: float
    low: float
    high: float


class Interval(NamedTuple):
    """Any other figure, and its 95% interval."""

    value: float
    low: float
    high: float


def kept_of(trials: Sequence[Trial], higher_is_better: bool) -> Kept | None:
    """None if the ideal runs do not clearly beat chance.

    The interval is Fieller's for a ratio. With several seeds it is at least their t-interval.
    """
    count, sign = len(trials), 1 if higher_is_better else -1
    over_chance = sign * np.array([[1, 0, -1], [0, 1, -1]])
    leads = np.array([[run.value for run in trial] for trial in trials]) @ over_chance.T
    covariance = over_chance @ sum(map(_covariance, trials)) @ over_chance.T / count**2
    noisy, ideal = leads.mean(axis=0)

    scatter = leads[:, 1].var(ddof=1) / count if count > 1 else 0.0
    error = math.sqrt(max(covariance[1, 1], scatter, 0))
    biases = np.mean([[run.bias for run in trial] for trial in trials], axis=0)
    sure_lead = ideal - biases[1:].sum()
    if sure_lead <= max(_CLEAR_LEAD * error, _ROUNDING * (not error)):
        return None

    share = float(noisy / ideal)
    low, high = _fieller(noisy, ideal, covariance)
    if count > 1:
        reach = _reach_of_seeds((leads[:, 0] - share * leads[:, 1]) / ideal)
        low, high = min(low, share - reach), max(high, share + reach)
    moved = biases @ np.abs([1, share, 1 - share]) / sure_lead
    return Kept(share, float(low - moved), float(high + moved))


def gap_of(pairs: Sequence[tuple[Sample, Sample]]) -> Interval:
    """The first score less the second, from one pair for each seed."""
    count, contrast = len(pairs), np.array([1, -1, 0])
    gaps = np.array([first.value - second.value for first, second in pairs])
    covariance = sum(_covariance(Trial(*pair, Sample(0))) for pair in pairs) / count**2
    reach = NORMAL_REACH * math.sqrt(max(0, contrast @ covariance @ contrast))
    if count > 1:
        reach = max(reach, _reach_of_seeds(gaps))
    reach += float(np.mean([first.bias + second.bias for first, second in pairs]))
    gap = float(gaps.mean())
    return Interval(gap, gap - reach, gap + reach)


def pooled(days: Sequence[Sample]) -> Sample:
    """One run on any of these days: their mean, with the scatter between them added."""
    if len(days) == 1:
        return days[0]
    values = np.array([day.value for day in days])
    within = float(np.mean([day.stderr**2 for day in days]))
    # Values that are each a single run already scatter by their own error.
    between = max(0.0, values.var(ddof=1) - within / days[0].runs)
    centred = np.array([np.subtract(day.resamples, day.value) for day in days])
    # Each draw of the test cases is seen on one of the days, in turn.
    draws = np.arange(centred.shape[1])
    spread = (values - values.mean()) * math.sqrt(between / (values.var() or 1))
    resamples = values.mean() + (centred + spread[:, None])[draws % len(days), draws]
    bias, runs = max(day.bias for day in days), sum(day.runs for day in days)
    value, stderr = float(values.mean()), math.sqrt(within + between)
    return days[0]._replace(value=value, stderr=stderr, resamples=resamples, bias=bias, runs=runs)


def worst_of(metrics: Sequence[Kept | None]) -> Kept | None:
    """A model is as good as the worst of the metrics that it is judged on."""
    found = [kept for kept in metrics if kept]
    return Kept(*map(min, zip(*found, strict=True))) if len(found) == len(metrics) else None


def judged(kept: Kept | None, margin: float, *, both_sides: bool = False) -> str:
    """With `both_sides`, keeping too much is an error too, as it is for an energy."""
    if kept is None:
        return NO_SIGNAL
    least, _, most = shortfalls(kept, both_sides)
    if most <= margin + _ROUNDING**2:
        return SURVIVES
    return FAILS if least > margin else INCONCLUSIVE


def shortfalls(kept: Kept, both_sides: bool) -> tuple[float, float, float]:
    """The least, the expected and the most that is lost."""
    if not both_sides:
        return 1 - kept.high, 1 - kept.share, 1 - kept.low
    least = max(0.0, 1 - kept.high, kept.low - 1)
    return least, abs(1 - kept.share), max(1 - kept.low, kept.high - 1)


def _reach_of_seeds(values: np.ndarray) -> float:
    """Half of the t-interval of their mean."""
    return float(stats.t.ppf(_QUANTILE, len(values) - 1) * stats.sem(values))


def _covariance(trial: Trial) -> np.ndarray:
    """Runs with resamples are paired, and the others independent."""
    matrix = np.diag([float(run.stderr) ** 2 for run in trial])
    most = max(len(run.resamples) for run in trial)
    if most > 1:
        paired = [at for at, run in enumerate(trial) if len(run.resamples) == most]
        matrix[np.ix_(paired, paired)] = np.cov(np.array([trial[at].resamples for at in paired]))
    matrix[0, 0] += _UNSEEN_CASES * trial.noisy.step**2
    return matrix


def _fieller(above: float, below: float, covariance: np.ndarray) -> tuple[float, float]:
    """The ratios r for which above − r × below is within sampling error of 0."""
    ratio = above / below
    # Counted from the estimate, the quadratic loses no digits when the errors are small.
    centred = np.array([[1, -ratio], [0, 1]]) / below
    (residual, both), (_, relative) = NORMAL_REACH**2 * centred @ covariance @ centred.T
    root = math.sqrt(max(0.0, both**2 + residual * (1 - relative)))
    return ratio - (both + root) / (1 - relative), ratio - (both - root) / (1 - relative)
