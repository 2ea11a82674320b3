"""results.csv, report.html, and their figures and tables as files, from a study's stored results."""

import base64
import io
from typing import Any

import jinja2
import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure

from qhw.core.tables import csv_text
from qhw.study.comparison import Comparison, score_table
from qhw.study.folder import (
    REPORT,
    TABLE,
    VERDICTS,
    figure_name,
    output_folder,
    stem_of,
    table_names,
)
from qhw.study.methods import how_checked, methods_paragraph
from qhw.study.plots import blame_map, noise_curves
from qhw.study.records import MANIFEST, Entry, Row
from qhw.study.results import Results
from qhw.study.summary import details, opening, remedy_table, verdict_table
from qhw.study.titles import model_title
from qhw.study.verdict import Verdict

Files = dict[str, str | bytes]
"""Contents by name."""

_MOST_MAPPED_QUBITS = 60
_LEAST_PLOTTED_SCALE = 0.1  # of those that a search tried
_LATEX_SIGNS = {"±": r"$\pm$", "×": r"$\times$", "–": "--", "é": r"\'e"}


def write_outputs(results: Results) -> None:
    """Writes both files, figures/*.svg and tables/*.csv and *.tex into the study's folder.

    It removes those of the study's earlier forms, and refuses to overwrite a file of the user's.
    """
    folder = output_folder(results.folder, results.manifest)
    files: Files = {TABLE: csv_text(results.table())}
    verdicts = _saved_table(verdict_table(results.verdicts()), files, VERDICTS)
    pairs = enumerate(zip(results.by_entry(), results.verdicts_by_entry, strict=True), 1)
    sections = [
        _section(results, files, stem_of(number, entry), entry, rows, further, found)
        for number, ((entry, rows, further, _), found) in pairs
        if rows
    ]
    costs = (row.cost for rows in results.rows for row in rows if row.cost)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("qhw.study", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    files[REPORT] = environment.get_template("report.html.jinja").render(
        results=results,
        study=results.manifest,
        verdicts=verdicts,
        sections=sections,
        methods=methods_paragraph(results),
        how_checked=how_checked,
        billing=list(dict.fromkeys(note for cost in costs for note in cost.bill.assumptions)),
    )
    for name, content in files.items():
        folder.write(name, content)
    folder.remove_all_but([MANIFEST, *files])


def _section(
    results: Results,
    files: Files,
    stem: str,
    entry: Entry,
    rows: list[Row],
    further: list[Row],
    verdicts: list[Verdict],
) -> dict[str, Any]:
    comparison = Comparison(rows)
    ideal, *headline = comparison.headline()
    as_calibrated = (place for place in headline if not place.noise)
    firsts = [
        row for place in as_calibrated if (row := comparison.first(place, comparison.shots[-1]))
    ]
    plotted = [row for row in further if row.noise_scale >= _LEAST_PLOTTED_SCALE]
    narrow = {row.device for row in firsts if row.cost and row.cost.qubits <= _MOST_MAPPED_QUBITS}
    # For each device, at the fewest shots that show where its errors hurt.
    blamed = {
        v.device: (v.blame, "the loss" if v.blames_metric else "the error")
        for v in sorted(verdicts, key=lambda v: -v.shots)
        if v.device in narrow and v.blame and v.blame.terms
    }
    return {
        "entry": entry,
        "title": model_title(entry),
        "opening": opening(verdicts),
        "verdicts": [(v, details(v), remedy_table(v)) for v in verdicts],
        "comparison": comparison,
        "firsts": firsts,
        "table": score_table(entry, comparison, [ideal, *comparison.calibrated()]),
        "whole": _saved_table(
            score_table(entry, comparison, [ideal, *comparison.noisy]), files, stem
        ),
        "curves": comparison.noisy
        and _saved_figure(
            noise_curves(entry, Comparison(rows + plotted)), files, figure_name(stem)
        ),
        "maps": [
            _saved_figure(blame_map(*shown), files, figure_name(stem, device))
            for device, shown in blamed.items()
        ],
        "cross_check": max(
            (row.cross_check for row in rows if row.cross_check is not None), default=None
        ),
    }


def _saved_table(table: pd.DataFrame, files: Files, stem: str) -> pd.DataFrame:
    csv, tex = table_names(stem)
    styled = table.style.format(escape="latex").format_index(escape="latex", axis=1).hide()
    files[csv] = csv_text(table)
    files[tex] = styled.to_latex(hrules=True).translate(str.maketrans(_LATEX_SIGNS))
    return table


def _saved_figure(figure: Figure, files: Files, name: str) -> str:
    """Also returns it in base 64. The same figure gives the same bytes."""
    file = io.BytesIO()
    with mpl.rc_context({"svg.hashsalt": "qhw"}):
        figure.savefig(file, format="svg", metadata={"Date": None})
    files[name] = file.getvalue()
    return base64.b64encode(file.getvalue()).decode()
