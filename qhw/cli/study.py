"""`qhw study`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from qhw.cli.printing import Json, errors, out, print_json, print_table, progress_display

if TYPE_CHECKING:
    from qhw.study import Results

app = typer.Typer(help="Compare models with and without a chip's noise.", no_args_is_help=True)


@app.command()
def run(
    study: Annotated[str, typer.Argument(help="A bundled study, such as quick, or a TOML file.")],
    folder: Annotated[
        Path | None, typer.Option("--out", "-o", help="Where to write; by default results/NAME.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, max=2**32 - 1, help="Replaces the study's seeds.")
    ] = None,
    device: Annotated[
        list[str] | None, typer.Option(help="Replaces the study's devices; may be repeated.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Run a study, print its table, and write results.csv and report.html."""
    from qhw.core.records import validate
    from qhw.study import Study, load_study, run_study

    fields = dict(load_study(study))
    fields |= {
        "seeds": fields["seeds"] if seed is None else seed,
        "devices": device or fields["devices"],
    }
    with progress_display() as progress:
        results = run_study(validate(Study, fields, study), folder, progress)
    _show(results, as_json)


@app.command()
def report(
    folder: Annotated[Path, typer.Argument(help="A study's folder.")], as_json: Json = False
) -> None:
    """Print a finished study's table, and write results.csv and report.html again."""
    from qhw.study import load_results, write_outputs

    results = load_results(folder)
    write_outputs(results)
    _show(results, as_json)


def _show(results: "Results", as_json: bool) -> None:
    from qhw.study.comparison import Comparison, formatted
    from qhw.study.output import OUTPUTS

    if as_json:
        print_json(results.table().to_dict("records"))
    for entry, rows in zip(results.manifest.entries, results.rows, strict=True):
        if as_json or not rows:
            continue
        comparison = Comparison(rows)
        places = comparison.headline()
        out.print(f"\n{entry.model}: {entry.variant}", style="bold")
        print_table(
            ["metric", "shots", *map(str, places)],
            (
                [metric, shots, *(formatted(comparison.score(metric, p, shots)) for p in places)]
                for metric in entry.metrics
                for shots in comparison.shots
            ),
        )
        for baseline in comparison.baselines:
            scores = {metric: comparison.score(metric, baseline) for metric in entry.metrics}
            shown = ", ".join(f"{metric} {formatted(s)}" for metric, s in scores.items() if s)
            out.print(f"{baseline}: {shown}", style="dim")
    notes = errors if as_json else out
    for note in results.skips():
        notes.print(f"\n{note}", style="yellow", soft_wrap=True)
    notes.print(
        "\nWrote " + " and ".join(str(results.folder / name) for name in OUTPUTS), soft_wrap=True
    )
