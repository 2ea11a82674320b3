"""A reversible circuit as the bit-sliced engine's blocks, each with its table of errors."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cirq
import numpy as np
import sympy

from qhw.circuit.angles import Angle, AngleTable
from qhw.circuit.matrices import X
from qhw.circuit.native import NativeOp
from qhw.circuit.ops import Gate, Rotation, moved
from qhw.circuit.wide_gates import classical_name
from qhw.compiler import Compiled, native_gate, require_reversible
from qhw.core.errors import InputError
from qhw.engines.bitsliced import kernels
from qhw.engines.bitsliced.blocks import Fixed, cases_of, groups_of
from qhw.engines.bitsliced.chances import mean_tables
from qhw.engines.distributions import bits_of
from qhw.engines.qsim import density
from qhw.noise import (
    Noise,
    Program,
    Readout,
    Runnable,
    Step,
    Turn,
    program_of,
)
from qhw.noise.attach import noisy_program

_ROUNDING = 1e-14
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
    blocks: list[_Block]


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

    return Tables(_arrays(blocks), len(program.wires), start, np.array(program.measured), blocks)


def chance_of_one(tables: Tables) -> np.ndarray:
    """That the first measured bit reads 1, from each basis state: an axis for each wire.

    It is carried backwards through the blocks, so one pass serves all inputs.
    """
    chance = np.zeros((2,) * tables.width)
    np.moveaxis(chance, tables.read[0], 0)[1] = 1
    for kind, wires, table in reversed(tables.blocks):
        ideal, front = _IDEAL_OUTPUT[kind], range(len(wires))
        after = np.moveaxis(chance, wires, front).reshape(len(ideal), -1)
        before = after[ideal] if table is None else table @ after
        chance = np.moveaxis(before.reshape(chance.shape), front, wires)
    return chance.clip(0, 1)


def _arrays(blocks: list[_Block]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The blocks, gaps and thresholds of `run_chunks`."""
    rows = np.array([(b.kind, len(b.wires), *(b.wires * 3)[:3]) for b in blocks], np.int64)
    gaps, thresholds = np.full(len(blocks), -1.0), np.zeros((len(blocks), 8, 8))
    for kind, ideal in _IDEAL_OUTPUT.items():
        size = len(ideal)
        tables = {at: b.table for at, b in enumerate(blocks) if b.kind == kind}
        noisy = np.array([at for at, table in tables.items() if table is not None], int)
        flipped = np.array(ideal)[None, :, None] ^ np.arange(size)
        chances = np.array([tables[at] for at in noisy]).reshape(-1, size, size)
        chances = np.take_along_axis(chances, flipped, axis=2)
        chances[..., 0] = 0
        chances[chances < _ROUNDING] = 0
        largest = np.minimum(1, chances.sum(axis=2).max(axis=1))
        noisy, chances, largest = (array[largest > 0] for array in (noisy, chances, largest))
        with np.errstate(divide="ignore"):  # a block that always errs has no gaps
            gaps[noisy] = -1 / np.log1p(-largest)
        thresholds[noisy[:, None], ideal, :size] = chances.cumsum(axis=2) / largest[:, None, None]
    return rows, gaps, thresholds


def _noisy_blocks(compiled: Compiled, program: Program) -> list[_Block]:
    parts = list(_parts(compiled, program))
    tables = iter(mean_tables([(wires, cases) for _, wires, cases in parts if cases]))
    return [_Block(kind, wires, next(tables) if cases else None) for kind, wires, cases in parts]


def _parts(
    compiled: Compiled, program: Program
) -> Iterator[tuple[int, tuple[int, ...], list[list[Fixed]]]]:
    """The kind, wires and cases of each block or wait. One that never errs has no cases."""
    if compiled.blocks is None:
        raise InputError("The bit-sliced engine needs a circuit compiled with blocks=True.")
    wire = {qubit: at for at, qubit in enumerate(compiled.touched)}
    for index, steps in groups_of(program):
        kind, wires = kernels.NOTHING, steps[0].op.qubits
        if index is not None:
            block = compiled.blocks[index]
            kind, wires = _KINDS[block.name], tuple(wire[qubit] for qubit in block.qubits)
        errs = any(step.source for step in steps)
        yield kind, wires, list(cases_of(steps, wires, program)) if errs else []


def tables_against_qsim(compiled: Compiled) -> float:
    """The largest difference from qsim's density matrix, in one noisy block of each kind."""
    chosen = {
        kind: (wires, cases[0])
        for kind, wires, cases in _parts(compiled, program_of(compiled))
        if cases
    }
    differences = [0.0]
    for wires, ops in chosen.values():
        local = range(len(wires))
        inner = moved(ops, dict(zip(wires, local, strict=True)))
        program = Program(
            tuple(cirq.LineQubit.range(len(wires))),
            tuple(map(Step, [*(Turn((wire,), "X", wire) for wire in local), *inner])),
            AngleTable((), ()),
            tuple(map(Readout, local)),
        )
        flips = math.pi * bits_of(np.arange(2 ** len(wires)), len(wires))
        theirs = np.concatenate(list(density.distributions(program, flips)))
        differences.append(np.abs(mean_tables([(wires, [ops])])[0] - theirs).max())
    return float(max(differences))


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
    program = noisy_program(alone, noise)  # kept, these would push the circuit's own out
    if not any(step.source for step in program.steps):
        return None
    return mean_tables([((0,), [next(cases_of(list(program.steps), (0,), program))])])[0][0]
