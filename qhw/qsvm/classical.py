"""The classical steps around the quantum classifiers, and the baseline they are compared with."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

import numpy as np
from sklearn.decomposition import PCA
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from qhw.qsvm.penalty_path import penalty_path
from qhw.qsvm.tabular import TabularClassifier
from qhw.qsvm.training_rows import ClassWeight, Rows
from qhw.qsvm.voting import class_pairs, votes_of

PENALTIES = (0.3, 1.0, 3.0, 10.0, 30.0, 100.0)
"""The values of C that every tuned SVM here chooses from, for weights of about 1."""

BLOCK_VALUES = 2**24
"""Of a kernel matrix for new rows, the most that is held at once."""

Repair = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
"""Changes a fold's training matrix and its held-out rows."""


def reduction(rows: Rows, components: int) -> np.ndarray:
    """The affine map, with its offset as the last row, to the standardised data's first components.

    The first has a deviation of 1. Those that the data lack are zero.
    """
    scaler = StandardScaler().fit(rows.X, sample_weight=rows.counts)
    scaled = scaler.transform(rows.X) * np.sqrt(rows.counts / rows.counts.mean())[:, None]
    pca = PCA(min(components, *scaled.shape), random_state=0)
    with np.errstate(invalid="ignore", divide="ignore"):  # constant data have no variance to share
        pca.fit(np.vstack([scaled, -scaled]))  # it takes no weights, and must not centre them again
    matrix = np.zeros((scaled.shape[1], components))
    matrix[:, : pca.n_components_] = pca.components_.T / scaler.scale_[:, None]
    matrix /= np.linalg.norm(scaled @ pca.components_[0]) / math.sqrt(len(scaled) - 1) or 1.0
    return np.vstack([matrix, -scaler.mean_ @ matrix])


def affine(X: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return X @ matrix[:-1] + matrix[-1]


def penalties_for(rows: Rows, usual: Sequence[float] = PENALTIES) -> tuple[float, ...]:
    """An SVM multiplies C by each weight, so weights in the thousands need a C as much smaller."""
    unit = 10.0 ** round(math.log10(rows.weights.mean()))
    return tuple(penalty / unit for penalty in usual)


def pair_svms(
    data: np.ndarray, labels: np.ndarray, weights: np.ndarray, C: float, **kernel: Any
) -> tuple[np.ndarray, np.ndarray]:
    """The dual coefficients as [rows, pairs of classes], and the intercepts.

    Args:
        data: A kernel matrix or, with another of scikit-learn's `kernel`s, the points.
    """
    svc = SVC(C=C, **kernel or {"kernel": "precomputed"}).fit(data, labels, weights)
    pairs = class_pairs(len(svc.classes_))
    coef, of_support = np.zeros((len(data), len(pairs))), labels[svc.support_]
    for column, (first, second) in enumerate(pairs):
        for label, row in ((first, second - 1), (second, first)):  # libsvm's layout
            own = of_support == label
            coef[svc.support_[own], column] = svc.dual_coef_[row, own]
    sign = 1 if len(pairs) == 1 else -1  # among several, it favours the first of each pair
    return sign * coef, sign * svc.intercept_


def rbf_scores(X: np.ndarray, points: np.ndarray, gamma: float, coef: np.ndarray) -> np.ndarray:
    """Those of `pair_svms` with an RBF kernel, but for the intercepts."""
    support = coef.any(axis=1) | (np.arange(len(coef)) == 0)
    blocks = np.array_split(X, math.ceil(len(X) * support.sum() / BLOCK_VALUES))
    return np.vstack([rbf_kernel(rows, points[support], gamma) @ coef[support] for rows in blocks])


def held_out(
    matrix: np.ndarray,
    rows: Rows,
    shares: np.ndarray,
    penalties: Sequence[float],
    repair: Repair | None = None,
) -> tuple[Rows, np.ndarray]:
    """The rows that the folds hold out, and their [penalties, rows, pairs] of scores."""
    scores, weights, pairs = [], rows.weights, class_pairs(len(rows.class_weight))
    for share in shares:
        train, held = np.flatnonzero(share < 1), np.flatnonzero(share)
        parts = matrix[np.ix_(train, train)], matrix[np.ix_(held, train)]
        fitted, others = repair(*parts) if repair else parts
        labels, left = rows.labels[train], (weights * (1 - share))[train]
        coef = np.zeros((len(penalties), len(train), len(pairs)))
        intercept = np.zeros((len(penalties), 1, len(pairs)))
        for column, (first, second) in enumerate(pairs):
            own = np.flatnonzero((labels == first) | (labels == second))
            part = np.ascontiguousarray(
                fitted if len(pairs) == 1 else fitted[np.ix_(own, own)], float
            )
            found = penalty_path(part, labels[own] == second, left[own], np.array(penalties, float))
            coef[:, own, column], intercept[:, 0, column] = found
        scores.append(others @ coef + intercept)
    fold, at = np.nonzero(shares)
    counts = rows.counts[at] * shares[fold, at]
    return Rows(at, rows.labels[at], counts, rows.class_weight), np.concatenate(scores, axis=1)


def best_setting(
    matrices: Iterable[np.ndarray],
    rows: Rows,
    penalties: Sequence[float],
    model: Any,
    repair: Repair | None = None,
) -> tuple[int, float]:
    """Which kernel matrix, and which C, cross-validation favours by the model's metric and seed.

    Of equals, the middle one.
    """
    shares, merits = rows.held_shares(model.seed), []
    for matrix in matrices:
        merits.append(np.zeros(len(penalties)))
        if len(shares):
            held, scores = held_out(matrix, rows, shares, penalties, repair)
            merits[-1] += [held.merit(model.metric, votes_of(some)) for some in scores]
    best = np.argwhere(np.array(merits) > np.max(merits) - 1e-9)
    return int(best[len(best) // 2, 0]), penalties[best[len(best) // 2, 1]]


def calibration(
    matrix: np.ndarray, rows: Rows, C: float, seed: int | None, repair: Repair | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """An SVM's held-out scores, with their labels and weights. Without folds, its training scores."""
    shares = rows.held_shares(seed)
    shares = shares if len(shares) else np.full((1, len(matrix)), 0.5)
    held, (scores,) = held_out(matrix, rows, shares, [C], repair)
    return scores, held.labels, held.weights


class TunedRbfSVC(TabularClassifier):
    """An RBF SVM tuned as `KernelQSVC` is: eight widths and six penalties, on the same folds.

    Args:
        components: Use only these, as the quantum classifiers do. None takes all features,
            standardised, and 0 takes them unchanged.
        class_weight, metric: As for `KernelQSVC`.
    """

    def __init__(
        self,
        components: int | None = None,
        seed: int | None = 0,
        *,
        class_weight: ClassWeight = "auto",
        metric: str | None = None,
    ) -> None:
        self.components, self.seed = components, seed
        self.class_weight, self.metric = class_weight, metric

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        rows = self._learn_table(X, y, sample_weight)[0]
        count = min(self.components or rows.X.shape[1], rows.X.shape[1])
        unchanged = self.components == 0
        self.reduction_ = np.eye(count + 1, count) if unchanged else reduction(rows, count)
        self.rows_ = rows = rows._replace(X=affine(rows.X, self.reduction_))
        few = rows.for_tuning(self.seed)
        gammas = 3.0 ** np.arange(-3, 5) / (rows.X.var(axis=0).sum() or 1)
        matrices = (rbf_kernel(few.X, gamma=gamma) for gamma in gammas)
        at, self.C_ = best_setting(matrices, few, penalties_for(rows), self)
        self.gamma_ = gammas[at]
        self.coef_, self.intercept_ = pair_svms(
            rows.X, rows.labels, rows.weights, self.C_, gamma=self.gamma_
        )
        return self

    def transform(self, X: Any) -> np.ndarray:
        return affine(self._checked(X), self.reduction_)

    def _pair_scores(self, X: np.ndarray) -> np.ndarray:
        points = affine(X, self.reduction_)
        return rbf_scores(points, self.rows_.X, self.gamma_, self.coef_) + self.intercept_

    def _calibration(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        few = self.rows_.for_tuning(self.seed)
        return calibration(rbf_kernel(few.X, gamma=self.gamma_), few, self.C_, self.seed)
