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
from qhw.core.pictures import is_dark_ink, luminance, opacity, read_picture, white_of
from qhw.gan.digits import load_mnist
from qhw.gan.picture_folder import picture_files

DOWNLOADS = {
    "mnist-full": "https://ossci-datasets.s3.amazonaws.com/mnist/",
    "fashion-mnist": "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/",
}
_PREFIXES = {"train": "train", "test": "t10k"}

_NPZ_NAMES = {
    "train": [
        ("images", "labels"),
        ("x_train", "y_train"),
        ("x", "y"),
        ("train_images", "train_labels"),
    ],
    "test": [("x_test", "y_test"), ("test_images", "test_labels")],
}

Labelled = tuple[np.ndarray, np.ndarray | None]


class NoSuchPartError(InputError):
    """The source has no test images of its own."""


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
        part: "train" or "test", and for the bundled subset also "validation". Pictures, a
            single IDX file and an .npz file without `x_test` have only the first.
        classes: Keep only these labels.
        size: Scale to this many pixels a side.
    """
    size = None if size is None else require_count("size", size, 1024)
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
        if not files:
            _require_training(source, part)
        images, labels = _from_idx(files[0]) if files else _from_pictures(path, size)
    elif path.is_file() and path.suffix.lower() == ".npz":
        images, labels = _from_npz(path, part)
    elif path.is_file():
        _require_training(source, part)
        images, labels = _from_idx(path)
    else:
        raise unknown("data set or path", str(source), ["mnist", *DOWNLOADS])
    if classes is None or images.dtype == np.uint16:  # whose white depends on all classes
        images = unit_images(images)
    if classes is not None:
        wanted = [str(name) for name in ([classes] if isinstance(classes, str) else classes)]
        names = _class_names(labels, images.shape[:1], source)
        for name in set(wanted).difference(names):
            raise unknown("class", name, set(names))
        images = unit_images(images[np.isin(names, wanted)])
    return images if size is None else resized(images, size)


def unit_images(images: np.ndarray) -> np.ndarray:
    """As contiguous float32 from 0 to 1, if they are [count, height, width]."""
    array = np.asarray(images)
    array = array[..., 0] if array.shape[3:] == (1,) else array
    if array.ndim != 3 or not array.size or array.dtype.kind not in "buif":
        raise InputError(f"images must be numbers as [count, height, width], not {array.shape}.")
    full = white_of(int(array.max())) if array.dtype in (np.uint8, np.uint16) else 1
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


def _require_training(source: PathLike, part: str) -> None:
    if part != "train":
        raise NoSuchPartError(f"{source} has no {part} part. Leave part= out, and split it.")


def _class_names(labels: np.ndarray | None, count: tuple[int, ...], source: PathLike) -> np.ndarray:
    """Each image's class as text, from labels that may be a column, whole floats or one-hot rows."""
    if labels is None or not count or labels.shape[:1] != count or not labels.size:
        raise InputError(f"{source} has no label for each image, so classes cannot be chosen.")
    rows, kind = labels.reshape(len(labels), -1), labels.dtype.kind
    if kind in "biuf" and rows.shape[1] > 1:
        if np.isin(rows, (0, 1)).all() and (rows.sum(axis=1) == 1).all():
            return rows.argmax(axis=1).astype(str)
    elif kind == "f":
        return np.array([f"{label:.15g}" for label in rows[:, 0].tolist()])
    elif kind == "S" and rows.shape[1] == 1:
        return np.char.decode(rows[:, 0], errors="replace")
    elif kind in "biuU" and rows.shape[1] == 1:
        return rows[:, 0].astype(str)
    raise InputError(
        f"{source} has labels of shape {labels.shape}. Give one number, name or one-hot row for "
        "each image."
    )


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


def idx_labels_of(images: Path) -> Path:
    return images.with_name(images.name.replace("images", "labels").replace("idx3", "idx1"))


def _from_idx(path: Path) -> Labelled:
    labels = idx_labels_of(path)
    return _idx(path, 3), _idx(labels, 1) if labels != path and labels.is_file() else None


def _idx(path: Path, axes: int) -> np.ndarray:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            header = np.frombuffer(file.read(4 + 4 * axes), ">u4").tolist()
            if header[:1] != [0x800 + axes] or len(header) <= axes:
                raise ValueError("its header is not that of bytes")
            if math.prod(header[1:]) <= limits.DATA_BYTES // 4:
                # One byte more finds a header that counts too few, and makes gzip check its sum.
                data = file.read(math.prod(header[1:]) + 1)
                return np.frombuffer(data, np.uint8).reshape(header[1:])
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise InputError(f"{path} is not a whole IDX file ({error}).") from error
    raise LimitError(f"{path} is past the limit of {limits.DATA_BYTES >> 30} GiB of images.")


def _from_npz(path: Path, part: str) -> Labelled:
    arrays = {name.lower(): array for name, array in read_arrays(path).items()}
    stacks = [name for name, array in arrays.items() if array.ndim >= 3]
    for images, labels in _NPZ_NAMES[part]:
        if images in arrays:
            return arrays[images], arrays.get(labels)
    _require_training(path, part)
    if len(stacks) != 1:
        raise InputError(
            f"{path} holds {list(arrays)}. Name the [count, height, width] array images."
        )
    return arrays[stacks[0]], arrays.get("labels")


def _from_pictures(folder: Path, size: int | None) -> Labelled:
    files = picture_files(folder)
    images: list[np.ndarray] = []
    deep, brightest = [], 0
    for file in files:
        pixels = read_picture(file)
        image = np.minimum(luminance(pixels) / np.iinfo(pixels.dtype).max, 1)
        alpha = opacity(pixels)
        is_ink = alpha is not None and is_dark_ink(image, alpha)
        if alpha is not None:  # the ground is 0 and ink is bright, as in MNIST
            image = alpha * (1 - image if is_ink else image)
        if pixels.dtype == np.uint16 and not is_ink:
            deep.append(len(images))
            colours = pixels[..., :-1] if pixels.shape[2:] in ((2,), (4,)) else pixels
            brightest = max(brightest, int(colours.max()))
        images.append(image if size is None else resized(image[None], size)[0])
        _require_room(len(files) * images[0].size)
        if images[-1].shape != images[0].shape:
            raise InputError(f"{file} and {files[0]} differ in size. Give a size to scale all to.")
    for at in deep:  # one white for all, so that a dim picture stays dim
        images[at] = np.minimum(images[at] * np.float32(65535 / white_of(brightest)), 1)
    return np.array(images), np.array([file.parent.name for file in files])


def _require_room(pixels: int) -> None:
    if 4 * pixels > limits.DATA_BYTES:
        raise LimitError(
            f"The images are past the limit of {limits.DATA_BYTES >> 30} GiB. Scale them down."
        )


def files_of(source: str) -> list[Path]:
    """What reading it opens, unless it is the name of a data set."""
    if source == "mnist" or source in DOWNLOADS:
        return []
    return [Path(source), idx_labels_of(Path(source))] if Path(source).is_file() else [Path(source)]
