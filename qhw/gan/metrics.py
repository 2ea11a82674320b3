"""How close generated images are to real ones."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from sklearn.metrics import pairwise_distances_chunked
from sklearn.neighbors import NearestNeighbors

from qhw.core.errors import InputError, unknown
from qhw.gan.data import load_images, resized, unit_images
from qhw.gan.digits import classify_digits, digit_features, digit_probabilities

CONFIDENT = 0.9
_PIXEL_SIDE, _DETAIL_SIDE = 14, 4
_WATCHED_IMAGES = 1000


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


def resampled_distances(made: np.ndarray, real: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """The Fréchet distance of `made[rows]` for each row of `draws`, to about six digits."""
    made, real = np.asarray(made, float) - real.mean(0), np.asarray(real, float) - real.mean(0)
    root = np.asarray(np.linalg.qr(real / np.sqrt(len(real) - 1), "r"))
    projected, squares, distances = made @ root.T, (made**2).sum(axis=1), []
    for rows in draws:
        shift = (made[rows].mean(axis=0) ** 2).sum()
        spread = (squares[rows].sum() - len(rows) * shift) / (len(rows) - 1) + (root**2).sum()
        products = np.linalg.eigvalsh(np.atleast_2d(np.cov(projected[rows].T)))
        distances.append(shift + spread - 2 * np.sqrt(np.maximum(products, 0)).sum())
    return np.maximum(distances, 0)


def digit_frechet_distance(a: np.ndarray, b: np.ndarray) -> float:
    """The Fréchet distance on the bundled digit classifier's features. It is not the FID."""
    return frechet_distance(digit_features(a), digit_features(b))


def pixel_features(images: np.ndarray) -> np.ndarray:
    """The pixels at no more than 14 × 14, which assume nothing about what the images show."""
    small = resized(images, _PIXEL_SIDE) if images[0].size > _PIXEL_SIDE**2 else images
    return small.reshape(len(small), -1)


def detail_features(images: np.ndarray) -> np.ndarray:
    """The mean step between neighbouring pixels, down and across, in each of 4 × 4 regions.

    They are taken at full size, so they see the blur and speckle that `pixel_features` average away.
    """
    steps = (np.diff(images, axis=axis, append=images.take([-1], axis)) for axis in (1, 2))
    return np.hstack([resized(np.abs(one), _DETAIL_SIDE).reshape(len(one), -1) for one in steps])


def features_of(images: np.ndarray, kind: str) -> np.ndarray:
    """[count, features] of images of any size. `kind` is "digit" or "pixel"."""
    if kind not in ("digit", "pixel"):
        raise unknown("features", kind, ["digit", "pixel"])
    return digit_features(resized(images, 28)) if kind == "digit" else pixel_features(images)


def features_for(images: np.ndarray) -> str:
    """The kind that suits images from 0 to 1: "digit" if any is one of the bundled MNIST images."""
    side = images.shape[1]
    if side != images.shape[2]:
        return "pixel"

    def as_bytes(pictures: np.ndarray) -> set[bytes]:
        return set(map(np.ndarray.tobytes, np.rint(255 * pictures).astype(np.uint8)))

    given, parts = as_bytes(images), ("test", "validation", "train")
    known = (as_bytes(load_images(part=part, size=side)) for part in parts)
    return "digit" if any(given & part for part in known) else "pixel"


def distance_to(real: np.ndarray, kind: str) -> Callable[[np.ndarray], float]:
    """From images to their Fréchet distance from at most 1,000 of these, on that kind of features."""
    reference = features_of(np.random.default_rng(0).permutation(real)[:_WATCHED_IMAGES], kind)
    return lambda images: frechet_distance(features_of(images, kind), reference)


def confident_fraction(images: np.ndarray, digits: Iterable[int] = range(10)) -> float:
    """The fraction of images that the classifier gives over 0.9 for one of these digits."""
    return _digit_scores(classify_digits(images), digits)["confident_fraction"]


def fid(a: np.ndarray, b: np.ndarray) -> float:
    """The Fréchet distance on Inception-v3's features. It downloads that network once."""
    from qhw.gan.inception import inception_features

    return frechet_distance(inception_features(unit_images(a)), inception_features(unit_images(b)))


def class_coverage(images: np.ndarray, digits: Iterable[int] = range(10)) -> float:
    """The fraction of the digits that at least a tenth of their fair share of images confidently are."""
    return _digit_scores(classify_digits(images), digits)["coverage"]


def _digit_scores(probabilities: np.ndarray, digits: Iterable[int]) -> dict[str, float]:
    confident = probabilities[:, list(digits)] > CONFIDENT
    shares = confident.mean(axis=0)
    return {
        "confident_fraction": float(confident.any(axis=1).mean()),
        "coverage": float((shares >= 0.1 / len(shares)).mean()),
    }


def precision_recall(
    made: np.ndarray, real: np.ndarray, neighbours: int = 3
) -> tuple[float, float]:
    """Of Kynkäänniemi et al. (2019), on samples of [count, features].

    Precision is the fraction of made points within some real point's distance to its third nearest
    neighbour. Recall is the reverse, and a collapsed generator has none.
    """
    precise, recalled = _covered(made, real, neighbours), _covered(real, made, neighbours)
    return float(precise.mean()), float(recalled.mean())


def _covered(points: np.ndarray, by: np.ndarray, neighbours: int = 3) -> np.ndarray:
    """Which points are nearer to one of `by` than that one is to its last neighbour."""
    distances, _ = NearestNeighbors(n_neighbors=min(neighbours, len(by) - 1)).fit(by).kneighbors()
    near = pairwise_distances_chunked(points, by, working_memory=64)
    return np.concatenate([(rows <= distances[:, -1]).any(axis=1) for rows in near])


class Closeness(NamedTuple):
    """The scores, the images' features, and which of the real images count towards the recall."""

    scores: dict[str, float]
    features: np.ndarray
    recalled: np.ndarray


def closeness(
    images: np.ndarray, reference: np.ndarray, kind: str, digits: list[int] | None
) -> Closeness:
    """Of the images to the real ones whose `features_of` that kind are the reference."""
    made = features_of(images, kind)
    recalled = _covered(reference, made)
    scores = {
        f"{kind}_frechet": frechet_distance(made, reference),
        "precision": float(_covered(made, reference).mean()),
        "recall": float(recalled.mean()),
    }
    if digits:
        seen = made if kind == "digit" else features_of(images, "digit")
        scores |= _digit_scores(digit_probabilities(seen), digits)
    return Closeness(scores, made, recalled)


def score_images(
    images: np.ndarray,
    real: np.ndarray,
    *,
    digits: Iterable[int] | None = None,
    features: str | None = None,
    inception: bool = False,
) -> dict[str, dict[str, float]]:
    """Each metric as its "value", the "floor" that real images reach, and the "samples" in each set.

    Half of `real`, at most, is the reference; the other half stands in for `images` in the floor.

    Args:
        digits: If the images are these MNIST digits, also score the classifier's confidence.
        features: Of the distance, precision and recall: "digit" or "pixel", which adds a
            distance on fine detail. By default "digit" if `digits` is given or `real` is of MNIST.
        inception: Also compute the FID.
    """
    images, real = unit_images(images), np.random.default_rng(0).permutation(unit_images(real))
    count, wanted = min(len(images), len(real) // 2), None if digits is None else list(digits)
    made, stand_in, reference = images[:count], real[count : 2 * count], real[:count]
    if count < 2:
        raise InputError("Scoring needs at least 2 images, and 4 real ones.")
    if features is None:
        features = "digit" if wanted else features_for(real)
    seen = features_of(reference, features)
    values, floors = (closeness(one, seen, features, wanted).scores for one in (made, stand_in))
    further = {"detail_frechet": detail_features} if features == "pixel" else {}
    if inception:
        from qhw.gan.inception import inception_features

        further["fid"] = inception_features
    for name, measured in further.items():
        seen = measured(reference)
        values[name], floors[name] = (
            frechet_distance(measured(one), seen) for one in (made, stand_in)
        )
    return {
        name: {"value": values[name], "floor": floors[name], "samples": count} for name in values
    }
