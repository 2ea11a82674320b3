"""What every classifier here does with a table, its weights and a metric, quantum or not."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_consistent_length
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from qhw.core.errors import InputError
from qhw.core.tables import TableWarning
from qhw.qsvm.metrics import Answers, metric_named, winners
from qhw.qsvm.preparation import Preparation, table_of
from qhw.qsvm.training_rows import ClassWeight, Rows, checked_weights, class_weights, distinct_rows
from qhw.qsvm.voting import platt_slopes, probabilities_of, votes_of


class TabularClassifier(ClassifierMixin, BaseEstimator):
    """One two-class classifier for each pair of classes, and their vote.

    Attributes:
        preparation_: How words and gaps become numbers. Print it to read what was done.
        class_weight_: The weight of each of `classes_`.
    """

    class_weight: ClassWeight
    metric: str | None
    preparation_: Preparation | None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def decision_function(self, X: Any) -> np.ndarray:
        """For two classes, above 0 for the second. For more, each class's votes, with ties broken."""
        return votes_of(self._pair_scores(self._checked(X)))

    def predict(self, X: Any) -> np.ndarray:
        return self._labels(self.decision_function(X))

    def predict_proba(self, X: Any) -> np.ndarray:
        """[rows, classes], for classes as frequent as in training, under the noise and shots in use.

        `predict` names the class whose probability times its `class_weight_` is greatest.
        """
        scores = self._pair_scores(self._checked(X))
        return probabilities_of(scores, platt_slopes(*self._calibration()), self.class_weight_)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """By `metric` or, with none, the accuracy."""
        if self.metric is None:
            return super().score(X, y, sample_weight)
        check_is_fitted(self)
        check_consistent_length(X, y, sample_weight)
        return metric_named(self.metric).of(Answers.of(self, X, y, sample_weight))

    def _pair_scores(self, X: np.ndarray) -> np.ndarray:
        """[rows, pairs of classes], above 0 for the second class of the pair."""
        raise NotImplementedError

    def _calibration(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The pairs' scores for some training rows, as if those were new, their labels and weights."""
        raise NotImplementedError

    def _learn_table(self, X: Any, y: Any, sample_weight: Any) -> tuple[Rows, np.ndarray]:
        """The rows to train on, and the place among them of each given row that has a weight."""
        y = validate_data(self, y=y)
        table = table_of(self, X, fitting=True)
        check_consistent_length(table, y)
        check_classification_targets(y)
        if self.metric is not None:
            metric_named(self.metric)
        weights = checked_weights(sample_weight, len(y))
        table, y, weights = table.iloc[weights > 0], y[weights > 0], weights[weights > 0]
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("y holds only one class. A classifier needs at least two.")
        totals = np.bincount(labels, weights)
        self.class_weight_ = class_weights(self.class_weight, self.metric, self.classes_, totals)
        self.preparation_ = Preparation.of(table, weights)
        for note in self.preparation_.notes(only_left_out=True):
            warnings.warn(f"The column {note}.", TableWarning, stacklevel=3)
        X = self.preparation_(table)
        first, counts, places = distinct_rows(X, labels, weights)
        return Rows(X[first], labels[first], counts, self.class_weight_), places

    def _checked(self, X: Any) -> np.ndarray:
        """As plain numbers."""
        check_is_fitted(self)
        if self.preparation_ is not None:
            return self.preparation_(table_of(self, X, fitting=False))
        try:
            return validate_data(self, X, dtype=float, reset=False)
        except ValueError as error:
            raise InputError(
                f"{str(error).splitlines()[0]} This model was saved before classifiers took words "
                "and gaps; for those, fit it again."
            ) from error

    def _labels(self, votes: np.ndarray) -> np.ndarray:
        return self.classes_[winners(votes)]
