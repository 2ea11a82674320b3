"""A study's stored results: study.json says which cells it has, and cells/ holds one file each."""

import datetime
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

import pandas as pd
from pydantic import BaseModel, Field

from qhw.core.errors import InputError
from qhw.core.files import PathLike, write_atomically
from qhw.core.records import read_json, validate, without_header
from qhw.study.interface import Metric, Score

VERSION = 1
MANIFEST = "study.json"
IDEAL, CLASSICAL = "ideal", "classical"
"""What the device column says for a run without noise, and for a baseline."""

COLUMNS = [
    *("model", "variant", "device", "noise_scale", "shots", "mitigation", "seed"),
    *("metric", "value", "stderr"),
]

Stored = TypeVar("Stored", bound=BaseModel)


class Cost(BaseModel):
    """What the compiled circuit takes."""

    qubits: int
    two_qubit_gates: int
    swaps: int
    duration_ns: float
    estimated_success: float


class Row(BaseModel):
    """One model, or one baseline, under one condition.

    Attributes:
        picture: A PNG, in base 64.
        skipped: Why it did not run.
    """

    variant: str
    device: str
    noise_scale: float = 0.0
    shots: int = 0
    mitigation: str = "none"
    seed: int
    scores: dict[str, Score] = {}
    picture: Annotated[str, Field(pattern=r"^[A-Za-z0-9+/=]*$")] | None = None
    cost: Cost | None = None
    skipped: str | None = None


class Cell(BaseModel):
    """The unit of work and of storage: one condition, or all baselines, for one seed."""

    rows: list[Row]


class Entry(BaseModel):
    """One model of the study. `cells` are the names of its files."""

    model: str
    variant: str
    title: str
    description: str
    settings: dict[str, Any]
    metrics: dict[str, Metric]
    cells: list[Annotated[str, Field(pattern=r"^[0-9a-f]+$")]]
    skipped: str | None = None


class Calibration(BaseModel):
    name: str
    source: str
    date: datetime.date | None
    assumptions: tuple[str, ...]


class Manifest(BaseModel):
    name: str
    versions: dict[str, str]
    devices: list[Calibration]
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
            (entry.model, *(getattr(row, name) for name in COLUMNS[1:-3]), metric, *score)
            for entry, rows in zip(self.manifest.entries, self.rows, strict=True)
            for row in rows
            for metric, score in row.scores.items()
        ]
        return pd.DataFrame(records, columns=COLUMNS).drop_duplicates(ignore_index=True)

    def skips(self) -> list[str]:
        """What did not run, and why."""
        notes = []
        for entry, rows in zip(self.manifest.entries, self.rows, strict=True):
            notes += [f"{entry.model} was skipped. {entry.skipped}"] if entry.skipped else []
            notes += [
                f"{entry.model} was skipped on {r.device}. {r.skipped}" for r in rows if r.skipped
            ]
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
        [row for name in entry.cells for row in load(Cell, cell_path(folder, name)).rows]
        for entry in manifest.entries
    ]
    return Results(folder, manifest, rows)


def cell_path(folder: Path, name: str) -> Path:
    return folder / "cells" / f"{name}.json"


def save(record: Manifest | Cell, path: Path) -> None:
    header = {"format": _format(type(record)), "version": VERSION}
    write_atomically(path, json.dumps(header | record.model_dump(mode="json"), indent=1) + "\n")


def load(kind: type[Stored], path: Path) -> Stored:
    return validate(kind, without_header(read_json(path), _format(kind), VERSION, path), path)


def _format(kind: type[BaseModel]) -> str:
    return "qhw-study" if kind is Manifest else "qhw-study-cell"
