"""Gates with many controls, in a number of gates that is linear in the controls.

Once the AND of two controls is known to be 1, those two can hold the ANDs of others, and so on down
the row (Khattar and Gidney, "Rise of conditionally clean ancillae", 2024). So one more qubit is
enough: a blank one, or for a controlled X any that the gate leaves alone.
"""

import math
from collections.abc import Sequence

import cirq
import numpy as np

from qhw.circuit.angles import Angle
from qhw.circuit.cirq_gates import lower_gate, with_whole_controls
from qhw.circuit.matrices import I2, TOFFOLI, H, X, dagger, frame
from qhw.circuit.ops import Gate, PlainGate, Rotation, moved, require_size, undone
from qhw.circuit.wide_gates import RELATIVE_PHASE_TOFFOLI

# The numbers of controls from which each construction beats a diagonal of 2^n CNOTs.
_WITH_BLANK, _WITH_BORROWED, _WITH_NONE = 4, 5, 6
_CONTROLLED = {cirq.CNOT: cirq.X, cirq.TOFFOLI: cirq.X, cirq.CZ: cirq.Z, cirq.CCZ: cirq.Z}


def many_controls(
    gate: cirq.Gate | None, qubits: list[int], wires: int, blank: bool
) -> list[PlainGate] | None:
    """The gate on these of the circuit's wires, or None if it is not one with many controls.

    Args:
        blank: Whether it may use the wire after the circuit's last, which it leaves in |0⟩.
    """
    if not isinstance(gate, cirq.ControlledGate):
        return None
    values, inner = _peeled(with_whole_controls(gate))
    controls, targets = qubits[: len(values)], qubits[len(values) :]
    if len(controls) < _WITH_BLANK:
        return None
    axis = _reflection(inner)
    idle = sorted(set(range(wires)) - set(qubits), key=lambda wire: abs(wire - controls[0]))
    basis = [Gate((wire,), X) for wire, value in zip(controls, values, strict=True) if not value]
    core: Sequence[PlainGate] = [Gate((0, 1, 2), TOFFOLI)]
    if axis is not None:
        basis.append(Gate((targets[0],), H @ frame(axis)))
    elif blank:
        core = [op for op in lower_gate(cirq.ControlledGate(inner, num_controls=2)) if op.qubits]
    else:
        return None

    ops: Sequence[PlainGate]
    if blank or (idle and len(controls) >= _WITH_BORROWED):
        extra = wires if blank else idle[0]
        first = moved(RELATIVE_PHASE_TOFFOLI, (*controls[:2], extra))
        gather, rest = _gathered(controls)
        middle = [*gather, *moved(core, (extra, rest, *targets)), *undone(gather[::-1])]
        # A second round takes back what a borrowed qubit's own value did.
        ops = [*first, *middle, *first, *([] if blank else middle)]
    elif len(controls) >= _WITH_NONE:
        require_size(2 * len(qubits) ** 2)
        ops = [*_added(1, qubits), *_added(-1, controls)]
    else:
        return None
    return [*basis, *ops, *undone(basis)]


def _peeled(gate: cirq.Gate) -> tuple[list[int], cirq.Gate]:
    """The value that each control must have, and what they control."""
    if isinstance(gate, cirq.ControlledGate):
        rows = list(gate.control_values)
        is_product = isinstance(gate.control_values, cirq.ProductOfSums)
        if is_product and all(len(row) == 1 for row in rows):
            values, inner = _peeled(gate.sub_gate)
            return [row[0] for row in rows] + values, inner
    elif isinstance(gate, cirq.EigenGate) and gate in _CONTROLLED:
        return [1] * (gate.num_qubits() - 1), _CONTROLLED[gate]
    return [], gate


def _reflection(gate: cirq.Gate) -> np.ndarray | None:
    """Its matrix, if it is an X in some basis."""
    matrix = cirq.unitary(gate, None) if gate.num_qubits() == 1 else None
    if matrix is None or np.abs(matrix @ matrix - I2).max() + abs(np.trace(matrix)) > 1e-12:
        return None
    return (matrix + dagger(matrix)) / 2


def _gathered(controls: list[int]) -> tuple[list[Gate], int]:
    """Gates after which one wire holds the AND of all controls, if the first two were 1."""
    ops: list[Gate] = []

    def store(a: int, b: int, known_one: int) -> int:
        ops.extend([Gate((known_one,), X), *moved(RELATIVE_PHASE_TOFFOLI, (a, b, known_one))])
        return known_one

    pairs = range(2, len(controls) - 1, 2)
    parts = [store(controls[at], controls[at + 1], controls[at - 1]) for at in pairs]
    rest = controls[-1] if len(controls) % 2 else parts.pop()
    for index in reversed(range(len(parts))):
        rest = store(rest, parts[index], controls[2 * index])
    return ops, rest


def _added(amount: int, bits: list[int]) -> list[PlainGate]:
    """Adds to the number whose lowest bit is the first, in the Fourier basis.

    Adding 1 to controls and target, and taking it from the controls, needs no other qubit.
    """
    fourier: list[Gate] = []
    for high in reversed(range(len(bits))):
        fourier.append(Gate((bits[high],), H))
        for low in reversed(range(high)):
            phase = np.exp(1j * math.pi * 0.5 ** (high - low))
            fourier.append(Gate((bits[high], bits[low]), np.diag([1, 1, 1, phase])))
    turns = [Rotation((q,), "Z", Angle(amount * math.pi * 0.5**at)) for at, q in enumerate(bits)]
    return [*fourier, *turns, *undone(fourier[::-1])]
