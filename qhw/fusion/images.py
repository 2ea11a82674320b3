"""The bundled pair of images, what an image must be, and bringing two to a common form."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from qhw.core import limits
from qhw.core.errors import InputError, LimitError
from qhw.core.pictures import luminance, read_picture


def brain_pair() -> tuple[np.ndarray, np.ndarray]:
    """A T1 and a proton-density MRI slice of one brain, 217 × 181, from ITK's example data."""
    files = (Path(__file__).parent / "data" / f"brain_{name}.png" for name in ("t1", "pd"))
    t1, density = eight_bit_grey(*map(read_picture, files))
    return t1, density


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
    """Their luminance, on one scale. 16-bit images rarely fill their range, so their peak is 255."""
    arrays = common_depth(checked_images(*images))
    if all(array.ndim == 2 and array.dtype == np.uint8 for array in arrays):
        return arrays
    scale = np.float32(255 / peak(arrays))
    return [np.rint(luminance(array) * scale).astype(np.uint8) for array in arrays]


def common_depth(arrays: list[np.ndarray]) -> list[np.ndarray]:
    deep = any(array.dtype == np.uint16 for array in arrays)
    return [a * np.uint16(257) if deep and a.dtype == np.uint8 else a for a in arrays]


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
