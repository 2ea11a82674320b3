"""Exact noise on qsim: a density matrix on n qubits is a vector on 2n, and a channel a matrix gate.

The vector holds the density matrix's Pauli components. A wire joins it only at its first gate, and
after its last keeps one bit (⟨I⟩ and ⟨Z⟩) if it is measured and none if not. The gates are ordered
so that wires finish early, which makes a shallow circuit far cheaper than its width suggests.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from qhw.circuit.matrices import walsh
from qhw.core import limits
from qhw.core.errors import LimitError, QhwError
from qhw.core.progress import ticking
from qhw.engines.distributions import marginal
from qhw.engines.fuse import Fused, finishing_early, fuse, in_row_blocks, prepared, transfer_factor
from qhw.engines.protocol import Batch, DistributionEngine, Job
from qhw.engines.qsim import binding
from qhw.noise import Program

# Up to this size, a call to qsim costs more than the gates in it.
_SMALL_BITS = 11
# Beyond this, the default prefers trajectories to the time and memory of a density matrix.
_USUAL_BITS = 26
# On up to this many qubits, working out the stages for an estimate costs more than a run.
_TOO_SMALL_TO_STAGE = 6
# For each block: its matrices for all rows, handing one to qsim, and its work on an entry.
_SECONDS_TO_PREPARE, _SECONDS_TO_HAND_OVER, _SECONDS_AN_ENTRY = 30e-6, 30e-6, 1.8e-9


class Stage(NamedTuple):
    """One call to qsim.

    Attributes:
        layout: The wires in the vector, highest bits first, with the bits that each has.
        after: The same once the wires that finish here have shrunk.
    """

    blocks: list[Fused]
    layout: dict[int, int]
    after: dict[int, int]

    @property
    def bits(self) -> int:
        return sum(self.layout.values())


class DensityMatrix(DistributionEngine):
    name, noisy, most_qubits = "qsim-density-matrix", True, limits.DEVICE_QUBITS

    def refusal(self, job: Job, batch: Batch) -> QhwError | None:
        if _fits(job.program, limits.STATE_BITS):
            return None
        return LimitError(
            f"The density matrix needs 2^{_most_bits(job.program)} entries, past the limit of "
            f"2^{limits.STATE_BITS}. {limits.STATE_BITS // 2} qubits always fit, and "
            f"qsim-trajectories takes {limits.STATE_BITS}."
        )

    def is_meant_for(self, job: Job, batch: Batch) -> bool:
        return not job.program.is_unitary and _fits(job.program, _USUAL_BITS)

    def cost(self, job: Job, batch: Batch) -> float:
        program = job.program
        if len(program.wires) <= _TOO_SMALL_TO_STAGE:
            work = program.fused_size * binding.work_on(2 * len(program.wires))
        else:
            work = sum(len(s.blocks) * binding.work_on(s.bits) for s in stages_of(program))
        each_row = program.fused_size * _SECONDS_TO_HAND_OVER + work * _SECONDS_AN_ENTRY
        return program.fused_size * _SECONDS_TO_PREPARE + len(batch.angles) * each_row

    def memory(self, job: Job, batch: Batch) -> float:
        width = len(job.program.wires)
        bits = 2 * width if width <= _TOO_SMALL_TO_STAGE else _most_bits(job.program)
        return max(super().memory(job, batch), binding.bytes_for(bits))

    def probabilities(self, job: Job, batch: Batch) -> Iterable[np.ndarray]:
        return distributions(job.program, batch.angles)


def _fits(program: Program, bits: int) -> bool:
    return 2 * len(program.wires) <= bits or _most_bits(program) <= bits


def _most_bits(program: Program) -> int:
    if len(program.readout) > limits.STATE_BITS:
        return len(program.readout)
    return max(stage.bits for stage in stages_of(program))


def stages_of(program: Program) -> list[Stage]:
    return program.derived("density stages", lambda: _stages(program))


def distributions(program: Program, angles: np.ndarray) -> Iterable[np.ndarray]:
    stages = stages_of(program)
    order = [wire for wire, bits in stages[-1].after.items() if bits]

    def run(rows: np.ndarray) -> np.ndarray:
        cos, sin = np.cos(rows), np.sin(rows)
        gates = [gates_of(stage.blocks, stage.layout, cos, sin) for stage in stages]
        z_strings = np.array([_run(stages, gates, row) for row in ticking(range(len(rows)))])
        return marginal(walsh(z_strings) / 2 ** len(order), order, program.measured)

    blocks = sum(len(stage.blocks) for stage in stages)
    return in_row_blocks(angles, 2 ** len(order) + 256 * blocks, run)


def gates_of(
    blocks: Sequence[Fused], layout: dict[int, int], cos: np.ndarray, sin: np.ndarray
) -> list[binding.MatrixOn]:
    """Each block's bits in the vector, and its matrices for all rows."""
    lowest = dict(
        zip(reversed(layout), np.cumsum([0, *reversed(layout.values())]).tolist(), strict=False)
    )
    return [
        ([lowest[wire] + bit for wire in block.qubits for bit in (1, 0)], block.matrices(cos, sin))
        for block in blocks
    ]


def evolve_row(gates: list[binding.MatrixOn], row: int, bits: int, start: np.ndarray) -> np.ndarray:
    """Applies one row's matrices to `start`, which is extended with zeros."""
    vector = np.zeros(2**bits, np.complex64)
    vector[: start.size].reshape(start.shape)[...] = start
    return binding.evolve(bits, ((on, stack[row % len(stack)]) for on, stack in gates), vector).real


def _run(stages: list[Stage], gates: list[list[binding.MatrixOn]], row: int) -> np.ndarray:
    state = np.ones(1, np.float32)
    work = [len(stage.blocks) * 2**stage.bits for stage in stages]
    for stage, stage_gates in zip(ticking(stages, work), gates, strict=True):
        kept = {wire: bits for wire, bits in stage.layout.items() if bits}
        state = evolve_row(stage_gates, row, stage.bits, state)
        state = state.reshape([2**bits for bits in kept.values()])[
            tuple(_SHRINK[bits, stage.after[wire]] for wire, bits in kept.items())
        ]
    return state.astype(float).ravel()


_SHRINK = {(2, 2): slice(None), (1, 1): slice(None), (2, 1): slice(0, 4, 3), (2, 0): slice(0, 1)}


def _stages(program: Program) -> list[Stage]:
    width, measured = len(program.wires), set(program.measured)
    blocks = finishing_early(fuse(prepared(width, map(transfer_factor, program.ops))), width)
    last = {wire: at for at, block in enumerate(blocks) for wire in block.qubits}
    stages: list[Stage] = []
    for at, block in enumerate(blocks):
        current = stages[-1] if stages else Stage([], {}, {})
        joining = {wire: 2 for wire in block.qubits if wire not in current.layout}
        unchanged = not joining and current.layout == current.after
        if stages and (unchanged or current.bits + 2 * len(joining) <= _SMALL_BITS):
            stages[-1] = Stage(current.blocks, joining | current.layout, joining | current.after)
        else:
            stages.append(Stage([], joining | current.after, joining | current.after))
        stages[-1].blocks.append(block)
        stages[-1].after.update({w: int(w in measured) for w in block.qubits if last[w] == at})
    return stages
