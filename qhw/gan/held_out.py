"""Images to train on, and others to score against."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from qhw.core.errors import InputError
from qhw.gan.data import NoSuchPartError, load_images

DIGIT_SETS = ("mnist", "mnist-full")
_HELD_SHARE, _FEWEST_HELD, _MOST_HELD = 0.2, 4, 2000
_VALIDATION_SHARE, _FEWEST_VALIDATING, _MOST_VALIDATING = 0.125, 8, 1000


class Split(NamedTuple):
    """
    Attributes:
        whole: The source's training part, before any of it was held out.
        digits: Which MNIST digits the images are, or None for other images.
        validation: Others again, which choose the best checkpoint.
    """

    train: np.ndarray
    held: np.ndarray
    whole: np.ndarray
    digits: list[int] | None
    validation: np.ndarray | None = None

    @property
    def features(self) -> str:
        """The kind that suits these images, for `score_images`."""
        return "digit" if self.digits else "pixel"


def split_images(source: str, classes: Sequence[str] | None, size: int | None) -> Split:
    """Holds out the source's own test part or, if it has none, always the same fifth of it.

    Of too few images to split, none is held out.
    """
    whole = train = load_images(source, classes=classes, size=size)
    try:
        held = load_images(source, "test", classes=classes, size=size)
    except NoSuchPartError:
        train, held = _cut(whole, _HELD_SHARE, _FEWEST_HELD, _MOST_HELD)
    if held.shape[1:] != train.shape[1:]:
        raise InputError(f"The test images of {source} differ in size from the rest. Give a size.")
    digits = [int(digit) for digit in classes or range(10)] if source in DIGIT_SETS else None
    return Split(train, held if len(held) >= _FEWEST_HELD else held[:0], whole, digits)


def images_to_judge_by(source: str, shape: tuple[int, ...]) -> np.ndarray:
    """The source's test part or, if it has none, all of it, at the size of a model's images."""
    size = shape[0] if shape[0] == shape[1] else None
    try:
        return load_images(source, "test", size=size)
    except NoSuchPartError:
        return load_images(source, size=size)


def split_off_validation(images: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """The rest, and always the same eighth of these training images, unless they are too few."""
    train, validation = _cut(images, _VALIDATION_SHARE, _FEWEST_VALIDATING, _MOST_VALIDATING)
    return train, validation if len(validation) else None


def _cut(images: np.ndarray, share: float, fewest: int, most: int) -> tuple[np.ndarray, np.ndarray]:
    count = min(max(round(share * len(images)), fewest), most)
    order = np.random.default_rng(0).permutation(len(images))
    is_cut = order < (count if len(images) >= 2 * count else 0)
    return images[~is_cut], images[is_cut]
