"""Comparing classifiers by cross-validation, and drawing a fitted one."""

import warnings
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from qhw.core.errors import InputError, require_count
from qhw.core.tables import TableWarning
from qhw.qsvm.base import QuantumClassifier
from qhw.qsvm.metrics import Answers, log_losses, metric_named
from qhw.qsvm.training_rows import checked_weights, folds

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MESH = 60
LOG_LOSS = "log_loss"


def cross_validate(
    classifiers: Mapping[str, Any],
    X: Any,
    y: Any,
    *,
    count: int | None = None,
    seed: int | None = 0,
    metric: str = "accuracy",
    sample_weight: Any = None,
    progress: Callable[[int, int], None] | None = None,
) -> dict[str, np.ndarray]:
    """Each classifier's score on each of the same folds.

    All tuning happens within a fold, and gaps are filled from its training rows.

    Args:
        count: Of folds. By default 5, or the rows of the smallest class if those are fewer.
        metric: One that the classifiers take, or "log_loss" for their probabilities.
        sample_weight: For training and for scoring.
    """
    found = fold_scores(classifiers, X, y, [metric], count, seed, sample_weight, progress)
    return {name: scores[metric] for name, scores in found.items()}


def fold_scores(
    classifiers: Mapping[str, Any],
    X: Any,
    y: Any,
    metrics: list[str],
    count: int | None,
    seed: int | None,
    sample_weight: Any,
    progress: Callable[[int, int], None] | None,
) -> dict[str, dict[str, np.ndarray]]:
    """As `cross_validate`, with each of the metrics for each classifier."""
    for metric in set(metrics) - {LOG_LOSS}:
        metric_named(metric)
    y, weights = np.asarray(y), checked_weights(sample_weight, len(y))
    rows, counted = X.iloc if isinstance(X, pd.DataFrame) else np.asarray(X, float), weights > 0
    labels = require_classes(y[counted])
    splits = folds(labels, seed, 5 if count is None else require_count("count", count))
    if count not in (None, len(splits)):
        most = np.unique(labels, return_counts=True)[1].min()
        raise InputError(
            f"The smallest class has {most} rows, so the count of folds must be from 2 to {most}, "
            f"not {count}."
        )
    found: dict[str, list[dict[str, float]]] = {name: [] for name in classifiers}
    for at, split in enumerate(splits):
        train, held = (np.flatnonzero(counted)[part] for part in split)
        weighted = {} if sample_weight is None else {"sample_weight": weights[train]}
        for name, classifier in classifiers.items():
            model = clone(classifier).fit(rows[train], y[train], **weighted)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", TableWarning)  # a rare word is new to some fold
                found[name].append(scores_of(model, rows[held], y[held], metrics, weights[held]))
        if progress:
            progress(at + 1, len(splits))
    return {
        name: {metric: np.array([fold[metric] for fold in each]) for metric in metrics}
        for name, each in found.items()
    }


def scores_of(model: Any, X: Any, y: Any, metrics: list[str], weights: Any) -> dict[str, float]:
    """Of any fitted scikit-learn classifier."""
    answers = Answers.of(model, X, y, weights, ranked="roc_auc" in metrics)
    scores = {name: metric_named(name).of(answers) for name in metrics if name != LOG_LOSS}
    if LOG_LOSS in metrics:
        losses = log_losses(model.predict_proba(X), answers.labels)
        scores[LOG_LOSS] = float(np.average(losses, weights=answers.weights))
    return scores


def require_classes(labels: np.ndarray) -> np.ndarray:
    names, sizes = np.unique(labels, return_counts=True)
    if len(names) < 2 or sizes.min() < 2:
        found = (
            "one class"
            if len(names) < 2
            else f"one row of the class {str(names[sizes.argmin()])!r}"
        )
        doubt = " Is that the column of classes?" * (len(names) > len(labels) / 10 > 2)
        raise InputError(
            f"The labels hold only {found}. Two classes of two rows are the least.{doubt}"
        )
    return labels


def is_flat(X: Any) -> bool:
    """Whether it is two columns of numbers."""
    table = pd.DataFrame(X).infer_objects()
    return table.shape[1] == 2 == table.select_dtypes(["number", "bool"]).shape[1]


def draw_classifier(model: QuantumClassifier, X: Any, y: Any) -> "Figure":
    """Its training kernel, sorted by label, and for two features its decision boundary."""
    from matplotlib.figure import Figure

    has_kernel, flat = hasattr(model, "kernel_matrix_"), is_flat(X)
    if not (has_kernel or flat):
        raise InputError(
            "Only a classifier on a kernel, or one on two numeric features, can be drawn."
        )
    figure = Figure(figsize=(5.4 * (has_kernel + flat), 4.5), layout="constrained")
    panels = figure.subplots(1, has_kernel + flat, squeeze=False)[0]
    if has_kernel:
        order = np.argsort(model.labels_[model.rows_], kind="stable")
        order = order[:: -(-len(order) // 1000)]
        figure.colorbar(panels[0].imshow(model.kernel_matrix_[np.ix_(order, order)]), ax=panels[0])
        panels[0].set(title="Measured kernel", xlabel="training rows, sorted by label")
    if flat:
        points, labels = model._checked(X), np.asarray(y)
        axes, margin = panels[-1], 0.08 * np.ptp(points, axis=0) + 1e-9
        across, up = np.meshgrid(
            *np.linspace(points.min(0) - margin, points.max(0) + margin, _MESH).T
        )
        names = getattr(model, "feature_names_in_", None)
        mesh = np.column_stack([across.ravel(), up.ravel()])
        found = model.predict(mesh if names is None else pd.DataFrame(mesh, columns=names))
        regions = np.searchsorted(model.classes_, found).reshape(across.shape) % 10
        axes.pcolormesh(across, up, regions, cmap="tab10", vmin=-0.5, vmax=9.5, alpha=0.25)
        for index, name in enumerate(model.classes_):
            x, z = points[labels == name].T
            axes.scatter(
                x, z, s=16, color=f"C{index}", edgecolors="white", linewidths=0.4, label=f" {name}"
            )
        texts = [*axes.legend().get_texts(), axes.xaxis.label, axes.yaxis.label]
        xlabel, ylabel = ("first feature", "second feature") if names is None else names
        axes.set(title="Decision boundary", xlabel=xlabel, ylabel=ylabel)
        for text in texts:
            text.set_parse_math(False)
    return figure
