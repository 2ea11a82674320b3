"""Training images: bundled, downloaded, or the user's own."""

import gzip
import math
import os
import urllib.request
import zlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image

from qhw.core import limits
from qhw.core.archive import read_arrays
from qhw.core.errors import InputError, LimitError, require_count, unknown
from qhw.core.files import PathLike, write_atomically
from qhw.core.pictures import FORMATS, luminance, read_picture
from qhw.gan.digits import load_mnist

DOWNLOADS = {
    "mnist-full": "https://ossci-datasets.s3.amazonaws.com/mnist/",
    "fashion-mnist": "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/",
}
_PREFIXES = {"train": "train", "test": "t10k"}

Labelled = tuple[np.ndarray, np.ndarray | None]


def load_images(
    source: PathLike = "mnist",
    part: str = "train",
    *,
    classes: Iterable[int | str] | None = None,
    size: int | None = None,
) -> np.ndarray:
    """Grey images as [count, height, width] from 0 to 1.

    Args:
        source: "mnist" (the bundled subset); "mnist-full" or "fashion-mnist" (downloaded once); a
            folder of IDX files named as MNIST's are, or one such file of images; a folder of
            pictures, whose subfolders are its classes; or an .npz file with `images` and `labels`.
        part: "train" or "test", and for the bundled subset also "validation". Pictures and .npz
            files have only one part.
        classes: Keep only these labels.
        size: Scale to this many pixels a side.
    """
    size = size and require_count("size", size, 1024)
    path = Path(source)
    labels: np.ndarray | None
    if str(source) == "mnist":
        images, labels = load_mnist(part)
    elif part not in _PREFIXES:
        raise unknown("part", part, _PREFIXES)
    elif str(source) in DOWNLOADS:
        images, labels = _from_idx(_downloaded(str(source), _PREFIXES[part]))
    elif path.is_dir():
        files = sorted(f for f in path.glob(f"{_PREFIXES[part]}-images*idx3*") if f.is_file())
        images, labels = _from_idx(files[0]) if files else _from_pictures(path, size)
    elif path.is_file():
        images, labels = _from_npz(path) if path.suffix.lower() == ".npz" else _from_idx(path)
    else:
        raise unknown("data set or path", str(source), ["mnist", *DOWNLOADS])
    if classes is not None:
        if labels is None or len(labels) != len(images):
            raise InputError(f"{source} has no label for each image, so classes cannot be chosen.")
        wanted, names = [str(name) for name in classes], labels.astype(str).ravel()
        for name in set(wanted).difference(names):
            raise unknown("class", name, set(names))
        images = images[np.isin(names, wanted)]
    images = unit_images(images)
    return images if size is None else resized(images, size)


def unit_images(images: np.ndarray) -> np.ndarray:
    """As contiguous float32 from 0 to 1, if they are [count, height, width]."""
    array = np.asarray(images)
    array = array[..., 0] if array.shape[3:] == (1,) else array
    if array.ndim != 3 or not array.size or array.dtype.kind not in "buif":
        raise InputError(f"images must be numbers as [count, height, width], not {array.shape}.")
    full = np.iinfo(array.dtype).max if array.dtype in (np.uint8, np.uint16) else 1
    pixels = np.divide(array, full, dtype=np.float32, order="C")
    if not 0 <= pixels.min() <= pixels.max() <= 1:
        raise InputError("images must be uint8, or numbers from 0 to 1 without NaN. Rescale them.")
    return pixels


def resized(images: np.ndarray, side: int) -> np.ndarray:
    """Bilinear, and averaging where it shrinks."""
    if images.shape[1:] == (side, side):
        return images
    _require_room(len(images) * side**2)
    down, across = (
        np.asarray(
            Image.fromarray(np.eye(n, dtype=np.float32)).resize(
                (n, side), Image.Resampling.BILINEAR
            )
        )
        for n in images.shape[1:]
    )
    return np.clip(down @ images @ across.T, 0, 1)


def image_grid(images: np.ndarray, side: int = 8) -> np.ndarray:
    """The first images as one uint8 picture, at most `side` across."""
    columns = min(side, math.ceil(math.sqrt(len(images))))
    rows = min(side, math.ceil(len(images) / columns))
    cells = np.zeros((rows * columns, *images.shape[1:]))
    cells[: len(images)] = images[: len(cells)]
    grid = cells.reshape(rows, columns, *images.shape[1:]).swapaxes(1, 2)
    return np.rint(255 * grid.reshape(rows * images.shape[1], -1)).astype(np.uint8)


def _downloaded(name: str, prefix: str) -> Path:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "qhw", name)
    for file in (f"{prefix}-labels-idx1-ubyte.gz", f"{prefix}-images-idx3-ubyte.gz"):
        if (folder / file).is_file():
            continue
        try:
            with urllib.request.urlopen(DOWNLOADS[name] + file, timeout=30) as response:
                content = response.read(limits.FILE_BYTES)
            gzip.decompress(content)  # its checksum shows that it came whole
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(
                f"Cannot download {DOWNLOADS[name] + file} ({error}). Without a network, put the "
                "IDX files in a folder and give that folder instead."
            ) from error
        write_atomically(folder / file, content)
    return folder / file


def _from_idx(path: Path) -> Labelled:
    labels = path.with_name(path.name.replace("images", "labels").replace("idx3", "idx1"))
    return _idx(path, 3), _idx(labels, 1) if labels != path and labels.is_file() else None


def _idx(path: Path, axes: int) -> np.ndarray:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            header = np.frombuffer(file.read(4 + 4 * axes), ">u4").tolist()
            if header[:1] != [0x800 + axes]:
                raise ValueError("its header is not that of bytes")
            if math.prod(header[1:]) <= limits.DATA_BYTES // 4:
                return np.frombuffer(file.read(math.prod(header[1:])), np.uint8).reshape(header[1:])
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise InputError(f"{path} is not a whole IDX file ({error}).") from error
    raise LimitError(f"{path} is past the limit of {limits.DATA_BYTES >> 30} GiB of images.")


def _from_npz(path: Path) -> Labelled:
    arrays = {name.lower(): array for name, array in read_arrays(path).items()}
    stacks = [name for name, array in arrays.items() if array.ndim >= 3]
    for images, labels in (("images", "labels"), ("x_train", "y_train"), ("x", "y")):
        if images in arrays:
            return arrays[images], arrays.get(labels)
    if len(stacks) != 1:
        raise InputError(
            f"{path} holds {list(arrays)}. Name the [count, height, width] array images."
        )
    return arrays[stacks[0]], arrays.get("labels")


def _from_pictures(folder: Path, size: int | None) -> Labelled:
    files = sorted(
        file for file in folder.rglob("*") if file.suffix.lower() in FORMATS and file.name[0] != "."
    )
    if not files:
        raise InputError(f"{folder} holds neither pictures nor IDX files named as MNIST's are.")
    images: list[np.ndarray] = []
    for file in files:
        pixels = read_picture(file)
        image = np.minimum(luminance(pixels) / np.iinfo(pixels.dtype).max, 1)
        if pixels.shape[2:] in ((2,), (4,)):  # on black
            image *= pixels[..., -1] / np.iinfo(pixels.dtype).max
        images.append(image if size is None else resized(image[None], size)[0])
        _require_room(len(files) * images[0].size)
        if images[-1].shape != images[0].shape:
            raise InputError(f"{file} and {files[0]} differ in size. Give a size to scale all to.")
    return np.array(images), np.array([file.parent.name for file in files])


def _require_room(pixels: int) -> None:
    if 4 * pixels > limits.DATA_BYTES:
        raise LimitError(
            f"The images are past the limit of {limits.DATA_BYTES >> 30} GiB. Scale them down."
        )
