"""What a classifier is tuned for and judged by."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from qhw.core.errors import unknown


class Answers(NamedTuple):
    """What a classifier said of some rows. Classes are numbered, and −1 is one that it lacks.

    Attributes:
        decisions: Its `decision_function`.
        weights: How much each row counts.
    """

    labels: np.ndarray
    decisions: np.ndarray
    weights: np.ndarray

    @staticmethod
    def of(model: Any, X: Any, y: Any, weights: Any = None, *, ranked: bool = True) -> "Answers":
        """Unless the rows are to be `ranked`, a model need only predict."""
        numbers = {name: at for at, name in enumerate(model.classes_.tolist())}
        labels = np.array([numbers.get(name, -1) for name in np.ravel(y).tolist()])
        weights = np.ones(len(labels)) if weights is None else np.asarray(weights, float)
        if not ranked:
            decisions = model.predict(X)[:, None] == model.classes_
        elif hasattr(model, "decision_function"):
            decisions = model.decision_function(X)
        else:
            decisions = model.predict_proba(X)
        return Answers(labels, decisions, weights)

    def of_rows(self, rows: np.ndarray) -> "Answers":
        return Answers(*(part[rows] for part in self))

    def confusion(self) -> np.ndarray:
        """[true, predicted], over the classes that are either."""
        size = 1 + (2 if self.decisions.ndim == 1 else self.decisions.shape[1])
        cells = (self.labels + 1) * size + winners(self.decisions) + 1
        matrix = np.bincount(cells, self.weights, size**2).reshape(size, size)
        seen = matrix.any(axis=0) | matrix.any(axis=1)
        return matrix[np.ix_(seen, seen)]


class Metric(NamedTuple):
    """
    Attributes:
        chance: From the classes' shares to the most that answers blind to the row can expect.
    """

    title: str
    of: Callable[[Answers], float]
    chance: Callable[[np.ndarray], float]


def winners(decisions: np.ndarray) -> np.ndarray:
    return (decisions > 0).astype(int) if decisions.ndim == 1 else decisions.argmax(axis=1)


# Tuning and resampling call these hundreds of times, which scikit-learn's checks would dominate.
def _accuracy(answers: Answers) -> float:
    return float(np.average(winners(answers.decisions) == answers.labels, weights=answers.weights))


def _balanced_accuracy(answers: Answers) -> float:
    matrix = answers.confusion()
    sizes = matrix.sum(axis=1)
    return float(np.mean(matrix.diagonal()[sizes > 0] / sizes[sizes > 0]))


def _f1_macro(answers: Answers) -> float:
    matrix = answers.confusion()
    return float(np.mean(2 * matrix.diagonal() / (matrix.sum(axis=0) + matrix.sum(axis=1))))


def _matthews(answers: Answers) -> float:
    shares = answers.confusion() / answers.weights.sum()
    true, said = shares.sum(axis=1), shares.sum(axis=0)
    spread = (1 - true @ true) * (1 - said @ said)
    return float((shares.trace() - true @ said) / np.sqrt(spread)) if spread > 1e-12 else 0.0


def _roc_auc(answers: Answers) -> float:
    """The mean over the classes, each against the rest."""
    labels, decisions, weights = answers
    by_class = {1: decisions} if decisions.ndim == 1 else dict(enumerate(decisions.T))
    areas = []
    for label, scores in by_class.items():
        rank = np.unique(scores, return_inverse=True)[1]
        own, rest = (
            np.bincount(rank, weights * side) for side in (labels == label, labels != label)
        )
        if own.any() and rest.any():
            areas.append(own @ (rest.cumsum() - rest / 2) / (own.sum() * rest.sum()))
    return float(np.mean(areas or 0.5))


METRICS = {
    "accuracy": Metric("Accuracy", _accuracy, np.max),
    "balanced_accuracy": Metric("Balanced accuracy", _balanced_accuracy, lambda s: 1 / len(s)),
    "f1_macro": Metric("Macro F1", _f1_macro, lambda shares: 1 / len(shares)),
    "matthews_corrcoef": Metric("Matthews correlation", _matthews, lambda _: 0.0),
    "roc_auc": Metric("ROC AUC", _roc_auc, lambda _: 0.5),
}
"""By scikit-learn's names."""


def metric_named(name: Any) -> Metric:
    if not isinstance(name, str) or name not in METRICS:
        raise unknown("metric", name, METRICS)
    return METRICS[name]


def log_losses(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Of each row. A class that the model lacks counts as all but impossible."""
    given = np.where(labels >= 0, probabilities[np.arange(len(labels)), labels], 0)
    return -np.log(np.maximum(given, np.finfo(float).eps))
