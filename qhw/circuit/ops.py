"""The kinds of operation, and the closed unions that say which a circuit can hold at each stage.

Qubits are integers. The native gates are in `native`, and the router's swap in the compiler.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

import cirq
import numpy as np

from qhw.circuit import matrices
from qhw.circuit.angles import Angle
from qhw.core import limits
from qhw.core.errors import LimitError

ZERO = Angle()
QUARTER_TURN = Angle(math.pi / 2)
HALF_TURN = Angle(math.pi)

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
    """Gives the bits of the result that are named `key`.

    Attributes:
        bits: Those of the `Record` that reads them on the way; none if they are read at the end.
    """

    qubits: tuple[int, ...]
    key: str
    inverted: tuple[bool, ...]
    bits: tuple[int, ...] = ()

    def on(self, qubits: Sequence[cirq.Qid] | Mapping[int, cirq.Qid]) -> cirq.Operation:
        """As a Cirq operation, given the Cirq qubit for each position."""
        return cirq.measure(
            *(qubits[qubit] for qubit in self.qubits),
            key=cirq.MeasurementKey.parse_serialized(self.key),
            invert_mask=self.inverted if any(self.inverted) else (),
        )


class Record(NamedTuple):
    """Measures its qubits in the middle of a circuit, each into a bit with a number of its own."""

    qubits: tuple[int, ...]
    bits: tuple[int, ...]

    @property
    def name(self) -> str:
        return "measure"


class Reset(NamedTuple):
    """Returns its qubit to |0⟩."""

    qubits: tuple[int, ...]

    @property
    def name(self) -> str:
        return "reset"


Condition = tuple[tuple[int, bool], ...]
"""Recorded bits, each with the value that it must have been read as."""


class Conditioned(NamedTuple):
    """Runs `body`, a gate on positions in `qubits`, if the condition holds."""

    qubits: tuple[int, ...]
    condition: Condition
    body: Any

    @staticmethod
    def of(condition: Condition, gate: Any) -> Any:
        """An empty condition always holds, and a wait takes its time either way."""
        if not condition or isinstance(gate, Wait):
            return gate
        body = gate._replace(qubits=tuple(range(len(gate.qubits))))
        return Conditioned(gate.qubits, condition, body)

    @property
    def gate(self) -> Any:
        return self.body._replace(qubits=self.qubits)

    @property
    def name(self) -> str:
        """Of a native gate, whose calibration it has."""
        return self.body.name


PlainGate = Gate | Rotation
"""What a Cirq gate is lowered to."""

LoweredOp = PlainGate | Wait | Channel
"""What a Cirq circuit is lowered to."""

UnitaryOp = PlainGate | Interaction

LogicalOp = UnitaryOp | Wait
"""What the compiler rewrites before routing."""

DynamicOp = Record | Reset | Conditioned
"""What makes a circuit dynamic. The compiler's passes see a barrier in the place of each."""


class OnQubits(Protocol):
    """Any named tuple whose first field is `qubits`."""

    @property
    def qubits(self) -> tuple[int, ...]: ...


Op = TypeVar("Op", bound=OnQubits)


def moved(ops: Iterable[Op], to: Sequence[int] | Mapping[int, int]) -> list[Op]:
    """The same operations with each qubit q replaced by `to[q]`."""
    records: Iterable[Any] = ops  # rebuilt by position, which is faster than `_replace`
    return [op._make((tuple([to[q] for q in op[0]]), *op[1:])) for op in records]


def undone(gates: Iterable[Gate]) -> list[Gate]:
    """The inverse of each, in the same order."""
    return [Gate(gate.qubits, matrices.dagger(gate.matrix)) for gate in gates]


def require_size(gates: int) -> None:
    if gates > limits.GATES:
        raise LimitError(f"The circuit expands to more than the limit of {limits.GATES:,} gates.")


def with_swap(angles: Angles) -> Angles:
    x, y, z = angles
    return x + QUARTER_TURN, y + QUARTER_TURN, z + QUARTER_TURN


def is_symbolic(op: UnitaryOp) -> bool:
    if isinstance(op, Interaction):
        return any(angle.terms for angle in op.angles)
    return isinstance(op, Rotation) and bool(op.angle.terms)


def plain_gates(ops: Iterable[UnitaryOp]) -> list[PlainGate]:
    """With each interaction as its rotations."""
    return [
        part for op in ops for part in (op.rotations() if isinstance(op, Interaction) else [op])
    ]


def unitary(ops: Iterable[UnitaryOp], qubits: Sequence[int]) -> np.ndarray:
    """The product of a few gates, rotations and interactions that hold no symbol."""
    total = matrices.pauli_word("I" * len(qubits))
    for op in plain_gates(ops):
        matrix = (
            op.matrix if isinstance(op, Gate) else matrices.rotation(op.word, op.angle.constant)
        )
        total = matrices.widen(matrix, op.qubits, qubits) @ total
    return total
