"""Saved models: an .npz file of arrays and one JSON record. It holds no pickle."""

import hashlib
import io
import json
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np

from qhw.core import limits
from qhw.core.errors import InputError, LimitError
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
    text = json.dumps({"format": name, "version": version, **record})
    file = path if isinstance(path, io.BytesIO) else io.BytesIO()
    np.savez(file, **arrays, **{_RECORD: np.frombuffer(text.encode(), np.uint8)})
    if not isinstance(path, io.BytesIO):
        write_atomically(path, file.getvalue())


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
    except (zipfile.BadZipFile, ValueError, EOFError, MemoryError) as error:
        raise InputError(f"{path} is not a whole .npz file of plain arrays ({error}).") from error
    raise LimitError(f"{path} unpacks to more than the limit of {limits.DATA_BYTES >> 30} GiB.")
