"""How close generated images are to real ones."""

from collections.abc import Iterable

import numpy as np

from qhw.core.errors import InputError
from qhw.gan.digits import classify_digits, digit_features

CONFIDENT = 0.9


def frechet_distance(a: np.ndarray, b: np.ndarray) -> float:
    """|μa − μb|² + Tr(Sa + Sb − 2 (Sa Sb)^½) between two samples of [count, features]."""
    a, b = np.asarray(a, float), np.asarray(b, float)
    if a.ndim != 2 or a.shape[1:] != b.shape[1:] or min(len(a), len(b)) < 2:
        raise InputError("Each sample must be [count, features], with at least two rows.")
    # With S = RᵀR, the trace of the root is the sum of the singular values of Ra Rbᵀ. That stays
    # real and accurate when a covariance is singular.
    ra, rb = (np.asarray(np.linalg.qr((x - x.mean(0)) / np.sqrt(len(x) - 1), "r")) for x in (a, b))
    spread = (ra**2).sum() + (rb**2).sum() - 2 * np.linalg.norm(ra @ rb.T, "nuc")
    return float(max(0.0, ((a.mean(0) - b.mean(0)) ** 2).sum() + spread))


def digit_frechet_distance(a: np.ndarray, b: np.ndarray) -> float:
    """The Fréchet distance on the bundled digit classifier's features. It is not the FID."""
    return frechet_distance(digit_features(a), digit_features(b))


def confident_fraction(images: np.ndarray, digits: Iterable[int] = range(10)) -> float:
    """The fraction of images that the classifier gives over 0.9 for one of these digits."""
    return float((classify_digits(images)[:, list(digits)].max(axis=1) > CONFIDENT).mean())
