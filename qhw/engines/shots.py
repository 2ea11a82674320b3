"""The standard error of a mean over shots or trajectories."""

from typing import NamedTuple

import numpy as np

# What has not happened in n trials may still have a chance of 3 / n: the rule of three.
_UNSEEN_EVENTS = 3
_ROUNDING = 1e-9


class Spread(NamedTuple):
    """What a single trial can contribute to each output.

    Attributes:
        low, high: Its extremes.
        step: By how much one error, such as a flipped bit, can move it.
    """

    low: np.ndarray | float
    high: np.ndarray | float
    step: np.ndarray | float


def variance_of_mean(
    mean: np.ndarray, square: np.ndarray, trials: np.ndarray | int, spread: Spread
) -> np.ndarray:
    """From the trials' mean and mean square.

    Their scatter alone is too small near certainty, and zero if all agree. So three rare events
    that were not seen count too, which keeps 1.96 standard errors a 95% interval there.
    """
    scatter = np.maximum(square - mean**2, 0)
    farthest = np.maximum(spread.high - mean, mean - spread.low)
    all_agree = scatter <= _ROUNDING * farthest**2
    unseen = np.where(all_agree, farthest, np.minimum(farthest, spread.step))
    return (scatter + _UNSEEN_EVENTS * unseen**2 / trials) / np.maximum(trials - 1, 1)
