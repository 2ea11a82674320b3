"""Saved models: an .npz file of arrays and one JSON record. It holds no pickle."""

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


def save_archive(
    path: PathLike, name: str, version: int, record: Mapping[str, Any], arrays: Mapping[str, Any]
) -> None:
    text = json.dumps({"format": name, "version": version, **record})
    file = io.BytesIO()
    np.savez(file, **arrays, **{_RECORD: np.frombuffer(text.encode(), np.uint8)})
    write_atomically(path, file.getvalue())


def load_archive(path: PathLike, name: str, newest: int) -> tuple[dict, dict[str, np.ndarray]]:
    arrays = read_arrays(path)
    record = parse_json(arrays.pop(_RECORD).tobytes(), path) if _RECORD in arrays else None
    return without_header(record, name, newest, path), arrays


def read_arrays(path: PathLike) -> dict[str, np.ndarray]:
    """The arrays of any .npz file."""
    try:
        with zipfile.ZipFile(path) as file:
            size = sum(entry.file_size for entry in file.infolist())
        if size <= limits.DATA_BYTES:
            with np.load(path, allow_pickle=False) as data:
                return {key: np.asarray(data[key]) for key in data.files}
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (zipfile.BadZipFile, ValueError, EOFError, MemoryError) as error:
        raise InputError(f"{path} is not a whole .npz file of plain arrays ({error}).") from error
    raise LimitError(f"{path} unpacks to more than the limit of {limits.DATA_BYTES >> 30} GiB.")
