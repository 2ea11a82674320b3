"""`inv`, `pow` and `ctrl`, on what a gate expands to."""

import math
from collections.abc import Sequence
from typing import Any

import cirq
import numpy as np
import scipy.linalg

from qhw.circuit.matrices import dagger
from qhw.circuit.ops import require_size
from qhw.core import limits
from qhw.core.errors import LimitError
from qhw.formats.qasm.errors import Unsupported
from qhw.formats.qasm.library import Expansion, Part

_REFLECTIONS = cirq.X, cirq.Y, cirq.Z, cirq.H, cirq.CZ, cirq.CNOT, cirq.SWAP


def inverse(gate: Expansion) -> Expansion:
    return Expansion([(_inverse(part), on) for part, on in reversed(gate.parts)], -gate.phase)


def _inverse(gate: cirq.Gate) -> cirq.Gate:
    if isinstance(gate, cirq.WaitGate) or gate is cirq.CSWAP:
        return gate
    if isinstance(gate, cirq.MatrixGate):
        return Expansion.of_matrix(dagger(cirq.unitary(gate)), "inv").parts[0][0]
    if isinstance(gate, cirq.ControlledGate):
        return cirq.ControlledGate(_inverse(gate.sub_gate), control_values=gate.control_values)
    return gate**-1


def power(gate: Expansion, exponent: Any, width: int) -> Expansion:
    """A whole power repeats the gate. Any other scales its eigenphases, taken from −π to π."""
    is_whole = isinstance(exponent, float) and exponent.is_integer()
    match gate:
        case Expansion([(cirq.EigenGate() as only, on)], 0) if is_whole or _is_reflection(only):
            return Expansion([(only**exponent, on)])
    if is_whole:
        once, times = gate if exponent > 0 else inverse(gate), abs(int(exponent))
        require_size(max(1, len(once.parts)) * times)
        return Expansion(list(once.parts) * times, once.phase * times)
    if not (isinstance(exponent, float) and gate.is_numeric):
        raise Unsupported("a power that is not whole needs a gate with no input and no delay")
    if width > limits.MATRIX_GATE_QUBITS:
        raise LimitError(
            f"A power that is not whole is past the limit of {limits.MATRIX_GATE_QUBITS} qubits."
        )
    diagonal, vectors = scipy.linalg.schur(gate.matrix(width), output="complex")
    phases = np.angle(np.diag(diagonal))
    phases[phases < 1e-12 - math.pi] = math.pi  # rounding must not choose the branch for −1
    if not width:
        return Expansion([], float(phases[0]) * exponent / math.pi)
    return Expansion.of_matrix(vectors * np.exp(1j * exponent * phases) @ dagger(vectors), "pow")


def _is_reflection(gate: cirq.EigenGate) -> bool:
    """Cirq's powers of these are the principal ones. It takes Z**-1 for equal to Z."""
    return gate.exponent == 1 and gate in _REFLECTIONS


def controlled(gate: Expansion, values: Sequence[int]) -> Expansion:
    """The controls come first among its qubits."""
    controls = tuple(range(len(values)))
    parts: list[Part] = []
    for part, on in gate.parts:
        shifted = tuple(len(values) + at for at in on)
        is_wait = isinstance(part, cirq.WaitGate)
        parts.append((part, shifted) if is_wait else (_under(part, values), controls + shifted))
    if gate.phase != 0:
        turns, shift = (gate.phase, 0) if values[-1] else (-gate.phase, -1)
        parts.append(
            (_under(cirq.ZPowGate(exponent=turns, global_shift=shift), values[:-1]), controls)
        )
    return Expansion(parts)


def _under(gate: cirq.Gate, values: Sequence[int]) -> cirq.Gate:
    if len(values) == 1 or (gate == cirq.X and list(values) == [1, 1]):
        return gate.controlled(control_values=values)  # which knows CNOT, CZ and Toffoli
    return cirq.ControlledGate(gate, control_values=values) if values else gate
