"""Reading users' files, writing atomically, and finding the bundled folders."""

import os
import uuid
from pathlib import Path

from qhw.core import limits
from qhw.core.errors import InputError, LimitError

PathLike = str | os.PathLike[str]


def bundled(folder: str) -> Path:
    """The `devices` or `studies` folder: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).resolve().parent.parent
    inside = package / "_bundled"
    return (inside if inside.is_dir() else package.parent) / folder


def read_text(path: PathLike) -> str:
    """The contents of a UTF-8 file, or an error that says why it cannot be read."""
    try:
        if Path(path).stat().st_size > limits.FILE_BYTES:
            raise LimitError(f"{path} is larger than the limit of {limits.FILE_BYTES >> 20} MiB.")
        text = Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    if not text.strip():
        raise InputError(f"{path} is empty.")
    return text


def write_atomically(path: PathLike, content: str | bytes) -> None:
    """Leaves `path` either as it was or complete, whenever the process stops."""
    target = Path(path)
    partial = target.parent / f".{target.name}.{uuid.uuid4().hex}.partial"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror}.") from error


def require_other_file(output: PathLike, source: PathLike) -> None:
    if Path(output).exists() and Path(source).exists() and Path(output).samefile(source):
        raise InputError(f"{output} is the input. Choose another name for the output.")
