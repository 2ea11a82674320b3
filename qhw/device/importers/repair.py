"""What every importer does about gaps and impossible figures, and how it says so."""

import math
from collections import defaultdict
from collections.abc import Iterable
from statistics import median
from typing import Any

from qhw.core.errors import InputError

Row = dict[str, Any]

_NANOSECONDS = {"s": 1e9, "ms": 1e6, "us": 1e3, "µs": 1e3, "μs": 1e3, "ns": 1.0}

_USELESS_READOUT = 0.95  # the sum of both directions' errors

_QUBIT_FIGURES = (
    "t1_us",
    "t2_us",
    "pauli_error",
    "duration_ns",
    "readout_0_to_1",
    "readout_1_to_0",
)


def figure(name: str, value: float | None, unit: str = "") -> Row:
    """As IBM's properties list one."""
    return {"name": name, "value": value, "unit": unit}


def measured(value: Any) -> float | None:
    """An error, fidelity or time; None for null, NaN, infinity or a negative placeholder."""
    number = math.nan if value is None else float(value)
    return number if 0 <= number < math.inf else None


def nanoseconds(name: str, value: Any, unit: Any) -> float | None:
    """None if it was not measured, which a time of 0 means too."""
    if not (number := measured(value)):
        return None
    if str(unit).lower() not in _NANOSECONDS:
        raise InputError(f"its {name} has the unit {unit!r}. Give it in s, ms, us or ns.")
    return number * _NANOSECONDS[str(unit).lower()]


def readout_errors(up: float | None, down: float | None, mean: float | None) -> Row:
    """The mean stands in for a direction that is missing, and for two that are both 0."""
    if mean and not (up or down):
        up = down = None
    return {
        "readout_0_to_1": mean if up is None else up,
        "readout_1_to_0": mean if down is None else down,
    }


def forget_perfect_gates(rows: Iterable[Row]) -> None:
    """Beside gates that err, an error of 0 is a placeholder, which the compiler would flock to."""
    rows = list(rows)
    if any(0 < (row["pauli_error"] or 0) < 3 / 4 for row in rows):
        for row in rows:
            row["pauli_error"] = row["pauli_error"] or None


def repaired(qubits: list[Row], couplers: list[Row], assumptions: list[str]) -> Row:
    """Marks what is dead, fills in what is None, and returns the three lists as device fields."""
    forget_perfect_gates(qubits)
    for qubit in qubits:
        readout = (qubit["readout_0_to_1"] or 0) + (qubit["readout_1_to_0"] or 0)
        if (qubit["pauli_error"] or 0) >= 3 / 4 or readout >= _USELESS_READOUT:
            qubit["dead"] = True
        for lifetime in ("t1_us", "t2_us"):
            qubit[lifetime] = qubit[lifetime] or None
    for coupler in couplers:
        if coupler["pauli_error"] is None or coupler["pauli_error"] >= 15 / 16:
            coupler.update(dead=True, pauli_error=1.0)
    if all(qubit.get("dead") for qubit in qubits):
        raise InputError("it has no working qubit.")
    if couplers and all(coupler.get("dead") for coupler in couplers):
        raise InputError("none of its two-qubit gates has a calibrated error.")

    for name in _QUBIT_FIGURES:
        _fill(qubits, name, "qubits", assumptions)
    _fill(couplers, "duration_ns", "couplers", assumptions)
    for qubit in qubits:  # a median beside a poor figure can leave no contrast
        if qubit["readout_0_to_1"] + qubit["readout_1_to_0"] >= _USELESS_READOUT:
            qubit["dead"] = True
    clipped = [qubit for qubit in qubits if qubit["t2_us"] > 2 * qubit["t1_us"]]
    for qubit in clipped:
        qubit["t2_us"] = 2 * qubit["t1_us"]
    if clipped:
        assumptions.append(f"T2 is above 2 T1 on qubits {listing(clipped)}; it is set to 2 T1.")
    if not any(qubit.get("position") for qubit in qubits):
        _place_on_lattice(qubits, [tuple(c["qubits"]) for c in couplers if c["qubits"] != "all"])
    for kind, rows in (("Qubits", qubits), ("Couplers", couplers)):
        if dead := [row for row in rows if row.get("dead")]:
            assumptions.append(
                f"{kind} {listing(dead)} have no usable calibration and are avoided."
            )
    return {"qubits": qubits, "couplers": couplers, "assumptions": assumptions}


def listing(rows: Iterable[Row]) -> str:
    """Names qubits as 5 and couplers as 5-6."""
    return ", ".join(str(row["id"]) if "id" in row else _pair(row["qubits"]) for row in rows)


def _pair(qubits: Any) -> str:
    return qubits if qubits == "all" else "-".join(map(str, qubits))


def _place_on_lattice(qubits: list[Row], pairs: list[tuple[int, ...]]) -> None:
    """Gives positions if the qubits are numbered along the rows of a lattice, as on most chips."""
    steps = defaultdict(list)
    for low, high in map(sorted, pairs):
        step = 1j if high - low == 1 else 1
        steps[low].append((high, step))
        steps[high].append((low, -step))
    queue = list(steps)[:1]
    at = dict.fromkeys(queue, 0j)
    for qubit in queue:
        for other, step in steps[qubit]:
            queue += [] if other in at else [other]
            if at.setdefault(other, at[qubit] + step) != at[qubit] + step:
                return
    if len(set(at.values())) == len(qubits) and all(qubit["id"] in at for qubit in qubits):
        corner = complex(min(p.real for p in at.values()), min(p.imag for p in at.values()))
        for row in qubits:
            place = at[row["id"]] - corner
            row["position"] = int(place.real), int(place.imag)


def _fill(rows: list[Row], figure: str, kind: str, assumptions: list[str]) -> None:
    missing = [row for row in rows if row[figure] is None]
    if not missing:
        return
    known = [row[figure] for row in rows if row[figure] is not None and not row.get("dead")]
    if not known:
        raise InputError(
            f"it gives no {figure} for any of its {kind}, and qhw will not invent one."
        )
    typical = median(known)
    for row in missing:
        row[figure] = typical
    assumptions.append(
        f"{figure} is missing on {kind} {listing(missing)}; the median, {typical:.3g}, is used."
    )
