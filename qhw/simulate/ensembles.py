"""The error of a sum over circuits that were drawn at random."""

from typing import Any

import numpy as np
from scipy.special import ndtri, stdtrit

_UPPER = 0.975  # the end of a 95% interval


class Ensemble:
    """Collects each instance's weighted value and variance. Their scatter holds the shots' noise."""

    def __init__(self) -> None:
        self._count = 0
        self._mean: Any = 0.0
        self._squares: Any = 0.0  # of the deviations, by Welford's method
        self._least_variance: Any = np.inf

    def add(self, value: np.ndarray, variance: np.ndarray) -> None:
        self._count += 1
        deviation = value - self._mean
        self._mean = self._mean + deviation / self._count
        self._squares = self._squares + deviation * (value - self._mean)
        self._least_variance = np.minimum(self._least_variance, variance)

    def variance(self) -> np.ndarray:
        """Of the sum, widened so that 1.96 standard errors are Student's 95% interval.

        One instance's own variance stands for the rare events that none of them saw.
        """
        if self._count == 1:
            return self._least_variance
        student = stdtrit(self._count - 1, _UPPER) / ndtri(_UPPER)
        scatter = self._squares / (self._count - 1)
        return student**2 * self._count * scatter + self._least_variance
