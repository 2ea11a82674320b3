"""`qhw study`."""

import textwrap
from collections import Counter
from dataclasses import asdict
from functools import reduce
from operator import add
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from qhw.cli.printing import Json, errors, out, print_frame, print_json, progress_display
from qhw.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from qhw.study import Results

app = typer.Typer(help="Compare models with and without a chip's noise.", no_args_is_help=True)

_WIDEST_TEXT = 100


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
        list[str] | None, typer.Option(help="Replaces every model's devices; may be repeated.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the cells and the bill, and run nothing.")
    ] = False,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Run what a study's folder lacks, print its tables, and write results.csv and report.html.

    Exits with 1 if a cell failed.
    """
    from qhw.study import load_study, preview_study, run_study

    if dry_run and scheduler is not None:
        raise InputError("--dry-run runs nothing, so it takes no --scheduler. Leave one out.")
    changes: dict[str, Any] = {"seeds": seed, "devices": device or None}
    loaded = load_study(
        study, **{key: value for key, value in changes.items() if value is not None}
    )
    if dry_run:
        _show_preview(preview_study(loaded, folder), as_json)
        return
    with progress_display() as progress:
        results = run_study(loaded, folder, progress, scheduler=scheduler)
    _show(results, as_json)


@app.command()
def report(
    folder: Annotated[Path, typer.Argument(help="A study's folder.")], as_json: Json = False
) -> None:
    """Print a finished study's tables, and write results.csv and report.html again."""
    from qhw.study import load_results, write_outputs

    results = load_results(folder)
    write_outputs(results)
    _show(results, as_json)


@app.command("list")
def list_studies() -> None:
    """List the bundled studies."""
    from qhw.core.files import bundled, read_text

    for path in sorted(bundled("studies").glob("*.toml")):
        out.print(f"{path.stem:<18}{read_text(path).splitlines()[0].lstrip('# ')}", soft_wrap=True)


def _show_preview(cells: "pd.DataFrame", as_json: bool) -> None:
    if as_json:
        print_json(
            [
                row | {"bill": row["bill"] and asdict(row["bill"])}
                for row in cells.to_dict("records")
            ]
        )
        return
    shown = cells.map(lambda cell: "" if cell is None else str(cell))
    print_frame(shown.loc[:, shown.ne("").any()], text_columns=len(cells.columns))
    counts = Counter(status.split(":")[0].split(".")[0] for status in cells["status"])
    out.print("\n" + ", ".join(f"{count} {status}" for status, count in counts.items()))
    out.print("Not listed: the runs at the ends of each range of noise, and any searches.")
    real = cells[(cells["noise_scale"] == 1) & (cells["without"] == "") & cells["bill"].notna()]
    real = real[real["noise"] == ""] if "noise" in real else real
    for name, bills in real.groupby("device")["bill"]:
        out.print(
            f"The cells at noise scale 1 on the real {name}: {reduce(add, bills)}", soft_wrap=True
        )
    for note in dict.fromkeys(note for bill in real["bill"] for note in bill.assumptions):
        out.print(f"Assumed: {note}", style="dim", soft_wrap=True)


def _show(results: "Results", as_json: bool) -> None:
    from qhw.study import OUTPUTS, Comparison, model_title, opening, score_table, verdict_table

    if as_json:
        print_json(results.table().to_dict("records"))
    else:
        for entry, rows in zip(results.manifest.entries, results.rows, strict=True):
            if (comparison := Comparison(rows)).shots:
                out.print(f"\n{model_title(entry)}", style="bold")
                print_frame(
                    score_table(
                        entry, comparison, comparison.headline()[:1] + comparison.calibrated()
                    )
                )
        out.print()
        print_frame(verdict_table(results.verdicts()).iloc[:, :5], text_columns=2)
        for verdicts in filter(None, results.verdicts_by_entry):
            out.print(f"\n{verdicts[0].title}", style="bold")
            for text, code in opening(verdicts):
                out.print(textwrap.fill(text, min(out.width, _WIDEST_TEXT)))
                if code:
                    out.print(f"    {code}", style="cyan", soft_wrap=True)
    notes = errors if as_json else out
    for entry in results.manifest.entries:
        if (trainer := entry.settings.get("trainer")) and not entry.skipped:
            notes.print(f"\nThe trainer of {entry.model} was {trainer}.", markup=False)
    for note in results.skips():
        notes.print(f"\n{note}", style="yellow", soft_wrap=True)
    notes.print(
        "\nWrote " + " and ".join(str(results.folder / name) for name in OUTPUTS), soft_wrap=True
    )
    for note in results.failures():
        errors.print(f"Error: {note}", soft_wrap=True)
    raise typer.Exit(1 if results.failures() else 0)
