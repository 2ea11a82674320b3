"""Comparing classifiers by cross-validation, and drawing a fitted one."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import clone

from qhw.core.accuracy import accuracies
from qhw.core.errors import InputError, require_count
from qhw.qsvm.base import QuantumClassifier
from qhw.qsvm.classical import folds

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MESH = 60


def cross_validate(
    classifiers: Mapping[str, Any],
    X: Any,
    y: Any,
    *,
    count: int | None = None,
    seed: int | None = 0,
    progress: Callable[[int, int], None] | None = None,
) -> dict[str, np.ndarray]:
    """Each classifier's accuracy on each of the same folds. All tuning happens within a fold.

    Args:
        count: Of folds. By default 5, or the rows of the smallest class if those are fewer.
    """
    found = fold_scores(classifiers, X, y, count, seed, progress)
    return {name: scores["accuracy"] for name, scores in found.items()}


def fold_scores(
    classifiers: Mapping[str, Any],
    X: Any,
    y: Any,
    count: int | None,
    seed: int | None,
    progress: Callable[[int, int], None] | None,
) -> dict[str, dict[str, np.ndarray]]:
    """As `cross_validate`, with both of `accuracies` for each classifier."""
    X, y = np.asarray(X, float), require_classes(np.asarray(y))
    splits = folds(y, seed, 5 if count is None else require_count("count", count))
    if count not in (None, len(splits)):
        most = np.unique(y, return_counts=True)[1].min()
        raise InputError(
            f"The smallest class has {most} rows, so the count of folds must be from 2 to {most}, "
            f"not {count}."
        )
    found: dict[str, list[dict[str, float]]] = {name: [] for name in classifiers}
    for at, (train, held) in enumerate(splits):
        for name, classifier in classifiers.items():
            predicted = clone(classifier).fit(X[train], y[train]).predict(X[held])
            found[name].append(accuracies(y[held], predicted))
        if progress:
            progress(at + 1, len(splits))
    return {
        name: {metric: np.array([fold[metric] for fold in rows]) for metric in rows[0]}
        for name, rows in found.items()
    }


def require_classes(labels: np.ndarray) -> np.ndarray:
    names, sizes = np.unique(labels, return_counts=True)
    if len(names) < 2 or sizes.min() < 2:
        found = (
            "one class"
            if len(names) < 2
            else f"one row of the class {str(names[sizes.argmin()])!r}"
        )
        raise InputError(f"The labels hold only {found}. Two classes of two rows are the least.")
    return labels


def draw_classifier(model: QuantumClassifier, X: Any, y: Any) -> "Figure":
    """Its training kernel, sorted by label, and for two features its decision boundary."""
    import pandas as pd
    from matplotlib.figure import Figure

    points, labels = np.asarray(X, float), np.searchsorted(model.classes_, y)
    has_kernel, flat = hasattr(model, "kernel_matrix_"), points.shape[1] == 2
    if not (has_kernel or flat):
        raise InputError("Only the kernel classifier, or one on two features, can be drawn.")
    figure = Figure(figsize=(5.4 * (has_kernel + flat), 4.5), layout="constrained")
    panels = figure.subplots(1, has_kernel + flat, squeeze=False)[0]
    if has_kernel:
        order = np.argsort(labels, kind="stable")[:: -(-len(labels) // 1000)]
        figure.colorbar(panels[0].imshow(model.kernel_matrix_[np.ix_(order, order)]), ax=panels[0])
        panels[0].set(title="Measured kernel", xlabel="training rows, sorted by label")
    if flat:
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
            x, z = points[labels == index].T
            axes.scatter(
                x, z, s=16, color=f"C{index}", edgecolors="white", linewidths=0.4, label=f" {name}"
            )
        texts = [*axes.legend().get_texts(), axes.xaxis.label, axes.yaxis.label]
        xlabel, ylabel = ("first feature", "second feature") if names is None else names
        axes.set(title="Decision boundary", xlabel=xlabel, ylabel=ylabel)
        for text in texts:
            text.set_parse_math(False)
    return figure
