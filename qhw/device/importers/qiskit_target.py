"""A Qiskit `Target`, rewritten as backend properties. It does not say whose chip it is."""

from pathlib import Path
from typing import Any

from qhw.core.errors import InputError
from qhw.device.families import IQM, UNCHECKED
from qhw.device.importers import ibm
from qhw.device.importers.repair import Row, figure
from qhw.device.service import Service

_PULSES = {"sx": ("sx", "x"), "u2": ("sx", "x"), "r": ("phased_x",)}  # u2 is sx's older name
_OTHER_GATES = ("cx", "ecr", "cz", "rzz", "reset")


def convert(target: Any, path: Path) -> Row:
    names = set(target.operation_names)
    pulse = next((name for name in _PULSES if name in names), None)
    if pulse is None or not target.num_qubits or not target.qubit_properties:
        raise InputError(
            "it has no calibration of a chip with sx or r pulses. Give a calibrated backend, or "
            "describe the chip with qhw.what_if_device."
        )
    if target.num_qubits > 1 and names.isdisjoint(("cx", "ecr", "cz")):
        raise InputError(
            f"it has the gates {sorted(names)}, and qhw needs cx, ecr or cz of a Target."
        )
    gates = [
        {"gate": "sx" if name == pulse else name, "qubits": qubits, "parameters": _gate(entry)}
        for name in (pulse, *_OTHER_GATES)
        for qubits, entry in _entries(target, name).items()
    ]
    readouts = _entries(target, "measure")
    qubits = [_qubit(own, readouts.get((at,))) for at, own in enumerate(target.qubit_properties)]
    configuration = {
        "n_qubits": target.num_qubits,
        "basis_gates": names,
        "supported_instructions": names,
        "coupling_map": [gate["qubits"] for gate in gates],
        "dt": target.dt and float(f"{target.dt * 1e9:.15g}"),
        "timing_constraints": vars(target.timing_constraints()),
    }
    # IQM's counts its qubits from 0 too, but names them as the chip does.
    ids = [int(name.removeprefix("QB")) for name in getattr(target, "iqm_component_to_idx", ())]
    fields = ibm.convert({"qubits": qubits, "gates": gates}, path, configuration, ids)
    notes = [note for note in fields["assumptions"] if pulse != "r" or note != ibm.X_AS_SX]
    return fields | {
        "source": f"Qiskit Target, {path.name}",
        "one_qubit_gates": _PULSES[pulse],
        "assumptions": [
            "A Target has one readout error for both directions, and no static ZZ or layer fidelity.",
            *notes,
        ],
        "scheduling": "early" if ids else "late",
        "noise_range": IQM if ids else UNCHECKED,
        "service": Service(),
    }


def _entries(target: Any, name: str) -> dict[tuple[int, ...], Any]:
    listed = target[name].items() if name in target.operation_names else ()
    return {qubits: entry for qubits, entry in listed if qubits is not None}


def _gate(entry: Any, kind: str = "gate") -> list[Row]:
    if entry is None:
        return []
    return [figure(f"{kind}_error", entry.error), figure(f"{kind}_length", entry.duration, "s")]


def _qubit(own: Any, readout: Any) -> list[Row]:
    times = [figure("T1", own.t1, "s"), figure("T2", own.t2, "s")] if own else []
    return times + _gate(readout, "readout")
