"""The few kinds of operation that the compiler's passes work on. Qubits are integers."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import cirq
import numpy as np

from qhw.circuit import matrices
from qhw.circuit.angles import Angle
from qhw.core import limits
from qhw.core.errors import LimitError

ZERO = Angle()
QUARTER_TURN = Angle(math.pi / 2)

Angles = tuple[Angle, Angle, Angle]


class Gate(NamedTuple):
    """A fixed unitary, as a complex128 matrix."""

    qubits: tuple[int, ...]
    matrix: np.ndarray


class Rotation(NamedTuple):
    """exp(−i angle P / 2) for a Pauli word P with one letter a qubit. On no qubit: a phase."""

    qubits: tuple[int, ...]
    word: str
    angle: Angle


class Interaction(NamedTuple):
    """exp(−i (x XX + y YY + z ZZ) / 2), which every two-qubit gate is, up to one-qubit gates.

    It is the same gate with its qubits exchanged, and a SWAP only adds π/2 to each angle.
    """

    qubits: tuple[int, ...]
    angles: Angles

    @property
    def is_diagonal(self) -> bool:
        return self.angles[0] == ZERO and self.angles[1] == ZERO

    def rotations(self) -> list[Rotation]:
        words = zip(("XX", "YY", "ZZ"), self.angles, strict=True)
        return [Rotation(self.qubits, word, angle) for word, angle in words if angle != ZERO]


class Wait(NamedTuple):
    """Synchronises its qubits and holds them; nothing moves across it. With no time: a barrier."""

    qubits: tuple[int, ...]
    duration_ns: float


class Channel(NamedTuple):
    """A user's own noise."""

    qubits: tuple[int, ...]
    kraus: tuple[np.ndarray, ...]


class Measurement(NamedTuple):
    """One of the circuit's terminal measurement gates."""

    qubits: tuple[int, ...]
    key: str
    inverted: tuple[bool, ...]

    def on(self, qubits: Sequence[cirq.Qid]) -> cirq.Operation:
        """As a Cirq operation, given the Cirq qubit for each position."""
        return cirq.measure(
            *(qubits[qubit] for qubit in self.qubits),
            key=cirq.MeasurementKey.parse_serialized(self.key),
            invert_mask=self.inverted if any(self.inverted) else (),
        )


Op = Any
"""Any of the records above, or a `NativeOp`. Each has `qubits` as its first field."""


def moved(ops: Iterable[Op], to: Sequence[int] | dict[int, int]) -> list[Op]:
    """The same operations with each qubit q replaced by `to[q]`."""
    return [op._make((tuple([to[q] for q in op[0]]), *op[1:])) for op in ops]


def require_size(gates: int) -> None:
    if gates > limits.GATES:
        raise LimitError(f"The circuit expands to more than the limit of {limits.GATES:,} gates.")


def with_swap(angles: Angles) -> Angles:
    x, y, z = angles
    return x + QUARTER_TURN, y + QUARTER_TURN, z + QUARTER_TURN


def is_symbolic(op: Op) -> bool:
    if isinstance(op, Interaction):
        return any(angle.terms for angle in op.angles)
    return isinstance(op, Rotation) and bool(op.angle.terms)


def unitary(ops: Iterable[Op], qubits: Sequence[int]) -> np.ndarray:
    """The product of a few gates, rotations and interactions that hold no symbol."""
    total = matrices.pauli_word("I" * len(qubits))
    for op in ops:
        for part in op.rotations() if isinstance(op, Interaction) else [op]:
            if isinstance(part, Rotation):
                matrix = matrices.rotation(part.word, part.angle.constant)
            else:
                matrix = part.matrix
            total = matrices.widen(matrix, part.qubits, qubits) @ total
    return total
