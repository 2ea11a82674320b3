"""The classical steps around the quantum classifiers, and the baseline they are compared with."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.decomposition import PCA
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

PENALTIES = (0.3, 1.0, 3.0, 10.0, 30.0, 100.0)
"""The values of C that every tuned SVM here chooses from."""

_TUNING_ROWS = 600


def reduction(X: np.ndarray, components: int) -> np.ndarray:
    """The affine map, with its offset as the last row, to the standardised data's first components.

    The first has a deviation of 1. Those that the data lack are zero.
    """
    scaler = StandardScaler().fit(X)
    with np.errstate(invalid="ignore", divide="ignore"):  # constant data have no variance to share
        pca = PCA(min(components, *X.shape), random_state=0).fit(scaler.transform(X))
    matrix = np.zeros((X.shape[1], components))
    matrix[:, : pca.n_components_] = pca.components_.T / scaler.scale_[:, None]
    matrix /= np.sqrt(pca.explained_variance_[0]) or 1.0
    return np.vstack([matrix, -scaler.mean_ @ matrix])


def affine(X: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return X @ matrix[:-1] + matrix[-1]


def folds(
    labels: np.ndarray, seed: int | None, most: int = 5
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Stratified folds; none if some class has a single row."""
    count = min(most, int(np.unique(labels, return_counts=True)[1].min()))
    if count < 2:
        return []
    return list(StratifiedKFold(count, shuffle=True, random_state=seed).split(labels, labels))


def tuning_rows(labels: np.ndarray, seed: int | None) -> np.ndarray:
    """All rows or, of many, a stratified sample: tuning then takes the same time for any table."""
    rng, share = np.random.default_rng(seed), _TUNING_ROWS / len(labels)
    groups = (rng.permutation(np.flatnonzero(labels == label)) for label in np.unique(labels))
    return np.sort(np.concatenate([rows[: max(5, round(share * len(rows)))] for rows in groups]))


def best_setting(
    matrices: Iterable[np.ndarray],
    labels: np.ndarray,
    penalties: Sequence[float],
    seed: int | None,
    repair: Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]] = lambda *both: both,
) -> tuple[int, float]:
    """Which of the kernel matrices, and which C, cross-validation favours. Of equals, the middle one.

    Args:
        repair: Changes a fold's training matrix and its held-out rows.
    """
    splits, scores = folds(labels, seed), []
    with config_context(assume_finite=True, skip_parameter_validation=True):
        for matrix in matrices:
            scores.append(np.zeros(len(penalties)))
            for train, held in splits:
                fitted, rows = repair(matrix[np.ix_(train, train)], matrix[np.ix_(held, train)])
                for at, penalty in enumerate(penalties):
                    svc = SVC(kernel="precomputed", C=penalty).fit(fitted, labels[train])
                    scores[-1][at] += (svc.predict(rows) == labels[held]).sum()
    best = np.argwhere(scores == np.max(scores))
    return int(best[len(best) // 2, 0]), penalties[best[len(best) // 2, 1]]


class TunedRbfSVC(ClassifierMixin, BaseEstimator):
    """An RBF SVM tuned as `KernelQSVC` is: eight widths and six penalties, on the same folds.

    Args:
        components: Use only these, as the quantum classifiers do. None takes all features,
            standardised, and 0 takes them unchanged.
    """

    def __init__(self, components: int | None = None, seed: int | None = 0) -> None:
        self.components = components
        self.seed = seed

    def fit(self, X: Any, y: Any) -> "TunedRbfSVC":
        X, y = np.asarray(X, float), np.asarray(y)
        count = min(self.components or X.shape[1], X.shape[1])
        self.reduction_ = np.eye(count + 1, count) if self.components == 0 else reduction(X, count)
        X, rows = self.transform(X), tuning_rows(y, self.seed)
        gammas = 3.0 ** np.arange(-3, 5) / (X.var(axis=0).sum() or 1)
        matrices = (rbf_kernel(X[rows], gamma=gamma) for gamma in gammas)
        labels = np.unique(y, return_inverse=True)[1]
        at, penalty = best_setting(matrices, labels[rows], PENALTIES, self.seed)
        self.svc_ = SVC(gamma=gammas[at], C=penalty).fit(X, y)
        self.classes_ = self.svc_.classes_
        return self

    def transform(self, X: Any) -> np.ndarray:
        return affine(np.asarray(X, float), self.reduction_)

    def predict(self, X: Any) -> np.ndarray:
        return self.svc_.predict(self.transform(X))
