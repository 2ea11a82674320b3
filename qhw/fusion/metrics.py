"""How much of two source images a fused image keeps."""

import math

import numpy as np
from scipy import ndimage, sparse
from scipy.special import entr, expit

from qhw.core.errors import InputError
from qhw.fusion.images import Parts, checked_images, eight_bit_grey, grey_images

_SSIM_RADIUS = 5
_SURROUND = 41  # pixels

Edges = tuple[np.ndarray, np.ndarray]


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
    return _edge_scores(a, b, fused)["qabf"]


def edge_gain(a: np.ndarray, b: np.ndarray, fused: np.ndarray) -> float:
    """Of the edges that each source lacks and the other has, the share won: the lesser of the two.

    Edges are compared as in Qabf. Either source alone scores 0, and a perfect fusion 1.
    """
    return _edge_scores(a, b, fused)["edge_gain"]


def highlights(a: np.ndarray, b: np.ndarray, fused: np.ndarray) -> float:
    """The share of each source's bright structure that still shows: the lesser of the two.

    A highlight is how far a pixel is above its surround, and counts by the square of that. It
    shows as far as the fused pixel stands out too, and is no darker than the source's.
    """

    def level_and_height(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        level = ndimage.gaussian_filter(image, 1, output=np.float32)
        return level, np.maximum(level - ndimage.uniform_filter(level, _SURROUND), 0)

    *sources, (fused_level, fused_height) = map(level_and_height, grey_images(a, b, fused))
    shares = []
    for level, height in sources:
        shown = np.minimum(fused_height, height - np.maximum(level - fused_level, 0)).clip(0)
        kept, whole = ((part * height**2).sum(dtype=float) for part in (shown, height))
        shares.append(kept / whole if whole >= 1 else 1.0)  # less is a flat image's rounding
    return float(min(shares))


def rmse(truth: np.ndarray, fused: np.ndarray) -> float:
    """The root of the mean squared difference between two 8-bit grey images, in grey levels."""
    truth, fused = grey_images(truth, fused)
    return math.sqrt(np.square(truth.astype(np.int32) - fused).mean())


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


def score_fusion(
    a: np.ndarray, b: np.ndarray, fused: np.ndarray, truth: np.ndarray | None = None
) -> dict[str, float]:
    """All the scores of any images, on their 8-bit luminance.

    They are "qabf", "edge_gain", "highlights", "mi", from 11 × 11 pixels up "ssim" and, given the
    image that a perfect fusion would make, "rmse" and "correlation".
    """
    greys = eight_bit_grey(a, b, fused)
    scores = _edge_scores(*greys)
    scores |= {"highlights": highlights(*greys), "mi": mutual_information(*greys)}
    if min(greys[0].shape) > 2 * _SSIM_RADIUS:
        scores["ssim"] = ssim(*greys)
    if truth is not None:
        wanted, found = eight_bit_grey(a, b, truth, fused)[2:]
        is_flat = not (np.ptp(wanted) and np.ptp(found))
        correlation = 0.0 if is_flat else np.corrcoef(wanted.ravel(), found.ravel())[0, 1]
        scores |= {"rmse": rmse(wanted, found), "correlation": float(correlation)}
    return scores


def vifb_scores(a: np.ndarray, b: np.ndarray, fused: np.ndarray) -> dict[str, float]:
    """Qabf, MI and SSIM under the protocol of the VIFB benchmark, as it publishes them.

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


def _edge_scores(a: np.ndarray, b: np.ndarray, fused: np.ndarray) -> dict[str, float]:
    first, second, result = map(_edges, grey_images(a, b, fused))
    between = _edge_quality(first, second)
    perfect = _edge_quality(*[(np.ones(1, np.float32),) * 2] * 2)
    kept = total = 0.0
    gains = []
    for source, other in (first, second), (second, first):
        quality = _edge_quality(source, result)
        kept += (quality * source[0]).sum(dtype=float)
        total += source[0].sum(dtype=float)
        excess = np.maximum(source[0] - other[0], 0)
        won, possible = ((excess * (q - between)).sum(dtype=float) for q in (quality, perfect))
        gains.append(won / possible if possible > 0 else 0.0)
    return {"qabf": float(kept / total) if total else 0.0, "edge_gain": float(min(gains))}


def _edge_quality(one: Edges, other: Edges) -> np.ndarray:
    """How alike they are at each pixel, in strength and in direction."""
    stronger = np.maximum(one[0], other[0])
    ratio = np.minimum(one[0], other[0]) / np.where(stronger > 0, stronger, 1)
    alignment = 1 - np.abs(one[1] - other[1]) / (math.pi / 2)
    return 0.9994 * expit(15 * (ratio - 0.5)) * 0.9879 * expit(22 * (alignment - 0.8))


def _edges(image: np.ndarray) -> Edges:
    """Sobel strength and direction, with black beyond the border as in published scores."""
    down, across = (ndimage.sobel(image, axis, np.float32, mode="constant") for axis in (0, 1))
    slope = np.divide(-down, across, out=np.full_like(down, np.inf), where=across != 0)
    return np.hypot(down, across), np.arctan(slope)
