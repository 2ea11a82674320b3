"""A program in the few gates and channels that TensorFlow Quantum handles correctly.

TFQ takes only a constant times a symbol as an angle, and rounds that constant. So each angle gets a
symbol of its own, in half turns. It also turns two-qubit depolarising into one-qubit depolarising
without a word, so that channel is built from one-qubit flips.
"""

import math
import warnings
from collections.abc import Iterator

import cirq
import numpy as np
import sympy

from qhw.circuit import matrices
from qhw.circuit.matrices import I2, PAULIS, dagger, equal_up_to_phase
from qhw.circuit.native import power_gate
from qhw.circuit.ops import Channel, Gate, Interaction, Rotation, moved
from qhw.circuit.two_qubit import from_matrix
from qhw.circuit.wide_gates import narrow
from qhw.core.errors import InputError, TwirledWarning
from qhw.noise import (
    Depolarize,
    Fade,
    Program,
    Relax,
    Turn,
    relaxation_gates,
    transfer_matrix,
)

_DIRECT = [(matrices.CZ, cirq.CZ), (matrices.CNOT, cirq.CNOT), (matrices.SWAP, cirq.SWAP)]


def wire(index: int) -> cirq.GridQubit:
    return cirq.GridQubit(0, index)


def symbol_name(column: int) -> str:
    return f"t{column}"


def tfq_circuit(program: Program) -> cirq.Circuit:
    if any(isinstance(op, Fade) for op in program.ops):
        warnings.warn(
            "TFQ's channels take no symbols, so each ZZ gate has the error of its largest angle.",
            TwirledWarning,
            stacklevel=2,
        )
    writer = _Writer(len(program.wires))
    for op in program.ops:
        writer.add(program.at_its_worst(op) if isinstance(op, Fade) else op)
    writer.flush(*range(len(program.wires)))
    used = {qubit for operation in writer.operations for qubit in operation.qubits}
    idle = [cirq.I(wire(at)) for at in range(len(program.wires)) if wire(at) not in used]
    return cirq.Circuit(idle, writer.operations)


class _Writer:
    """Holds fixed one-qubit gates back for as long as it can, since TFQ pays for every gate."""

    def __init__(self, width: int) -> None:
        self.operations: list[cirq.Operation] = []
        self._held = [I2] * width

    def add(self, op: Gate | Turn | Rotation | Depolarize | Relax | Channel) -> None:
        if isinstance(op, Turn):
            self._turn(op.qubits, op.word, sympy.Symbol(symbol_name(op.column)))
        elif isinstance(op, Rotation):
            self._turn(op.qubits, op.word, op.angle.constant / math.pi)
        elif isinstance(op, Gate) and len(op.qubits) == 1:
            self._held[op.qubits[0]] = op.matrix @ self._held[op.qubits[0]]
        elif isinstance(op, Gate):
            self._wide(op)
        else:
            self.flush(*op.qubits)
            self.operations += _channel(op)

    def flush(self, *wires: int) -> None:
        for at in wires:
            before, tilt, after = (a / math.pi for a in matrices.euler_angles(self._held[at]))
            if equal_up_to_phase(self._held[at], matrices.H):
                self.operations.append(cirq.H(wire(at)))
            else:
                if tilt:
                    pulse = cirq.PhasedXPowGate(exponent=tilt, phase_exponent=-before)
                    self.operations.append(pulse(wire(at)))
                if abs(math.remainder(before + after, 2)) > 1e-9:
                    self.operations.append(cirq.ZPowGate(exponent=before + after)(wire(at)))
            self._held[at] = I2

    def _turn(self, on: tuple[int, ...], word: str, half_turns: cirq.TParamVal) -> None:
        """TFQ turns only about words of one letter, so the other qubit may have to change basis."""
        letter = next((p for p in "XYZ" if self._sign(on[-1], word[-1], p)), word[-1])
        sign = 1
        for at, axis in zip(on, word, strict=True):
            if not self._sign(at, axis, letter):
                # Exchanges the two axes, and is its own inverse.
                exchange = I2 if axis == letter else (PAULIS[axis] + PAULIS[letter]) / math.sqrt(2)
                self._held[at] = exchange @ self._held[at]
                self.flush(at)
                self._held[at] = exchange
            sign *= self._sign(at, axis, letter)
        self.operations.append(power_gate(letter * len(on), sign * half_turns)(*map(wire, on)))

    def _sign(self, at: int, axis: str, letter: str) -> int:
        """±1 if `axis`, taken back through the held gate, is ± `letter`; otherwise 0."""
        taken_back = dagger(self._held[at]) @ PAULIS[axis] @ self._held[at]
        overlap = np.vdot(PAULIS[letter], taken_back).real / 2
        return round(overlap) if abs(abs(overlap) - 1) < 1e-13 else 0

    def _wide(self, op: Gate) -> None:
        for matrix, gate in _DIRECT:
            if equal_up_to_phase(op.matrix, matrix):
                self.flush(*op.qubits)
                self.operations.append(gate(*map(wire, op.qubits)))
                return
        parts = moved(from_matrix(op.matrix), op.qubits) if len(op.qubits) == 2 else narrow([op])
        for part in parts:
            for piece in part.rotations() if isinstance(part, Interaction) else [part]:
                self.add(piece)


def _channel(op: Depolarize | Relax | Channel) -> Iterator[cirq.Operation]:
    on = list(map(wire, op.qubits))
    if isinstance(op, Relax):
        yield from (gate(*on) for gate in relaxation_gates(op))
        return
    matrix = transfer_matrix(op)
    decays = np.diag(matrix)
    rest = matrix - np.diag(decays)
    if len(on) == 1 and np.allclose(rest, 0):
        signs = np.array([[1, 1, -1, -1], [1, -1, 1, -1], [1, -1, -1, 1]])
        yield cirq.asymmetric_depolarize(*np.maximum(signs @ decays / 4, 0))(*on)
    elif (
        len(on) == 2
        and np.allclose(rest, 0)
        and np.allclose(decays[1:], decays[1])
        and decays[1] >= 0
    ):
        yield from _two_qubit_depolarising(on[0], on[1], (1 - decays[1] ** (1 / 8)) / 2)
    elif len(on) == 1 and _is_damping(matrix):
        lost = 1 - decays[3]
        yield cirq.generalized_amplitude_damp(min(1, (1 + matrix[3, 0] / lost) / 2), lost)(*on)
        if decays[3] and (flip := (1 - decays[1] / math.sqrt(decays[3])) / 2) > 1e-9:
            yield cirq.PhaseFlipChannel(flip)(*on)
    else:
        raise InputError(
            "TensorFlow Quantum's trajectories take only depolarising, one-qubit Pauli and damping "
            'channels, and the circuit has another. Use engine="transfer".'
        )


def _is_damping(matrix: np.ndarray) -> bool:
    _, across, _, along = np.diag(matrix)
    form = np.diag([1, across, across, along])
    form[3, 0] = matrix[3, 0]
    return np.allclose(matrix, form) and across**2 <= along + 1e-12


def _two_qubit_depolarising(a: cirq.Qid, b: cirq.Qid, chance: float) -> Iterator[cirq.Operation]:
    """All 15 Pauli flips, each independent with the given chance."""

    def flips(qubit: cirq.Qid, axes: str) -> Iterator[cirq.Operation]:
        for axis in axes:
            x, y, z = (chance * (axis == p) for p in "XYZ")
            yield cirq.asymmetric_depolarize(x, y, z)(qubit)

    yield from (*flips(a, "XYZ"), *flips(b, "XYZ"))
    yield from (cirq.CZ(a, b), *flips(a, "XY"), *flips(b, "X"), cirq.CZ(a, b))  # XZ YZ ZX
    yield from (cirq.CNOT(a, b), *flips(a, "XY"), *flips(b, "YZ"), cirq.CNOT(a, b))  # XX YX ZY ZZ
    yield from (
        cirq.S(b) ** -1,
        cirq.CNOT(a, b),
        *flips(a, "XY"),
        cirq.CNOT(a, b),
        cirq.S(b),
    )  # XY YY
