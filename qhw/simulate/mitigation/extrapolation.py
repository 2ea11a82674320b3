"""Zero-noise extrapolation."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np

from qhw.compiler import Bases, folded, reached_factor
from qhw.core import limits
from qhw.core.errors import InputError, unknown
from qhw.simulate.mitigation.assumed import of_true_bits, without_signal
from qhw.simulate.plan import Plan, Point, Run

_FITS = ("linear", "polynomial", "exponential")
_CLOSEST_FACTORS = 0.05
_MOST_GROWTH = 10  # of the signal, from the least noise to none; more is a division by shot noise
_NO_SIGNAL = 1e-6  # the engines' rounding


@dataclass(frozen=True)
class Extrapolation:
    """Runs each circuit with its native gates folded too, and extrapolates to no noise.

    Attributes:
        factors: By how much to amplify the noise. An odd one folds every gate, and any other some
            of them; the fit then uses the factor that is really reached.
        fit: "linear", by least squares; "polynomial", through every point (Richardson's); or
            "exponential", a decay towards the value of the fully mixed state. Where an output's
            points show no such decay, it gets the linear fit.
    """

    factors: Sequence[float] = (1, 3, 5)
    fit: str = "polynomial"

    def __post_init__(self) -> None:
        if self.fit not in _FITS:
            raise unknown("fit", self.fit, _FITS)
        given: list[Any] = list(self.factors) if isinstance(self.factors, Iterable) else []
        most = limits.NOISE_FACTOR
        are_factors = all(isinstance(f, Real) and 1 <= float(f) <= most for f in given)
        if not are_factors or not 2 <= len(set(given)) == len(given):
            raise InputError(
                f"factors must be two or more different numbers from 1 to {most}, as in (1, 3), "
                f"not {self.factors!r:.60}."
            )
        plain = (int(f) if f == int(f) else float(f) for f in sorted(given))
        object.__setattr__(self, "factors", tuple(plain))

    def __call__(self, plan: Plan) -> Plan:
        weights: dict[Point, float] = {}

        def amplified(run: Run) -> list[Run]:
            reached = [reached_factor(run.compiled, factor) for factor in self.factors]
            if min(high - low for low, high in pairwise(reached)) < _CLOSEST_FACTORS:
                raise InputError(
                    f"The circuit has too few gates to tell the noise factors {self.factors} "
                    "apart. Use odd whole numbers, as in (1, 3)."
                )
            at_zero = _through_all(reached) if self.fit == "polynomial" else _of_line(reached)
            runs = []
            for factor, noise_factor, weight in zip(self.factors, reached, at_zero, strict=True):
                if abs(weight) > _NO_SIGNAL:
                    weights[run.bases, noise_factor] = weight
                    circuit = run.circuit if factor == 1 else folded(run.compiled, factor)
                    new = replace(run, circuit=circuit, noise_factor=noise_factor)
                    runs.append(replace(new, weight=run.weight * weight))
            return runs

        longer = plan.replacing(amplified)
        return replace(longer, fit=_Decay(weights)) if self.fit == "exponential" else longer


def _through_all(factors: list[float]) -> list[float]:
    """Lagrange's weights for the value at 0."""
    return [math.prod(x / (x - own) for x in factors if x != own) for own in factors]


def _of_line(factors: list[float]) -> list[float]:
    """The weights for the value at 0 of the least-squares line."""
    mean = sum(factors) / len(factors)
    spread = sum((x - mean) ** 2 for x in factors)
    return [1 / len(factors) - mean * (x - mean) / spread for x in factors]


@dataclass(frozen=True, eq=False)
class _Decay:
    """For each set of bases, the line through the logarithms of what is left of the signal.

    Attributes:
        weights: The line's, which the runs' own weights include.
    """

    weights: Mapping[Point, float]

    def __call__(
        self, plan: Plan, sums: Mapping[Point, np.ndarray], outputs: slice
    ) -> tuple[np.ndarray, dict[Point, np.ndarray]]:
        floors: dict[Point, Any] = defaultdict(float)
        for run in plan.runs:
            mixed = without_signal(of_true_bits(run, plan.noise))[outputs]
            floors[run.point] += run.weighted(mixed, outputs)
        points_of: dict[Bases | None, list[Point]] = defaultdict(list)
        for point in sums:
            points_of[point[0]].append(point)
        total: Any = sum(floors.values())
        gains: dict[Point, np.ndarray] = {}
        for points in points_of.values():
            weights = np.array([self.weights[point] for point in points])[:, None, None]
            signals = np.array([sums[point] - floors[point] for point in points]) / weights
            value, slopes = _exponential(signals, weights)
            total = total + value
            gains.update(zip(points, slopes, strict=True))
        return total, gains


def _exponential(signals: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The signal at no noise, and its derivative by each point's weight × signal."""
    keeps_sign = (signals * np.sign(signals[0]) > _NO_SIGNAL).all(axis=0)
    usable = np.where(keeps_sign, signals, 1.0)
    log_growth = (weights * np.log(usable / usable[0])).sum(axis=0)
    fits = keeps_sign & (log_growth <= math.log(_MOST_GROWTH))
    at_zero = usable[0] * np.exp(np.where(fits, log_growth, 0.0))
    line = (weights * signals).sum(axis=0)
    return np.where(fits, at_zero, line), np.where(fits, at_zero / usable, 1.0)
