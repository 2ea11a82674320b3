"""The classical steps of the select rule: what the neurons see, and what their pulses decide."""

from collections.abc import Callable

import numpy as np
from scipy import ndimage

from qhw.core.errors import require_count
from qhw.core.threads import map_in_threads
from qhw.simulate import packed

_SMOOTHING = 2.0  # pixels
_STIMULUS_BITS, _NEIGHBOURS = 6, 4  # a neuron's input: the stimulus, and above it their pulses
_BINOMIAL = np.array([1, 4, 6, 4, 1], np.float32) / 16


def iterate(
    stimulus: np.ndarray, fire: Callable[[np.ndarray], np.ndarray], iterations: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """The last pulses, and those of all iterations packed. The first sees its neighbours evenly split.

    Args:
        fire: From each pixel's input bits, as a number, to its pulse.
    """
    history = []
    around: np.ndarray = np.full(stimulus.shape, 0b0101, np.uint16)
    for _ in range(3 if iterations is None else require_count("iterations", iterations, 1000)):
        pulses = fire(stimulus | around << _STIMULUS_BITS).reshape(around.shape).astype(np.uint16)
        history.append(packed(pulses, 1)[0])
        edged = np.pad(pulses, 1, mode="edge")  # at the border, a pixel is its own neighbour
        around = (
            edged[:-2, 1:-1] | edged[2:, 1:-1] << 1 | edged[1:-1, :-2] << 2 | edged[1:-1, 2:] << 3
        )
    return pulses > 0, np.array(history)


def stimuli(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Each image's local activity in three bits, a's lowest: the root of its smoothed Sobel magnitude."""

    def root(image: np.ndarray) -> np.ndarray:
        magnitude = np.hypot(*(ndimage.sobel(image, axis, np.float32) for axis in (0, 1)))
        return np.sqrt(ndimage.gaussian_filter(magnitude, _SMOOTHING))

    roots = map_in_threads(root, [a, b])
    top = float(np.percentile(np.maximum(*roots), 99)) or 1.0
    first, second = (np.minimum(one * (8 / top), 7).astype(np.uint8) for one in roots)
    return first | second << 3


def patterns_of(stimulus: np.ndarray) -> np.ndarray:
    """Every input, as a number, that a neuron can get from these stimuli and any neighbours."""
    around = np.arange(2**_NEIGHBOURS) << _STIMULUS_BITS
    return (np.unique(stimulus).astype(int)[:, None] | around).ravel()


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
