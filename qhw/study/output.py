"""results.csv, report.html, and their figures and tables as files, from a study's stored results."""

import base64
import io
import re
from pathlib import Path
from typing import Any

import jinja2
import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure

from qhw.core.files import write_atomically
from qhw.core.tables import write_csv
from qhw.study.comparison import Comparison, score_table
from qhw.study.plots import blame_map, noise_curves
from qhw.study.results import Entry, Results, Row
from qhw.study.verdict import verdict_table

TABLE, REPORT = OUTPUTS = ("results.csv", "report.html")

_MOST_MAPPED_QUBITS = 60
_LATEX_SIGNS = {"±": r"$\pm$", "×": r"$\times$", "–": "--"}


def write_outputs(results: Results) -> None:
    """Writes both files, figures/*.svg and tables/*.csv and *.tex into the study's folder."""
    write_csv(results.folder / TABLE, results.table())
    verdicts = _saved_table(verdict_table(results.verdicts()), results.folder, "verdicts")
    pairs = enumerate(zip(results.manifest.entries, results.rows, strict=True), 1)
    sections = [_section(results, number, entry, rows) for number, (entry, rows) in pairs if rows]
    costs = (row.cost for rows in results.rows for row in rows if row.cost)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("qhw.study", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("report.html.jinja").render(
        results=results,
        study=results.manifest,
        verdicts=verdicts,
        sections=sections,
        billing=list(dict.fromkeys(note for cost in costs for note in cost.bill.assumptions)),
    )
    write_atomically(results.folder / REPORT, page)


def _section(results: Results, number: int, entry: Entry, rows: list[Row]) -> dict[str, Any]:
    comparison, name = Comparison(rows), f"{number}-{entry.model}"
    ideal, *headline = comparison.headline()
    firsts = [row for place in headline if (row := comparison.first(place, comparison.shots[-1]))]
    return {
        "entry": entry,
        "comparison": comparison,
        "firsts": firsts,
        "table": score_table(entry, comparison, [ideal, *comparison.calibrated()]),
        "whole": _saved_table(
            score_table(entry, comparison, [ideal, *comparison.noisy]), results.folder, name
        ),
        "curves": comparison.noisy
        and _saved_figure(noise_curves(entry, comparison), results.folder, name),
        "maps": [
            _saved_figure(
                blame_map(row, results.devices[row.device]), results.folder, f"{name}-{row.device}"
            )
            for row in firsts
            if row.blame and row.cost and row.cost.qubits <= _MOST_MAPPED_QUBITS
        ],
        "cross_check": max(
            (row.cross_check for row in rows if row.cross_check is not None), default=None
        ),
    }


def _saved_table(table: pd.DataFrame, folder: Path, name: str) -> pd.DataFrame:
    write_csv(folder / "tables" / f"{_safe(name)}.csv", table)
    styled = table.style.format(escape="latex").format_index(escape="latex", axis=1).hide()
    write_atomically(
        folder / "tables" / f"{_safe(name)}.tex",
        styled.to_latex(hrules=True).translate(str.maketrans(_LATEX_SIGNS)),
    )
    return table


def _saved_figure(figure: Figure, folder: Path, name: str) -> str:
    """Also returns it in base 64. The same figure gives the same bytes."""
    file = io.BytesIO()
    with mpl.rc_context({"svg.hashsalt": "qhw"}):
        figure.savefig(file, format="svg", metadata={"Date": None})
    write_atomically(folder / "figures" / f"{_safe(name)}.svg", file.getvalue())
    return base64.b64encode(file.getvalue()).decode()


def _safe(name: str) -> str:
    return re.sub(r"[^\w-]", "_", name)[:100]
