"""How often a classifier is right."""

from typing import Any

import numpy as np


def hits_by_class(labels: Any, predicted: Any) -> list[np.ndarray]:
    """For each class, which of its rows were found."""
    labels = np.asarray(labels)
    return [(np.asarray(predicted) == labels)[labels == label] for label in np.unique(labels)]


def accuracies(labels: Any, predicted: Any) -> dict[str, float]:
    """The balanced one is the mean over the classes, so always naming the largest scores chance."""
    classes = hits_by_class(labels, predicted)
    return {
        "accuracy": float(np.concatenate(classes).mean()),
        "balanced_accuracy": float(np.mean([hits.mean() for hits in classes])),
    }
