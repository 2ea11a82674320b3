"""The bundled part of MNIST, and the small classifier that judges generated digits."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import softmax

from qhw.core.errors import InputError, unknown

_DATA = Path(__file__).parent / "data"
_PARTS = ("train", "validation", "test")


def load_mnist(
    part: str = "train", digits: Iterable[int] = range(10)
) -> tuple[np.ndarray, np.ndarray]:
    """Images as [count, 28, 28] from 0 to 1, and their labels.

    Each digit has 1,000 training and 200 validation images from MNIST's training set, and 400 test
    images from its test set.
    """
    if part not in _PARTS:
        raise unknown("part", part, _PARTS)
    wanted = list(digits)
    if not wanted or not set(wanted) <= set(range(10)):
        raise InputError(f"digits must be one or more of 0 to 9, not {wanted}.")
    with np.load(_DATA / "mnist.npz") as data:
        labels = data[f"{part}_labels"]
        chosen = np.isin(labels, wanted)
        return data[f"{part}_images"][chosen] / np.float32(255), labels[chosen].astype(int)


def digit_features(images: np.ndarray) -> np.ndarray:
    """The classifier's 64 hidden units for each image of [count, 28, 28], from 0 to 1."""
    images = np.asarray(images, np.float32)
    if (
        images.shape[1:] != (28, 28)
        or not len(images)
        or not 0 <= images.min() <= images.max() <= 1
    ):
        raise InputError("The digit classifier takes images as [count, 28, 28], from 0 to 1.")
    first, first_bias, second, second_bias, dense, dense_bias, _, _ = _weights()
    features = []
    for start in range(0, len(images), 1024):
        maps = _convolved(images[start : start + 1024, :, :, None], first, first_bias)
        maps = _convolved(maps, second, second_bias)
        features.append(np.maximum(maps.reshape(len(maps), -1) @ dense + dense_bias, 0))
    return np.concatenate(features)


def classify_digits(images: np.ndarray) -> np.ndarray:
    """The classifier's probability of each digit, [count, 10]."""
    return digit_probabilities(digit_features(images))


def digit_probabilities(features: np.ndarray) -> np.ndarray:
    *_, kernel, bias = _weights()
    return softmax(features @ kernel + bias, axis=1)


def _convolved(maps: np.ndarray, kernel: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """A convolution with stride 2, and ReLU."""
    windows = sliding_window_view(maps, (1, *kernel.shape[:2], 1))[:, ::2, ::2, :, 0, :, :, 0]
    return np.maximum(np.tensordot(windows, kernel, axes=([4, 5, 3], [0, 1, 2])) + bias, 0)


@cache
def _weights() -> list[np.ndarray]:
    with np.load(_DATA / "classifier.npz") as data:
        return [data[name] for name in data.files]
