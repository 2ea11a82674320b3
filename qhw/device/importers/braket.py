"""Amazon Braket's device properties for IQM, Rigetti and IonQ, as `device.properties.json()`."""

from pathlib import Path

from qhw.core import limits
from qhw.core.errors import InputError, require_count
from qhw.device.fidelity import pauli_from_average
from qhw.device.importers.repair import NANOSECONDS, Row, repaired

_PULSES = {"prx": ("phased_x",), "rx": ("rx90", "rx180"), "gpi": ("gpi2", "gpi")}

# Braket gives no durations for superconducting chips: one-qubit and two-qubit ns, and their basis.
DURATIONS = {
    "iqm": (20.0, 40.0, "those of iqm-client's model of Garnet"),
    "rigetti": (40.0, 80.0, "guesses that no source confirms"),
}


def convert(data: Row, path: Path) -> Row:
    vendor = data["braketSchemaHeader"]["name"].split(".")[2]
    native = [gate.lower() for gate in data["paradigm"].get("nativeGateSet") or ()]
    pulses = next((gates for name, gates in _PULSES.items() if name in native), None)
    if vendor not in (*DURATIONS, "ionq") or pulses is None:
        raise InputError(
            f"it is a {vendor} device with the native gates {native}. qhw reads IQM, Rigetti and "
            "IonQ devices that list prx, rx or gpi."
        )
    return {
        "name": path.stem if path.stem.startswith(vendor) else f"{vendor}-{path.stem}",
        "source": f"Amazon Braket device properties, {path.name}",
        "date": str(data["service"].get("updatedAt") or "")[:10] or None,
        "one_qubit_gates": pulses,
        **(_ion_trap(data, native) if vendor == "ionq" else _superconducting(data, vendor)),
    }


def duration_note(vendor: str) -> str:
    pulse_ns, gate_ns, basis = DURATIONS[vendor]
    return (
        f"No durations are published. One-qubit {pulse_ns:g} ns and two-qubit {gate_ns:g} ns are "
        f"{basis}; the readout time is left out."
    )


def _superconducting(data: Row, vendor: str) -> Row:
    pulse_ns, gate_ns, _ = DURATIONS[vendor]
    assumptions = [duration_note(vendor), "Fidelities are read as average gate fidelities."]
    qubits = {}
    for label, entry in data["standardized"]["oneQubitProperties"].items():
        figures = {f["fidelityType"]["name"]: f["fidelity"] for f in entry["oneQubitFidelity"]}
        fidelity = figures.get(
            "SIMULTANEOUS_RANDOMIZED_BENCHMARKING", figures.get("RANDOMIZED_BENCHMARKING")
        )
        either = 1 - figures["READOUT"] if "READOUT" in figures else None
        qubits[int(label)] = {
            "id": int(label),
            **{f"{t.lower()}_us": _nanoseconds(entry.get(t)) / 1000 for t in ("T1", "T2")},
            "pauli_error": _error(fidelity, 1),
            "duration_ns": pulse_ns,
            # These two hold errors, though their field is named "fidelity".
            "readout_0_to_1": figures.get("READOUT_ERROR_0_TO_1", either),
            "readout_1_to_0": figures.get("READOUT_ERROR_1_TO_0", either),
        }
    if all(qubit["readout_0_to_1"] == qubit["readout_1_to_0"] for qubit in qubits.values()):
        assumptions.append("One readout figure is given, and serves for both directions.")
    couplers: dict[tuple, Row] = {}
    for label, entry in data["standardized"]["twoQubitProperties"].items():
        pair = tuple(sorted(map(int, label.split("-"))))
        for figure in entry["twoQubitGateFidelity"]:
            gate = figure["gateName"].lower()
            if gate in ("cz", "iswap") and qubits.keys() >= set(pair):
                # An uncalibrated gate has the fidelity 0.5.
                error = _error(figure["fidelity"], 2) if figure["fidelity"] > 0.5 else None
                row = {"qubits": pair, "gate": gate, "pauli_error": error, "duration_ns": gate_ns}
                couplers.setdefault((pair, gate), row)
    if not couplers:
        raise InputError("it calibrates no CZ or iSWAP gate.")
    rows = ([row for _, row in sorted(table.items())] for table in (qubits, couplers))
    return {"readout_ns": 0.0, **repaired(next(rows), next(rows), assumptions)}


def _ion_trap(data: Row, native: list[str]) -> Row:
    if "zz" not in native:
        raise InputError(f"its native gates are {native}, and qhw compiles for ion traps with ZZ.")
    timing, means = data["provider"]["timing"], data["provider"]["fidelity"]

    def fidelity(name: str, standardized: str) -> float:
        return (
            means[name]["mean"]
            if name in means
            else data["standardized"][standardized][0]["fidelity"]
        )

    misread = 1 - fidelity("spam", "readoutFidelity")
    qubit = {
        "t1_us": timing["T1"] * 1e6,
        "t2_us": timing["T2"] * 1e6,
        "pauli_error": _error(fidelity("1Q", "singleQubitFidelity"), 1),
        "duration_ns": timing["1Q"] * 1e9,
        "readout_0_to_1": misread,
        "readout_1_to_0": misread,
    }
    error = _error(fidelity("2Q", "twoQubitGateFidelity"), 2)
    coupler = {
        "qubits": "all",
        "gate": "zz",
        "pauli_error": error,
        "duration_ns": timing["2Q"] * 1e9,
    }
    count = require_count("qubitCount", data["paradigm"]["qubitCount"], limits.DEVICE_QUBITS)
    assumptions = [
        "Only device averages are given, so all qubits and pairs are alike.",
        *ION_TRAP_NOTES,
    ]
    qubits = [{"id": index, **qubit} for index in range(count)]
    return {"readout_ns": timing["readout"] * 1e9, **repaired(qubits, [coupler], assumptions)}


ION_TRAP_NOTES = (
    "A ZZ gate of any angle has the error of the maximal one.",
    "Gates on different ions run at the same time.",
)


def _error(fidelity: float | None, qubits: int) -> float | None:
    return None if fidelity is None else pauli_from_average(1 - fidelity, qubits)


def _nanoseconds(time: Row | None) -> float:
    return time["value"] * NANOSECONDS[time["unit"].lower()] if time else 0.0
