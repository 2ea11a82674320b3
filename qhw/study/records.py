"""What a study's folder holds: study.json says which cells it has, and cells/ holds one file each."""

import datetime
import json
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, Field

from qhw.adapters.interface import Metric, Score
from qhw.core.records import read_json, validate, without_header
from qhw.hardware import Bill

VERSION = 2
MANIFEST = "study.json"
IDEAL, CHANCE, CLASSICAL = "ideal", "chance", "classical"
"""What the device column says for a run without noise, one on random bits, and a baseline."""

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
        noise: The name of one of the study's own noises; empty for the calibration's.
        blame: Each source of error at each qubit or coupler, with its share.
        cross_check: The largest difference from qsim on a few circuits, if they ran.
        skipped, failed: Why it could not run, or did not finish.
    """

    variant: str
    device: str
    noise_scale: float = 0.0
    without: str = ""
    noise: str = ""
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
    catalogued: list[str] | None = None
    """The names of those that came from the catalogue. Version 1 does not say, so any may have."""
    entries: list[Entry]


def cell_path(folder: Path, name: str) -> Path:
    return folder / "cells" / f"{name}.json"


def serialised(record: Manifest | Cell) -> str:
    header = {"format": _format(type(record)), "version": VERSION}
    return json.dumps(header | record.model_dump(mode="json")) + "\n"


def load(kind: type[Stored], path: Path) -> Stored:
    return validate(kind, without_header(read_json(path), _format(kind), VERSION, path), path)


def _format(kind: type[BaseModel]) -> str:
    return "qhw-study" if kind is Manifest else "qhw-study-cell"
