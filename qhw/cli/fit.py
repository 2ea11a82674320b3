"""`qhw fit`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from qhw.cli.counts import BitOrder, ShotsBehind
from qhw.cli.options import Route
from qhw.cli.printing import Json, out, print_json, print_table
from qhw.core.errors import InputError
from qhw.core.files import require_other_file

if TYPE_CHECKING:
    from qhw.device import Device

_SHOTS = 2000
_SHOWN, _SIGNIFICANT = 12, 3


def fit(
    folder: Annotated[Path, typer.Argument(help="For the probes, or with the circuits that ran.")],
    device: Annotated[str, typer.Option(help="A catalogue name or a file.")],
    counts: Annotated[
        Path | None, typer.Argument(help="Each circuit's counts or expectation values, by name.")
    ] = None,
    qubits: Annotated[
        str | None, typer.Option(help="Write probes for these physical qubits, as in 3,4,5.")
    ] = None,
    route: Route = None,
    bit_order: BitOrder = None,
    shots: ShotsBehind = None,
    output: Annotated[Path | None, typer.Option("--out", "-o", help="The fitted device.")] = None,
    as_json: Json = False,
) -> None:
    """Write circuits that probe a chip; then, given their counts or any others, fit its device."""
    import qhw
    from qhw.hardware import read_runs

    if counts is not None:
        if qubits is not None or route is not None:
            raise InputError("--qubits and --route are for writing probes. Leave them out.")
        if output is None:
            raise InputError("Name the file for the fitted device, as in --out fitted.json.")
        require_other_file(output, counts, device, folder)
        chip = qhw.load_device(device)
        _fit(read_runs(folder, counts, chip, shots), chip, bit_order, output, as_json)
    elif qubits is None:
        raise InputError("Give --qubits to write probes into the folder, or counts to fit.")
    elif output is not None or bit_order is not None or shots is not None:
        raise InputError(
            "--out, --bit-order and --shots are for a fit. Give counts, or leave them out."
        )
    else:
        _write_probes(folder, qhw.load_device(device), qubits, route, as_json)


def _write_probes(
    folder: Path, device: "Device", qubits: str, route: str | None, as_json: bool
) -> None:
    from qhw.hardware import bill, named_probes, write_circuits

    ids = {name: id_ for id_ in device.qubit for name in (str(id_), device.label(id_))}
    probes = named_probes(device, [ids.get(q, q) for q in qubits.replace(",", " ").split()])
    total = bill(list(probes.values()), _SHOTS)
    taken = write_circuits(probes, folder, route)
    if as_json:
        print_json(
            {
                "circuits": list(probes),
                "shots": _SHOTS,
                "seconds": total.seconds,
                "cost": total.cost,
            }
        )
        return
    theirs = f" The vendor's files are in {folder / taken}." if taken else ""
    out.print(
        f"Wrote the probes to {folder}: {total}.{theirs}\nRun each unchanged for {_SHOTS:,} shots, "
        "without decoupling or twirling. Save the results in the order of their names, or by name, "
        f"as in {next(iter(probes))}. Then run qhw fit again with that file after the folder, and "
        "with --out.",
        soft_wrap=True,
    )


def _fit(
    runs: object, device: "Device", bit_order: str | None, output: Path, as_json: bool
) -> None:
    from qhw.device import save_device
    from qhw.hardware import fit_and_validate

    found = fit_and_validate(device, runs, bit_order)
    save_device(found.device, output)
    noise_range = found.device.noise_range
    if as_json:
        held_out = None
        if found.fitted and found.calibrated:
            held_out = {"runs": [run.name for run in found.fitted.runs]} | {
                "calibrated": found.calibrated.mean(),
                "fitted": found.fitted.mean(),
                "shot_noise": found.fitted.mean("shot_noise"),
            }
        scales = noise_range and asdict(noise_range)
        figures = [figure._asdict() for figure in found.figures]
        print_json({"held_out": held_out, "noise_range": scales, "figures": figures})
        return
    moved = {one: abs(one.fitted - one.calibrated) / one.stderr for one in found.figures}
    rows = [
        (one.figure, ", ".join(map(device.label, one.qubits)), *(f"{x:.3g}" for x in one[2:]))
        for one in sorted(moved, key=moved.__getitem__, reverse=True)
        if moved[one] > _SIGNIFICANT
    ]
    if rows:
        print_table(["figure", "qubits", "calibrated", "fitted", "±"], rows[:_SHOWN], 2)
    notes = [
        f"{len(rows)} of {len(moved)} figures moved by more than {_SIGNIFICANT} standard errors.",
        found.device.assumptions[-1],
    ]
    if found.fitted and noise_range:
        notes.append(f"Expect noise scales from {noise_range.low:g} to {noise_range.high:g}.")
    out.print(*notes, f"Wrote {output}.", soft_wrap=True)
