"""Saved models: an .npz file of arrays and one JSON record. It holds no pickle."""

import hashlib
import io
import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from qhw.core import limits
from qhw.core.errors import InputError, LimitError, QhwError
from qhw.core.files import PathLike, write_atomically
from qhw.core.records import parse_json, without_header

_RECORD = "record.json"


def digest(*parts: np.ndarray | str) -> str:
    """A hash of arrays and text."""
    found = hashlib.sha256()
    for array in map(np.ascontiguousarray, parts):
        found.update(f"{array.dtype}{array.shape}".encode())
        found.update(array.data)
    return found.hexdigest()


def save_archive(
    path: PathLike | io.BytesIO,
    name: str,
    version: int,
    record: Mapping[str, Any],
    arrays: Mapping[str, Any],
) -> None:
    text = json.dumps({"format": name, "version": version, **record}, default=_plain)
    file = path if isinstance(path, io.BytesIO) else io.BytesIO()
    members: dict[str, Any] = {_RECORD: np.frombuffer(text.encode(), np.uint8)}
    np.savez(file, **arrays, **members)
    if not isinstance(path, io.BytesIO):
        write_atomically(path, file.getvalue())


def as_saved(settings: Any) -> Any:
    """As they come back from a file, with NumPy's numbers as Python's."""
    return json.loads(json.dumps(settings, default=_plain))


def load_archive(path: Any, name: str, newest: int) -> tuple[dict, dict[str, np.ndarray]]:
    arrays = read_arrays(path)
    record = parse_json(arrays.pop(_RECORD).tobytes(), path) if _RECORD in arrays else None
    return without_header(record, name, newest, path), arrays


def read_arrays(path: Any) -> dict[str, np.ndarray]:
    """The arrays of any .npz file."""
    try:
        with zipfile.ZipFile(path) as file:
            size = sum(entry.file_size for entry in file.infolist())
            if size <= limits.DATA_BYTES:
                read = np.lib.format.read_array
                return {
                    n.removesuffix(".npy"): read(file.open(n), allow_pickle=False)
                    for n in file.namelist()
                }
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except Exception as error:  # zip, each compression and the header's parser have their own
        raise InputError(f"{path} is not a whole .npz file of plain arrays ({error}).") from error
    raise LimitError(f"{path} unpacks to more than the limit of {limits.DATA_BYTES >> 30} GiB.")


@contextmanager
def rebuilding(path: Any, what: str) -> Iterator[None]:
    """Around the code that turns an archive into an object, which a damaged one can break anywhere."""
    try:
        yield
    except Exception as error:
        cause = str(error) if isinstance(error, QhwError) else repr(error)
        raise InputError(f"{path} is not a whole {what} ({cause:.300}).") from error


def require_shapes(
    arrays: Mapping[str, Any], shapes: Mapping[str, tuple[int | str, ...]]
) -> dict[str, int]:
    """That these arrays hold finite numbers. An axis given by name has one size in all of them."""
    sizes: dict[str, int] = {}
    for name, axes in shapes.items():
        array = arrays.get(name)
        if not isinstance(array, np.ndarray) or array.dtype.kind not in "iuf":
            raise InputError(f"{name} is not an array of numbers")
        wanted = [
            sizes.setdefault(axis, size) if isinstance(axis, str) else axis
            for axis, size in zip(axes, array.shape, strict=False)
        ]
        if array.ndim != len(axes) or list(array.shape) != wanted or not array.size:
            raise InputError(f"{name} has the wrong shape, {array.shape}")
        if not np.isfinite(array).all():
            raise InputError(f"{name} is not finite")
    return sizes


def _plain(value: Any) -> Any:
    if isinstance(value, np.floating):  # a long double's item() is a long double
        return float(value)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, range | set | frozenset):
        return list(value)
    raise InputError(f"{value!r:.60} cannot be saved. Give plain numbers, text or lists.")
