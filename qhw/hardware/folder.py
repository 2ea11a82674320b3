"""A request as a folder that any tool can run on a chip, and its result from the counts."""

import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import cirq
import numpy as np
import sympy

from qhw.compiler import Compiled, stored
from qhw.compiler.native import NativeOp
from qhw.compiler.variants import folded, in_bases
from qhw.core.angles import Angle, AngleTable, bind
from qhw.core.errors import InputError
from qhw.core.estimate import Estimate
from qhw.core.files import PathLike, write_atomically
from qhw.core.records import read_json, without_header
from qhw.hardware.counts import count_vector, load_counts
from qhw.simulate.observables import observables_of
from qhw.simulate.request import Request

FORMAT, VERSION, MANIFEST = "qhw-job", 1, "job.json"

_HOW = (
    "For each entry of circuits, and each line of its angles file, bind the angles (in radians) to "
    "the circuit's inputs and run it unchanged for that many shots. Schedule gates as late as "
    "possible. Name its counts NAME-ROW, with rows from 0, or list all counts in that order."
)


def export_request(
    request: Request, folder: PathLike, prediction: np.ndarray | None = None, **extra: Any
) -> Path:
    """Writes native circuits, their angles, the meaning of each bit, and qhw's prediction.

    Args:
        folder: New or empty.
        prediction: [rows, outputs]; by default the request simulated without shots.
        extra: More entries for job.json.
    """
    compiled, folder = request.target, Path(folder)
    if not isinstance(compiled, Compiled) or request.shots is None:
        raise InputError("A job for a chip needs a device and a number of shots. Give both.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not empty. Export into a new folder.")
    values, _ = bind(compiled.symbols, request.params)
    if prediction is None:
        prediction = request._replace(shots=None).simulate(seed=0).value.reshape(len(values), -1)
    entries = []
    for index, (fold, bases, shots) in enumerate(request.circuits()):
        read = [compiled.end.index(qubit) for qubit in compiled.measured]
        variant = in_bases(compiled, bases or tuple((qubit, "Z") for qubit in read))
        variant, angles = _with_plain_inputs(folded(variant, fold))
        name = f"circuit{index}"
        write_atomically(folder / f"{name}.qasm", variant.to_qasm())
        write_atomically(folder / f"{name}.json", variant.to_json())
        _write_rows(folder / f"{name}-angles.csv", variant.symbols, angles(values))
        entries.append(
            {
                **{"name": name, "qasm": f"{name}.qasm", "cirq": f"{name}.json"},
                **{
                    "angles": f"{name}-angles.csv",
                    "rows": len(values),
                    "shots": shots,
                    "fold": fold,
                },
                "bits": [
                    {
                        "logical": str(compiled.qubits[q]),
                        "physical": compiled.device.label(compiled.end[q]),
                        "basis": p,
                    }
                    for q, p in bases or ((qubit, "Z") for qubit in read)
                ],
            }
        )
    _write_rows(
        folder / "prediction.csv", [f"output{k}" for k in range(prediction.shape[1])], prediction
    )
    manifest = {"format": FORMAT, "version": VERSION, "device": compiled.device.name, "how": _HOW}
    manifest |= {
        "circuits": entries,
        "shots": request.shots,
        "mitigation": request.mitigation,
        **extra,
    }
    manifest |= {"observables": request.terms(), "compiled": stored.compiled_to_data(compiled)}
    write_atomically(
        folder / MANIFEST, json.dumps(manifest, indent=1)
    )  # last: it marks the folder whole
    return folder


def load_manifest(folder: PathLike) -> dict[str, Any]:
    path = Path(folder) / MANIFEST
    if not path.is_file():
        raise InputError(f"{folder} is not an exported job: it has no {MANIFEST}.")
    return without_header(read_json(path), FORMAT, VERSION, path)


def measured_values(folder: PathLike, counts: Any, bit_order: str | None = None) -> Estimate:
    """The request's result from measured counts, through its mitigation, as [rows, outputs].

    Args:
        counts: Those of each circuit by its name, or all in a list; or a JSON file or table of them.
        bit_order: For bit strings, "qiskit" (the first measured bit is rightmost) or "cirq".
    """
    manifest = load_manifest(folder)
    compiled, terms = stored.compiled_from_data(manifest["compiled"]), manifest["observables"]
    observables = terms and observables_of(terms, compiled.qubits)
    job = Request(compiled, observables, None, manifest["shots"], manifest["mitigation"]).job()
    names = [
        [f"{entry['name']}-{row}" for row in range(entry["rows"])] for entry in manifest["circuits"]
    ]
    given = _by_name(load_counts(counts), [name for rows in names for name in rows])
    value, variance = job.constants, np.zeros(())
    for run, rows in zip(job.runs, names, strict=True):
        width = len(run.summary.program.readout)
        seen = np.array([count_vector(given[name], width, ["m"], bit_order, name) for name in rows])
        if run.bases is None:  # the exported circuit has no invert mask
            seen = seen[:, np.arange(2**width) ^ cirq.big_endian_bits_to_int(compiled.inverted)]
        mean, square = run.summary.sampled(seen)
        spread = np.maximum(square - mean**2, 0) / np.maximum(
            seen.sum(axis=1, keepdims=True) - 1, 1
        )
        value, variance = value + run.weight * mean, variance + run.weight**2 * spread
    return Estimate(value, np.sqrt(variance), "measured")


def _by_name(counts: Any, names: list[str]) -> Mapping[str, Any]:
    if isinstance(counts, Sequence | np.ndarray):
        if len(counts) != len(names):
            raise InputError(
                f"The job has {len(names):,} circuits, and there are counts for {len(counts):,}. "
                f"Name each, as in {names[0]}."
            )
        return dict(zip(names, counts, strict=True))
    if not isinstance(counts, Mapping):
        raise InputError(
            "counts must map each circuit's name to its counts, or list them in order."
        )
    missing, foreign = (
        [n for n in names if n not in counts],
        sorted(map(str, counts.keys() - set(names))),
    )
    problems = [
        f"{what} {', '.join(found[:5])}" + f" and {len(found) - 5:,} more" * (len(found) > 5)
        for what, found in (
            ("Counts are missing for", missing),
            ("The job has no circuit", foreign),
        )
        if found
    ]
    if problems:
        raise InputError(". ".join(problems) + ".")
    return counts


def _with_plain_inputs(compiled: Compiled) -> tuple[Compiled, AngleTable]:
    """Each distinct symbolic angle as a symbol of its own, which every tool can bind."""
    names: dict[Angle, str] = {}

    def plain(angle: Angle) -> Angle:
        if not angle.terms:
            return angle
        return Angle(0.0, ((sympy.Symbol(names.setdefault(angle, f"a{len(names)}")), 1.0),))

    ops = [
        op._replace(angles=tuple(map(plain, op.angles))) if isinstance(op, NativeOp) else op
        for op in compiled.ops
    ]
    return replace(compiled, ops=tuple(ops), symbols=tuple(names.values())), AngleTable(
        list(names), compiled.symbols
    )


def _write_rows(path: Path, columns: Sequence[str], values: np.ndarray) -> None:
    text, numbered = io.StringIO(), np.column_stack([np.arange(len(values)), values])
    np.savetxt(text, numbered, "%.10g", ",", header=",".join(["row", *columns]), comments="")
    write_atomically(path, text.getvalue())
