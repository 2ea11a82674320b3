"""`qhw devices`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from qhw.cli.printing import Json, out, print_json, print_table
from qhw.core.errors import InputError
from qhw.core.files import require_other_file

app = typer.Typer(help="The catalogue of chips, and your own calibrations.", no_args_is_help=True)


@app.command("list")
def list_devices(as_json: Json = False) -> None:
    """List the bundled chips, with their median errors."""
    from qhw.device import device_names, load_device, summary

    found = [summary(load_device(name)) for name in device_names()]
    if as_json:
        print_json(found)
        return
    errors = ("one_qubit_error", "two_qubit_error", "readout_error")
    print_table(
        ["device", "date", "gate", "qubits", "1q error", "2q error", "readout"],
        (
            [s["name"], s["date"], " ".join(s["two_qubit_gates"]), s["live_qubits"]]
            + [f"{s[error]:.1e}" for error in errors]
            for s in found
        ),
        text_columns=3,
    )


@app.command()
def show(
    name: Annotated[str, typer.Argument(help="A catalogue name or a file.")],
    picture: Annotated[
        Path | None, typer.Option("--out", "-o", help="Also save the map, as .png, .svg or .pdf.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Print a chip's summary and assumptions, and draw its error map."""
    from qhw.cli.chip_map import print_map
    from qhw.device import configuration_beside, load_device, summary
    from qhw.device.display import HOW_TO_READ, summary_rows

    require_other_file(picture, name, configuration_beside(Path(name)))
    device = load_device(name)
    if picture is not None:
        from qhw.device.chart import error_map, save_figure

        save_figure(error_map(device), picture)
    if as_json:
        print_json(summary(device))
        return
    for name, shown in summary_rows(device):
        out.print(f"{name:<19}{shown}", soft_wrap=True)
    out.print(f"{HOW_TO_READ}\n", style="dim")
    print_map(device)
    for assumption in device.assumptions:
        out.print(f"Assumed: {assumption}", soft_wrap=True)


@app.command("import")
def import_device(
    file: Annotated[Path, typer.Argument(help="A vendor's calibration file.")],
    output: Annotated[Path, typer.Option("--out", "-o", help="The qhw device file to write.")],
    name: Annotated[str | None, typer.Option(help="The device's name in results.")] = None,
    configuration: Annotated[Path | None, typer.Option(help="IBM's configuration file.")] = None,
) -> None:
    """Convert a vendor's calibration into qhw's readable device file."""
    from qhw.device import configuration_beside, load_device, save_device

    require_other_file(output, file, configuration or configuration_beside(file))
    if name is not None and not name.strip():
        raise InputError("--name must not be empty.")
    device = load_device(file, configuration)
    device = replace(device, name=name or device.name)
    save_device(device, output)
    out.print(
        f"Wrote {device.name}, with {len(device.live_qubits)} live qubits, to {output}",
        soft_wrap=True,
    )
    for assumption in device.assumptions:
        out.print(f"Assumed: {assumption}", soft_wrap=True)
