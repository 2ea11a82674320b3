"""Google's calibration, as `cirq.to_json` writes a `cirq_google.Calibration`."""

import datetime
import math
import re
from collections import defaultdict
from pathlib import Path

from qhw.core.errors import InputError
from qhw.device.feedback import RESET_NOTE
from qhw.device.importers.repair import Row, listing, repaired

Site = tuple[int, ...]
Metrics = dict[str, dict[tuple[Site, ...], float]]

_PULSE_NS = 25.0
_RESET_NS = 160.0  # in the specification of Willow, the one chip with a CZ and with a reset
_WILLOW_US = {"t1_us": 70.0, "t2_us": 49.0}  # the medians of 2024-08-16
_MISREADINGS = ("p00_error", "p11_error", "zero_error", "one_error")
_INFERRED_CZ = "cz_inferred_gate_error_pauli"
# qhw's name for a gate: Google's name, and its duration in Google's device specifications.
_GATES = {"cz": ("cz", 42.0), "syc": ("sycamore", 12.0), "sqrt_iswap": ("sqrt_iswap", 32.0)}


def convert(data: Row, path: Path) -> Row:
    snapshot = data["metrics"] if isinstance(data["metrics"], dict) else data
    metrics: Metrics = defaultdict(dict)
    for metric in snapshot["metrics"]:
        value = (metric.get("values") or [{}])[0].get("doubleVal")
        if value is None or not metric.get("targets"):
            continue
        name, value = metric["name"], float(value)
        # What was not measured is NaN or negative, or 0 where no gate or lifetime can be.
        signed, may_be_zero = "_entangler_" in name, name.endswith(_MISREADINGS)
        if math.isfinite(value) and (signed or value > 0 or (value == 0 and may_be_zero)):
            sites = sorted(tuple(map(int, t.lstrip("q").split("_"))) for t in metric["targets"])
            metrics[name].setdefault(tuple(sites), value)

    every_site = sorted({site for values in metrics.values() for key in values for site in key})
    if not every_site:
        raise InputError("it holds no qubit metrics.")
    qubits = {site: _qubit(index, site, metrics) for index, site in enumerate(every_site)}
    couplers = [row for gate in _GATES for row in _couplers(gate, qubits, metrics)]
    if not couplers:
        raise InputError("it holds no XEB Pauli error for a CZ, Sycamore or sqrt-iSWAP gate.")

    durations = {row["gate"]: row["duration_ns"] for row in couplers}
    readout_ns = 600 if "cz" in durations else 4000
    assumptions = [
        "The calibration holds no durations. Those of Google's chips with these gates are used: "
        f"one-qubit {_PULSE_NS:g} ns, {', '.join(f'{g} {t:g} ns' for g, t in durations.items())}, "
        f"readout {readout_ns} ns.",
    ]
    if metrics[_INFERRED_CZ] and not any(qubit["t2_us"] for qubit in qubits.values()):
        assumptions.append(_assume_lifetimes(list(qubits.values())))
    else:
        assumptions.append(
            "The calibration holds no T2. It is derived from T1 and the incoherent one-qubit error."
        )
    if not metrics[_INFERRED_CZ]:
        assumptions.append(
            "A two-qubit error is the error of an XEB cycle less its two one-qubit gates."
        )
    if "cz" in durations:
        assumptions += [f"A reset takes {_RESET_NS:g} ns, as on Willow.", RESET_NOTE]
    if negative := [row for row in couplers if row["pauli_error"] == 0]:
        assumptions.append(
            f"That leaves nothing on couplers {listing(negative)}, which get relaxation only."
        )
    return {
        "name": "google-" + re.split(r"[_\-. ]", path.stem.lower())[0],
        "source": f"Google calibration, {path.name}",
        "date": _date(snapshot, path),
        "qubit_type": "grid",
        "one_qubit_gates": ("phased_xz",),
        "readout_ns": readout_ns,
        "scheduling": "moments",
        "reset_ns": _RESET_NS if "cz" in durations else None,
        **repaired(list(qubits.values()), couplers, assumptions),
    }


def _assume_lifetimes(qubits: list[Row]) -> str:
    """Google's current metrics have none, and without them waiting would be free."""
    for qubit in qubits:
        t1_us = qubit["t1_us"] or _WILLOW_US["t1_us"]
        qubit.update(t1_us=t1_us, t2_us=min(_WILLOW_US["t2_us"], 2 * t1_us))
    return (
        "Lifetimes that the calibration lacks are Willow's medians of 2024: T1 {t1_us:g} µs and T2 "
        "{t2_us:g} µs.".format_map(_WILLOW_US)
    )


def _qubit(index: int, site: Site, metrics: Metrics) -> Row:
    def figure(*names: str) -> float | None:
        found = [metrics[name][site,] for name in names if (site,) in metrics[name]]
        return next(filter(None, found), 0.0) if found else None

    t1_us = figure("single_qubit_idle_t1_micros")
    incoherent = figure("single_qubit_rb_incoherent_error_per_gate")
    t2_us = None
    if t1_us and incoherent is not None:
        # The incoherent error of a pulse of length t is t / (3 T1) + t / (3 Tphi).
        dephasing_per_us = max(0.0, 3 * incoherent / (_PULSE_NS / 1000) - 1 / t1_us)
        t2_us = 2 * t1_us / (1 + 2 * t1_us * dephasing_per_us)
    return {
        "id": index,
        "position": site,
        "t1_us": t1_us,
        "t2_us": t2_us,
        "pauli_error": figure("sq_rb_pauli_error", "single_qubit_rb_pauli_error_per_gate"),
        "duration_ns": _PULSE_NS,
        # All qubits are measured together, so the parallel figure is the one that applies.
        "readout_0_to_1": figure("zero_error", "parallel_p00_error", "single_qubit_p00_error"),
        "readout_1_to_0": figure("one_error", "parallel_p11_error", "single_qubit_p11_error"),
    }


def _couplers(gate: str, qubits: dict[Site, Row], metrics: Metrics) -> list[Row]:
    name, duration_ns = _GATES[gate]
    parallel = f"two_qubit_parallel_{name}_gate_xeb"
    cycles = (
        metrics[f"two_qubit_{name}_gate_xeb_pauli_error_per_cycle"]
        | metrics[f"{parallel}_pauli_error_per_cycle"]
    )
    errors = {
        pair: max(0.0, cycle - sum(qubits[site]["pauli_error"] or 0 for site in pair))
        for pair, cycle in cycles.items()
    }
    errors |= metrics[_INFERRED_CZ] if gate == "cz" else {}  # Google has taken those gates off
    return [
        {
            "qubits": [qubits[site]["id"] for site in pair],
            "gate": gate,
            "pauli_error": error,
            "duration_ns": duration_ns,
            "theta_error": metrics[f"{parallel}_entangler_theta_error_per_cycle"].get(pair, 0.0),
            "phi_error": metrics[f"{parallel}_entangler_phi_error_per_cycle"].get(pair, 0.0),
        }
        for pair, error in sorted(errors.items())
    ]


def _date(snapshot: Row, path: Path) -> datetime.date | str | None:
    if milliseconds := int(snapshot.get("timestampMs", 0)):
        return datetime.datetime.fromtimestamp(milliseconds / 1000, datetime.UTC).date()
    in_name = re.search(r"(20\d\d)[_-]([01]\d)[_-]([0-3]\d)", path.name)
    return "-".join(in_name.groups()) if in_name else None
