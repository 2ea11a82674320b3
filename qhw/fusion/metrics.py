"""How much of two source images a fused image keeps."""

import math

import numpy as np
from scipy import ndimage, sparse
from scipy.special import entr, expit

from qhw.core.errors import InputError
from qhw.fusion.images import Parts, checked_images, eight_bit_grey, grey_images

_SSIM_RADIUS = 5


def mutual_information(a: np.ndarray, b: np.ndarray, fused: np.ndarray) -> float:
    """MI(a, fused) + MI(b, fused) in bits, from the joint histograms of 8-bit grey images."""
    *sources, fused = grey_images(a, b, fused)
    total = 0.0
    for source in sources:
        joint = np.bincount(_paired(source, fused), minlength=256**2).reshape(256, 256) / fused.size
        total += entr(joint.sum(axis=0)).sum() + entr(joint.sum(axis=1)).sum() - entr(joint).sum()
    return float(total / math.log(2))


def quantum_mutual_information(a: np.ndarray, b: np.ndarray, fused: np.ndarray) -> float:
    """The same sum from von Neumann entropies, for Σ |address⟩|source⟩|fused⟩ without the address.

    Different addresses are orthogonal, so each reduced state is diagonal, and this equals the MI.
    """
    *sources, fused = grey_images(a, b, fused)

    def entropy(values: np.ndarray) -> float:
        amplitudes = np.full(values.size, values.size**-0.5)
        state = sparse.csr_array((amplitudes, (values.ravel(), np.arange(values.size))))
        return float(entr((state @ state.T).diagonal()).sum() / math.log(2))

    return sum(entropy(s) + entropy(fused) - entropy(_paired(s, fused)) for s in sources)


def qabf(a: np.ndarray, b: np.ndarray, fused: np.ndarray) -> float:
    """Xydeas and Petrović's measure, from 0 to 1, of how well the sources' edges are kept."""
    *sources, fused = grey_images(a, b, fused)
    strength, direction = _edges(fused)
    kept = total = 0.0
    for source_strength, source_direction in map(_edges, sources):
        stronger = np.maximum(source_strength, strength)
        ratio = np.minimum(source_strength, strength) / np.where(stronger > 0, stronger, 1)
        alignment = 1 - np.abs(source_direction - direction) / (math.pi / 2)
        quality = 0.9994 * expit(15 * (ratio - 0.5)) * 0.9879 * expit(22 * (alignment - 0.8))
        kept += (quality * source_strength).sum(dtype=float)
        total += source_strength.sum(dtype=float)
    return float(kept / total) if total else 0.0


def ssim(a: np.ndarray, b: np.ndarray, fused: np.ndarray) -> float:
    """The mean over both sources of Wang et al.'s structural similarity, in Gaussian windows of 11."""
    *sources, y = (image - np.float32(128) for image in grey_images(a, b, fused))
    if min(y.shape) <= 2 * _SSIM_RADIUS:
        raise InputError("SSIM needs images of at least 11 × 11 pixels.")

    def mean(image: np.ndarray) -> np.ndarray:
        inner = slice(_SSIM_RADIUS, -_SSIM_RADIUS)
        return ndimage.gaussian_filter(image, 1.5, radius=_SSIM_RADIUS)[inner, inner]

    my, total = mean(y), 0.0
    spread = mean(y * y) - my**2 + (0.03 * 255) ** 2
    for x in sources:
        mx = mean(x)
        brightness = 1 - (mx - my) ** 2 / ((mx + 128) ** 2 + (my + 128) ** 2 + (0.01 * 255) ** 2)
        structure = (2 * (mean(x * y) - mx * my) + (0.03 * 255) ** 2) / (
            mean(x * x) - mx**2 + spread
        )
        total += (brightness * structure).mean(dtype=float)
    return float(total / 2)


def score_fusion(a: np.ndarray, b: np.ndarray, fused: np.ndarray) -> dict[str, float]:
    """Qabf, MI and (from 11 × 11 pixels up) SSIM of any images, on their 8-bit luminance."""
    greys = eight_bit_grey(a, b, fused)
    scores = {"qabf": qabf(*greys), "mi": mutual_information(*greys)}
    return scores | ({"ssim": ssim(*greys)} if min(greys[0].shape) > 2 * _SSIM_RADIUS else {})


def vifb_scores(a: np.ndarray, b: np.ndarray, fused: np.ndarray) -> dict[str, float]:
    """The three under the protocol of the VIFB benchmark, to compare with its published scores.

    Each is the mean over the colour channels. MI is in nats, after stretching each image to the
    full range, and SSIM is the sum over both sources.
    """
    images = np.broadcast_arrays(
        *(Parts.of(image).colours for image in checked_images(a, b, fused))
    )
    rows = []
    for channel in np.moveaxis(np.array(images), -1, 0):
        stretched = (np.floor((c - c.min()) / (np.ptp(c) or 1) * 255 + 0.5) for c in channel)
        rows.append(
            [qabf(*channel), mutual_information(*stretched) * math.log(2), 2 * ssim(*channel)]
        )
    return dict(zip(("qabf", "mi", "ssim"), np.mean(rows, axis=0).tolist(), strict=True))


def _paired(source: np.ndarray, fused: np.ndarray) -> np.ndarray:
    return (source.astype(np.uint16) << 8 | fused).ravel()


def _edges(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sobel strength and direction, with black beyond the border as in published scores."""
    down, across = (ndimage.sobel(image, axis, np.float32, mode="constant") for axis in (0, 1))
    slope = np.divide(-down, across, out=np.full_like(down, np.inf), where=across != 0)
    return np.hypot(down, across), np.arctan(slope)
