"""Which files of a folder are training pictures."""

import os
import warnings
from pathlib import Path

from qhw.core.errors import InputError
from qhw.core.pictures import READABLE_NAMES, is_picture

_OTHER_PICTURES = {
    *(".avif", ".heic", ".heif", ".jp2", ".j2k", ".jxl", ".tga", ".pcx", ".ico", ".psd", ".exr"),
    *(".svg", ".eps", ".dcm", ".nii", ".fits", ".dng", ".cr2", ".nef", ".arw", ".raw"),
}
_SYSTEM_NAMES = {"__macosx", "thumbs.db", "desktop.ini"}


class SkippedFilesWarning(UserWarning):
    """A folder of pictures holds other files too."""


def picture_files(folder: Path) -> list[Path]:
    """In all subfolders, linked ones too. Only hidden files and the system's go unmentioned."""
    pictures: list[Path] = []
    others: list[Path] = []
    for file in sorted(_files(folder, ())):
        (pictures if is_picture(file) else others).append(file)
    if unread := [file for file in others if file.suffix.lower() in _OTHER_PICTURES]:
        raise InputError(
            f"{folder} holds pictures in a format that qhw does not read: {_some(unread, folder)}. "
            f"Convert them to {READABLE_NAMES}, or move them."
        )
    if not pictures:
        raise InputError(f"{folder} holds neither pictures nor IDX files named as MNIST's are.")
    if others:
        warnings.warn(
            f"Left out of {folder}, as not {READABLE_NAMES}: {_some(others, folder)}.",
            SkippedFilesWarning,
            stacklevel=4,
        )
    return pictures


def _files(folder: Path, above: tuple[str, ...]) -> list[Path]:
    place = os.path.realpath(folder)
    if place in above:  # a link to a folder that is being read
        return []
    try:
        entries = list(folder.iterdir())
    except OSError as error:
        raise InputError(f"Cannot read {folder}: {error.strerror}.") from error
    files = []
    for entry in entries:
        if entry.name.startswith(".") or entry.name.lower() in _SYSTEM_NAMES:
            continue
        if entry.is_dir():
            files += _files(entry, (*above, place))
        elif entry.is_file() or entry.is_symlink():
            files.append(entry)
    return files


def _some(files: list[Path], folder: Path) -> str:
    names = ", ".join(str(file.relative_to(folder)) for file in files[:3])
    return names + f" and {len(files) - 3:,} more" * (len(files) > 3)
