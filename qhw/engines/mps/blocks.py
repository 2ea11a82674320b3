"""A program's gates and channels, fused into blocks and laid out for the kernel."""

import itertools
from typing import NamedTuple

import numpy as np

from qhw.circuit.matrices import I2, pauli_word, widen
from qhw.circuit.ops import Gate
from qhw.engines.fuse import Factor, finishing_early, fuse, unitary_factor
from qhw.engines.mps import kernels
from qhw.noise import Fade, Instruction, Program, Turn, kraus_operators

# `fuse` keeps factors with a column apart, and multiplies fixed gates into them.
_NO_ANGLE = -1


class Blocks(NamedTuple):
    """
    Attributes:
        wires: Of each block, in an order of time that finishes wires early.
        tables: The blocks, factors and entries that `kernels.run` takes.
    """

    wires: list[tuple[int, ...]]
    tables: tuple[np.ndarray, np.ndarray, np.ndarray]


def blocks_of(program: Program) -> Blocks:
    return program.derived("mps blocks", lambda: _laid_out(program))


def _laid_out(program: Program) -> Blocks:
    width = len(program.wires)
    every_wire = (Factor((wire,), I2) for wire in range(width))
    fused = finishing_early(fuse([*every_wire, *map(_factor, program.ops)]), width)
    kinds: dict[int | None, int] = {None: kernels.KRAUS, _NO_ANGLE: kernels.KRAUS}
    kinds |= {op.column: kernels.FADE for op in program.ops if isinstance(op, Fade)}
    blocks, factors, entries, stored = [], list[tuple[int, int, int, int]](), [], 0
    for wires, members in fused:
        first, has_errors = len(factors), False
        for on, matrix, column in members:
            kind = kinds.get(column, kernels.TURN)
            count = 1 if column is None else len(matrix)
            has_errors |= kind != kernels.TURN and count > 1
            factors.append((kind, stored, count, column or 0))
            entries.append(widen(matrix, on, wires).ravel())
            stored += entries[-1].size
        blocks.append((2 ** len(wires), first, len(factors), has_errors))
    tables = (
        np.array(blocks, np.int64),
        np.array(factors, np.int64),
        np.concatenate(entries, dtype=complex),
    )
    return Blocks([block.qubits for block in fused], tables)


def _factor(op: Instruction) -> Factor:
    if isinstance(op, Gate | Turn):
        return unitary_factor(op)
    if isinstance(op, Fade):
        words = itertools.product("IXYZ", repeat=len(op.qubits))
        return Factor(op.qubits, np.array([pauli_word("".join(w)) for w in words]), op.column)
    # Shots share their state for as long as they take the first operator.
    kraus = np.array(kraus_operators(op))
    weights = (np.abs(kraus) ** 2).sum(axis=(1, 2))
    likeliest_first = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
    return Factor(op.qubits, kraus[likeliest_first], _NO_ANGLE)
