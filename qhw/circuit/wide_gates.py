"""Toffolis and wide rotations as gates on at most two qubits."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from qhw.circuit.angles import Angle
from qhw.circuit.matrices import CNOT, SWAP, TO_Z, TOFFOLI, H, X, dagger, is_diagonal, rotation
from qhw.circuit.ops import Gate, OnQubits, Op, PlainGate, Rotation, moved, undone

_T = rotation("Z", math.pi / 4)
_EIGHTH = rotation("Y", math.pi / 4)

# The controls meet only in a gate that commutes with the rest, so the router can put it where a
# swap is cheapest: seven CZ on any three qubits in a row.
_EXACT_TOFFOLI: list[PlainGate] = [
    Rotation((0, 1), "ZZ", Angle(-math.pi / 4)),
    *(Gate((0,), _T), Gate((1,), _T), Gate((2,), _T @ H)),
    *(Gate((1, 2), CNOT), Gate((2,), dagger(_T))),
    *(Gate((0, 2), CNOT), Gate((2,), _T)),
    *(Gate((1, 2), CNOT), Gate((2,), dagger(_T))),
    *(Gate((0, 2), CNOT), Gate((2,), H)),
]

RELATIVE_PHASE_TOFFOLI = [
    *(Gate((2,), _EIGHTH), Gate((1, 2), CNOT), Gate((2,), _EIGHTH)),
    Gate((0, 2), CNOT),
    *(Gate((2,), dagger(_EIGHTH)), Gate((1, 2), CNOT), Gate((2,), dagger(_EIGHTH))),
]
"""Margolus's gate: a Toffoli but for the sign of |101⟩, and its own inverse."""


def narrow(ops: Sequence[Op], *, pair_toffolis: bool = True) -> list[Op | PlainGate]:
    """The same unitary in operations on one or two qubits (and barriers)."""
    paired = _paired_toffolis(ops) if pair_toffolis else {}
    result: list[Op | PlainGate] = []
    for position, op in enumerate(ops):
        if len(op.qubits) <= 2 or not isinstance(op, PlainGate):
            result.append(op)
        elif isinstance(op, Rotation):
            result += ladder(op)
        elif position in paired:
            result += moved(RELATIVE_PHASE_TOFFOLI, paired[position])
        else:
            result += moved(_EXACT_TOFFOLI, op.qubits)
    return result


def classical_name(op: OnQubits) -> str | None:
    """Which of "x", "cnot", "swap" and "toffoli" the operation is, if any."""
    if isinstance(op, Gate):
        for name, matrix in (("x", X), ("cnot", CNOT), ("swap", SWAP), ("toffoli", TOFFOLI)):
            if op.matrix.shape == matrix.shape and np.abs(op.matrix - matrix).max() < 1e-9:
                return name
    return None


def ladder(op: Rotation) -> list[PlainGate]:
    """Gathers the word's parity on its last qubit, by CNOTs that commute with each other."""
    *others, last = op.qubits
    basis = [Gate((q,), TO_Z[p]) for q, p in zip(op.qubits, op.word, strict=True) if p != "Z"]
    gather = [Gate((q, last), CNOT) for q in others]
    return [*basis, *gather, Rotation((last,), "Z", op.angle), *gather[::-1], *undone(basis)]


def _paired_toffolis(ops: Sequence[OnQubits]) -> dict[int, tuple[int, ...]]:
    """Finds Toffolis that a later one undoes: the qubits of each, by its position in `ops`.

    Both of a pair may be relative-phase Toffolis, at half the cost, because they see the same
    three bits on every path through the circuit and so their phases cancel. To prove that, each
    wire's bit is tracked as an XOR of variables; a gate that creates superposition brings a new one.
    """
    if not any(isinstance(op, Gate) and len(op.qubits) == 3 for op in ops):
        return {}
    fresh = itertools.count(1)  # variable 0 is the constant 1
    bit = {q: frozenset([next(fresh)]) for op in ops for q in op.qubits}
    products: dict[frozenset, int] = {}
    waiting: dict[tuple[int, frozenset], tuple[int, frozenset]] = {}
    paired: dict[int, tuple[int, ...]] = {}
    for position, op in enumerate(ops):
        match classical_name(op), op.qubits:
            case "x", (target,):
                bit[target] ^= {0}
            case "cnot", (control, target):
                bit[target] ^= bit[control]
            case "swap", (a, b):
                bit[a], bit[b] = bit[b], bit[a]
            case "toffoli", (a, b, target):
                product = products.setdefault(frozenset([bit[a], bit[b]]), next(fresh))
                earlier = waiting.pop((product, bit[target]), None)
                bit[target] ^= {product}
                if earlier is None:
                    waiting[product, bit[target]] = position, bit[a]
                else:
                    paired[earlier[0]] = ops[earlier[0]].qubits
                    paired[position] = (a, b, target) if bit[a] == earlier[1] else (b, a, target)
            case _ if not _is_diagonal(op):
                bit.update({q: frozenset([next(fresh)]) for q in op.qubits})
    return paired


def _is_diagonal(op: OnQubits) -> bool:
    if isinstance(op, Gate):
        return is_diagonal(op.matrix, 1e-9)
    return isinstance(op, Rotation) and set(op.word) == {"Z"}
