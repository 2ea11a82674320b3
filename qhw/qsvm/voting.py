"""From a score for each pair of classes to votes, and to probabilities."""

import itertools
import math

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp, softmax

from qhw.qsvm.metrics import winners

_LOG_SLOPES = (-9.0, 7.0)  # in units of the scores' own size
_LEAD = 1e-9


def class_pairs(classes: int) -> list[tuple[int, int]]:
    return list(itertools.combinations(range(classes), 2))


def votes_of(scores: np.ndarray) -> np.ndarray:
    """From [rows, pairs of classes], above 0 for a pair's second, to a `decision_function`."""
    if (classes := _classes(scores)) == 2:
        return scores[:, 0]
    first, second = np.eye(classes)[np.transpose(class_pairs(classes))]
    margins = scores @ (second - first)
    tie_break = margins / (3 * (np.abs(margins) + 1))  # within ±1/3, so it outweighs no vote
    return (scores > 0) @ second + (scores <= 0) @ first + tie_break


def platt_slopes(scores: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each pair, the factor that makes its score the log of the odds, by Platt's method.

    There is no offset, so that the odds are even where the classifier is undecided.
    """
    slopes = []
    for column, pair in enumerate(class_pairs(_classes(scores))):
        rows = np.isin(labels, pair)
        is_second, own = labels[rows] == pair[1], scores[rows, column]
        size = np.abs(own).mean() or 1.0
        margins = np.where(is_second, own, -own) / size
        doubts = 1 / (2 + np.where(is_second, is_second.sum(), (~is_second).sum()))
        found = minimize_scalar(_loss, bounds=_LOG_SLOPES, args=(margins, doubts, weights[rows]))
        slopes.append(math.exp(found.x) / size)
    return np.array(slopes)


def probabilities_of(
    scores: np.ndarray, slopes: np.ndarray, class_weight: np.ndarray
) -> np.ndarray:
    """The pairs' odds coupled as by Price et al. (1994), and freed of the classes' weights.

    Times those weights, the class that wins the vote is the likeliest.
    """
    classes = len(class_weight)
    first, second = np.transpose(class_pairs(classes))
    against = np.zeros((len(scores), classes, classes))
    against[:, first, second], against[:, second, first] = scores * slopes, -scores * slopes
    logs = -logsumexp(against, axis=2)
    rows, voted = np.arange(len(scores)), winners(votes_of(scores))
    logs[rows, voted] = logs.max(axis=1) + _LEAD * (logs.argmax(axis=1) != voted)
    return softmax(logs - np.log(class_weight), axis=1)


def _loss(log_slope: float, margins: np.ndarray, doubts: np.ndarray, weights: np.ndarray) -> float:
    odds = math.exp(log_slope) * margins
    return weights @ (np.logaddexp(0, -odds) + doubts * odds)


def _classes(scores: np.ndarray) -> int:
    return math.isqrt(2 * scores.shape[1]) + 1
