"""Conversions between error conventions, and the error that decoherence alone causes."""

import cmath
import math
from collections.abc import Sequence

from qhw.device.model import Coupler, Qubit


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
