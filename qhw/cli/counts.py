"""`qhw compare` and `qhw measured`."""

from dataclasses import asdict
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from qhw.cli.options import Params, Seed, params_of
from qhw.cli.printing import Json, out, print_frame, print_json, print_table
from qhw.core.errors import InputError
from qhw.core.files import require_other_file

if TYPE_CHECKING:
    from qhw.hardware import RunsComparison

_COLUMNS = {
    "ideal_distance": "without noise",
    "distance": "predicted",
    "shot_noise": "shot noise",
    "unexplained": "unexplained",
}
_MOST_ROWS = 10

Counts = Annotated[
    Path, typer.Argument(help="Results or counts: JSON, a folder of it, or a table.")
]
BitOrder = Annotated[
    str | None,
    typer.Option(
        help="For bare counts: qiskit if the first measured bit is rightmost, cirq if leftmost, "
        "ionq for its decimal keys."
    ),
]
ShotsBehind = Annotated[
    int | None, typer.Option("--shots", min=1, help="Behind probabilities, as IonQ gives.")
]


def compare(
    file: Annotated[Path, typer.Argument(metavar="CIRCUIT", help="What ran: a file or a folder.")],
    counts: Counts,
    device: Annotated[str, typer.Option(help="A catalogue name or a file.")],
    bit_order: BitOrder = None,
    shots: ShotsBehind = None,
    param: Params = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Compare measured counts or expectation values with the prediction."""
    import qhw
    from qhw.formats import read_circuit_file
    from qhw.hardware import as_run, is_expectations, load_counts, read_runs

    chip = qhw.load_device(device)
    if file.is_dir():
        _refuse_for_runs(param, seed)
        _print_runs(
            qhw.compare_runs(read_runs(file, counts, chip, shots), bit_order=bit_order), as_json
        )
        return
    source, result = read_circuit_file(file), load_counts(counts)
    if is_expectations(result):
        _refuse_for_runs(param, seed)
        run = as_run(source.circuit, chip, source.physical), result, shots
        _print_runs(qhw.compare_runs({file.stem: run}, bit_order=bit_order), as_json)
        return
    found = qhw.compare_counts(
        as_run(source.circuit, chip, physical=True) if source.physical else source.circuit,
        result,
        chip,
        bit_order=bit_order,
        params=params_of(param, source.circuit),
        shots=shots,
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


def _refuse_for_runs(param: list[str] | None, seed: int) -> None:
    if param or seed:
        raise InputError("--param and --seed are for the counts of one circuit. Leave them out.")


def _print_runs(found: "RunsComparison", as_json: bool) -> None:
    runs = [{"run": run.name} | {key: getattr(run, key) for key in _COLUMNS} for run in found.runs]
    mean = {key: found.mean(key) for key in _COLUMNS}
    if as_json:
        runs = [row | {"in_parts": run.in_parts} for row, run in zip(runs, found.runs, strict=True)]
        print_json({"runs": runs, "mean": mean, "qubits": [q._asdict() for q in found.qubits]})
        return
    worst = sorted(runs, key=itemgetter("unexplained"), reverse=True)[:_MOST_ROWS]
    rows = [*worst, {"run": f"mean of {len(runs):,}"} | mean]
    print_table(
        ["run", *_COLUMNS.values()], ([r["run"], *(f"{r[k]:.4f}" for k in _COLUMNS)] for r in rows)
    )
    if found.qubits:
        out.print()
        print_table(
            ["qubit", "⟨Z⟩ less predicted, mean", "root mean square"],
            ((q.qubit, f"{q.bias:+.4f}", f"{q.rms:.4f}") for q in found.qubits[:_MOST_ROWS]),
        )
    notes = [
        "Total variation distances, or mean errors of expectation values, the worst first.",
        "qhw fit can learn from what is unexplained.",
    ]
    if any(run.in_parts for run in found.runs):
        notes.insert(1, "A wide circuit's are means over a few neighbouring bits at a time.")
    out.print(*notes, style="dim", soft_wrap=True)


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
