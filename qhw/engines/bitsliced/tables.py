"""A reversible circuit as the bit-sliced engine's blocks, each with its table of errors."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cirq
import numpy as np
import sympy

from qhw.circuit.angles import Angle, AngleTable
from qhw.circuit.matrices import X, walsh, widen
from qhw.circuit.native import NativeOp
from qhw.circuit.ops import Gate, Rotation, moved
from qhw.circuit.wide_gates import classical_name
from qhw.compiler import Compiled, native_gate, require_reversible
from qhw.core.errors import InputError
from qhw.engines.bitsliced import kernels
from qhw.engines.bitsliced.blocks import Fixed, cases_of, groups_of
from qhw.engines.distributions import bits_of
from qhw.engines.pauli_vectors import z_places
from qhw.engines.qsim import density
from qhw.noise import (
    Noise,
    Program,
    Readout,
    Runnable,
    Step,
    Turn,
    program_of,
    transfer_matrix,
)

_LEAST_FOR_QSIM = 1e-4  # its single precision would round smaller errors away
_KINDS = {
    "x": kernels.X,
    "cnot": kernels.CNOT,
    "toffoli": kernels.TOFFOLI,
    "swap": kernels.SWAP,
}
_IDEAL_OUTPUT = {
    kernels.NOTHING: [0, 1],
    kernels.X: [1, 0],
    kernels.CNOT: [0, 1, 3, 2],
    kernels.TOFFOLI: [0, 1, 2, 3, 4, 5, 7, 6],
    kernels.SWAP: [0, 2, 1, 3],
}


class _Block(NamedTuple):
    kind: int
    wires: tuple[int, ...]
    table: np.ndarray | None  # [in, out]; None if it never errs


class Tables(NamedTuple):
    arrays: tuple[np.ndarray, np.ndarray, np.ndarray]
    width: int
    start: Sequence[int]  # the wire of each logical qubit
    read: np.ndarray


def tables_of(
    target: Runnable, noise: Noise, loaded: tuple[int, ...], by_rotation: bool = False
) -> Tables:
    """`loaded` are the positions of the logical qubits that take inputs."""
    program = program_of(target, noise)
    return program.derived(
        ("tables", loaded, by_rotation),
        lambda: _tables(target, program, noise, loaded, by_rotation),
    )


def _tables(
    target: Runnable, program: Program, noise: Noise, loaded: tuple[int, ...], by_rotation: bool
) -> Tables:
    start: Sequence[int]
    if isinstance(target, Compiled):
        start = [target.touched.index(qubit) for qubit in target.start]
        loading = _loading_by_rotation if by_rotation else _loading
        blocks = [
            _Block(kernels.NOTHING, (start[at],), loading(target, target.start[at], noise))
            for at in loaded
        ] + _noisy_blocks(target, program)
    else:
        require_reversible(target.ops)
        start = range(len(program.wires))
        blocks = [
            _Block(_KINDS[name], op.qubits, None)
            for op in target.ops
            if (name := classical_name(op))
        ]
    for bit in program.readout:
        kind = kernels.X if bit.inverted else kernels.NOTHING
        blocks.append(_Block(kind, (bit.wire,), bit.confusion.T))

    rows = np.array([(b.kind, len(b.wires), *(b.wires * 3)[:3]) for b in blocks], np.int64)
    gaps, thresholds = np.full(len(blocks), -1.0), np.zeros((len(blocks), 8, 8))
    for at, (kind, _, table) in enumerate(blocks):
        if table is None:
            continue
        ideal, size = np.array(_IDEAL_OUTPUT[kind]), len(table)
        chances = np.take_along_axis(table, ideal[:, None] ^ np.arange(size), axis=1)
        chances[:, 0] = 0
        chances[chances < 1e-14] = 0  # rounding
        if largest := min(1.0, chances.sum(axis=1).max()):
            gaps[at] = -1 / math.log1p(-largest) if largest < 1 else 0.0
            thresholds[at, ideal, :size] = np.cumsum(chances, axis=1) / largest
    return Tables((rows, gaps, thresholds), len(program.wires), start, np.array(program.measured))


def _noisy_blocks(compiled: Compiled, program: Program) -> list[_Block]:
    if compiled.blocks is None:
        raise InputError("The bit-sliced engine needs a circuit compiled with blocks=True.")
    wire = {qubit: at for at, qubit in enumerate(compiled.touched)}
    tables: dict[tuple, np.ndarray] = {}
    blocks = []
    for index, steps in groups_of(program):
        kind, wires = kernels.NOTHING, steps[0].op.qubits
        if index is not None:
            block = compiled.blocks[index]
            kind, wires = _KINDS[block.name], tuple(wire[qubit] for qubit in block.qubits)
        table = None
        if any(step.source for step in steps):
            table = np.mean(
                [_table(wires, ops, tables) for ops in cases_of(steps, wires, program)], 0
            )
        blocks.append(_Block(kind, wires, table))
    return blocks


def _table(wires: tuple[int, ...], ops: list[Fixed], known: dict[tuple, np.ndarray]) -> np.ndarray:
    """P(bits out | bits in) of the operations, from qsim's density matrix."""
    local = range(len(wires))
    inner = moved(ops, dict(zip(wires, local, strict=True)))
    key = tuple((op.qubits, op.matrix.tobytes()) if isinstance(op, Gate) else op for op in inner)
    if key in known:  # on a uniform device, nearly all blocks repeat
        return known[key]
    program = Program(
        tuple(cirq.LineQubit.range(len(wires))),
        tuple(map(Step, [*(Turn((wire,), "X", wire) for wire in local), *inner])),
        AngleTable((), ()),
        tuple(map(Readout, local)),
    )
    flips = math.pi * bits_of(np.arange(2 ** len(wires)), len(wires))
    table = np.concatenate(list(density.distributions(program, flips)))
    if 1 - table.max(axis=1).min() < _LEAST_FOR_QSIM:
        table = _in_double_precision(inner, len(wires))
    return known.setdefault(key, table)


def _in_double_precision(ops: list[Fixed], width: int) -> np.ndarray:
    strings = z_places(np.arange(2**width), range(2 * width - 2, -1, -2))
    whole = np.eye(4**width)[:, strings]
    for op in ops:
        whole = widen(transfer_matrix(op), op.qubits, range(width)) @ whole
    return walsh(walsh(whole[strings]).T) / 2**width


def _loading(compiled: Compiled, qubit: int, noise: Noise) -> np.ndarray | None:
    flip = native_gate(Gate((qubit,), X), compiled.device.one_qubit_gates)
    one = _loaded(compiled, qubit, flip, noise)
    return None if one is None else np.array([[1.0, 0.0], one])


def _loading_by_rotation(compiled: Compiled, qubit: int, noise: Noise) -> np.ndarray | None:
    """One circuit for both bits has the same pulses for each, and differs only in its angles."""
    turn = Rotation((qubit,), "X", Angle.of(sympy.Symbol("bit")) * math.pi)
    ops = native_gate(turn, compiled.device.one_qubit_gates)
    rows = []
    for bit in np.array([[[0.0]], [[1.0]]]):
        fixed = [
            op._replace(angles=tuple(map(Angle, AngleTable(op.angles, ["bit"])(bit)[0].tolist())))
            for op in ops
        ]
        if (row := _loaded(compiled, qubit, fixed, noise)) is None:
            return None
        rows.append(row)
    return np.array(rows)


def _loaded(
    compiled: Compiled, qubit: int, ops: Sequence[NativeOp], noise: Noise
) -> np.ndarray | None:
    """The chances of 0 and 1 after those gates; None if they never err."""
    alone = Compiled(compiled.device, tuple(ops), compiled.qubits[:1], (qubit,), (qubit,), (), ())
    program = program_of(alone, noise)
    if not any(step.source for step in program.steps):
        return None
    return _table((0,), next(cases_of(list(program.steps), (0,), program)), {})[0]
