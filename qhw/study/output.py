"""results.csv and report.html, from a study's stored results."""

import base64
import io

import jinja2
import matplotlib as mpl
from matplotlib.figure import Figure

from qhw.core.files import write_atomically
from qhw.study.comparison import Comparison, formatted
from qhw.study.plots import noise_curves
from qhw.study.results import Results

TABLE, REPORT = OUTPUTS = ("results.csv", "report.html")


def write_outputs(results: Results) -> None:
    """Writes both files into the study's folder."""
    table = results.table()
    for column in ("variant", "device"):  # a spreadsheet would run these as formulas
        table[column] = table[column].replace(r"^([=+\-@\t\r])", r"'\1", regex=True)
    write_atomically(
        results.folder / TABLE, table.to_csv(index=False, float_format="%.6g", lineterminator="\n")
    )
    write_atomically(results.folder / REPORT, _report(results))


def _report(results: Results) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("qhw.study", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["score"] = formatted
    sections = [
        (
            entry,
            comparison := Comparison(rows),
            _svg(noise_curves(entry, comparison)) if comparison.devices else None,
        )
        for entry, rows in zip(results.manifest.entries, results.rows, strict=True)
        if rows
    ]
    template = environment.get_template("report.html.jinja")
    return template.render(study=results.manifest, sections=sections, skips=results.skips())


def _svg(figure: Figure) -> str:
    """In base 64, and the same bytes for the same figure."""
    file = io.BytesIO()
    with mpl.rc_context({"svg.hashsalt": "qhw"}):
        figure.savefig(file, format="svg", metadata={"Date": None})
    return base64.b64encode(file.getvalue()).decode()
