"""How much of two source images a fused image keeps."""

import math

import numpy as np
from scipy import ndimage
from scipy.special import entr, expit

from qhw.fusion.images import grey_images


def mutual_information(a: np.ndarray, b: np.ndarray, fused: np.ndarray) -> float:
    """MI(a, fused) + MI(b, fused) in bits, from the joint histograms of 8-bit grey images."""
    *sources, fused = grey_images(a, b, fused)
    total = 0.0
    for source in sources:
        pairs = source.astype(np.uint16) << 8 | fused
        joint = np.bincount(pairs.ravel(), minlength=256**2).reshape(256, 256) / fused.size
        total += entr(joint.sum(axis=0)).sum() + entr(joint.sum(axis=1)).sum() - entr(joint).sum()
    return float(total / math.log(2))


def qabf(a: np.ndarray, b: np.ndarray, fused: np.ndarray) -> float:
    """Xydeas and Petrović's measure, from 0 to 1, of how well the sources' edges are kept."""
    *sources, (strength, direction) = map(_edges, grey_images(a, b, fused))
    kept = total = 0.0
    for source_strength, source_direction in sources:
        stronger = np.maximum(source_strength, strength)
        ratio = np.minimum(source_strength, strength) / np.where(stronger > 0, stronger, 1)
        alignment = 1 - np.abs(source_direction - direction) / (math.pi / 2)
        quality = 0.9994 * expit(15 * (ratio - 0.5)) * 0.9879 * expit(22 * (alignment - 0.8))
        kept += (quality * source_strength).sum(dtype=float)
        total += source_strength.sum(dtype=float)
    return float(kept / total) if total else 0.0


def _edges(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sobel strength and direction, with black beyond the border as in published scores."""
    down, across = (ndimage.sobel(image, axis, np.float32, mode="constant") for axis in (0, 1))
    slope = np.divide(-down, across, out=np.full_like(down, np.inf), where=across != 0)
    return np.hypot(down, across), np.arctan(slope)
