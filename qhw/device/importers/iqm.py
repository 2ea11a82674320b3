"""IQM's quality metrics: today's observations, and the earlier table of metrics."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from statistics import median
from typing import Any

from qhw.core.errors import InputError
from qhw.device.families import IQM
from qhw.device.fidelity import pauli_from_average
from qhw.device.importers.braket import DURATIONS, duration_note, fraction, split_dephasing
from qhw.device.importers.repair import (
    Row,
    forget_perfect_gates,
    nanoseconds,
    readout_errors,
    repaired,
)

Figures = dict[str, dict[tuple[int, ...], float]]

_ONE, _TWO, _SSRO = r"QB(\d+)", r"QB(\d+)__QB(\d+)", r"metrics\.ssro\.measure(?:_fidelity)?\.\w+"
# Each figure's name in observations, and in the earlier table. The groups are its qubits.
_TIMES = {
    "t1": rf"(?:characterization\.model\.)?{_ONE}\.t1_time",
    "ramsey": rf"(?:characterization\.model\.)?{_ONE}\.t2_time",
    "echo": rf"(?:characterization\.model\.)?{_ONE}\.t2_echo_time",
    "prx_ns": rf"gates\.prx\.\w+\.{_ONE}\.duration",
    "cz_ns": rf"gates\.cz\.\w+\.{_TWO}\.duration",
    "readout_ns": rf"gates\.measure\.\w+\.{_ONE}\.duration",
}
_FIDELITIES = {
    "prx": rf"metrics\.rb\.prx\.\w+\.{_ONE}\.fidelity|{_ONE}\.fidelity_1qb_gates_averaged",
    "cz": rf"metrics\.irb\.cz\.\w+\.{_TWO}\.fidelity|TC-(\d+)-(\d+)\.cz_gate_fidelity",
    "readout": rf"{_SSRO}\.{_ONE}\.fidelity|{_ONE}\.single_shot_readout_fidelity",
}
_MISREADINGS = {
    "up": rf"{_SSRO}\.{_ONE}\.error_0_to_1|{_ONE}\.single_shot_readout_01_error",
    "down": rf"{_SSRO}\.{_ONE}\.error_1_to_0|{_ONE}\.single_shot_readout_10_error",
}
_NAMES = {name: re.compile(text) for name, text in (_TIMES | _FIDELITIES | _MISREADINGS).items()}


def is_iqms(data: Mapping[str, Any]) -> bool:
    """Google's calibration has the key "metrics" too."""
    metrics = data.get("metrics")
    is_table = isinstance(metrics, Mapping) and any(str(name).startswith("QB") for name in metrics)
    return is_table or "observations" in data


def convert(data: Row, path: Path) -> Row:
    figures = _figures(data)
    if not figures["cz"]:
        raise InputError(
            "it has no CZ fidelity between two qubits. Give IQM's quality metrics, not its "
            "calibration set alone; qhw has no model of chips with a central resonator."
        )
    is_timed = all(figures[name] for name in ("prx_ns", "cz_ns", "readout_ns"))
    pulse_ns, gate_ns = (None, None) if is_timed else DURATIONS["iqm"][:2]
    assumptions = [] if is_timed else [duration_note("iqm")]
    assumptions.append("Fidelities are read as average gate fidelities.")
    ids = sorted({id_ for name in ("t1", "prx", "cz") for site in figures[name] for id_ in site})
    qubits = {id_: _qubit(id_, figures, pulse_ns) for id_ in ids}
    echoes_us = {id_: ns / 1000 for (id_,), ns in figures["echo"].items()}
    assumptions += split_dephasing(qubits, echoes_us)
    couplers = [
        {
            "qubits": pair,
            "gate": "cz",
            "pauli_error": pauli_from_average(1 - fidelity, 2) if fidelity > 0.5 else None,
            "duration_ns": gate_ns or figures["cz_ns"].get(pair),
        }
        for pair, fidelity in sorted(figures["cz"].items())
    ]
    forget_perfect_gates(couplers)
    stamps = ("created_timestamp", "quality_metric_set_created_timestamp")
    return {
        "name": path.stem if path.stem.startswith("iqm") else f"iqm-{path.stem}",
        "source": f"IQM quality metrics, {path.name}",
        "date": next((str(data[key])[:10] for key in stamps if data.get(key)), None),
        "one_qubit_gates": ("phased_x",),
        "readout_ns": median(figures["readout_ns"].values()) if is_timed else 0.0,
        "scheduling": "early",
        "noise_range": IQM,
        **repaired(list(qubits.values()), couplers, assumptions),
    }


def _qubit(id_: int, figures: Figures, pulse_ns: float | None) -> Row:
    own = {name: values[id_,] for name, values in figures.items() if (id_,) in values}
    either = 1 - own["readout"] if own.get("readout") else None
    return {
        "id": id_,
        "t1_us": own.get("t1", 0) / 1000,
        "t2_us": own.get("ramsey", 0) / 1000,
        "pauli_error": pauli_from_average(1 - own["prx"], 1) if "prx" in own else None,
        "duration_ns": pulse_ns or own.get("prx_ns"),
        **readout_errors(own.get("up"), own.get("down"), either),
    }


def _figures(data: Row) -> Figures:
    """With times in ns. Of a gate's several implementations, the worst counts."""
    figures: Figures = defaultdict(dict)
    for field, entry in _observations(data):
        for name, pattern in _NAMES.items():
            if found := pattern.fullmatch(field.partition(":")[0]):
                site = tuple(sorted(int(id_) for id_ in found.groups() if id_))
                value = (
                    nanoseconds(field, entry["value"], entry.get("unit") or "s")
                    if name in _TIMES
                    else fraction(entry["value"])
                )
                if value is not None:
                    worst = min if name in _FIDELITIES else max
                    figures[name][site] = worst(value, figures[name].get(site, value))
    return figures


def _observations(data: Row) -> Iterator[tuple[str, Row]]:
    if "observations" not in data:
        yield from data["metrics"].items()
        return
    yield from ((one["dut_field"], one) for one in data["observations"] if not one.get("invalid"))
