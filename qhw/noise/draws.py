"""A few sets of values that stand for all those that can be drawn for a shot."""

import itertools
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

_BALANCING_ROUNDS = 30
_GROUPS = 4
_STUDENT = 3.18 / 1.96  # what an error from so few groups needs for a 95% interval


class _Effort(NamedTuple):
    """For phases of up to so many radians (one deviation, over the whole circuit).

    Attributes:
        on_each_axis: The points with which Gauss's rule is right to 1e-3.
        most: The points in all. Where Gauss's rule needs more, they are scattered.
    """

    phase: float
    on_each_axis: int
    most: int


_EFFORTS = (
    _Effort(0.25, 2, 16),
    _Effort(0.7, 3, 128),
    _Effort(1.5, 6, 256),
    _Effort(3, 12, 512),
    _Effort(np.inf, 64, 512),
)


class Draws(NamedTuple):
    """
    Attributes:
        offsets: [draws, angles], to add to a row's angles.
        weights: Of each draw. They add up to 1.
        groups: If above 1, the draws are so many independent sets, whose scatter is their error.
    """

    offsets: np.ndarray
    weights: np.ndarray
    groups: int = 1

    @staticmethod
    def of(spreads: np.ndarray) -> "Draws":
        """From [variables, angles], each angle for one deviation of each standard normal variable."""
        phase, variables = np.abs(spreads).sum(axis=1).max(), len(spreads)
        effort = next(effort for effort in _EFFORTS if phase <= effort.phase)
        if effort.on_each_axis**variables <= effort.most:
            points, weights = _gauss(variables, effort.on_each_axis)
            return Draws(points @ spreads, weights)
        is_slight = effort is _EFFORTS[0] and 2 * variables <= effort.most
        groups, count = (
            (1, effort.most)
            if is_slight
            else (_GROUPS, max(effort.most, _EFFORTS[1].most) // _GROUPS)
        )
        points = np.concatenate([_scattered(variables, count, seed) for seed in range(groups)])
        return Draws(points @ spreads, np.full(len(points), 1 / len(points)), groups)

    def variance(self, values: np.ndarray) -> np.ndarray:
        """Of the mean over these draws, from [rows × draws, outputs] to [rows, outputs]."""
        by_group = values.reshape(
            -1, self.groups, len(self.weights) // self.groups, values.shape[1]
        )
        if self.groups == 1:
            return np.zeros((len(by_group), values.shape[1]))
        return _STUDENT**2 * by_group.mean(axis=2).var(axis=1, ddof=1) / self.groups


def _gauss(variables: int, each: int) -> tuple[np.ndarray, np.ndarray]:
    """Gauss–Hermite quadrature on every axis."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(each)
    grid = np.array(list(itertools.product(range(each), repeat=variables)))
    return nodes[grid], (weights / weights.sum())[grid].prod(axis=1)


@lru_cache(maxsize=128)
def _scattered(variables: int, count: int, seed: int) -> np.ndarray:
    """Pairs of opposite points, with Gaussian marginals and the right covariance.

    The two properties are imposed in turn, which leaves the second exact and the first close. With
    more variables than pairs, the covariance is as close as that many points allow.
    """
    shape, rng = (count // 2, variables), np.random.default_rng(seed)
    sizes = ndtri(0.5 + (np.arange(count // 2)[:, None] + rng.random(shape)) / count)
    points = rng.normal(size=shape)
    for _ in range(_BALANCING_ROUNDS):
        ranks = np.abs(points).argsort(axis=0).argsort(axis=0)
        left, _, right = np.linalg.svd(
            np.sign(points) * np.take_along_axis(sizes, ranks, axis=0), full_matrices=False
        )
        points = left @ right
    points /= np.sqrt((points**2).mean(axis=0))
    return np.concatenate([points, -points])
