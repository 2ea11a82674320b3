"""IBM's backend properties, as `backend.properties().to_dict()` gives them."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any

from qhw.core.errors import InputError
from qhw.device import terms
from qhw.device.families import of_ibm
from qhw.device.feedback import FEEDBACK_NOTE, FEEDBACK_NS, RESET_NOTE
from qhw.device.fidelity import pauli_from_average
from qhw.device.importers.repair import (
    Row,
    forget_perfect_gates,
    listing,
    measured,
    nanoseconds,
    readout_errors,
    repaired,
)
from qhw.device.service import Service

X_AS_SX = "The x gate has the error and duration of sx."

_TIMES = ("T1", "T2", "gate_length", "readout_length")
_KILOHERTZ = {"ghz": 1e6, "mhz": 1e3, "khz": 1.0, "hz": 1e-3}
_TIMING = ("granularity", "min_length", "pulse_alignment", "acquire_alignment")
_NEEDED_ON_A_QUBIT = ("sx", "x", "rz", "u2", "measure")


def convert(
    data: Row, path: Path, configuration: Row | None = None, ids: Sequence[int] = ()
) -> Row:
    """The configuration adds the chip's map, clock and pause, and rules out gates not on offer.

    Args:
        ids: The qubits' own numbers, if they are not counted from 0.
    """
    pulses: dict[int, Row] = {}
    couplers: dict[Any, Row] = {}
    fractional: dict[frozenset[int], Row] = {}
    faulty: set[int] = set()
    reset_times: list[float] = []
    for entry in data["gates"]:
        gate, pair = entry["gate"], tuple(entry["qubits"])
        figures = _figures(entry["parameters"])
        error = figures.get("gate_error")
        row: Row = {
            "pauli_error": None if error is None else pauli_from_average(error, len(pair)),
            "duration_ns": figures.get("gate_length"),
        }
        if not _operational(figures):
            row["dead"] = True
        if gate in _NEEDED_ON_A_QUBIT and (row.get("dead") or (error or 0) >= 1):
            faulty.update(pair)
        if gate in ("sx", "u2"):  # u2 is the same pulse under its older name
            pulses[pair[0]] = row
        elif gate == "reset" and row["duration_ns"]:
            reset_times.append(row["duration_ns"])
        elif gate in ("cx", "ecr"):
            couplers[gate, pair] = {"qubits": pair, "gate": gate, **row}
        elif gate == "cz":  # listed for each direction, and the compiler may write either
            row = {"qubits": sorted(pair), "gate": gate, **row}
            other = couplers.get((gate, frozenset(pair)), row)
            couplers[gate, frozenset(pair)] = max(row, other, key=_badness)
        elif gate == "rzz":
            other = fractional.get(frozenset(pair), row)
            fractional[frozenset(pair)] = max(row, other, key=_badness)
    forget_perfect_gates(couplers.values())
    for qubits_, rzz in fractional.items():
        _add_rzz(couplers.get(("cz", qubits_)), rzz)
    general = {entry["name"]: entry for entry in data.get("general") or ()}
    ambiguous = _add_static_zz(list(couplers.values()), general)
    if not pulses:
        raise InputError("it calibrates no sx gate.")
    places = [None] * len(data["qubits"])
    if configuration is not None:
        if (count := configuration["n_qubits"]) != len(places):
            raise InputError(f"it has {len(places)} qubits, but its configuration has {count}.")
        offered = set(map(tuple, configuration.get("coupling_map") or ()))
        for row in couplers.values():
            pair = tuple(row["qubits"])
            orders = {pair, pair[::-1]} if row["gate"] == "cz" else {pair}
            if offered.isdisjoint(orders) or row["gate"] not in configuration["basis_gates"]:
                row["dead"] = True
        places = _positions(configuration.get("coords") or ()) or places

    assumptions = [X_AS_SX]
    if ambiguous:
        assumptions.append(f"The ZZ of {listing(ambiguous)} is left out: its name fits two pairs.")
    qubits, readout_times = [], []
    for index, entries in enumerate(data["qubits"]):
        figures = _figures(entries)
        either = figures.get("readout_error")
        qubits.append(
            {
                "id": ids[index] if ids else index,
                "position": places[index] if index < len(places) else None,
                "t1_us": figures.get("T1", 0) / 1000,
                "t2_us": figures.get("T2", 0) / 1000,
                **pulses.get(index, {"pauli_error": None, "duration_ns": None, "dead": True}),
                **readout_errors(
                    figures.get("prob_meas1_prep0"), figures.get("prob_meas0_prep1"), either
                ),
            }
        )
        if index in faulty or not _operational(figures) or (either or 0) >= 1:
            qubits[-1]["dead"] = True
        if "readout_length" in figures:
            readout_times.append(figures["readout_length"])
    for row in couplers.values() if ids else ():
        row["qubits"] = [ids[index] for index in row["qubits"]]
    if not readout_times:
        assumptions.append("The readout time is unknown and is left out of durations.")
    # Without a list of instructions, a reset tells: IBM's is a measurement and a conditioned flip.
    instructions = (configuration or {}).get("supported_instructions")
    has_feedback = "if_else" in instructions if instructions else bool(reset_times)
    assumptions += [RESET_NOTE] * bool(reset_times) + [FEEDBACK_NOTE] * has_feedback
    date = str(data.get("last_update_date") or "")[:10] or None
    return {
        "name": str(data.get("backend_name") or path.stem).replace("ibmq", "ibm").replace("_", "-"),
        "source": f"IBM backend properties, {path.name}",
        "date": date,
        "one_qubit_gates": ("sx", "x"),
        "noise_range": of_ibm(
            {row["gate"] for row in couplers.values()},
            [row["qubits"] for row in couplers.values()],
            has_zz=any(row.get("zz_khz") for row in couplers.values()),
        ),
        "layered_error": _layered_error(general),
        "readout_ns": median(readout_times or [0]),
        "reset_ns": median(reset_times) if reset_times else None,
        "feedback_ns": FEEDBACK_NS if has_feedback else None,
        "clock": _clock(configuration or {}),
        "service": _service(configuration or {}, date),
        **repaired(qubits, sorted(couplers.values(), key=lambda c: list(c["qubits"])), assumptions),
    }


def _clock(configuration: Row) -> Row | None:
    dt_ns = measured(configuration.get("dt"))
    given = configuration.get("timing_constraints") or {}
    ticks = {name: given[name] for name in _TIMING if given.get(name)}
    return {"dt_ns": dt_ns, **ticks} if dt_ns else None


def _service(configuration: Row, date: Any) -> Service:
    """The configuration's max_shots and max_experiments are left out: IBM no longer enforces them."""
    delay_us = measured(configuration.get("default_rep_delay"))
    if delay_us is None:
        return terms.IBM
    source = f"the backend's configuration, and {terms.IBM.source}"
    return replace(terms.IBM, repetition_delay_us=delay_us, source=source, date=date)


def _add_rzz(cz: Row | None, rzz: Row) -> None:
    """A pair whose `rzz` has no usable calibration keeps only its `cz`."""
    usable = not rzz.get("dead") and 0 < (rzz["pauli_error"] or 0) < 15 / 16
    if cz and usable and 0 < (cz["pauli_error"] or 0) < 15 / 16:
        ratio = float(f"{rzz['pauli_error'] / cz['pauli_error']:.6g}")
        cz.update(rzz_error_ratio=ratio, rzz_ns=rzz["duration_ns"] or cz["duration_ns"] or 0.0)


def _add_static_zz(couplers: list[Row], general: dict[str, Row]) -> list[Row]:
    """Returns those whose figure cannot be told, since `zz_112` may be 1-12 or 11-2."""
    pairs_named: dict[str, set[frozenset[int]]] = defaultdict(set)
    for a, b in (row["qubits"] for row in couplers):
        for name in (f"zz_{a}{b}", f"zz_{b}{a}"):
            pairs_named[name].add(frozenset((a, b)))
    ambiguous = []
    for row in couplers:
        a, b = sorted(row["qubits"])
        names = [name for name in (f"zz_{a}{b}", f"zz_{b}{a}") if name in general]
        own = [name for name in names if len(pairs_named[name]) == 1]
        if own:
            row["zz_khz"] = _kilohertz(general[own[0]])
        elif names:
            ambiguous.append(row)
    return ambiguous


def _kilohertz(entry: Row) -> float:
    unit, value = str(entry.get("unit")).lower(), float(entry.get("value") or 0)
    if unit not in _KILOHERTZ:
        raise InputError(f"its {entry['name']} has the unit {unit!r}. Give it in GHz.")
    return float(f"{value * _KILOHERTZ[unit]:.6g}") if math.isfinite(value) else 0.0


def _layered_error(general: dict[str, Row]) -> float:
    """From `lf_N`, the fidelity of the N − 1 gates along the longest chain that was measured."""
    chains = [
        (int(name[3:]), fidelity)
        for name, entry in general.items()
        if re.fullmatch(r"lf_\d{1,4}", name)
        and 0 < (fidelity := measured(entry.get("value")) or 0) <= 1
    ]
    qubits, fidelity = max(chains, default=(0, 1.0))
    return float(f"{1 - fidelity ** (1 / (qubits - 1)):.6g}") if qubits > 1 else 0.0


def _positions(coordinates: Any) -> list[Any]:
    """IBM gives x and y for some chips and y and x for others. Maps are drawn wider than tall."""
    tall = len({x for x, _ in coordinates}) > len({y for _, y in coordinates})
    return [(int(y), int(x)) if tall else (int(x), int(y)) for x, y in coordinates]


def _operational(figures: dict[str, float]) -> bool:
    return figures.get("operational") != 0


def _badness(coupler: Row) -> tuple[bool, float]:
    return coupler.get("dead", False), coupler["pauli_error"] or 0


def _figures(entries: list[Row]) -> dict[str, float]:
    """What was measured, by name, with times in nanoseconds and errors as fractions."""
    figures = {}
    for entry in entries:
        name, value, unit = entry["name"], entry.get("value"), entry.get("unit") or ""
        if name in _TIMES:
            value = nanoseconds(name, value, unit)
        elif name.endswith("_error") or name.startswith("prob_"):
            if unit:
                raise InputError(f"its {name} has the unit {unit!r}. Give it as a plain fraction.")
            value = measured(value)
        elif name == "operational":
            value = measured(value)
        else:
            continue
        if value is not None:
            figures[name] = value
    return figures
