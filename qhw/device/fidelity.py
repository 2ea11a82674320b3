"""Conversions between error conventions, and the error that decoherence alone causes."""

import cmath
import math
from collections.abc import Sequence

from qhw.device.model import Coupler, Device, Qubit

RADIANS_PER_NS_AND_KHZ = 2e-6 * math.pi


def pauli_from_average(average_infidelity: float, qubits: int) -> float:
    """The Pauli error (process infidelity) r (d + 1) / d of a gate with average infidelity r."""
    return min(1.0, average_infidelity * (1 + 2.0**-qubits))


def decay_exponents(qubit: Qubit, duration_ns: float) -> tuple[float, float]:
    """t / T1 and t / T2."""
    t1, t2 = qubit.t1_us or math.inf, qubit.t2_us or math.inf
    return duration_ns / (1000 * t1), duration_ns / (1000 * t2)


def relaxation_error(qubits: Sequence[Qubit], duration_ns: float) -> float:
    """The Pauli error of leaving the qubits alone for that long."""
    fidelity = 1.0
    for qubit in qubits:
        population, coherence = decay_exponents(qubit, duration_ns)
        fidelity *= (1 + math.exp(-population) + 2 * math.exp(-coherence)) / 4
    return 1 - fidelity


def unavoidable_error(gate: Qubit | Coupler, qubits: Sequence[Qubit]) -> float:
    """The Pauli error from relaxation during a gate and from its calibrated angle errors."""
    fidelity = 1 - relaxation_error(qubits, gate.duration_ns)
    if isinstance(gate, Coupler):
        trace = 1 + 2 * math.cos(gate.theta_error) + cmath.exp(-1j * gate.phi_error)
        fidelity *= abs(trace / 4) ** 2
    return 1 - fidelity


def effective_error(gate: Qubit | Coupler, qubits: Sequence[Qubit]) -> float:
    """The Pauli error of a simulated gate: the calibrated one, unless that is impossibly low."""
    return max(gate.pauli_error, unavoidable_error(gate, qubits))


def layer_decay(coupler: Coupler, pair: Sequence[int], device: Device) -> float:
    """The decay of the depolarising that takes a gate from its error alone to that in a layer."""
    alone = effective_error(coupler, [device.qubit[qubit] for qubit in pair])
    return min(1.0, (15 / 16 - device.layered_error) / (15 / 16 - alone))


def jitter_khz(ramsey_us: float, echo_us: float) -> float:
    """The spread of detuning with which a Ramsey fringe falls to 1 / e at that time.

    The fringe is exp(−t / T2 − (2π σ t)² / 2), where T2 is the echo's.
    """
    return 1000 * math.sqrt(2 * max(0.0, 1 - ramsey_us / echo_us)) / (2 * math.pi * ramsey_us)
