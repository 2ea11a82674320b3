"""The bundled pairs of images, what an image must be, and bringing two to a common form."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from qhw.core import limits
from qhw.core.errors import InputError, LimitError
from qhw.core.pictures import is_dark_ink, luminance, opacity, read_picture, white_of


def brain_pair() -> tuple[np.ndarray, np.ndarray]:
    """A T1 and a proton-density MRI slice of one brain, 217 × 181, from ITK's example data."""
    t1, density = eight_bit_grey(_bundled("brain_t1"), _bundled("brain_pd"))
    return t1, density


def focus_pair() -> tuple[np.ndarray, np.ndarray]:
    """One photograph of 128 × 128, blurred as if focused near and as if focused far."""
    return _bundled("focus_near"), _bundled("focus_far")


def focus_truth() -> np.ndarray:
    """The photograph behind `focus_pair`, which a perfect fusion would give."""
    return _bundled("focus_truth")


def _bundled(name: str) -> np.ndarray:
    return read_picture(Path(__file__).parent / "data" / f"{name}.png")


def checked_images(*images: np.ndarray) -> list[np.ndarray]:
    """As uint8 or uint16 arrays, if they are images of one size."""
    arrays = [np.asarray(image) for image in images]
    for array in arrays:
        if array.ndim < 2 or array.shape[2:] not in ((), (1,), (2,), (3,), (4,)) or not array.size:
            raise InputError(
                f"An image must be [height, width] with up to 4 channels, not {array.shape}."
            )
        if array.shape[0] * array.shape[1] > limits.PIXELS:
            raise LimitError(f"An image is past the limit of {limits.PIXELS:,} pixels.")
        if array.dtype not in (np.uint8, np.uint16) and not _holds_bytes(array):
            raise InputError(
                f"An image must be uint16 or hold whole numbers from 0 to 255, and this "
                f"{array.dtype} one does not. Scale and round it."
            )
    if len({array.shape[:2] for array in arrays}) > 1:
        sizes = " and ".join(f"{array.shape[1]}×{array.shape[0]}" for array in arrays)
        raise InputError(f"The images must be the same size, but are {sizes}. Register them first.")
    return [a if a.dtype == np.uint16 else a.astype(np.uint8, copy=False) for a in arrays]


def grey_images(*images: np.ndarray) -> list[np.ndarray]:
    """As uint8 arrays, if they are 8-bit grey images of one size."""
    arrays = checked_images(*images)
    if any(array.ndim != 2 or array.dtype != np.uint8 for array in arrays):
        raise InputError(
            "These must be 8-bit grey images. qhw.fusion.eight_bit_grey converts them."
        )
    return arrays


def eight_bit_grey(*images: np.ndarray) -> list[np.ndarray]:
    """Their luminance, on one scale. 16-bit images rarely fill their range, so their peak is 255.

    What is transparent counts as black, or around dark ink as white.
    """
    arrays = checked_images(*images)
    if all(array.ndim == 2 and array.dtype == np.uint8 for array in arrays):
        return arrays
    return [np.rint(grey).astype(np.uint8) for grey in unrounded_grey(*images)]


def unrounded_grey(*images: np.ndarray) -> list[np.ndarray]:
    """The same as float32, with the finer steps of deep and colour images."""
    arrays = common_depth(checked_images(*images))
    white = peak(arrays)
    return [_as_seen(array, white) for array in arrays]


def _as_seen(image: np.ndarray, white: int) -> np.ndarray:
    """From 0 to 255."""
    grey, alpha = luminance(image) * np.float32(255 / white), opacity(image)
    if alpha is None:
        return grey
    ground = 255 if is_dark_ink(grey / 255, alpha) else 0
    return grey * alpha + ground * (1 - alpha)


def common_depth(arrays: list[np.ndarray]) -> list[np.ndarray]:
    """If any has 16 bits, all as uint16 with the white of the deepest.

    A 16-bit image that fills two bits fewer is taken for a dimmer one from the same camera.
    """
    if all(array.dtype == np.uint8 for array in arrays):
        return arrays
    white = full_scale(arrays)

    def deepened(image: np.ndarray) -> np.ndarray:
        own = full_scale([image])
        if image.dtype == np.uint16 and 4 * (own + 1) > white:
            return image
        colours, alpha = Parts.of(image)
        planes = [np.rint(colours * np.float32(white / own)).astype(np.uint16)]
        if alpha is not None:
            planes.append(alpha * np.uint16(257 if image.dtype == np.uint8 else 1))
        return np.dstack(planes).reshape(image.shape)

    return [deepened(array) for array in arrays]


def full_scale(arrays: list[np.ndarray]) -> int:
    """The largest value of the bits that the deepest image uses."""
    return white_of(max(peak([array]) for array in arrays))


def peak(arrays: list[np.ndarray]) -> int:
    """The value that stands for white."""
    if arrays[0].dtype == np.uint8:
        return 255
    return max(1, *(int(Parts.of(array).colours.max()) for array in arrays))


class Parts(NamedTuple):
    """An image as [height, width, 1 or 3] and its alpha, if any."""

    colours: np.ndarray
    alpha: np.ndarray | None

    @staticmethod
    def of(image: np.ndarray) -> "Parts":
        image = image.reshape(*image.shape[:2], -1)
        return Parts(image, None) if image.shape[2] % 2 else Parts(image[..., :-1], image[..., -1])

    @property
    def is_grey(self) -> bool:
        return bool((self.colours[..., 1:] == self.colours[..., :1]).all())


def _holds_bytes(array: np.ndarray) -> bool:
    if array.dtype.kind not in "iuf":
        return False
    return bool(0 <= array.min() <= array.max() <= 255 and (array % 1 == 0).all())
