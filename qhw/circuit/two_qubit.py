"""A run of gates on one pair of qubits, as the fewest interactions.

The run is rewritten as a list of rotations about products of one-qubit axes, followed by one
fixed gate on each qubit. Rotations whose axes fit a common frame then form one interaction. This
works for symbols too, where there is no matrix to decompose.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import cirq
import numpy as np

from qhw.circuit.angles import Angle
from qhw.circuit.matrices import I2, PAULIS, X, Y, Z, as_key, dagger, frame, kron, pauli_word, widen
from qhw.circuit.ops import (
    ZERO,
    Angles,
    Gate,
    Interaction,
    Rotation,
    UnitaryOp,
    is_symbolic,
    plain_gates,
    undone,
    unitary,
)

GateCount = Callable[[Angles], int]
"""The native gates that an interaction takes."""

PAIR = (0, 1)
_PRODUCTS = np.array([[pauli_word(a + b) for b in "IXYZ"] for a in "IXYZ"])
_SINGLES = np.array([PAULIS[letter] for letter in "IXYZ"])


class _AxisTurn(NamedTuple):
    """exp(−i angle a⊗b / 2), where each axis is the identity (None) or a unit vector of Paulis."""

    axes: tuple[np.ndarray | None, ...]
    angle: Angle


def merge_pair(run: list[UnitaryOp], cost: GateCount) -> list[UnitaryOp]:
    """Rewrites operations on the qubits 0 and 1, or returns them if that gains nothing."""
    if any(map(is_symbolic, run)):
        choices = [_rewrite(run, look_through=False)]
        if any(len(op.qubits) == 2 and not is_symbolic(op) for op in run):
            choices.append(_rewrite(run, look_through=True))
    else:
        choices = [from_matrix(unitary(run, PAIR))]
    if all(isinstance(op, Interaction) for op in run if len(op.qubits) == 2):
        choices.insert(0, run)
    return min(choices, key=lambda ops: sum(cost(o.angles) for o in ops if type(o) is Interaction))


def from_matrix(matrix: np.ndarray) -> list[UnitaryOp]:
    """A two-qubit unitary as at most one interaction between one-qubit gates."""
    return _from_bytes(as_key(matrix, 13))


def reduced(op: Interaction) -> tuple[Interaction | None, list[UnitaryOp]]:
    """Brings each fixed angle into (−π/2, π/2], which leaves Paulis that commute with the rest."""
    angles, paulis = [], list[UnitaryOp]()
    for axis, angle in zip((X, Y, Z), op.angles, strict=True):
        if not angle.terms:
            half_turns = math.ceil(angle.constant / math.pi - 0.5 - 1e-9)
            rest = angle.constant - half_turns * math.pi
            angle = ZERO if abs(rest) < 1e-9 else Angle(rest)
            if half_turns % 2:
                paulis += [Gate((qubit,), axis) for qubit in op.qubits]
        angles.append(angle)
    x, y, z = angles
    return None if x == y == z == ZERO else Interaction(op.qubits, (x, y, z)), paulis


@lru_cache(maxsize=2**14)
def _from_bytes(data: bytes) -> list[UnitaryOp]:
    rewriter = _Rewriter()
    rewriter.add_fixed(np.frombuffer(data, dtype=complex).reshape(4, 4))
    return rewriter.ops()


@lru_cache(maxsize=2**10)
def _kak(data: bytes) -> cirq.KakDecomposition:
    matrix = np.frombuffer(data, dtype=complex).reshape(4, 4)
    return cirq.kak_decomposition(matrix, rtol=0, atol=1e-8, check_preconditions=False)


def _rewrite(run: list[UnitaryOp], *, look_through: bool) -> list[UnitaryOp]:
    """With `look_through`, fixed two-qubit gates wait for later ones that may cancel them."""
    rewriter, fixed = _Rewriter(), None
    for part in plain_gates(run):
        if isinstance(part, Gate) or not part.angle.terms:
            if fixed is None and len(part.qubits) == 1:
                rewriter.add_local(part.qubits[0], unitary([part], part.qubits))
            else:
                matrix = unitary([part], PAIR)
                fixed = matrix if fixed is None else matrix @ fixed
            continue
        axes = None
        if fixed is not None and look_through:
            generator = widen(pauli_word(part.word), part.qubits, PAIR)
            axes = _factors(dagger(fixed) @ generator @ fixed)
        if axes is None:
            if fixed is not None:
                rewriter.add_fixed(fixed)
                fixed = None
            letters = dict(zip(part.qubits, part.word, strict=True))
            axes = tuple(PAULIS[letters[q]] if q in letters else None for q in PAIR)
        rewriter.add_turn(axes, part.angle)
    if fixed is not None:
        rewriter.add_fixed(fixed)
    return rewriter.ops()


def _factors(generator: np.ndarray) -> tuple[np.ndarray | None, ...] | None:
    """The two axes whose product is the generator, if it is a product."""
    weights = np.einsum("abij,ji->ab", _PRODUCTS, generator).real / 4
    row = weights[np.argmax((weights**2).sum(axis=1))]
    second = row / np.linalg.norm(row)
    a, b = np.tensordot([weights @ second, second], _SINGLES, axes=1)
    if np.abs(kron(a, b) - generator).max() > 1e-9:
        return None
    if abs(_overlap(a, I2)) > 0.5:
        return None, b * _overlap(a, I2)
    return (a * _overlap(b, I2), None) if abs(_overlap(b, I2)) > 0.5 else (a, b)


def _overlap(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.vdot(a, b).real / 2)


class _Rewriter:
    """Holds groups of commuting turns, in the run's input frame, and the fixed gates after them."""

    def __init__(self) -> None:
        self.groups: list[list[_AxisTurn]] = []
        self.after = [I2, I2]

    def add_local(self, qubit: int, matrix: np.ndarray) -> None:
        self.after[qubit] = matrix @ self.after[qubit]

    def add_fixed(self, matrix: np.ndarray) -> None:
        kak = _kak(as_key(matrix, 13))
        for qubit in PAIR:
            self.add_local(qubit, kak.single_qubit_operations_before[qubit])
        for axis, strength in zip((X, Y, Z), kak.interaction_coefficients, strict=True):
            if abs(strength) > 1e-9:
                self.add_turn((axis, axis), Angle(-2 * strength))
        for qubit in PAIR:
            self.add_local(qubit, kak.single_qubit_operations_after[qubit])

    def add_turn(self, axes: tuple[np.ndarray | None, ...], angle: Angle) -> None:
        pairs = zip(axes, self.after, strict=True)
        turn = _AxisTurn(tuple(None if a is None else dagger(u) @ a @ u for a, u in pairs), angle)
        # The turn moves back past all that it commutes with, up to a group of two-qubit turns.
        at = len(self.groups)
        while at and _is_local(self.groups[at - 1][0]) and _parallel(turn, self.groups[at - 1][0]):
            at -= 1
        group = self.groups[at - 1] if at and not _is_local(self.groups[at - 1][0]) else []
        parallel = [_parallel(turn, other) for other in group]
        if _is_local(turn):
            self.groups.insert(at - 1 if group and all(parallel) else len(self.groups), [turn])
        elif any(parallel):
            other = group[parallel.index(True)]
            total = other.angle + angle * round(math.prod(_overlaps(turn, other)))
            group[parallel.index(True)] = other._replace(angle=total)
        elif group and all(abs(o) < 1e-9 for other in group for o in _overlaps(turn, other)):
            group.append(turn)
        else:
            self.groups.append([turn])

    def ops(self) -> list[UnitaryOp]:
        ops = [op for group in self.groups for op in _group_ops(group)]
        return ops + [Gate((q,), self.after[q]) for q in PAIR if self.after[q] is not I2]


def _is_local(turn: _AxisTurn) -> bool:
    return any(axis is None for axis in turn.axes)


def _overlaps(a: _AxisTurn, b: _AxisTurn) -> list[float]:
    """The cosine between their axes on each qubit where both have one."""
    pairs = zip(a.axes, b.axes, strict=True)
    return [_overlap(u, v) for u, v in pairs if u is not None and v is not None]


def _parallel(a: _AxisTurn, b: _AxisTurn) -> bool:
    return all(abs(abs(cosine) - 1) < 1e-13 for cosine in _overlaps(a, b))


def _group_ops(group: list[_AxisTurn]) -> list[UnitaryOp]:
    # The turns that remain after whole half turns come first, so a lone one lies along Z.
    group = sorted(group, key=lambda turn: turn.angle.is_multiple_of(math.pi))
    frames = {
        qubit: frame(axis, group[1].axes[qubit] if len(group) > 1 else None)
        for qubit, axis in enumerate(group[0].axes)
        if axis is not None
    }
    inner: list[UnitaryOp]
    if len(frames) == 1:
        inner = [Rotation(tuple(frames), "Z", group[0].angle)]
    else:
        z, x, y = [turn.angle for turn in group] + [ZERO] * (3 - len(group))
        if len(group) == 3:
            third = _AxisTurn(tuple(dagger(v) @ Y @ v for v in frames.values()), ZERO)
            y = y * round(math.prod(_overlaps(third, group[2])))
        interaction, paulis = reduced(Interaction(PAIR, (x, y, z)))
        inner = [interaction, *paulis] if interaction else paulis
    into_frame = [Gate((qubit,), v) for qubit, v in frames.items()]
    return [*into_frame, *inner, *undone(into_frame)]
