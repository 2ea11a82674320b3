"""A request as a folder that any tool can run on a chip, and its result from the counts."""

import io
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any

import cirq
import numpy as np
import sympy

from qhw import saving
from qhw.circuit.angles import Angle, AngleTable, bind
from qhw.circuit.dynamic import unconditioned, with_gates_changed
from qhw.circuit.native import NativeOp
from qhw.compiler import Compiled, plainly_read
from qhw.core import limits
from qhw.core.errors import InputError, require_count
from qhw.core.estimate import Estimate
from qhw.core.files import PathLike
from qhw.core.output_folder import LEDGER, OutputFolder
from qhw.core.records import read_json, refusing_malformed, without_header
from qhw.engines import Reading, from_counts
from qhw.hardware.counts import by_name, count_vector, load_counts
from qhw.simulate import Request, Run, mitigations_of, observables_of

FORMAT, VERSION, MANIFEST = "qhw-job", 1, "job.json"
CONTEXT, MODEL = "context.npz", "model.npz"
_PREDICTION = "prediction.csv"
_CIRCUIT_FILE = re.compile(r"circuit\d+(\.qasm|\.json|-angles\.csv)")
_OWN_ENTRIES = {
    *("format", "version", "device", "how", "circuits"),
    *("shots", "mitigation", "observables", "compiled"),
}

_HOW = (
    "For each entry of circuits, and each line of its angles file, bind the angles (in radians, "
    "after the row's number) to the circuit's inputs, by name or by position, and run it unchanged "
    "for that many shots. Schedule gates as late as possible. Name its counts NAME-ROW, with rows "
    "from 0, or list all counts in that order."
)


def export_request(
    request: Request, folder: PathLike, prediction: np.ndarray | None = None, **extra: Any
) -> Path:
    """Writes native circuits, their angles, the meaning of each bit, and qhw's prediction.

    Args:
        folder: One that holds no job yet.
        prediction: [rows, outputs]; by default the request simulated without shots.
        extra: More entries for job.json.
    """
    return write_job(request, folder, prediction, extra, {})


def job_files(folder: PathLike) -> list[Path]:
    """What the folder holds under the names that a job uses."""
    fixed = (MANIFEST, CONTEXT, MODEL, _PREDICTION, LEDGER)
    return [
        path
        for path in sorted(Path(folder).glob("*"))
        if path.name in fixed or _CIRCUIT_FILE.fullmatch(path.name)
    ]


def room_for_job(folder: PathLike) -> OutputFolder:
    """Refuses unless all that an export could replace is left from an unfinished one."""
    output = OutputFolder(folder)
    if (output.path / MANIFEST).exists():  # it may be running, and its counts need it
        raise InputError(f"{folder} is not empty: it holds a job. Export into another folder.")
    output.require_free(path.name for path in job_files(folder) if path.name != LEDGER)
    return output


def write_job(
    request: Request,
    folder: PathLike,
    prediction: np.ndarray | None,
    extra: Mapping[str, Any],
    attachments: Mapping[str, bytes],
) -> Path:
    """As `export_request`, with more files that the job is not whole without."""
    compiled = request.target
    if not isinstance(compiled, Compiled) or request.shots is None:
        raise InputError("A job for a chip needs a device and a number of shots. Give both.")
    request = request._replace(shots=require_count("shots", request.shots, limits.SHOTS))
    plan, mitigations = request.plan(), mitigations_of(request.mitigation, compiled)
    settings = {"shots": request.shots, "mitigation": mitigations or None}
    settings = saving.to_data(settings | {"observables": request.terms(), "compiled": compiled})
    shares = plan.shares(request.shots)
    _require_storable(extra)
    output = room_for_job(folder)
    values, _ = bind(compiled.symbols, request.params)
    if prediction is None:
        prediction = request._replace(shots=None).simulate(seed=0).value.reshape(len(values), -1)
    prediction = np.asarray(prediction)
    if prediction.ndim != 2 or len(prediction) != len(values):
        raise InputError(f"prediction must be [{len(values)}, outputs], not {prediction.shape}.")
    for name, content in attachments.items():
        output.write(name, content)
    written = {MANIFEST, _PREDICTION, *attachments}
    entries = []
    for index, (run, shots) in enumerate(zip(plan.runs, shares, strict=True)):
        circuit = run.compiled
        variant, angles = _with_plain_inputs(plainly_read(circuit))
        read = [(qubit, "Z") for m in variant.measurements for qubit in m.qubits]
        name = f"circuit{index}"
        files = {
            f"{name}.qasm": variant.to_qasm(),
            f"{name}.json": variant.to_json(),
            f"{name}-angles.csv": _numbered_rows(variant.symbols, angles(values)),
        }
        for file, text in files.items():
            output.write(file, text)
        written.update(files)
        bits = [
            {
                "logical": str(compiled.qubits[qubit]),
                "physical": compiled.device.label(physical),
                "basis": pauli,
            }
            for (qubit, pauli), physical in zip(run.bases or read, circuit.measured, strict=True)
        ]
        entry: dict[str, Any] = dict(zip(("qasm", "cirq", "angles"), files, strict=True))
        entry |= {"rows": len(values), "shots": shots, "fold": run.noise_factor, "bits": bits}
        entries.append({"name": name} | entry)
    outputs = [f"output{k}" for k in range(prediction.shape[1])]
    output.write(_PREDICTION, _numbered_rows(outputs, prediction))
    stale = {path.name for path in job_files(folder)} - written
    everything = {path.relative_to(output.path).as_posix() for path in output.path.rglob("*")}
    output.remove_all_but(everything - stale)
    manifest = {"format": FORMAT, "version": VERSION, "device": compiled.device.name, "how": _HOW}
    manifest |= {"circuits": entries, **extra, **settings}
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
    return without_header(read_json(path), FORMAT, VERSION, path)


def measured_values(folder: PathLike, counts: Any, bit_order: str | None = None) -> Estimate:
    """The request's result from measured counts, through its mitigation, as [rows, outputs].

    Args:
        counts: Those of each circuit by its name, or all in a list; or a JSON file or table of them.
        bit_order: "qiskit" (the first measured bit is last) or "cirq" (it is first). Bit strings
            need it; arrays of bits are in Cirq's order without it.
    """
    manifest = load_manifest(folder)
    with reading_job(folder):
        compiled = saving.from_data({"compiled": manifest["compiled"]})["compiled"]
        terms = manifest["observables"]
        observables = terms and observables_of(terms, compiled.qubits)
        shots = require_count("The job's shots", manifest["shots"], limits.SHOTS)
        plan = Request(compiled, observables, None, shots, manifest["mitigation"]).plan()
        names = _row_names(manifest["circuits"])
        for run, entry in zip(plan.runs, manifest["circuits"], strict=True):
            read = map(compiled.device.label, run.compiled.measured)
            if [bit["physical"] for bit in entry["bits"]] != list(read):
                raise ValueError(f"the bits of {entry['name']} are not those of its circuit")
    given = by_name(load_counts(counts), [name for rows in names for name in rows])

    def reading(run: Run, rows: list[str]) -> Reading:
        width = len(run.compiled.measured)
        seen = np.array([count_vector(given[name], width, {}, bit_order, name) for name in rows])
        # The exported circuit has no invert mask, so its outcomes are renumbered here.
        inverted = cirq.big_endian_bits_to_int(run.compiled.inverted)
        return Reading(
            *from_counts(run.summary, seen[:, np.arange(2**width) ^ inverted]), "measured"
        )

    return plan.combine(map(reading, plan.runs, names), max(map(len, names), default=1))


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


def _row_names(entries: list[dict[str, Any]]) -> list[list[str]]:
    if len({entry["rows"] for entry in entries}) > 1:
        raise ValueError("its circuits differ in their number of rows")
    most = limits.TABLE_CELLS // max(1, len(entries))
    return [
        [f"{e['name']}-{row}" for row in range(require_count("The job's rows", e["rows"], most))]
        for e in entries
    ]


def _with_plain_inputs(compiled: Compiled) -> tuple[Compiled, AngleTable]:
    """Each distinct symbolic angle as a symbol of its own, which every tool can bind.

    Qiskit binds a row by position, with the names sorted as text, so their numbers are padded.
    """
    natives = (op for op in map(unconditioned, compiled.ops) if isinstance(op, NativeOp))
    distinct = dict.fromkeys(angle for op in natives for angle in op.angles if angle.terms)
    digits = len(str(len(distinct) - 1))
    names = {angle: f"a{index:0{digits}}" for index, angle in enumerate(distinct)}

    def plain(angle: Angle) -> Angle:
        return Angle(0.0, ((sympy.Symbol(names[angle]), 1.0),)) if angle.terms else angle

    def with_plain_angles(op: Any) -> Any:
        return op._replace(angles=tuple(map(plain, op.angles))) if isinstance(op, NativeOp) else op

    ops = with_gates_changed(compiled.ops, with_plain_angles)
    return replace(compiled, ops=tuple(ops), symbols=tuple(names.values())), AngleTable(
        list(names), compiled.symbols
    )


def _numbered_rows(columns: Sequence[str], values: np.ndarray) -> str:
    text, numbered = io.StringIO(), np.column_stack([np.arange(len(values)), values])
    np.savetxt(text, numbered, "%.10g", ",", header=",".join(["row", *columns]), comments="")
    return text.getvalue()
