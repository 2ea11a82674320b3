"""A request as a folder that any tool can run on a chip, and its result from the counts."""

import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from qhw import saving
from qhw.circuit.angles import AngleTable, bind
from qhw.compiler import Compiled, plainly_read
from qhw.core import limits
from qhw.core.errors import InputError, require_count
from qhw.core.estimate import Estimate
from qhw.core.files import PathLike
from qhw.core.output_folder import LEDGER, OutputFolder
from qhw.core.records import read_json, refusing_malformed, without_header
from qhw.formats.routes import ROUTES, Batch, with_plain_inputs
from qhw.hardware.job_results import job_readings
from qhw.hardware.submitting import (
    JobPart,
    inputs_name,
    job_route,
    listed_jobs,
    parts_of_jobs,
    program_name,
    require_few,
    vendors_batch,
)
from qhw.simulate import Request, mitigations_of, observables_of

FORMAT, VERSION, MANIFEST = "qhw-job", 2, "job.json"
CONTEXT, MODEL = "context.npz", "model.npz"
_PREDICTION = "prediction.csv"
_CIRCUIT_FILE = re.compile(r"circuit\d+(\.qasm|\.json|-angles\.csv)")
_VENDORS_FILE = re.compile(r"circuit\d+((-\d+)?\.(qasm|json)|-inputs\.csv)")
_OWN_ENTRIES = {
    *("format", "version", "device", "route", "how", "circuits", "jobs"),
    *("shots", "mitigation", "observables", "compiled"),
}

_HOW = (
    "Each entry of jobs fits the chip's limits. For each of its parts, and each row from the first "
    "of rows up to the second, run the circuit's program unchanged for the part's shots. Bind that "
    "row of its inputs (in radians, after the row's number), or put the row in the program's name. "
    "Keep the results in that order, or name them NAME-ROW. Other tools can run qasm or cirq, with "
    "the inputs in angles."
)


def export_request(
    request: Request,
    folder: PathLike,
    prediction: np.ndarray | None = None,
    *,
    route: str | None = None,
    **extra: Any,
) -> Path:
    """Writes native circuits, their angles, the meaning of each bit, and qhw's prediction.

    Args:
        folder: One that holds no job yet.
        prediction: [rows, outputs]; by default the request simulated without shots.
        route: As in `Compiled.export`. A device that no vendor has gets no vendor's files.
        extra: More entries for job.json.
    """
    return write_job(request, folder, prediction, extra, {}, route)


def job_files(folder: PathLike) -> list[Path]:
    """What the folder holds under the names that a job uses."""
    fixed = (MANIFEST, CONTEXT, MODEL, _PREDICTION, LEDGER)
    vendors = (path for route in ROUTES for path in sorted(Path(folder, route).glob("*")))
    return [
        path
        for path in sorted(Path(folder).glob("*"))
        if path.name in fixed or _CIRCUIT_FILE.fullmatch(path.name)
    ] + [path for path in vendors if _VENDORS_FILE.fullmatch(path.name)]


def _names_in(folder: PathLike, files: Iterable[Path]) -> set[str]:
    return {path.relative_to(folder).as_posix() for path in files}


def room_for_job(folder: PathLike) -> OutputFolder:
    """Refuses unless all that an export could replace is left from an unfinished one."""
    output = OutputFolder(folder)
    if (output.path / MANIFEST).exists():  # it may be running, and its counts need it
        raise InputError(f"{folder} is not empty: it holds a job. Export into another folder.")
    output.require_free(sorted(_names_in(folder, job_files(folder)) - {LEDGER}))
    return output


def write_job(
    request: Request,
    folder: PathLike,
    prediction: np.ndarray | None,
    extra: Mapping[str, Any],
    attachments: Mapping[str, bytes],
    route: str | None = None,
) -> Path:
    """As `export_request`, with more files that the job is not whole without."""
    compiled = request.target
    if not isinstance(compiled, Compiled) or request.shots is None:
        raise InputError("A job for a chip needs a device and a number of shots. Give both.")
    each = require_count("shots", request.shots, limits.SHOTS)
    request = request._replace(shots=each)
    plan, mitigations = request.plan(), mitigations_of(request.mitigation, compiled)
    settings = {"shots": request.shots, "mitigation": mitigations or None}
    settings = saving.to_data(settings | {"observables": request.terms(), "compiled": compiled})
    shares = plan.shots_of_runs(each)
    _require_storable(extra)
    output = room_for_job(folder)
    values, _ = bind(compiled.symbols, request.params)
    plain = [_with_plain_inputs(plainly_read(run.compiled)) for run in plan.runs]
    variants, names = [one for one, _ in plain], [f"circuit{at}" for at in range(len(plain))]
    route = job_route(variants or [compiled], route)
    jobs = listed_jobs(variants, names, shares, len(values))
    batches = [vendors_batch(one, route, angles(values)) for one, angles in plain] if route else []
    require_few("files", sum(programs.size for programs in batches))
    if prediction is None:
        prediction = request._replace(shots=None).simulate(seed=0).value.reshape(len(values), -1)
    prediction = np.asarray(prediction)
    if prediction.ndim != 2 or len(prediction) != len(values):
        raise InputError(f"prediction must be [{len(values)}, outputs], not {prediction.shape}.")
    written = {MANIFEST}

    def write(name: str, content: str | bytes) -> None:
        output.write(name, content)
        written.add(name)

    for name, content in attachments.items():
        write(name, content)
    entries = []
    for index, (run, shots) in enumerate(zip(plan.runs, shares, strict=True)):
        circuit, (variant, angles), name = run.compiled, plain[index], names[index]
        read = [(qubit, "Z") for m in variant.measurements for qubit in m.qubits]
        files = {
            f"{name}.qasm": variant.to_qasm(),
            f"{name}.json": variant.to_json(),
            f"{name}-angles.csv": _numbered_rows(variant.symbols, angles(values)),
        }
        for file, text in files.items():
            write(file, text)
        bits = [
            {
                "logical": str(compiled.qubits[qubit]),
                "physical": compiled.device.label(physical),
                "basis": pauli,
            }
            for (qubit, pauli), physical in zip(run.bases or read, circuit.measured, strict=True)
        ]
        entry: dict[str, Any] = dict(zip(("qasm", "cirq", "angles"), files, strict=True))
        entry |= _write_batch(write, route, name, batches[index]) if route else {}
        entry |= {"rows": len(values), "shots": shots, "fold": run.noise_factor, "bits": bits}
        entries.append({"name": name} | entry)
    outputs = [f"output{k}" for k in range(prediction.shape[1])]
    write(_PREDICTION, _numbered_rows(outputs, prediction))
    stale = _names_in(folder, job_files(folder)) - written
    output.remove_all_but(_names_in(folder, output.path.rglob("*")) - stale)
    manifest = {"format": FORMAT, "version": VERSION, "device": compiled.device.name, "how": _HOW}
    manifest |= {"route": route, "circuits": entries, "jobs": jobs, **extra, **settings}
    output.write(MANIFEST, json.dumps(manifest, indent=1))  # last: it marks the folder whole
    return output.path


def reading_job(folder: PathLike) -> AbstractContextManager[None]:
    """Turns what goes wrong with a job's stored entries into an error that names the job."""
    return refusing_malformed(f"The job in {folder} is damaged, and must be exported again")


def load_manifest(folder: PathLike) -> dict[str, Any]:
    path = Path(folder) / MANIFEST
    if not path.is_file():
        raise InputError(
            f"{folder} has no {MANIFEST}, so it is no job, or its export did not finish."
        )
    data = read_json(path)
    manifest = without_header(data, FORMAT, VERSION, path)
    if data["version"] == 1:  # where entries of these names could only be the user's own
        return manifest | {"route": None, "jobs": None}
    return manifest


def jobs_to_submit(folder: PathLike) -> Iterator[list[JobPart]]:
    """What to send to the vendor, in jobs that each fit its limits. Keep their results in order."""
    manifest = load_manifest(folder)
    with reading_job(folder):
        if manifest["route"] is None:
            raise InputError(
                f"The job in {folder} has no files for a vendor. Export it again with route=."
            )
    return _reading(folder, parts_of_jobs(folder, manifest))


def _reading(folder: PathLike, jobs: Iterator[list[JobPart]]) -> Iterator[list[JobPart]]:
    with reading_job(folder):
        yield from jobs


def measured_values(folder: PathLike, counts: Any, bit_order: str | None = None) -> Estimate:
    """The request's result from measured counts, through its mitigation, as [rows, outputs].

    Args:
        counts: The vendor's results in the order of the jobs, or the counts of each circuit by its
            name; or a file or a folder of either.
        bit_order: "qiskit" (the first measured bit is last) or "cirq" (it is first). Only plain bit
            strings need it; arrays of bits are in Cirq's order without it.
    """
    manifest = load_manifest(folder)
    with reading_job(folder):
        compiled = saving.from_data({"compiled": manifest["compiled"]})["compiled"]
        terms = manifest["observables"]
        observables = terms and observables_of(terms, compiled.qubits)
        shots = require_count("The job's shots", manifest["shots"], limits.SHOTS)
        plan = Request(compiled, observables, None, shots, manifest["mitigation"]).plan()
        entries, jobs = manifest["circuits"], manifest["jobs"]
        for run, entry in zip(plan.runs, entries, strict=True):
            read = map(compiled.device.label, run.compiled.measured)
            if [bit["physical"] for bit in entry["bits"]] != list(read):
                raise ValueError(f"the bits of {entry['name']} are not those of its circuit")
    readings = job_readings(counts, bit_order, entries=entries, jobs=jobs, runs=plan.runs)
    return plan.combine(readings, max((len(reading.value) for reading in readings), default=1))


def _require_storable(extra: Mapping[str, Any]) -> None:
    for name, value in extra.items():
        if name in _OWN_ENTRIES:
            raise InputError(
                f"{name}= is {MANIFEST}'s own entry. Set it in the request, or rename it."
            )
        try:
            json.dumps(value)
        except (TypeError, ValueError) as error:
            raise InputError(f"{name}= cannot be stored in {MANIFEST}: {error}.") from error


def _with_plain_inputs(compiled: Compiled) -> tuple[Compiled, AngleTable]:
    ops, names, angles = with_plain_inputs(compiled.ops, compiled.symbols)
    return replace(compiled, ops=tuple(ops), symbols=names), angles


def _write_batch(
    write: Callable[[str, str], None], route: str, name: str, programs: Batch
) -> dict[str, Any]:
    """Returns where the files are, for the circuit's entry."""
    row = None
    for row, text in programs.programs:
        write(program_name(route, name, row), text)
    inputs = inputs_name(route, name) if row is None else None
    if inputs:
        write(inputs, _numbered_rows(programs.inputs, programs.values))
    return {"program": program_name(route, name, row if row is None else "{row}"), "inputs": inputs}


def _numbered_rows(columns: Sequence[str], values: np.ndarray) -> str:
    text, numbered = io.StringIO(), np.column_stack([np.arange(len(values)), values])
    np.savetxt(text, numbered, "%.10g", ",", header=",".join(["row", *columns]), comments="")
    return text.getvalue()
