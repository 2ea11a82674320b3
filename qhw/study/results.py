"""A study's stored results: study.json says which cells it has, and cells/ holds one file each."""

import datetime
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import pandas as pd
from pydantic import BaseModel, Field

from qhw.core.errors import InputError
from qhw.core.files import PathLike
from qhw.core.records import read_json, validate, without_header
from qhw.device import Device, device_from_dict
from qhw.hardware import Bill
from qhw.study.interface import Metric, Score

if TYPE_CHECKING:
    from qhw.study.verdict import Verdict

VERSION = 2
MANIFEST = "study.json"
IDEAL, CHANCE, CLASSICAL = "ideal", "chance", "classical"
"""What the device column says for a run without noise, one on random bits, and a baseline."""

COLUMNS = [
    *("model", "variant", "device", "noise_scale", "shots", "mitigation", "seed"),
    *("metric", "value", "stderr", "without"),
]

Stored = TypeVar("Stored", bound=BaseModel)


class Cost(BaseModel):
    """What the compiled circuit takes."""

    qubits: int
    two_qubit_gates: int
    swaps: int
    duration_ns: float
    estimated_success: float
    bill: Bill


class Row(BaseModel):
    """One model, or one baseline, under one condition.

    Attributes:
        resamples, other_resamples, step: As in `Outcome`.
        picture: A PNG, in base 64.
        without: The sources of noise that were left out.
        blame: Each source of error at each qubit or coupler, with its share.
        cross_check: The largest difference from qsim on a few circuits, if they ran.
        skipped, failed: Why it could not run, or did not finish.
    """

    variant: str
    device: str
    noise_scale: float = 0.0
    without: str = ""
    shots: int = 0
    mitigation: str = "none"
    seed: int
    scores: dict[str, Score] = {}
    picture: Annotated[str, Field(pattern=r"^[A-Za-z0-9+/=]*$")] | None = None
    resamples: list[float] = []
    other_resamples: dict[str, list[float]] = {}
    step: float = 0.0
    cost: Cost | None = None
    blame: list[tuple[str, tuple[int, ...], float]] = []
    cross_check: float | None = None
    skipped: str | None = None
    failed: str | None = None


class Cell(BaseModel):
    """The unit of work and of storage: one condition, or all baselines, for one seed."""

    rows: list[Row]
    versions: dict[str, str]
    calibrated: datetime.date | None


class Entry(BaseModel):
    """One model of the study. `cells` are the names of its files."""

    model: str
    variant: str
    title: str
    description: str
    settings: dict[str, Any]
    metrics: dict[str, Metric]
    also_judged_on: list[str] = []
    baseline: str | None
    cells: list[Annotated[str, Field(pattern=r"^[0-9a-f]+$")]]
    skipped: str | None = None


class Manifest(BaseModel):
    name: str
    versions: dict[str, str]
    margin: float
    devices: list[dict[str, Any]]
    entries: list[Entry]


@dataclass(frozen=True)
class Results:
    """A study folder's contents: the manifest, and the rows of each of its entries."""

    folder: Path
    manifest: Manifest
    rows: list[list[Row]]

    def table(self) -> pd.DataFrame:
        """One row for each number, as in results.csv."""
        records = [
            (
                entry.model,
                *(getattr(row, name) for name in COLUMNS[1:7]),
                metric,
                *score,
                row.without,
            )
            for entry, rows in zip(self.manifest.entries, self.rows, strict=True)
            for row in rows
            for metric, score in row.scores.items()
        ]
        return pd.DataFrame(records, columns=COLUMNS).drop_duplicates(ignore_index=True)

    @cached_property
    def devices(self) -> dict[str, Device]:
        """The calibrations as they were when the study ran."""
        found = (device_from_dict(data, self.folder / MANIFEST) for data in self.manifest.devices)
        return {device.name: device for device in found}

    def verdicts(self) -> "list[Verdict]":
        """One for each model, device and shot count."""
        from qhw.study.verdict import verdicts_of

        pairs = zip(self.manifest.entries, self.rows, strict=True)
        return [v for entry, rows in pairs for v in verdicts_of(entry, rows, self.manifest.margin)]

    def failures(self) -> list[str]:
        """The cells that went wrong, and how. The next run tries them again."""
        notes = (
            f"{entry.model} {entry.variant} failed on {row.device}. {row.failed}"
            for entry, rows in zip(self.manifest.entries, self.rows, strict=True)
            for row in rows
            if row.failed
        )
        return list(dict.fromkeys(notes))

    def skips(self) -> list[str]:
        """What did not run, and why."""
        notes = []
        for entry, rows in zip(self.manifest.entries, self.rows, strict=True):
            notes += [f"{entry.model} was skipped. {entry.skipped}"] if entry.skipped else []
            notes += [
                f"{entry.model} was skipped on {r.device}. {r.skipped}"
                for r in rows
                if r.skipped and r.device != CHANCE
            ]
            if any(r.noise_scale for r in rows) and not any(r.device == CHANCE for r in rows):
                notes.append(
                    f"{entry.model} was stored without a run on random bits, so its quality is "
                    "counted from zero and settles nothing. Run the study again for a verdict."
                )
        return list(dict.fromkeys(notes))


def load_results(folder: PathLike) -> Results:
    folder = Path(folder)
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} is not a study folder: it has no {MANIFEST}.")
    manifest = load(Manifest, folder / MANIFEST)
    names = [name for entry in manifest.entries for name in entry.cells]
    if missing := sum(not cell_path(folder, name).is_file() for name in names):
        raise InputError(
            f"{folder} lacks {missing} of its {len(names)} cells. Run the study again to finish it."
        )
    rows = [
        [row for name in entry.cells for row in _rows(cell_path(folder, name), entry)]
        for entry in manifest.entries
    ]
    return Results(folder, manifest, rows)


def _rows(path: Path, entry: Entry) -> list[Row]:
    """Version 1 stored a cross-check of exactly 0 where no second engine ran, but for fusion."""
    rows = load(Cell, path).rows
    for row in rows:
        if row.cross_check == 0 and entry.model != "fusion" and read_json(path)["version"] == 1:
            row.cross_check = None
    return rows


def cell_path(folder: Path, name: str) -> Path:
    return folder / "cells" / f"{name}.json"


def serialised(record: Manifest | Cell) -> str:
    header = {"format": _format(type(record)), "version": VERSION}
    return json.dumps(header | record.model_dump(mode="json")) + "\n"


def load(kind: type[Stored], path: Path) -> Stored:
    return validate(kind, without_header(read_json(path), _format(kind), VERSION, path), path)


def _format(kind: type[BaseModel]) -> str:
    return "qhw-study" if kind is Manifest else "qhw-study-cell"
