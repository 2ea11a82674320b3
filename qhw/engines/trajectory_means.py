"""Averaging random trajectories until the standard error is small enough."""

from collections.abc import Callable, Iterable

import numpy as np

from qhw.core.progress import ticking
from qhw.engines.shots import variance_of_mean
from qhw.engines.summaries import Summary

_FEWEST, _ROUND = 200, 50


def most_runs(stderr: float) -> float:
    """For values that scatter by 1."""
    return max(_FEWEST, stderr**-2)


def fewest_runs(stderr: float) -> float:
    """For values that hardly scatter, where only errors that were not seen count."""
    return max(_FEWEST, 1 / stderr)


def converged(
    values: Callable[[int], Iterable[np.ndarray]],
    summary: Summary,
    stderr: float,
    *,
    is_random: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and its variance, once no standard error is above `stderr`.

    Args:
        values: Gives the summary for so many new trajectories.
    """
    if not is_random:
        [value] = values(1)
        return value, np.zeros(value.shape)
    count, total, squares, largest = 0, np.zeros(()), np.zeros(()), 0.0
    needed = most_runs(stderr)
    while True:
        size = _ROUND if count else _FEWEST
        turns = ticking(range(size), within=(count / needed, (count + size) / needed))
        for _, value in zip(turns, values(size), strict=True):
            count, total, squares = count + 1, total + value, squares + value**2
            largest = max(largest, np.abs(value).max())
        mean = total / count
        # An error can move the largest value seen to another output, or turn its sign.
        spread = summary.spread._replace(step=largest + np.abs(mean))
        variance = variance_of_mean(mean, squares / count, count, spread)
        if variance.max() <= stderr**2:
            return mean, variance
        needed = max(count + _ROUND, count * variance.max() / stderr**2)
