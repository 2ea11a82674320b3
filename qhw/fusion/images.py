"""The bundled pair of images, and what an image must be."""

from pathlib import Path

import numpy as np
from PIL import Image

from qhw.core import limits
from qhw.core.errors import InputError, LimitError


def brain_pair() -> tuple[np.ndarray, np.ndarray]:
    """A T1 and a proton-density MRI slice of one brain, 217 × 181, from ITK's example data."""
    folder = Path(__file__).parent / "data"
    t1, density = (
        np.array(Image.open(folder / f"brain_{n}.png").convert("L")) for n in ("t1", "pd")
    )
    return t1, density


def grey_images(*images: np.ndarray) -> list[np.ndarray]:
    """As uint8 arrays, if they are 8-bit grey images of one size."""
    arrays = [np.asarray(image) for image in images]
    for array in arrays:
        if array.ndim != 2 or not array.size:
            raise InputError(
                f"An image must be a grey [height, width] array, not of shape {array.shape}. "
                'Convert it, as with PIL\'s convert("L").'
            )
        if array.size > limits.PIXELS:
            raise LimitError(f"An image has {array.size:,} pixels; the limit is {limits.PIXELS:,}.")
        if array.dtype != np.uint8 and not _holds_bytes(array):
            raise InputError(
                f"An image must hold whole numbers from 0 to 255, and this {array.dtype} one does "
                "not. Scale and round it."
            )
    if len({array.shape for array in arrays}) > 1:
        sizes = " and ".join(f"{array.shape[1]}×{array.shape[0]}" for array in arrays)
        raise InputError(f"The images must be the same size, but are {sizes}. Register them first.")
    return [array.astype(np.uint8, copy=False) for array in arrays]


def _holds_bytes(array: np.ndarray) -> bool:
    if array.dtype.kind not in "iuf":
        return False
    return bool(0 <= array.min() <= array.max() <= 255 and (array % 1 == 0).all())
