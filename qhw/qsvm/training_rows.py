"""The rows that a classifier learns from, with their weights, and their folds."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import StratifiedKFold

from qhw.core.errors import InputError, unknown
from qhw.qsvm.columns import label_text
from qhw.qsvm.metrics import METRICS, Answers, metric_named

_TUNING_ROWS = 600

ClassWeight = str | Mapping[Any, float] | None


class Rows(NamedTuple):
    """Distinct rows, in an order of their own. So a weight does exactly what copies of its row do.

    Attributes:
        labels: The classes' numbers.
        counts: The sum of the sample weights of each row's copies.
        class_weight: For each class.
    """

    X: np.ndarray
    labels: np.ndarray
    counts: np.ndarray
    class_weight: np.ndarray

    @property
    def weights(self) -> np.ndarray:
        return self.counts * self.class_weight[self.labels]

    def for_tuning(self, seed: int | None) -> "Rows":
        return self.sample(seed)[0]

    def sample(self, seed: int | None) -> tuple["Rows", np.ndarray]:
        """All rows or, of many, a sample, and its positions: tuning takes as long for any table.

        Rare classes keep more of their rows, and each class keeps its share of the weight.
        """
        rng, share = np.random.default_rng(seed), min(1, _TUNING_ROWS / len(self.labels))
        classes = range(len(self.class_weight))
        least = max(5, _TUNING_ROWS // (4 * len(classes)))
        groups = (rng.permutation(np.flatnonzero(self.labels == label)) for label in classes)
        at = np.sort(np.concatenate([g[: max(least, round(share * len(g)))] for g in groups]))
        labels, counts = self.labels[at], self.counts[at]
        gain = share * np.bincount(self.labels, self.counts) / np.bincount(labels, counts)
        return Rows(self.X[at], labels, counts * gain[labels], self.class_weight), at

    def held_shares(self, seed: int | None) -> np.ndarray:
        """[folds, rows], the share of each row's weight that a fold holds out.

        Features that come with several labels were seen many times, so every fold gets a part of
        them. Held out whole, a row would always be outvoted by its twin.
        """
        splits = folds(self.labels, seed)
        shares = np.zeros((len(splits), len(self.labels)))
        for fold, (_, held) in enumerate(splits):
            shares[fold, held] = 1
        _, pattern, sizes = np.unique(_bytes_of(self.X), return_inverse=True, return_counts=True)
        shares[:, sizes[pattern] > 1] = 1 / (len(splits) or 1)
        return shares

    def merit(self, metric: str | None, decisions: np.ndarray) -> float:
        """By the metric or, with none, by the accuracy under the weights that training has."""
        if metric is None:
            return METRICS["accuracy"].of(Answers(self.labels, decisions, self.weights))
        return metric_named(metric).of(Answers(self.labels, decisions, self.counts))


def distinct_rows(
    X: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A position for each distinct row, its summed weight, and each given row's place among them."""
    keys = _bytes_of(np.column_stack([labels, X]))
    _, first, places = np.unique(keys, return_index=True, return_inverse=True)
    return first, np.bincount(places, weights), places


def checked_weights(sample_weight: Any, rows: int) -> np.ndarray:
    try:
        weights = np.ones(rows) if sample_weight is None else np.asarray(sample_weight, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"sample_weight must hold numbers ({error}).") from error
    if weights.shape != (rows,):
        raise InputError(
            f"sample_weight needs a number for each of {rows} rows, not {weights.shape}."
        )
    if not (np.isfinite(weights) & (weights >= 0)).all() or not weights.any():
        raise InputError(
            "Each sample weight must be finite and 0 or more, and not all can be zero."
        )
    return weights


def class_weights(
    given: ClassWeight, metric: str | None, classes: np.ndarray, totals: np.ndarray
) -> np.ndarray:
    """For each class, from the summed sample weights of each."""
    if isinstance(given, Mapping):
        names, by_name = [*map(label_text, classes)], {label_text(k): v for k, v in given.items()}
        for name, weight in by_name.items():
            if name not in names:
                raise unknown("class in class_weight", name, names)
            if not isinstance(weight, Real) or not 0 < float(weight) < math.inf:
                raise InputError(f"The class weight of {name!r} must be above 0, not {weight!r}.")
        return np.array([by_name.get(name, 1) for name in names], float)
    if not isinstance(given, str | None) or given not in ("auto", "balanced", "none", None):
        raise unknown("class_weight", given, ["auto", "balanced", "none"])
    if given == "balanced" or (given == "auto" and metric != "accuracy"):
        return totals.mean() / totals
    return np.ones(len(classes))


def folds(
    labels: np.ndarray, seed: int | None, most: int = 5
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Stratified folds; none if some class has a single row."""
    count = min(most, int(np.unique(labels, return_counts=True)[1].min()))
    if count < 2:
        return []
    return list(StratifiedKFold(count, shuffle=True, random_state=seed).split(labels, labels))


def _bytes_of(rows: np.ndarray) -> np.ndarray:
    """One value for each row, which sorts far faster than its columns do."""
    plain = np.ascontiguousarray(rows + 0.0, ">f8")  # −0.0 is 0.0
    return plain.view(f"V{8 * plain.shape[1]}")[:, 0]
