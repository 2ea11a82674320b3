"""An interaction in terms of each native two-qubit gate. All of it is on the qubits 0 and 1."""

import math
from collections.abc import Sequence
from functools import lru_cache

import cirq
import numpy as np

from qhw.circuit.angles import Angle
from qhw.circuit.matrices import PAULIS, H, X, Z, dagger, equal_up_to_phase, frame, rotation
from qhw.circuit.native import NATIVE_GATES, NativeOp
from qhw.circuit.ops import (
    QUARTER_TURN,
    ZERO,
    Angles,
    Gate,
    Interaction,
    PlainGate,
    Rotation,
    UnitaryOp,
    moved,
    unitary,
    with_swap,
)
from qhw.circuit.two_qubit import PAIR, reduced
from qhw.compiler.chip import CZ_AND_RZZ

_Part = UnitaryOp | NativeOp

_S = rotation("Z", math.pi / 2)
_MAXIMAL = Interaction(PAIR, (ZERO, ZERO, QUARTER_TURN))
_CZ: list[_Part] = [_MAXIMAL, Gate((0,), dagger(_S)), Gate((1,), dagger(_S))]
_CX: list[_Part] = [Gate((1,), H), *_CZ, Gate((1,), H)]
_LIKE_CZ = ("cz", "cx", "ecr", CZ_AND_RZZ)


def gate_count(angles: Angles, gate: str) -> int:
    """How many native gates the interaction takes; for √iSWAP and Sycamore, about how many."""
    if gate == "zz" or (gate == CZ_AND_RZZ and _is_one_fixed_turn(angles)):
        return sum(not angle.is_multiple_of(math.pi) for angle in angles)
    count = _cz_count(angles)
    if gate in _LIKE_CZ or count == 0:
        return count
    if gate == "iswap":
        return 1 if _cz_count(with_swap(angles)) == 1 else max(count, 2)
    return 2 * count if any(angle.terms for angle in angles) else max(count, 2)


@lru_cache(maxsize=2**14)
def expand(angles: Angles, gate: str) -> list[_Part]:
    """One-qubit gates around native gates, or around ZZ interactions that `dress` makes native."""
    interaction, paulis = reduced(Interaction(PAIR, angles))
    if interaction is None:
        return [*paulis]
    angles = interaction.angles
    if gate == "zz" or (gate == CZ_AND_RZZ and _is_one_fixed_turn(angles)):
        ops = [op for turn in interaction.rotations() for op in _along_z(turn)]
    elif gate in _LIKE_CZ:
        ops = _by_cz(angles, _cz_count(angles))
    elif gate == "iswap":
        ops = _by_iswap(angles)
    elif any(angle.terms for angle in angles):
        maximal = expand(_MAXIMAL.angles, gate)
        template = _by_cz(angles, _cz_count(angles))
        ops = [part for op in template for part in (maximal if op is _MAXIMAL else [op])]
    else:
        ops = _by_sqrt_iswap(interaction) if gate == "sqrt_iswap" else _by_sycamore(interaction)
    return [*ops, *paulis]


@lru_cache(maxsize=2**10)
def dress(angle: Angle, gate: str) -> list[PlainGate | NativeOp]:
    """A ZZ interaction from `expand` as one native gate, from qubit 0 to qubit 1."""
    if gate == "zz":
        return [NativeOp(PAIR, gate, (angle,))]
    if gate == CZ_AND_RZZ:
        if angle.is_multiple_of(math.pi / 2):
            return dress(angle, "cz")
        flip = [Gate((0,), X)] if angle.constant < 0 else []
        return [*flip, NativeOp(PAIR, "zz", (Angle(abs(angle.constant)),)), *flip]
    native = NativeOp(PAIR, gate)
    if gate == "ecr":
        sign = [] if angle.constant > 0 else [Gate((0,), Z), Gate((1,), Z)]
        return [Gate((1,), H), native, Gate((0,), X), Gate((1,), H), *sign]
    phases = [Gate((qubit,), rotation("Z", angle.constant)) for qubit in PAIR]
    return [native, *phases] if gate == "cz" else [Gate((1,), H), native, Gate((1,), H), *phases]


def _is_one_fixed_turn(angles: Angles) -> bool:
    acting = [angle for angle in angles if not angle.is_multiple_of(math.pi)]
    return len(acting) == 1 and not acting[0].terms


def _cz_count(angles: Angles) -> int:
    acting = [angle for angle in angles if not angle.is_multiple_of(math.pi)]
    if len(acting) == 1 and not acting[0].is_multiple_of(math.pi / 2):
        return 2
    return len(acting)


def _in_frame(matrix: np.ndarray, ops: Sequence[_Part]) -> list[_Part]:
    return [*(Gate((q,), matrix) for q in PAIR), *ops, *(Gate((q,), dagger(matrix)) for q in PAIR)]


def _along_z(turn: Rotation) -> list[_Part]:
    return _in_frame(frame(PAULIS[turn.word[0]]), [Interaction(PAIR, (ZERO, ZERO, turn.angle))])


def _by_cz(angles: Angles, count: int) -> list[_Part]:
    """With exactly `count` maximal ZZ interactions. The angles are reduced.

    A CNOT turns XX, ZZ and YY into X₀, Z₁ and −X₀Z₁, so the angles stay linear in the symbols.
    """
    x, y, z = angles
    if count == 3:
        # The first CNOT and the CZ after it make one controlled Y.
        start: list[_Part] = [Gate((1,), dagger(_S)), *_CX, Gate((0,), _S), Gate((1,), _S)]
        middle: list[_Part] = [
            Rotation((0,), "X", -y),
            *_CZ,
            Rotation((0,), "X", x),
            Rotation((1,), "Z", z),
        ]
        return [*start, *middle, *_CX]
    turns = sorted(zip("ZXY", (z, x, y), strict=True), key=lambda turn: turn[1] == ZERO)
    (first_axis, first), (second_axis, second) = turns[:2]
    inner: list[_Part] = [*_CX, Rotation((0,), "X", second), Rotation((1,), "Z", first), *_CX]
    return _in_frame(
        frame(PAULIS[first_axis], PAULIS[second_axis]), [_MAXIMAL] if count == 1 else inner
    )


def _by_iswap(angles: Angles) -> list[_Part]:
    """An iSWAP is a maximal ZZ and a SWAP. An odd number of them leaves one SWAP to make up for."""
    count = gate_count(angles, "iswap")
    target, paulis = reduced(Interaction(PAIR, with_swap(angles) if count % 2 else angles))
    ops: list[_Part] = []
    wires: tuple[int, ...] = PAIR
    for op in _by_cz(target.angles if target else (ZERO, ZERO, ZERO), count):
        if op is _MAXIMAL:
            ops.append(NativeOp(PAIR, "iswap"))
            wires = wires[::-1]
        else:
            ops += moved([op], wires)
    return [*ops, *paulis]


def _by_sqrt_iswap(interaction: Interaction) -> list[_Part]:
    a, b = cirq.LineQubit.range(2)
    matrix = unitary([interaction], PAIR)
    parts = cirq.two_qubit_matrix_to_sqrt_iswap_operations(a, b, matrix, atol=1e-9)
    return _from_cirq(parts, "sqrt_iswap")


def _by_sycamore(interaction: Interaction) -> list[_Part]:
    """Two for a ZZ, three for a ZZ with a SWAP, and four for anything else."""
    sycamore = cirq.FSimGate(math.pi / 2, math.pi / 6)
    turns = interaction.rotations()
    if len(turns) == 1:
        theta = turns[0].angle.constant
        phase = cirq.CZPowGate(exponent=-2 * theta / math.pi)
        parts = cirq.decompose_cphase_into_two_fsim(phase, fsim_gate=sycamore)
        inner = [*_from_cirq(parts, "syc"), *(Gate((q,), rotation("Z", theta)) for q in PAIR)]
        return _in_frame(frame(PAULIS[turns[0].word[0]]), inner)
    axes = sorted(
        zip("ZXY", np.roll(np.array(interaction.angles), 1), strict=True),
        key=lambda turn: (turn[1] + -QUARTER_TURN).is_multiple_of(math.pi),
    )
    if all((angle + -QUARTER_TURN).is_multiple_of(math.pi) for _, angle in axes[1:]):
        # But for Z rotations, a Sycamore gate is the interaction (π/2, π/2, π/12).
        undo = [Gate((q,), rotation("Z", math.pi / 12)) for q in PAIR]
        rest = expand((ZERO, ZERO, axes[0][1] + -math.pi / 12), "syc")
        to_z = frame(PAULIS[axes[0][0]], PAULIS[axes[1][0]])
        return _in_frame(to_z, [NativeOp(PAIR, "syc"), *undo, *rest])
    circuit = cirq.decompose_two_qubit_interaction_into_four_fsim_gates(
        unitary([interaction], PAIR), fsim_gate=sycamore, qubits=cirq.LineQubit.range(2)
    )
    return _from_cirq(circuit.all_operations(), "syc")


def _from_cirq(operations: cirq.OP_TREE, gate: str) -> list[_Part]:
    ops: list[_Part] = []
    for operation in cirq.flatten_to_ops(operations):
        if len(operation.qubits) == 1:
            wire = int(operation.qubits[0] == cirq.LineQubit(1))
            ops.append(Gate((wire,), cirq.unitary(operation)))
        elif operation.qubits:
            matrix = NATIVE_GATES[gate].matrix
            assert matrix is not None and equal_up_to_phase(cirq.unitary(operation), matrix)
            ops.append(NativeOp(PAIR, gate))
    return ops
