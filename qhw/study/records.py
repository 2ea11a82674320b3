"""What a study's folder holds: study.json says which cells it has, and cells/ holds one file each."""

import datetime
import json
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from qhw.adapters.interface import Metric, Model, Score
from qhw.core.records import read_json, validate, without_header
from qhw.hardware import Bill
from qhw.verdicts import Interval, Kept, Settling

VERSION = 2
MANIFEST = "study.json"
IDEAL, CHANCE, CLASSICAL = "ideal", "chance", "classical"
"""What the device column says for a run without noise, one on random bits, and a baseline."""

RETRAINED = "retrained"
"""And for an ideal run of another training."""

CellName = Annotated[str, Field(pattern=r"^[0-9a-f]+$")]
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


class Remedy(BaseModel):
    """A change that a search confirmed, with its own verdict on chips that have drifted.

    Attributes:
        changes, code: What to do, in words and as a line of Python.
        kept: The share of quality, with its interval across the range of noise. None without a signal.
    """

    changes: str
    code: str
    device: str
    shots: int
    verdict: str
    kept: Kept | None
    bill: Bill


class Finding(BaseModel):
    """What a search found for one verdict. None stands for a step that did not run.

    Attributes:
        blame: What each source at each qubit or coupler costs the metric. It is empty if the loss
            is within the scatter.
        breaks_at, loses_tenth, below_baseline: The noise scales at which that happens.
        needed_errors: Median error rates at which the model would survive, each with today's.
        tried, too_slow: How many remedies were simulated, and how many the effort did not pay for.
        stopped: The error that ended the search early.
    """

    model_config = ConfigDict(ser_json_inf_nan="strings")

    device: str
    noise: str
    shots: int
    blame: list[tuple[str, tuple[int, ...], float]] | None = None
    breaks_at: Interval | None = None
    loses_tenth: float | None = None
    below_baseline: Interval | None = None
    settled_by: Settling | None = None
    remedies: list[Remedy] | None = None
    needed_errors: dict[str, tuple[float, float]] = {}
    tried: int = 0
    too_slow: int = 0
    stopped: str | None = None


class Cell(BaseModel):
    """The unit of work and of storage: one condition or all baselines for one seed, or a search."""

    model_config = Finding.model_config  # before pydantic 2.14, only the outermost model's counts

    rows: list[Row]
    finding: Finding | None = None
    versions: dict[str, str]
    calibrated: datetime.date | None


class Entry(BaseModel):
    """One model of the study.

    Attributes:
        cells: The names of the files of the runs that the study lists.
        further_cells: Those of the runs that its verdicts need besides, and of its searches. None
            in a folder from before verdicts spanned the range of noise.
        retrains: The mitigations that train anew.
    """

    model: str
    variant: str
    title: str
    description: str
    settings: dict[str, Any]
    metrics: dict[str, Metric]
    also_judged_on: list[str] = []
    baseline: str | None
    cells: list[CellName]
    further_cells: list[CellName] | None = None
    retrains: list[str] = ["noise-aware"]  # the only one in folders that do not say
    skipped: str | None = None

    @property
    def judged_on(self) -> list[str]:
        return [next(iter(self.metrics)), *self.also_judged_on]


class Manifest(BaseModel):
    name: str
    versions: dict[str, str]
    margin: float
    devices: list[dict[str, Any]]
    catalogued: list[str] | None = None
    """The names of those that came from the catalogue. Version 1 does not say, so any may have."""
    entries: list[Entry]


def entry_of(model: Model, cells: list[str], further_cells: list[str]) -> Entry:
    return Entry(
        model=model.model,
        variant=model.variant,
        title=model.TITLE,
        description=model.describe(),
        settings=model.model_dump(mode="json", exclude=set(model.PATHS)),
        metrics=model.reported_metrics(),
        also_judged_on=list(model.ALSO_JUDGED_ON),
        baseline=model.BASELINE,
        cells=cells,
        further_cells=further_cells,
        retrains=list(model.RETRAINS),
        skipped=model.why_unavailable(),
    )


def cell_path(folder: Path, name: str) -> Path:
    return folder / "cells" / f"{name}.json"


def serialised(record: Manifest | Cell) -> str:
    header = {"format": _format(type(record)), "version": VERSION}
    return json.dumps(header | record.model_dump(mode="json")) + "\n"


def load(kind: type[Stored], path: Path) -> Stored:
    return validate(kind, without_header(read_json(path), _format(kind), VERSION, path), path)


def _format(kind: type[BaseModel]) -> str:
    return "qhw-study" if kind is Manifest else "qhw-study-cell"
