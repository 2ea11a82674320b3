"""How far a truncated result is from the exact one, judged by how it moved as the threshold fell.

A threshold's own size says little: results can stand still, or drift away, while it falls. So each
change is set against the progress that it came with, which is the fall in the dropped squares, and
extrapolated to none dropped. Where tightening recovers little of them, the error comes out large.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

RUNGS = 3
"""The fewest thresholds that an estimate rests on."""

_RUNGS_OF_A_VALUE = 4  # one number can stand still by chance, which a whole gradient hardly does

# Chosen on other seeds than those of tests/engines/test_pauli_errors.py, which checks them.
_SAFETY, _UNSEEN = 2.2, 1.0
_SAFETY_OF_A_GRADIENT, _UNSEEN_IN_A_GRADIENT = 1.8, 0.3
_NO_PROGRESS = 1e-3


class Rung(NamedTuple):
    """One output at one threshold.

    Attributes:
        step: The size of a branch that this threshold could just miss, for each of the strings.
        values: [parts of the sum, rows].
        lost: [rows], the sum of the squares that were dropped.
        bound: [rows], the sum of their sizes, which the error cannot exceed.
    """

    step: float
    values: np.ndarray
    lost: np.ndarray
    bound: np.ndarray


def value_error(rungs: Sequence[Rung]) -> np.ndarray:
    """For each row of the last rung."""
    last = rungs[-1]
    if len(rungs) < RUNGS:
        return last.bound
    estimates = []
    for earlier, following in pairwise(rungs[-_RUNGS_OF_A_VALUE:]):
        change = last.values - earlier.values
        # Parts that happen to cancel now need not do so further on.
        size = np.maximum(np.abs(change.sum(axis=0)), np.linalg.norm(change, axis=0))
        estimates.append((_SAFETY * size + _UNSEEN * last.step) * _reach(earlier.lost, last.lost))
        # If one step recovered nothing, the terms come in tiers, and the next may count for much.
        stalled = earlier.lost - following.lost < _NO_PROGRESS * following.lost
        estimates.append(np.where(stalled, last.bound, 0))
    return np.minimum(np.max(estimates, axis=0), last.bound)


def gradient_doubts(
    slopes: Sequence[np.ndarray], lost: Sequence[np.ndarray], unseen: np.ndarray
) -> np.ndarray:
    """[doubts, rows, angles]: each may be the error of the last of the gradients, [rows, angles].

    Args:
        lost: [rows] for each gradient.
        unseen: [rows], the length of a change that the last threshold could just miss.
    """
    reaches = [_reach(earlier, lost[-1])[:, None] for earlier in lost[-RUNGS:-1]]
    changes = [
        _SAFETY_OF_A_GRADIENT * reach * (slopes[-1] - earlier)
        for reach, earlier in zip(reaches, slopes[-RUNGS:-1], strict=True)
    ]
    evenly = np.ones(slopes[-1].shape) / np.sqrt(slopes[-1].shape[1])
    return np.array([*changes, _UNSEEN_IN_A_GRADIENT * reaches[0] * unseen[:, None] * evenly])


def _reach(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """How many such changes are still to come: in a row if they share a sign, else as a root."""
    left = after / np.maximum(before - after, 1e-6 * after + np.finfo(float).tiny)
    return np.maximum(left, np.sqrt(left))
