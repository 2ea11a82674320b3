"""Which of the files in a study's folder are qhw's to replace."""

import re
from collections.abc import Iterable
from pathlib import Path

from qhw.adapters.registry import ADAPTERS
from qhw.core.errors import InputError
from qhw.core.output_folder import OutputFolder
from qhw.device import device_names
from qhw.study.records import MANIFEST, Entry, Manifest, load

TABLE, REPORT = OUTPUTS = ("results.csv", "report.html")
VERDICTS = "verdicts"


def output_folder(path: Path, manifest: Manifest, inputs: Iterable[object] = ()) -> OutputFolder:
    """Refuses if writing the study's outputs there could lose a file."""
    folder, names = OutputFolder(path, inputs, _unlisted(path)), _output_names(manifest)
    folder.require_free(names)
    for name in names:
        if (path / name).is_dir():
            raise InputError(f"{path / name} is a folder. Move it, or choose another folder.")
    for name in ("tables", "figures", "cells", "shared"):
        if (path / name).is_file():
            raise InputError(f"{path / name} is a file. Move it, or choose another folder.")
    return folder


def stem_of(number: int, entry: Entry) -> str:
    return f"{number}-{entry.model}"


def table_names(stem: str) -> tuple[str, str]:
    return f"tables/{_safe(stem)}.csv", f"tables/{_safe(stem)}.tex"


def figure_name(stem: str, device: str | None = None) -> str:
    return f"figures/{_safe(stem if device is None else f'{stem}-{device}')}.svg"


def _output_names(manifest: Manifest) -> list[str]:
    names = [*OUTPUTS, *table_names(VERDICTS)]
    devices = [None, *(device["name"] for device in manifest.devices)]
    for number, entry in enumerate(manifest.entries, 1):
        stem = stem_of(number, entry)
        names += [*table_names(stem), *(figure_name(stem, device) for device in devices)]
    return names


def _unlisted(path: Path) -> list[str]:
    """qhw's files in a study's folder that has no ledger, as those of format version 1."""
    if not (path / MANIFEST).is_file():
        return []
    if not any((path / name).is_file() for name in OUTPUTS):  # it never got as far as its tables
        return [MANIFEST]
    manifest = load(Manifest, path / MANIFEST)
    # Earlier forms of the study may have left tables and figures under other numbers and names.
    models = "|".join(map(_safe, {*ADAPTERS, *(entry.model for entry in manifest.entries)}))
    devices = "|".join(map(_safe, {*device_names(), *(d["name"] for d in manifest.devices)}))
    ours = rf"tables/\d+-({models})\.(csv|tex)|figures/\d+-({models})(-({devices}))?\.svg"
    found = (file.relative_to(path).as_posix() for file in path.glob("*/[0-9]*-*"))
    return [MANIFEST, *_output_names(manifest), *(n for n in found if re.fullmatch(ours, n))]


def _safe(name: str) -> str:
    return re.sub(r"[^\w-]", "_", name)[:100]
