"""Reading users' files, writing atomically, and finding the bundled folders."""

import errno
import os
import shutil
import uuid
from collections.abc import Callable
from pathlib import Path

from qhw.core import limits
from qhw.core.errors import InputError, LimitError

PathLike = str | os.PathLike[str]


def bundled(folder: str) -> Path:
    """The `devices` or `studies` folder: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).resolve().parent.parent
    inside = package / "_bundled"
    return (inside if inside.is_dir() else package.parent) / folder


def read_text(path: PathLike, decode: Callable[[bytes], str] | None = None) -> str:
    """The contents of a file, by default UTF-8, or an error that says why it cannot be read."""
    try:
        if Path(path).stat().st_size > limits.FILE_BYTES:
            raise LimitError(f"{path} is larger than the limit of {limits.FILE_BYTES >> 20} MiB.")
        data = Path(path).read_bytes()
        text = decode(data) if decode else data.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    if not text.strip():
        raise InputError(f"{path} is empty.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def write_atomically(path: PathLike, content: str | bytes) -> None:
    """Leaves `path` either as it was or complete, whenever the process stops.

    A link stays a link and a file keeps its mode. A pipe or a terminal is simply written to.
    """
    data = content.encode() if isinstance(content, str) else content
    try:
        if Path(path).exists() and not Path(path).is_file():
            Path(path).write_bytes(data)
        else:
            _replace(Path(os.path.realpath(path)), data)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def _replace(target: Path, data: bytes) -> None:
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, "It is read-only")
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.parent / f".{uuid.uuid4().hex}.partial"
    try:
        with partial.open("wb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def require_other_file(output: PathLike | None, *inputs: object) -> None:
    """Refuses an output that is one of the inputs, or lies in an input folder, under any name.

    Inputs that are no path of this computer, such as None or a catalogue's name, are passed over.
    """
    if output is None:
        return
    target = Path(os.path.realpath(output))
    for source in inputs:
        if not isinstance(source, str | os.PathLike) or not os.path.exists(source):  # noqa: PTH110
            continue
        if Path(source).is_dir() and target.is_relative_to(Path(source).resolve()):
            raise InputError(
                f"{output} would put results among the inputs in {source}. Choose another place "
                "for the output."
            )
        if target.is_file() and target.samefile(source):
            raise InputError(f"{output} is an input. Choose another name for the output.")
