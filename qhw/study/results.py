"""A finished study, read back from its folder."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from qhw.core import display
from qhw.core.errors import InputError
from qhw.core.files import PathLike
from qhw.core.records import read_json
from qhw.device import Device, device_from_dict
from qhw.study.records import CHANCE, MANIFEST, Cell, Entry, Finding, Manifest, Row, cell_path, load
from qhw.study.summary import opening, verdict_table
from qhw.study.titles import model_title
from qhw.study.verdict import Verdict, verdicts_of

COLUMNS = [
    *("model", "variant", "device", "noise_scale", "shots", "mitigation", "seed"),
    *("metric", "value", "stderr", "without", "noise"),
]
_SHOWN_COLUMNS = 7  # of the table of verdicts, in a notebook: up to the best remedy


@dataclass(frozen=True, repr=False)
class Results:
    """A study folder's contents: the manifest and, for each of its entries, the following.

    Attributes:
        rows: The runs that the study lists.
        further: The runs that its verdicts and searches took besides.
        findings: What its searches found.
    """

    folder: Path
    manifest: Manifest
    rows: list[list[Row]]
    further: list[list[Row]] = field(default_factory=list)
    findings: list[list[Finding]] = field(default_factory=list)

    def __repr__(self) -> str:
        return (
            f"<Results of {self.manifest.name} in {self.folder}: {sum(map(len, self.rows)):,} runs>"
        )

    def _repr_html_(self) -> str:
        parts = [display.title(f"Study {self.manifest.name}, in {self.folder}")]
        parts += map(display.paragraph, self.failures() + self.skips())
        table = verdict_table(self.verdicts()).iloc[:, :_SHOWN_COLUMNS]
        parts.append(display.table(list(table.columns), table.values, _SHOWN_COLUMNS))
        entries = zip(self.manifest.entries, self.verdicts_by_entry, strict=True)
        for entry, verdicts in islice(entries, display.MOST_ROWS):
            said = [display.paragraph(p.text) + display.code(p.code) for p in opening(verdicts)]
            parts += [display.folded(model_title(entry), *said)] if said else []
        return display.view(*parts)

    def table(self) -> pd.DataFrame:
        """One row for each number, as in results.csv."""
        records = [
            dict(row) | {"model": entry.model, "metric": metric} | score._asdict()
            for entry, rows in zip(self.manifest.entries, self.rows, strict=True)
            for row in rows
            for metric, score in row.scores.items()
        ]
        table = pd.DataFrame(records, columns=COLUMNS).drop_duplicates(ignore_index=True)
        return table if table["noise"].ne("").any() else table.drop(columns="noise")

    @cached_property
    def devices(self) -> dict[str, Device]:
        """The calibrations as they were when the study ran."""
        found = (device_from_dict(data, self.folder / MANIFEST) for data in self.manifest.devices)
        return {device.name: device for device in found}

    def verdicts(self) -> list[Verdict]:
        """One for each model, device, noise of the study's own and shot count."""
        return [verdict for of_entry in self.verdicts_by_entry for verdict in of_entry]

    @cached_property
    def verdicts_by_entry(self) -> list[list[Verdict]]:
        return [
            verdicts_of(*stored, self.devices, self.manifest.margin) for stored in self.by_entry()
        ]

    def by_entry(self) -> list[tuple[Entry, list[Row], list[Row], list[Finding]]]:
        """Each with its rows, its further rows and its findings."""
        nothing: list[list[Any]] = [[] for _ in self.rows]
        parts = self.rows, self.further or nothing, self.findings or nothing
        return list(zip(self.manifest.entries, *parts, strict=True))

    def failures(self) -> list[str]:
        """The cells that went wrong, and how. The next run tries them again."""
        notes = (
            f"{entry.model} {entry.variant} failed on {row.device}. {row.failed}"
            for entry, rows, further, _ in self.by_entry()
            for row in rows + further
            if row.failed
        )
        return list(dict.fromkeys(notes))

    def skips(self) -> list[str]:
        """What did not run, and why."""
        notes = []
        for entry, rows, _, findings in self.by_entry():
            notes += [
                f"The search for {entry.model} on {found.device} stopped early. {found.stopped}"
                for found in findings
                if found.stopped
            ]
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
    names = [n for entry in manifest.entries for n in entry.cells + (entry.further_cells or [])]
    if missing := sum(not cell_path(folder, name).is_file() for name in names):
        raise InputError(
            f"{folder} lacks {missing} of its {len(names)} cells. Run the study again to finish it."
        )
    rows = [
        [row for name in entry.cells for row in _rows(cell_path(folder, name), entry)]
        for entry in manifest.entries
    ]
    cells = [
        [load(Cell, cell_path(folder, name)) for name in entry.further_cells or ()]
        for entry in manifest.entries
    ]
    further = [[row for cell in of_entry for row in cell.rows] for of_entry in cells]
    findings = [[cell.finding for cell in of_entry if cell.finding] for of_entry in cells]
    return Results(folder, manifest, rows, further, findings)


def _rows(path: Path, entry: Entry) -> list[Row]:
    """Version 1 stored a cross-check of exactly 0 where no second engine ran, but for fusion."""
    rows = load(Cell, path).rows
    for row in rows:
        if row.cross_check == 0 and entry.model != "fusion" and read_json(path)["version"] == 1:
            row.cross_check = None
    return rows
