"""Amazon Braket's device properties for IQM, Rigetti and IonQ, as `device.properties.json()`."""

import math
from pathlib import Path
from typing import Any

from qhw.core import limits
from qhw.core.errors import InputError, require_count
from qhw.device.families import IQM, UNCHECKED
from qhw.device.feedback import FEEDBACK_NS
from qhw.device.fidelity import jitter_khz, pauli_from_average
from qhw.device.importers.repair import (
    Row,
    forget_perfect_gates,
    listing,
    measured,
    nanoseconds,
    readout_errors,
    repaired,
)
from qhw.device.terms import BRAKET_TASK_USD

_PULSES = {"prx": ("phased_x",), "rx": ("rx90", "rx180"), "gpi": ("gpi2", "gpi")}
_MAKERS = {"iqm": "IQM", "rigetti": "Rigetti", "ionq": "IonQ"}

# Braket gives no durations for superconducting chips: one-qubit and two-qubit ns, and their basis.
DURATIONS = {
    "iqm": (20.0, 40.0, "those of iqm-client's model of Garnet"),
    "rigetti": (40.0, 80.0, "guesses that no source confirms"),
}
FEED_FORWARD = (
    f"A mid-circuit measurement and its feedback are taken to last {FEEDBACK_NS:g} ns together. So "
    "is a reset, which is made of them and fails as often as the qubit's readout."
)
NO_ECHO = "T2 is a Ramsey time, and no echo's is given, so decoupling is taken to undo none of it."


def convert(data: Row, path: Path) -> Row:
    vendor = data["braketSchemaHeader"]["name"].split(".")[2]
    native = [gate.lower() for gate in data["paradigm"].get("nativeGateSet") or ()]
    pulses = next((gates for name, gates in _PULSES.items() if name in native), None)
    if vendor not in _MAKERS or pulses is None:
        raise InputError(
            f"it is a {vendor} device with the native gates {native}. qhw reads IQM, Rigetti and "
            "IonQ devices that list prx, rx or gpi."
        )
    date = str(data["service"].get("updatedAt") or "")[:10] or None
    return {
        "name": path.stem if path.stem.startswith(vendor) else f"{vendor}-{path.stem}",
        "source": f"Amazon Braket device properties, {path.name}",
        "date": date,
        "service": _service(data, vendor, date),
        "one_qubit_gates": pulses,
        "noise_range": IQM if vendor == "iqm" else UNCHECKED,
        **(_ion_trap(data, native) if vendor == "ionq" else _superconducting(data, vendor, native)),
    }


def _service(data: Row, vendor: str, date: Any) -> Row:
    """Without program sets, each circuit is a task of its own."""
    fewest, most = data["service"].get("shotsRange") or (1, None)
    sets = (data.get("action") or {}).get("braket.ir.openqasm.program_set") or {}
    cost = data["service"].get("deviceCost") or {}
    price = {
        "per_shot": cost.get("price"),
        "per_job": BRAKET_TASK_USD,
        "source": f"{_MAKERS[vendor]}'s chip on Amazon Braket, with Braket's fee for a task",
        "date": date,
    }
    return {
        "min_shots": max(fewest, 1),
        "max_shots": most,
        "max_job_circuits": sets.get("maximumExecutables", 1),
        "max_job_shots": sets.get("maximumTotalShots"),
        "source": "the device's properties on Amazon Braket",
        "date": date,
        "price": price if cost.get("unit") == "shot" else None,
    }


def duration_note(vendor: str) -> str:
    pulse_ns, gate_ns, basis = DURATIONS[vendor]
    return (
        f"No durations are published. One-qubit {pulse_ns:g} ns and two-qubit {gate_ns:g} ns are "
        f"{basis}; the readout time is left out."
    )


def _superconducting(data: Row, vendor: str, native: list[str]) -> Row:
    pulse_ns, gate_ns, _ = DURATIONS[vendor]
    assumptions = [duration_note(vendor), "Fidelities are read as average gate fidelities."]
    qubits = {
        int(label): {"id": int(label), "duration_ns": pulse_ns, **_qubit(entry)}
        for label, entry in data["standardized"]["oneQubitProperties"].items()
    }
    echoes = ((data.get("provider") or {}).get("properties") or {}).get("one_qubit") or {}
    echoes_us = {
        id_: 1e6 * (measured((echoes.get(str(id_)) or {}).get("T2_echo")) or 0) for id_ in qubits
    }
    assumptions += split_dephasing(qubits, echoes_us if vendor == "iqm" else {})
    if all(qubit["readout_0_to_1"] == qubit["readout_1_to_0"] for qubit in qubits.values()):
        assumptions.append("One readout figure is given, and serves for both directions.")
    benchmarks: dict[tuple, list[Row]] = {}
    for label, entry in data["standardized"]["twoQubitProperties"].items():
        pair = tuple(sorted(map(int, label.split("-"))))
        for figure in entry["twoQubitGateFidelity"]:
            gate = figure["gateName"].lower()
            if gate in ("cz", "iswap") and qubits.keys() >= set(pair):
                benchmarks.setdefault((pair, gate), []).append(figure)
    if not benchmarks:
        raise InputError("it calibrates no CZ or iSWAP gate.")
    graph = (data["paradigm"].get("connectivity") or {}).get("connectivityGraph") or {}
    offered = {frozenset((int(a), int(b))) for a, others in graph.items() for b in others}
    couplers = [
        {
            "qubits": pair,
            "gate": gate,
            "pauli_error": _benchmarked_error(figures, 2),
            "duration_ns": gate_ns,
            "dead": gate not in native or bool(offered and frozenset(pair) not in offered),
        }
        for (pair, gate), figures in sorted(benchmarks.items())
    ]
    forget_perfect_gates(couplers)
    rows = [row for _, row in sorted(qubits.items())]
    times = {"readout_ns": 0.0}
    if {"measure_ff", "cc_prx"} <= set(native):
        times |= {"reset_ns": FEEDBACK_NS, "feedback_ns": FEEDBACK_NS}
        assumptions.append(FEED_FORWARD)
    return {**times, "scheduling": "early", **repaired(rows, couplers, assumptions)}


def split_dephasing(qubits: dict[int, Row], echoes_us: dict[int, float]) -> list[str]:
    """Their T2 is a Ramsey time. Where an echo's is given too, the gap is slow detuning."""
    without_echo = []
    for id_, qubit in qubits.items():
        if not echoes_us.get(id_):
            without_echo.append(qubit)
            continue
        ramsey_us, echo_us = qubit["t2_us"], min(echoes_us[id_], 2 * (qubit["t1_us"] or math.inf))
        qubit["t2_us"] = echo_us
        qubit["jitter_khz"] = jitter_khz(ramsey_us, echo_us) if ramsey_us else 0.0
    if len(without_echo) == len(qubits):
        return [NO_ECHO]
    return [f"On qubits {listing(without_echo)}: {NO_ECHO}"] if without_echo else []


def _qubit(entry: Row) -> Row:
    listed = entry["oneQubitFidelity"]
    readout = {_kind(f): fraction(f["fidelity"]) for f in listed if "READOUT" in _kind(f)}
    either = readout.get("READOUT")
    return {
        "t1_us": _microseconds(entry, "T1"),
        "t2_us": _microseconds(entry, "T2"),
        "pauli_error": _benchmarked_error([f for f in listed if "BENCHMARKING" in _kind(f)], 1),
        # The two directions hold errors, though their field is named "fidelity".
        **readout_errors(
            readout.get("READOUT_ERROR_0_TO_1"),
            readout.get("READOUT_ERROR_1_TO_0"),
            1 - either if either else None,
        ),
    }


def _benchmarked_error(figures: list[Row], qubits: int) -> float | None:
    """From a gate's benchmarks, a simultaneous one first, since gates run side by side.

    One that failed or was not run has a fidelity of 0, 0.5 or 1, or a standard error of 1. Such a
    figure counts only if there is no other.
    """

    def rank(figure: Row) -> tuple[bool, bool, bool]:
        fidelity = _fidelity(figure)
        return fidelity > 0.5, fidelity < 1, _kind(figure).startswith("SIMULTANEOUS")

    given = [figure for figure in figures if fraction(figure["fidelity"]) is not None]
    if not given:
        return None
    fidelity = _fidelity(max(given, key=rank))
    return None if fidelity <= 0.5 and qubits == 2 else _error(fidelity, qubits)


def _fidelity(figure: Row) -> float:
    fidelity = float(figure["fidelity"])
    return min(fidelity, 0.5) if figure.get("standardError") == 1 else fidelity


def _kind(figure: Row) -> str:
    return (figure.get("fidelityType") or {}).get("name", "")


def _ion_trap(data: Row, native: list[str]) -> Row:
    if "zz" not in native:
        raise InputError(f"its native gates are {native}, and qhw compiles for ion traps with ZZ.")
    timing, means = data["provider"]["timing"], data["provider"]["fidelity"]

    def fidelity(name: str, standardized: str) -> float:
        found = fraction((means.get(name) or {}).get("mean"))
        for figure in (data.get("standardized") or {}).get(standardized) or ():
            found = found or fraction(figure["fidelity"])
        if not found:
            raise InputError(f"it gives no {name} fidelity, and qhw will not invent one.")
        return found

    def seconds(name: str) -> float:
        if not (found := measured(timing.get(name))):
            raise InputError(f"it gives no time for {name}, and qhw will not invent one.")
        return found

    misread = 1 - fidelity("spam", "readoutFidelity")
    qubit = {
        "t1_us": seconds("T1") * 1e6,
        "t2_us": seconds("T2") * 1e6,
        "pauli_error": _error(fidelity("1Q", "singleQubitFidelity"), 1),
        "duration_ns": seconds("1Q") * 1e9,
        "readout_0_to_1": misread,
        "readout_1_to_0": misread,
    }
    error = _error(fidelity("2Q", "twoQubitGateFidelity"), 2)
    coupler = {
        "qubits": "all",
        "gate": "zz",
        "pauli_error": error,
        "duration_ns": seconds("2Q") * 1e9,
    }
    count = require_count("qubitCount", data["paradigm"]["qubitCount"], limits.DEVICE_QUBITS)
    assumptions = [
        "Only device averages are given, so all qubits and pairs are alike.",
        *ION_TRAP_NOTES,
    ]
    qubits = [{"id": index, **qubit} for index in range(count)]
    return {"readout_ns": seconds("readout") * 1e9, **repaired(qubits, [coupler], assumptions)}


ION_TRAP_NOTES = (
    "A ZZ gate of any angle has the error of the maximal one.",
    "Gates on different ions run at the same time.",
)


def _error(fidelity: float, qubits: int) -> float:
    return pauli_from_average(1 - fidelity, qubits)


def fraction(value: Any) -> float | None:
    number = measured(value)
    if number is not None and number > 1:
        raise InputError(f"it has a fidelity of {number:g}. Give fractions, not percentages.")
    return number


def _microseconds(entry: Row, name: str) -> float | None:
    time = entry.get(name) or {}
    found = nanoseconds(name, time.get("value"), time.get("unit"))
    return found and found / 1000
