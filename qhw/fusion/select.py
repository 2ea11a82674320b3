"""The classical steps of the select rule: what the neurons see, and what their pulses decide.

A pixel has two neurons. One chooses whose edges it takes, and the other whose brightness. The
constants were chosen on some pairs and checked on others, as docs/fusion.md says. Images
are float32 from 0 to 255, as `unrounded_grey` gives them.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import fft, ndimage

from qhw.core.errors import require_count
from qhw.core.threads import cores, map_in_threads
from qhw.simulate import packed

LAYERS = 2

_STIMULUS_BITS, _NEIGHBOURS = 6, 4  # a neuron's input: the stimulus, and above it their pulses
# In pixels.
_ACTIVITY_BLUR, _BRIGHTNESS_BLUR, _HIGHLIGHT_BLUR, _SURROUND, _REACH_OF_EDGES = 2, 4, 2, 41, 5
# A blurred edge has as much slope as a sharp one, only spread out, but it has less curvature.
_CURVATURE_SHARE = 0.6
# What each grey level of being the brighter counts beside the activity, in each layer.
_WORTH_OF_BRIGHTNESS = 0.01, 0.5
_LEAST_SALIENCE = 1e-3  # two flat patches tie
# How far a highlight is above its image's median, in steps from there to the 95th percentile.
_RARE, _FULLY_RARE = 14, 21
_FULL_GLOW = 1.25  # times what the other's ground is the brighter by
_WORTH_OF_GLOW = 5
_UNSEEN = 3  # grey levels; a ground that is no brighter than this hides nothing


def iterate(
    stimulus: np.ndarray, fire: Callable[[np.ndarray], np.ndarray], iterations: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """The last pulses, and those of all iterations packed. The first sees its neighbours evenly split.

    Args:
        stimulus: One layer of neurons, or several that are not linked to each other.
        fire: From each neuron's input bits, as a number, to its pulse.
    """
    history = []
    around: np.ndarray = np.full(stimulus.shape, 0b0101, np.uint16)
    border = [(0, 0)] * (stimulus.ndim - 2) + [(1, 1)] * 2
    for _ in range(3 if iterations is None else require_count("iterations", iterations, 1000)):
        pulses = fire(stimulus | around << _STIMULUS_BITS).reshape(around.shape).astype(np.uint8)
        history.append(packed(pulses, 1)[0])
        edged = np.pad(pulses, border, mode="edge")  # at the border, a pixel is its own neighbour
        vertical = edged[..., :-2, 1:-1] | edged[..., 2:, 1:-1] << 1
        horizontal = edged[..., 1:-1, :-2] | edged[..., 1:-1, 2:] << 1
        around = (vertical | horizontal << 2).astype(np.uint16)
    return pulses > 0, np.array(history)


def glows(a: np.ndarray, b: np.ndarray) -> list[np.ndarray]:
    """For each image, by how much its rare highlights must lighten the other to be seen.

    Fluorescence is all that its channel shows, and yet it is darker than a bright field.
    """

    def glow(image: np.ndarray, other: np.ndarray) -> np.ndarray:
        level = ndimage.gaussian_filter(image, _HIGHLIGHT_BLUR)
        usual, high = np.percentile(level[::2, ::2], [50, 95]).tolist()
        spreads = (level - usual) / (high - usual + 1)
        rarity = np.clip((spreads - _RARE) / (_FULLY_RARE - _RARE), 0, 1)
        if not rarity.any():  # as in most images; these zeros take no memory
            return np.zeros(image.shape, np.float32)
        darker_by = ndimage.uniform_filter(other - image, _SURROUND)
        return _FULL_GLOW * rarity * np.maximum(darker_by - _UNSEEN, 0)

    return map_in_threads(lambda both: glow(*both), [(a, b), (b, a)])


def lit(image: np.ndarray, other: np.ndarray, glow: np.ndarray) -> np.ndarray:
    """Near its glow it is at least the other plus that, so that choosing it there leaves no seam."""
    if not glow.any():
        return image.astype(np.float32, copy=False)
    near = ndimage.maximum_filter(glow > 0, 5)
    return np.where(near, np.maximum(image, other + glow), image)


def stimuli(a: np.ndarray, b: np.ndarray, glowing: Sequence[np.ndarray]) -> np.ndarray:
    """[layer, height, width]: each image's salience in eighths of the greater, a's bits lowest."""
    activities = map_in_threads(_activity, [a, b])
    for activity, glow in zip(activities, glowing, strict=True):
        activity += _WORTH_OF_GLOW * glow + _LEAST_SALIENCE
    brighter = ndimage.gaussian_filter(a - b, _BRIGHTNESS_BLUR)

    def layer(worth: float) -> np.ndarray:
        x, y = (
            activity + np.maximum(sign * worth * brighter, 0)
            for activity, sign in zip(activities, (1, -1), strict=True)
        )
        eighth = np.maximum(x, y) / 8
        low, high = (np.minimum(salience / eighth, 7).astype(np.uint8) for salience in (x, y))
        return low | high << 3

    return np.array(map_in_threads(layer, _WORTH_OF_BRIGHTNESS))


def patterns_of(stimulus: np.ndarray) -> np.ndarray:
    """Every input, as a number, that a neuron can get from these stimuli and any neighbours."""
    around = np.arange(2**_NEIGHBOURS) << _STIMULUS_BITS
    return (np.unique(stimulus).astype(int)[:, None] | around).ravel()


def blend(a: np.ndarray, b: np.ndarray, pulses: np.ndarray) -> np.ndarray:
    """The image F with the least |∇F − G|² + |F − M|² / reach², from two of float32.

    G has a's slopes where the first layer fired, and M has a's values where the second did.
    Copying the winner's pixel would leave blotches and false rims.
    """
    edges, brightness = pulses
    difference = a - b
    chosen = difference * brightness  # M − b
    source = np.zeros_like(chosen)
    for before, after in (np.s_[:-1, :], np.s_[1:, :]), (np.s_[:, :-1], np.s_[:, 1:]):
        share = np.add(edges[before], edges[after], dtype=np.float32) / 2
        missing = share * (difference[after] - difference[before]) - chosen[after] + chosen[before]
        source[after] += missing
        source[before] -= missing
    del difference, share, missing
    # Cosines are the eigenvectors of the Laplacian with mirrored borders.
    down, across = (2 - 2 * np.cos(np.pi * np.arange(n, dtype=np.float32) / n) for n in a.shape)
    spectrum = fft.dctn(source, overwrite_x=True, workers=cores())
    spectrum /= down[:, None] + (across + _REACH_OF_EDGES**-2)
    return b + chosen + fft.idctn(spectrum, overwrite_x=True, workers=cores())


def _activity(image: np.ndarray) -> np.ndarray:
    """Slope and curvature, in grey levels a pixel."""
    slope = np.sqrt(ndimage.sobel(image, 0) ** 2 + ndimage.sobel(image, 1) ** 2) / 8
    curvature = np.abs(ndimage.laplace(image)) / 4
    mixed = (1 - _CURVATURE_SHARE) * slope + _CURVATURE_SHARE * curvature
    return ndimage.gaussian_filter(mixed, _ACTIVITY_BLUR)
