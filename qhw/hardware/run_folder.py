"""A folder of native circuits, one to a file, and the results that go with them by name."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from qhw.circuit.angles import natural_key
from qhw.compiler import Compiled
from qhw.core.errors import InputError, QhwError
from qhw.core.files import PathLike
from qhw.core.output_folder import OutputFolder
from qhw.device import Device
from qhw.formats import read_circuit_file
from qhw.hardware.as_run import as_run
from qhw.hardware.counts import by_name, load_counts
from qhw.hardware.submitting import job_route, program_name


def write_circuits(
    circuits: Mapping[str, Compiled], folder: PathLike, route: str | None = None
) -> str | None:
    """Each as NAME.qasm and, for Cirq, as NAME.json, in a folder that holds no circuits yet.

    Returns:
        The route whose files are in the subfolder of its name, if one can take the circuits.
    """
    output, files = OutputFolder(folder), dict[str, str]()
    route = job_route(list(circuits.values()), route)
    for name, circuit in circuits.items():
        files |= {f"{name}.qasm": circuit.to_qasm(), f"{name}.json": circuit.to_json()}
        if route is not None:
            files[program_name(route, name, None)] = circuit.export(route)
    for file in _files(output.path, ".qasm").values():
        if files.get(file.name, "").encode() != file.read_bytes():  # its counts may be on the way
            raise InputError(f"{folder} holds other circuits, such as {file.name}. Use another.")
    output.require_free(files)
    for name, text in files.items():
        output.write(name, text)
    return route


def read_runs(
    folder: PathLike, results: PathLike, device: Device, shots: int | None = None
) -> dict[str, tuple[Compiled, Any, int | None]]:
    """Every NAME.qasm or .qpy, and each of Cirq's NAME.json that the results name, with its result."""
    if not Path(folder).is_dir():
        raise InputError(f"{folder} is no folder. Give one that holds the circuits that ran.")
    given = load_counts(results)
    named = given if isinstance(given, Mapping) else ()
    files = {name: file for name, file in _files(folder, ".json").items() if name in named}
    files |= _files(folder, ".qpy") | _files(folder, ".qasm")
    if not files:
        raise InputError(
            f"{folder} has no .qasm or .qpy file, and no .json file that {results} names."
        )
    names = sorted(files, key=natural_key)
    given = by_name(given, names)
    if texts := [name for name in names if isinstance(given[name], str)]:
        raise InputError(f"{results} has text for {texts[0]}, not counts or expectation values.")
    return {name: (_native(files[name], device), given[name], shots) for name in names}


def _files(folder: PathLike, suffix: str) -> dict[str, Path]:
    visible = (file for file in sorted(Path(folder).glob("[!.]*")) if file.is_file())
    return {file.stem: file for file in visible if file.suffix.lower() == suffix}


def _native(file: Path, device: Device) -> Compiled:
    source = read_circuit_file(file)
    try:
        compiled = as_run(source.circuit, device, source.physical)
    except QhwError as error:
        error.args = (f"{file}: {error}",)
        raise
    if compiled.given is None:
        raise InputError(f"{file} is not native on {device.name}. Give the circuit as it ran.")
    return compiled
