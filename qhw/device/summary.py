"""A device in a few figures."""

from collections.abc import Iterable
from math import comb
from statistics import median
from typing import Any

from qhw.device.model import Coupler, Device


def summary(device: Device) -> dict[str, Any]:
    """Counts, and medians over the live qubits and over each live pair's best gate."""
    qubits = [device.qubit[id_] for id_ in device.live_qubits]
    if alike := all(coupler.qubits == "all" for coupler in device.couplers):
        # One pair stands for all, which may be millions.
        pairs = [device.live_qubits[:2]] if len(qubits) > 1 else []
    else:
        pairs = list(device.live_pairs)
    couplers = _best_couplers(device, pairs).values()
    return {
        "name": device.name,
        "source": device.source,
        "date": device.date,
        "qubits": len(device.qubits),
        "live_qubits": len(qubits),
        "live_pairs": len(couplers) * (comb(len(qubits), 2) if alike else 1),
        "one_qubit_gates": ("rz", *device.one_qubit_gates),
        "two_qubit_gates": device.two_qubit_gates,
        "one_qubit_error": _median(qubit.pauli_error for qubit in qubits),
        "two_qubit_error": _median(coupler.pauli_error for coupler in couplers),
        "readout_error": _median(qubit.readout_error for qubit in qubits),
        "transport_error": device.transport_error,
        "t1_us": _median(qubit.t1_us for qubit in qubits),
        "t2_us": _median(qubit.t2_us for qubit in qubits),
        "one_qubit_ns": _median(qubit.duration_ns for qubit in qubits),
        "two_qubit_ns": _median(coupler.duration_ns for coupler in couplers),
        "readout_ns": device.readout_ns,
        "reset_ns": device.reset_ns,
        "feedback_ns": device.feedback_ns,
        "zz_khz": _median(device.zz_khz.get((min(pair), max(pair)), 0.0) for pair in pairs),
        "jitter_khz": _median(qubit.jitter_khz for qubit in qubits),
        "layered_error": device.layered_error,
        "scheduling": device.scheduling,
        "dt_ns": device.clock and device.clock.dt_ns,
        "shot_pause_us": device.service.repetition_delay_us,
        "max_shots": device.service.max_shots,
        "limits_date": device.service.date,
        "price": device.service.price and str(device.service.price),
        "noise_range": device.noise_range and (device.noise_range.low, device.noise_range.high),
        "noise_range_source": device.noise_range and device.noise_range.source,
        "assumptions": device.assumptions,
    }


def qubit_errors(device: Device) -> dict[int, float]:
    """The mean readout error of each live qubit."""
    return {id_: device.qubit[id_].readout_error for id_ in device.live_qubits}


def pair_errors(device: Device) -> dict[tuple[int, ...], float]:
    """The Pauli error of the best gate on each live pair, the lower id first."""
    best = _best_couplers(device, device.live_pairs)
    return {pair: coupler.pauli_error for pair, coupler in best.items()}


def _best_couplers(
    device: Device, pairs: Iterable[tuple[int, ...]]
) -> dict[tuple[int, ...], Coupler]:
    return {
        pair: min(ways, key=lambda coupler: coupler.pauli_error)
        for pair in pairs
        if (ways := [coupler for _, coupler in device.couplers_between(*pair)])
    }


def _median(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return median(known) if known else None
