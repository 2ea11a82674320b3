"""The select rule with one neuron a pixel, under which jobs that still read back were exported."""

import numpy as np
from scipy import ndimage

from qhw.core.threads import map_in_threads

_BINOMIAL = np.array([1, 4, 6, 4, 1], np.float32) / 16


def activities(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Each image's local activity in three bits, a's lowest: the root of its smoothed Sobel magnitude."""

    def root(image: np.ndarray) -> np.ndarray:
        magnitude = np.hypot(*(ndimage.sobel(image, axis, np.float32) for axis in (0, 1)))
        return np.sqrt(ndimage.gaussian_filter(magnitude, 2.0))

    roots = map_in_threads(root, [a, b])
    top = float(np.percentile(np.maximum(*roots), 99)) or 1.0
    first, second = (np.minimum(one * (8 / top), 7).astype(np.uint8) for one in roots)
    return first | second << 3


def blend(a: np.ndarray, b: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Takes a where the mask is set and b elsewhere, each frequency band over its own distance.

    Copying the winner's pixel would leave blotches and false rims.
    """
    levels = max(0, min(a.shape).bit_length() - 4)
    chosen = _weighted(a.astype(np.float32) - b, mask.astype(np.float32), levels)
    return b + chosen


def _weighted(difference: np.ndarray, weight: np.ndarray, levels: int) -> np.ndarray:
    """Each level of the difference's Laplacian pyramid, times that level of the weight's."""
    if not levels:
        return difference * weight
    coarse = _halved(difference)
    detail = difference - _doubled(coarse, difference.shape)
    return detail * weight + _doubled(_weighted(coarse, _halved(weight), levels - 1), weight.shape)


def _halved(image: np.ndarray) -> np.ndarray:
    rows = ndimage.convolve1d(image, _BINOMIAL, axis=1, mode="mirror")[:, ::2]
    return ndimage.convolve1d(rows, _BINOMIAL, axis=0, mode="mirror")[::2]


def _doubled(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    for axis in (0, 1):
        spread = np.zeros((shape[0], shape[1] if axis else image.shape[1]), np.float32)
        spread[np.s_[:, ::2] if axis else np.s_[::2]] = image
        image = ndimage.convolve1d(spread, 2 * _BINOMIAL, axis=axis, mode="mirror")
    return image
