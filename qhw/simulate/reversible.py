"""Reversible circuits on basis states, for many inputs and any number of qubits.

With noise, this is exact for the block-mode circuit with fresh random Z gates between its blocks on
every shot. Those leave the ideal result unchanged and make each block's effect a table
P(bits out | bits in), which qsim gives. They also stop coherent errors from adding up across
blocks, so the engine's name says "twirled".
"""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import cirq
import numpy as np

from qhw.compiler import Compiled, compile
from qhw.compiler.modes import require_reversible
from qhw.compiler.narrow import classical_name
from qhw.compiler.ops import Op, Wait, moved
from qhw.core import limits
from qhw.core.angles import AngleTable
from qhw.core.errors import InputError, require_count
from qhw.core.estimate import Estimate
from qhw.core.threads import cores, map_in_threads
from qhw.noise import Noise, Program, Target, program_of
from qhw.noise.program import Readout, Step, Turn
from qhw.noise.settings import noise_or_default
from qhw.noise.targets import Fixed, fixed, logical_qubits
from qhw.simulate import bitsliced, density
from qhw.simulate.api import Seed, random_generator
from qhw.simulate.distributions import bits_of
from qhw.simulate.measure import require_size

_KINDS = {
    "x": bitsliced.X,
    "cnot": bitsliced.CNOT,
    "toffoli": bitsliced.TOFFOLI,
    "swap": bitsliced.SWAP,
}
_IDEAL_OUTPUT = {
    bitsliced.NOTHING: [0, 1],
    bitsliced.X: [1, 0],
    bitsliced.CNOT: [0, 1, 3, 2],
    bitsliced.TOFFOLI: [0, 1, 2, 3, 4, 5, 7, 6],
    bitsliced.SWAP: [0, 2, 1, 3],
}


class _Block(NamedTuple):
    kind: int
    wires: tuple[int, ...]
    table: np.ndarray | None  # [in, out]; None if it never errs


class _Plan(NamedTuple):
    arrays: tuple[np.ndarray, np.ndarray, np.ndarray]
    width: int
    start: Sequence[int]  # the wire of each logical qubit
    read: np.ndarray


def run_reversible(
    target: Target,
    inputs: Mapping[Any, np.ndarray],
    *,
    shots: int = 1,
    noise: Noise | None = None,
    seed: Seed = None,
) -> Estimate:
    """For each input, the fraction of shots in which each measured bit read 1: [bits, inputs].

    Args:
        target: A circuit of X, CNOT, Toffoli and SWAP gates, or one compiled with `blocks=True`.
        inputs: For some logical qubits, a 1-D array of their starting bits; the others start as 0.
            On a device, a 1 is loaded by a noisy X gate just before the qubit's first block.
    """
    shots = require_count("shots", shots, limits.SHOTS)
    qubits = logical_qubits(target)
    position = {qubit: at for at, qubit in enumerate(qubits)}
    if not inputs or not inputs.keys() <= position.keys():
        raise InputError("inputs must map one or more of the circuit's qubits to arrays of bits.")
    shapes = {np.shape(bits) for bits in inputs.values()}
    if len(shapes) > 1 or len(min(shapes)) != 1:
        raise InputError(f"The inputs must be 1-D arrays of one length, not of shapes {shapes}.")
    ((count,),) = shapes
    plan = _plan(fixed(target), noise_or_default(noise), tuple(sorted(position[q] for q in inputs)))
    require_size(count * len(plan.read))

    noisy = bool((plan.arrays[1] >= 0).any())
    shots = shots if noisy else 1
    chunks = -(-count // (64 * bitsliced.WORDS))
    words = np.zeros((plan.width, chunks * bitsliced.WORDS), "<u8")
    for qubit, bits in inputs.items():
        packed = np.packbits(np.asarray(bits, dtype=bool), bitorder="little")
        words[plan.start[position[qubit]]].view(np.uint8)[: len(packed)] = packed
    seeds = random_generator(seed).integers(2**64, size=chunks, dtype=np.uint64)
    ones = np.zeros((len(plan.read), 64 * words.shape[1]), np.uint32)
    map_in_threads(
        lambda share: bitsliced.run_chunks(
            *plan.arrays, words, plan.read, shots, seeds, share, ones
        ),
        np.array_split(np.arange(chunks), max(1, min(cores(), chunks))),
    )
    value = np.divide(ones[:, :count], shots, dtype=np.float32)
    stderr = np.sqrt(value * (1 - value) / max(1, shots - 1))
    return Estimate(value, stderr, "bit-sliced, twirled" if noisy else "bit-sliced")


@lru_cache(maxsize=8)
def _plan(target: Fixed, noise: Noise, loaded: tuple[int, ...]) -> _Plan:
    program = program_of(target, noise)
    start: Sequence[int]
    if isinstance(target, Compiled):
        start = [target.touched.index(qubit) for qubit in target.start]
        blocks = [
            _Block(bitsliced.NOTHING, (start[at],), _loading(target, target.start[at], noise))
            for at in loaded
        ] + _noisy_blocks(target, program)
    else:
        require_reversible(program.ops)
        start = range(len(program.wires))
        blocks = [_Block(_KINDS[classical_name(op) or ""], op.qubits, None) for op in program.ops]
    for bit in program.readout:
        kind = bitsliced.X if bit.inverted else bitsliced.NOTHING
        blocks.append(_Block(kind, (bit.wire,), bit.confusion.T))

    rows = np.array([(b.kind, len(b.wires), *(b.wires * 3)[:3]) for b in blocks], np.int64)
    gaps, thresholds = np.full(len(blocks), -1.0), np.zeros((len(blocks), 8, 8))
    for at, (kind, _, table) in enumerate(blocks):
        if table is None:
            continue
        ideal, size = np.array(_IDEAL_OUTPUT[kind]), len(table)
        chances = np.take_along_axis(table, ideal[:, None] ^ np.arange(size), axis=1)
        chances[:, 0] = 0
        chances[chances < 1e-7] = 0  # qsim's rounding
        if largest := min(1.0, chances.sum(axis=1).max()):
            gaps[at] = -1 / math.log1p(-largest) if largest < 1 else 0.0
            thresholds[at, ideal, :size] = np.cumsum(chances, axis=1) / largest
    return _Plan((rows, gaps, thresholds), len(program.wires), start, np.array(program.measured))


def _noisy_blocks(compiled: Compiled, program: Program) -> list[_Block]:
    if compiled.blocks is None:
        raise InputError("The bit-sliced engine needs a circuit compiled with blocks=True.")
    wire = {qubit: at for at, qubit in enumerate(compiled.touched)}
    steps_of: dict[int, list[Step]] = {}
    order: dict[object, tuple[int, tuple[int, ...], list[Step]]] = {}
    for at, step in enumerate(program.steps):
        if step.block is not None:
            block = compiled.blocks[step.block]
            steps = steps_of.setdefault(step.block, [])
            steps.append(step)
            order.setdefault(
                step.block, (_KINDS[block.name], moved([block], wire)[0].qubits, steps)
            )
        elif len(step.op.qubits) == 1 and not isinstance(step.op, Wait):
            order["wait", at] = bitsliced.NOTHING, step.op.qubits, [step]
        elif step.source is not None:
            raise InputError("Crosstalk joins blocks together, so block mode cannot simulate it.")
    return [
        _Block(
            kind,
            wires,
            _table(wires, [s.op for s in steps]) if any(s.source for s in steps) else None,
        )
        for kind, wires, steps in order.values()
    ]


def _table(wires: tuple[int, ...], ops: list[Op]) -> np.ndarray:
    """P(bits out | bits in) of the operations, from qsim's density matrix."""
    local = range(len(wires))
    inner = moved(ops, dict(zip(wires, local, strict=True)))
    program = Program(
        tuple(cirq.LineQubit.range(len(wires))),
        tuple(map(Step, [*(Turn((wire,), "X", wire) for wire in local), *inner])),
        AngleTable((), ()),
        tuple(map(Readout, local)),
    )
    flips = math.pi * bits_of(np.arange(2 ** len(wires)), len(wires))
    return np.concatenate(list(density.distributions(program, flips)))


def _loading(compiled: Compiled, qubit: int, noise: Noise) -> np.ndarray | None:
    flip = compile(cirq.Circuit(cirq.X(cirq.LineQubit(0))), compiled.device, layout=[qubit])
    program = program_of(flip, noise)
    if not any(step.source for step in program.steps):
        return None
    return np.array([[1.0, 0.0], _table((0,), program.ops)[0]])
