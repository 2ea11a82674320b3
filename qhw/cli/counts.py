"""`qhw compare` and `qhw measured`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from qhw.cli.options import Params, Seed, params_of
from qhw.cli.printing import Json, out, print_frame, print_json, print_table
from qhw.core.files import require_other_file

Counts = Annotated[Path, typer.Argument(help="JSON, or a table with the columns bits and count.")]
BitOrder = Annotated[
    str | None,
    typer.Option(help="qiskit if the first measured bit is rightmost, cirq if leftmost."),
]


def compare(
    file: Annotated[Path, typer.Argument(metavar="CIRCUIT", help="What the chip ran.")],
    counts: Counts,
    device: Annotated[str, typer.Option(help="A catalogue name or a file.")],
    bit_order: BitOrder = None,
    param: Params = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Compare a circuit's measured counts with the prediction, and fit the noise scale."""
    import qhw
    from qhw.formats import read_circuit_file
    from qhw.hardware import as_run

    source = read_circuit_file(file)
    found = qhw.compare_counts(
        as_run(source.circuit, qhw.load_device(device), source.physical),
        counts,
        bit_order=bit_order,
        params=params_of(param, source.circuit),
        seed=seed,
    )
    if as_json:
        print_json(asdict(found))
        return
    low, high = found.scale_interval
    rows = {
        "distance to the prediction": f"{found.distance:.4f}",
        "from shot noise alone": f"{found.shot_noise_distance:.4f} (95%: {found.shot_noise_limit:.4f})",
        "best noise scale": f"{found.scale:.2f} (95% from {low:.2f} to {high:.2f})",
        "distance at that scale": f"{found.fitted_distance:.4f}",
    }
    print_table([f"{found.shots:,} shots", ""], rows.items(), text_columns=2)
    how = (
        "taken as written, since it is native"
        if found.as_written
        else "compiled as by qhw compile, so these figures hold only if the chip ran that"
    )
    notes = [f"Distances are total variation distances. The circuit was {how}."]
    if found.simulated_shots:
        notes.append(
            f"It is too wide for an exact prediction, so every figure includes the noise of "
            f"{found.simulated_shots:,} simulated shots."
        )
    if not found.model_fits:
        notes.append("No scale explains these counts, so the interval is widened by the misfit.")
    out.print(" ".join(notes), style="dim", soft_wrap=True)


def measured(
    folder: Annotated[Path, typer.Argument(help="A job that --export wrote.")],
    counts: Counts,
    bit_order: BitOrder = None,
    output: Annotated[
        Path | None, typer.Option("--out", "-o", help="The measured images or predictions.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Score an exported job's measured counts, beside its ideal and noisy predictions."""
    from qhw import roundtrip
    from qhw.hardware import job_files

    require_other_file(output, counts, *job_files(folder))
    found = roundtrip.read_back(folder, counts, bit_order)
    if as_json:
        print_json(found.scores.to_dict())
    else:
        print_frame(found.scores.map("{:.3f}".format).reset_index(names="metric"))
    if output is not None:
        found.write(output)
