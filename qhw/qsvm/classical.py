"""The classical steps around the quantum classifiers, and the baseline they are compared with."""

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

PENALTIES = (0.3, 1.0, 3.0, 10.0, 30.0, 100.0)
"""The values of C that every tuned SVM here chooses from."""


class Reducer(TransformerMixin, BaseEstimator):
    """Standardises, keeps the first principal components, and gives the first a deviation of 1."""

    def __init__(self, components: int = 4) -> None:
        self.components = components

    def fit(self, X: np.ndarray, y: None = None) -> "Reducer":
        pca = PCA(min(self.components, *np.shape(X)), random_state=0)
        self.pipeline_ = make_pipeline(StandardScaler(), pca).fit(X)
        self.spread_ = float(np.sqrt(pca.explained_variance_[0])) or 1.0
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return self.pipeline_.transform(X) / self.spread_


def folds(labels: np.ndarray, seed: int | None) -> list[tuple[np.ndarray, np.ndarray]]:
    """Up to five stratified folds; none if some class has a single row."""
    count = min(5, np.unique(labels, return_counts=True)[1].min())
    if count < 2:
        return []
    return list(StratifiedKFold(count, shuffle=True, random_state=seed).split(labels, labels))


def tuned_rbf_svm(X: np.ndarray, y: np.ndarray, seed: int | None = 0) -> GridSearchCV:
    """An RBF SVM with its width and C chosen by cross-validation, as `KernelQSVC` chooses its own."""
    usual = 1 / np.var(X, axis=0).sum()
    grid = {"gamma": usual * 3.0 ** np.arange(-3, 5), "C": PENALTIES}
    return GridSearchCV(SVC(), grid, cv=folds(y, seed)).fit(X, y)
