"""Circuits without noise, on qsim."""

from collections.abc import Iterable

import numpy as np

from qhw.core import limits
from qhw.core.progress import ticking
from qhw.engines.distributions import marginal, squared
from qhw.engines.fuse import Fused, finishing_early, fuse, in_row_blocks, unitary_factor
from qhw.engines.protocol import Batch, DistributionEngine, Job
from qhw.engines.qsim import binding
from qhw.noise import Program

# For each block: its matrices for all rows, handing one to qsim, and its work on an amplitude.
_SECONDS_TO_PREPARE, _SECONDS_TO_HAND_OVER, _SECONDS_AN_ENTRY = 15e-6, 8e-6, 0.5e-9
_GROWING_FROM, _WORTH_A_STAGE = 17, 6
_GAPS = (5, 2)  # a stage ends this many wires short of the whole


class StateVector(DistributionEngine):
    name, noisy, most_qubits = "qsim-state-vector", False, limits.STATE_BITS

    def cost(self, job: Job, batch: Batch) -> float:
        width = len(job.program.wires)
        each_row = _SECONDS_TO_HAND_OVER + _SECONDS_AN_ENTRY * binding.work_on(width)
        return job.program.fused_size * (_SECONDS_TO_PREPARE + len(batch.angles) * each_row)

    def memory(self, job: Job, batch: Batch) -> float:
        return max(super().memory(job, batch), binding.bytes_for(len(job.program.wires)))

    def probabilities(self, job: Job, batch: Batch) -> Iterable[np.ndarray]:
        program, wires = job.program, range(len(job.program.wires))

        def run(rows: np.ndarray) -> np.ndarray:
            return marginal(squared(amplitudes(program, rows)), wires, program.measured)

        return in_row_blocks(batch.angles, 2 ** len(wires) + 16 * len(blocks_of(program)), run)


def blocks_of(program: Program) -> list[Fused]:
    return program.derived("unitary blocks", lambda: fuse(map(unitary_factor, program.ops)))


def amplitudes(program: Program, angles: np.ndarray) -> np.ndarray:
    """The final states, [rows, 2^wires], each up to a global phase."""
    cos, sin = np.cos(angles / 2), np.sin(angles / 2)
    stages = [
        (
            wires,
            [
                ([len(wires) - 1 - wires.index(w) for w in b.qubits], b.matrices(cos, sin))
                for b in blocks
            ],
        )
        for wires, blocks in program.derived("growing stages", lambda: _stages(program))
    ]

    def run(row: int) -> np.ndarray:
        state, held = None, list[int]()
        for wires, gates in stages:
            start = None
            if state is not None:
                start = np.zeros(2 ** len(wires), np.complex64)
                old = tuple(slice(None) if wire in held else 0 for wire in wires)
                start.reshape((2,) * len(wires))[old] = state.reshape((2,) * len(held))
            state = binding.evolve(
                len(wires), ((on, stack[row % len(stack)]) for on, stack in gates), start
            )
            held = wires
        assert state is not None
        return state

    rows = range(len(angles))
    return run(0)[None] if len(rows) == 1 else np.array([run(row) for row in ticking(rows)])


def _stages(program: Program) -> list[tuple[list[int], list[Fused]]]:
    """The wires and blocks of each call to qsim. Blocks run on a smaller vector while they can."""
    blocks, width = blocks_of(program), len(program.wires)
    if width < _GROWING_FROM:
        return [(list(range(width)), blocks)]
    stages: list[tuple[list[int], list[Fused]]] = []
    blocks, used, start = finishing_early(blocks, width), set[int](), 0
    for at, block in enumerate(blocks):
        passes = any(len(used) <= width - gap < len(used.union(block.qubits)) for gap in _GAPS)
        if passes and at - start >= _WORTH_A_STAGE:
            stages.append((sorted(used), blocks[start:at]))
            start = at
        used.update(block.qubits)
    return [*stages, (list(range(width)), blocks[start:])]
