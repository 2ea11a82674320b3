"""Images to train on, and others to score against."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from qhw.core.errors import InputError
from qhw.gan.data import NoSuchPartError, load_images

DIGIT_SETS = ("mnist", "mnist-full")
_HELD_SHARE, _FEWEST_HELD, _MOST_HELD = 0.2, 4, 2000


class Split(NamedTuple):
    """
    Attributes:
        whole: The source's training part, before any of it was held out.
        digits: Which MNIST digits the images are, or None for other images.
    """

    train: np.ndarray
    held: np.ndarray
    whole: np.ndarray
    digits: list[int] | None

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
        count = min(max(round(_HELD_SHARE * len(whole)), _FEWEST_HELD), _MOST_HELD)
        order = np.random.default_rng(0).permutation(len(whole))
        is_held = order < (count if len(whole) >= 2 * count else 0)
        train, held = whole[~is_held], whole[is_held]
    if held.shape[1:] != train.shape[1:]:
        raise InputError(f"The test images of {source} differ in size from the rest. Give a size.")
    digits = [int(digit) for digit in classes or range(10)] if source in DIGIT_SETS else None
    return Split(train, held if len(held) >= _FEWEST_HELD else held[:0], whole, digits)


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
