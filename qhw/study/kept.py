"""The arithmetic of a verdict: the share of its lead over chance that a noisy run keeps."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

SURVIVES, FAILS, INCONCLUSIVE, NO_SIGNAL = "survives", "fails", "inconclusive", "no signal"

_QUANTILE = 0.975
_CLEAR_LEAD = 3  # standard errors
_ROUNDING = 1e-6  # the engines work in single precision
# If no case of n changed, up to 3 / n still may. A variance of two cases gives that bound.
_UNSEEN_CASES = 2


class Sample(NamedTuple):
    """One run's score.

    Attributes:
        resamples: The score on bootstrap draws of the test cases, the same draws in every run.
        step: For a count of successes, what one test case adds to the score.
    """

    value: float
    stderr: float = 0.0
    resamples: Sequence[float] = ()
    step: float = 0.0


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
    if ideal <= (_CLEAR_LEAD * error or _ROUNDING):
        return None

    share = float(noisy / ideal)
    low, high = _fieller(noisy, ideal, covariance)
    if count > 1:
        residuals = (leads[:, 0] - share * leads[:, 1]) / ideal
        reach = stats.t.ppf(_QUANTILE, count - 1) * residuals.std(ddof=1) / math.sqrt(count)
        low, high = min(low, share - reach), max(high, share + reach)
    return Kept(share, float(low), float(high))


def worst_of(metrics: Sequence[Kept | None]) -> Kept | None:
    """A model is as good as the worst of the metrics that it is judged on."""
    found = [kept for kept in metrics if kept]
    return Kept(*map(min, zip(*found, strict=True))) if len(found) == len(metrics) else None


def judged(kept: Kept | None, margin: float) -> str:
    if kept is None:
        return NO_SIGNAL
    if kept.low >= 1 - margin:
        return SURVIVES
    return FAILS if kept.high < 1 - margin else INCONCLUSIVE


def _covariance(trial: Trial) -> np.ndarray:
    """Runs with resamples are paired, and the others independent."""
    matrix = np.diag([float(run.stderr) ** 2 for run in trial])
    most = max(len(run.resamples) for run in trial)
    if most > 1:
        paired = [at for at, run in enumerate(trial) if len(run.resamples) == most]
        matrix[np.ix_(paired, paired)] = np.cov([trial[at].resamples for at in paired])
    matrix[0, 0] += _UNSEEN_CASES * trial.noisy.step**2
    return matrix


def _fieller(above: float, below: float, covariance: np.ndarray) -> tuple[float, float]:
    """The ratios r for which above − r × below is within sampling error of 0."""
    ratio = above / below
    # Counted from the estimate, the quadratic loses no digits when the errors are small.
    centred = np.array([[1, -ratio], [0, 1]]) / below
    (residual, both), (_, relative) = (
        stats.norm.ppf(_QUANTILE) ** 2 * centred @ covariance @ centred.T
    )
    root = math.sqrt(max(0.0, both**2 + residual * (1 - relative)))
    return ratio - (both + root) / (1 - relative), ratio - (both - root) / (1 - relative)
