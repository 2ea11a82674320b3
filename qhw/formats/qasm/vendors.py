"""What vendors write in the form of a gate or a pragma, though it is no gate of the library."""

from collections.abc import Callable, Sequence
from typing import Any

import cirq
import numpy as np

from qhw.core import limits
from qhw.core.errors import LimitError
from qhw.formats.qasm.errors import Invalid, Unsupported
from qhw.formats.qasm.library import Expansion
from qhw.formats.qasm.values import Duration, real

INCLUDES = {"qelib1.inc", "stdgates.inc", "hqslib1.inc", "hqslib1_dev.inc", "braket_gates.inc"}
"""The files that the library stands for."""

WAITS = {"delay": Duration(0.0, 1.0), "sleep": Duration(1e9)}
"""Waits in version 2, each with its unit: Qiskit's in dt, and Quantinuum's in seconds."""

BARRIERS = {f"{word}{width}" for word in ("order", "group") for width in range(2, 21)}
"""Quantinuum's, which hold operations in order or together."""

COUNTED_FROM_ONE = "\n// $0 is QB1."
"""Qiskit numbers IQM's qubits from 0, and the chip from 1. A file that qhw wrote says so."""

_CHANNELS: dict[str, Callable[..., cirq.Gate]] = {
    "bit_flip": lambda p: cirq.BitFlipChannel(p),
    "phase_flip": lambda p: cirq.PhaseFlipChannel(p),
    "depolarizing": lambda p: cirq.depolarize(p),
    "two_qubit_depolarizing": lambda p: cirq.depolarize(p, 2),
    "pauli_channel": lambda x, y, z: cirq.asymmetric_depolarize(x, y, z),
    "amplitude_damping": cirq.amplitude_damp,
    "generalized_amplitude_damping": lambda gamma, p: cirq.generalized_amplitude_damp(p, gamma),
    "phase_damping": cirq.phase_damp,
}


def braket_gate(name: str, arguments: Sequence[Any]) -> cirq.Gate:
    """Of `#pragma braket unitary` or `#pragma braket noise`."""
    if name == "unitary":
        return _unitary(arguments)
    if name not in _CHANNELS:
        raise Unsupported(f"of Braket's noise, qhw reads {', '.join(_CHANNELS)}")
    chances = list(map(real, arguments))
    if not all(isinstance(chance, float) for chance in chances):
        raise Unsupported("noise depends on an input. Give it a number")
    try:
        return _CHANNELS[name](*chances)
    except (TypeError, ValueError) as error:
        raise Invalid(f"{name} does not take the probabilities {chances!s:.60}") from error


def _unitary(arguments: Sequence[Any]) -> cirq.Gate:
    try:
        [matrix] = np.array(arguments, dtype=complex)
    except (TypeError, ValueError, OverflowError) as error:
        raise Invalid("a unitary takes one matrix of numbers") from error
    if matrix.size > 4**limits.MATRIX_GATE_QUBITS:
        raise LimitError(f"A matrix is past the limit of {limits.MATRIX_GATE_QUBITS} qubits.")
    is_square = matrix.ndim == 2 and len(matrix) > 1 and len(matrix).bit_count() == 1
    if not (is_square and abs(matrix).max(initial=0) < 2 and cirq.is_unitary(matrix, atol=1e-6)):
        raise Invalid("its matrix is not unitary")
    left, _, right = np.linalg.svd(matrix)  # the nearest one that is exactly so
    return Expansion.of_matrix(left @ right, "unitary").parts[0][0]
