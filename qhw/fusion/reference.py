"""The classical DPCNN in floating point, which the circuit is compared with."""

import math

import numpy as np
from scipy import ndimage

from qhw.fusion.dpcnn import BETA, CORNER, SIGMA, TAU, V_T, PaperRule, normalised
from qhw.fusion.images import grey_images


def classical_dpcnn(a: np.ndarray, b: np.ndarray, rule: PaperRule | None = None) -> np.ndarray:
    """The fused image of two 8-bit grey ones, on a torus as the circuit's cyclic shifts make it."""
    rule = rule or PaperRule()
    first, second = (1 + BETA * image / 255 for image in grey_images(a, b))
    kernel = BETA * rule.coupling * np.array([[CORNER, 1, CORNER], [1, 0, 1], [CORNER, 1, CORNER]])
    threshold, pulses, fired = (
        np.full(first.shape, rule.threshold),
        np.zeros(first.shape),
        first < 0,
    )
    while not fired.all():
        linking = ndimage.convolve(pulses, kernel, mode="wrap")
        activity = (first + linking) * (second + linking) + SIGMA
        threshold = math.exp(-1 / TAU) * threshold + V_T * pulses
        firing = activity > threshold
        pulses, fired = firing.astype(float), fired | firing
    return normalised(activity)
