"""The noise scale that best explains measured counts, with a 95% interval.

Where the counts reject the model even at its best scale, the misfit counts as more noise in them
(a quasi-likelihood: Wedderburn, Biometrika 61, 439), which widens the interval.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq, minimize_scalar
from scipy.special import chdtri, fdtri

from qhw.circuit.matrices import on_each_bit

LARGEST_SCALE = 64.0
_GRID = (0.0, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0, LARGEST_SCALE)
_LEVEL = 0.95
_SHOT_NOISE_LIMIT = float(chdtri(1, 1 - _LEVEL))
_TOLERANCE = 1e-4
_FLOOR = 1e-12  # in place of a probability of 0
_FEWEST_EXPECTED = 5  # shots in a cell of Pearson's test

_PILOT_SHOTS = 200
_PILOT_LIMIT = 9.0  # three standard errors, squared
_FINE_SCALES = 4
_BLUR = 0.02  # the chance of each bit flip by which a near miss still scores
_SCORE_CELLS = 16


class Fit(NamedTuple):
    """
    Attributes:
        consistent: Pearson's test, at 5%, does not reject the model at that scale.
    """

    scale: float
    interval: tuple[float, float]
    consistent: bool


def fit_to_probabilities(seen: np.ndarray, predicted: Callable[[float], np.ndarray]) -> Fit:
    """By maximum likelihood, from the count of each outcome and its exact probability at a scale."""
    shots = seen.sum()

    def deviance(scale: float) -> float:
        return float(-2 * seen @ np.log(predicted(scale) + _FLOOR))

    at = int(np.argmin([deviance(scale) for scale in _GRID]))
    near = _GRID[max(0, at - 1)], _GRID[min(at + 1, len(_GRID) - 1)]
    between = minimize_scalar(deviance, bounds=near, options={"xatol": _TOLERANCE}).x
    best = min(_GRID[at], float(between), key=deviance)
    order = np.argsort(predicted(best))
    limit, consistent = _limit(seen[order], shots * predicted(best)[order])

    def excess(scale: float) -> float:
        # With few errors seen, the likelihood ratio alone stops too low, and Wilson's test too high.
        there = predicted(scale)
        wilson = shots * np.sum((predicted(best) - there) ** 2 / (there + _FLOOR))
        return float(np.sqrt(max(0, min(deviance(scale) - deviance(best), wilson))) - limit**0.5)

    def end(outwards: list[float]) -> float:
        last = max(index for index, scale in enumerate(outwards) if excess(scale) <= 0)
        if last == len(outwards) - 1:
            return outwards[last]
        return float(brentq(excess, outwards[last], outwards[last + 1], xtol=_TOLERANCE))

    low = end([best, *(scale for scale in _GRID[::-1] if scale < best)])
    high = end([best, *(scale for scale in _GRID if scale > best)])
    return Fit(best, (low, high), consistent)


def fit_to_samples(
    seen: np.ndarray, ideal: np.ndarray, simulate: Callable[[float, int], np.ndarray], shots: int
) -> Fit:
    """Where the model can only be sampled: the scale at which a shot's mean score is the chip's.

    Sampled frequencies are no likelihood, since they miss most rare outcomes. A mean is unbiased,
    and its error is known, so the interval counts the simulation's noise beside the chip's.

    Args:
        ideal: The probabilities without noise. An outcome scores by how likely it is, or is near.
        simulate: From a scale and a number of shots to their outcomes, as indices.
        shots: To simulate at each of the few scales that a rough first pass leaves open.
    """
    flips = np.array([[1 - _BLUR, _BLUR], [_BLUR, 1 - _BLUR]])
    blurred = on_each_bit(ideal[None], [flips] * (len(ideal).bit_length() - 1))[0]
    score = np.log1p(len(ideal) * blurred).round(4)  # so that rounding errors order nothing
    outcomes = np.flatnonzero(seen)
    chip = _Scores(score[outcomes], seen[outcomes])

    def scored(scale: float, count: int) -> _Scores:
        return _Scores(score[simulate(scale, count)], np.ones(count))

    runs = {scale: scored(scale, _PILOT_SHOTS) for scale in _GRID}
    low, high = _Curve(chip, runs).interval(_PILOT_LIMIT)
    runs = {scale: run for scale, run in runs.items() if not low <= scale <= high}
    # Evenly in the logarithm, but for the smallest scales.
    for scale in np.sinh(np.linspace(np.arcsinh(low), np.arcsinh(high), _FINE_SCALES)):
        scale = min(round(float(scale), 6), LARGEST_SCALE)
        runs[scale] = scored(scale, shots)
    curve = _Curve(chip, runs)
    limit, consistent = _limit(*curve.cells())
    return Fit(curve.best, curve.interval(limit), consistent)


class _Scores(NamedTuple):
    values: np.ndarray
    counts: np.ndarray

    def moment(self, power: int) -> float:
        return float(np.average(self.values**power, weights=self.counts))


class _Curve:
    """The chip's scores against simulated ones, which are interpolated between their scales."""

    def __init__(self, chip: _Scores, runs: dict[float, _Scores]) -> None:
        known = sorted(runs)
        self._chip, self._runs = chip, [runs[scale] for scale in known]
        self._scales = np.interp(
            np.arange(0, len(known) - 0.999, 1 / 256), range(len(known)), known
        )
        self._weights = np.array(
            [np.interp(self._scales, known, row) for row in np.eye(len(known))]
        )
        shots = chip.counts.sum()
        self._simulated = 1 / (
            np.array([1 / len(run.values) for run in self._runs]) @ self._weights**2
        )
        mean, square = (np.array([r.moment(k) for r in self._runs]) @ self._weights for k in (1, 2))
        # The variance of both samples together stays above 0 when only one has met an error.
        share = shots / (shots + self._simulated)
        pooled = share * chip.moment(2) + (1 - share) * square
        pooled -= (share * chip.moment(1) + (1 - share) * mean) ** 2
        variance = np.maximum(pooled, _FLOOR) * (1 / shots + 1 / self._simulated)
        self._squared_gap = (mean - chip.moment(1)) ** 2 / variance
        self._at = int(np.argmin(self._squared_gap))
        self.best = float(self._scales[self._at])

    def interval(self, limit: float) -> tuple[float, float]:
        inside = np.flatnonzero(self._squared_gap <= self._squared_gap[self._at] + limit)
        ends = self._scales[np.clip([inside[0] - 1, inside[-1] + 1], 0, len(self._scales) - 1)]
        return float(ends[0]), float(ends[1])

    def cells(self) -> tuple[np.ndarray, np.ndarray, float]:
        """Seen and expected shots by score at the best scale, and chip's shots to a simulated one."""
        every = np.concatenate([self._chip.values, *(run.values for run in self._runs)])
        edges = np.histogram_bin_edges(every, _SCORE_CELLS)
        seen, *simulated = (
            np.histogram(run.values, edges, weights=run.counts)[0]
            for run in (self._chip, *self._runs)
        )
        frequencies = self._weights[:, self._at] @ [cells / cells.sum() for cells in simulated]
        return seen, seen.sum() * frequencies, float(seen.sum() / self._simulated[self._at])


def _limit(seen: np.ndarray, expected: np.ndarray, ratio: float = 0.0) -> tuple[float, bool]:
    """How far a one-parameter χ² may rise within the interval, and if the model is consistent.

    Args:
        seen, expected: Shots in cells, whose neighbours may be joined.
        ratio: If `expected` comes from a sample, the number of shots seen for each of its shots.
    """
    typical = (expected + ratio * seen) / (1 + ratio)
    enough = _FEWEST_EXPECTED * max(1.0, ratio)
    total = np.cumsum(typical)
    starts, filled = [0], 0.0
    while (last := int(total.searchsorted(filled + enough))) < len(total):
        filled = total[last]
        if total[-1] - filled < enough:
            break
        starts.append(last + 1)
    freedom = len(starts) - 2  # less the total and the scale
    if freedom < 1:
        return _SHOT_NOISE_LIMIT, True
    gaps, sizes = np.add.reduceat(seen - expected, starts), np.add.reduceat(typical, starts)
    pearson = np.sum(gaps**2 / sizes) / (1 + ratio)
    if pearson <= chdtri(freedom, 1 - _LEVEL):
        return _SHOT_NOISE_LIMIT, True
    return float(pearson / freedom * fdtri(1, freedom, _LEVEL)), False
