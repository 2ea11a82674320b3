"""State vectors for a batch on few qubits, where a call to qsim costs more than its gates."""

from collections.abc import Iterable

import numpy as np

from qhw.circuit.matrices import I2
from qhw.core import limits
from qhw.engines.distributions import marginal
from qhw.engines.fuse import Factor, Fused, in_row_blocks
from qhw.engines.lanes import Sweep
from qhw.engines.lanes.sweep import chunks_of, has_room_for_tape, padded, seconds_a_block
from qhw.engines.protocol import Batch, DistributionEngine, Job
from qhw.engines.qsim.state_vector import blocks_of
from qhw.noise import Program

# One more wire, the lowest bit, tells the real part of an amplitude from the imaginary part.
_PART = -1
_ONE_AND_I = np.array([[1], [1j]])
# An amplitude is two real entries, and its block a little over half the work of a channel's.
_ENTRIES_AN_AMPLITUDE, _WORK_OF_A_BLOCK = 2, 0.65
_RUNS_IN_A_GRADIENT = 5
_ENTRIES_TO_BUILD = 1500  # a block's matrix and its gradient, for each row


class BatchedStateVector(DistributionEngine):
    name, noisy, most_qubits = "batched-state-vector", False, 2 * limits.TRANSFER_QUBITS

    def cost(self, job: Job, batch: Batch) -> float:
        entries = _ENTRIES_AN_AMPLITUDE * 2 ** len(job.program.wires)
        return (
            _WORK_OF_A_BLOCK * job.program.fused_size * seconds_a_block(len(batch.angles), entries)
        )

    def gradient_cost(self, job: Job, batch: Batch) -> float:
        building = job.program.fused_size * seconds_a_block(len(batch.angles), _ENTRIES_TO_BUILD)
        return _RUNS_IN_A_GRADIENT * self.cost(job, batch) + building

    def is_meant_for(self, job: Job, batch: Batch) -> bool:
        entries = _ENTRIES_AN_AMPLITUDE * job.program.fused_size * 2 ** len(job.program.wires)
        return job.program.is_unitary and (not batch.gradient or has_room_for_tape(entries))

    def probabilities(self, job: Job, batch: Batch) -> Iterable[np.ndarray]:
        program, wires = job.program, range(len(job.program.wires))

        def run(rows: np.ndarray) -> np.ndarray:
            parts = _parts(program, rows)
            return marginal(np.einsum("ipr,ipr->ir", parts, parts).T, wires, program.measured)

        return in_row_blocks(batch.angles, 2 ** len(wires), run)

    def vjp(self, job: Job, batch: Batch, upstream: np.ndarray) -> np.ndarray:
        program = job.program
        sweep, places = _laid_out(program)
        outcome_of_state = program.derived("outcomes", lambda: _outcome_of_state(program))

        def run(rows: np.ndarray) -> np.ndarray:
            angles, by_outcome = batch.angles[rows], job.of_true_bits.by_outcome(upstream[rows])
            by_state = padded(by_outcome.T).take(outcome_of_state, axis=0)
            d_halves, _ = sweep.backward(angles / 2, places, by_state, squares=True)
            result = np.zeros(angles.shape)  # the 2 of the square and the half of the angle cancel
            result[:, sweep.columns] = d_halves[:, : len(rows)].T
            return result

        states_a_chunk = chunks_of(2 ** len(program.wires))
        return np.concatenate(list(in_row_blocks(np.arange(len(upstream)), states_a_chunk, run)))


def amplitudes(program: Program, angles: np.ndarray) -> np.ndarray:
    """The final states, [rows, 2^wires], each up to a global phase."""
    parts = _parts(program, angles)
    return (parts[:, 0] + 1j * parts[:, 1]).T


def real_part_gradient(program: Program, angles: np.ndarray, upstream: np.ndarray) -> np.ndarray:
    """Of Σ upstream · the real parts of `amplitudes`, as [rows, angles]."""
    sweep, places = _laid_out(program)
    d_halves, _ = sweep.backward(angles / 2, places[::2].copy(), padded(upstream.T))
    result = np.zeros(angles.shape)
    result[:, sweep.columns] = d_halves[:, : len(angles)].T / 2
    return result


def _outcome_of_state(program: Program) -> np.ndarray:
    states, width = np.arange(2 ** len(program.wires)), len(program.wires)
    outcomes = np.zeros_like(states)
    for wire in program.measured:
        outcomes = outcomes << 1 | states >> (width - 1 - wire) & 1
    return outcomes


def _laid_out(program: Program) -> tuple[Sweep, np.ndarray]:
    """The sweep, and the place of each amplitude's two parts in its vectors."""
    return program.derived("batched", lambda: _lay_out(program))


def _parts(program: Program, angles: np.ndarray) -> np.ndarray:
    sweep, places = _laid_out(program)
    return sweep.forward(angles / 2, places)[:, : len(angles)].reshape(-1, 2, len(angles))


def _lay_out(program: Program) -> tuple[Sweep, np.ndarray]:
    width = len(program.wires)
    blocks = blocks_of(program) or [Fused((0,), [Factor((0,), I2)])]
    used = dict.fromkeys(
        [_PART, *(wire for block in blocks for wire in block.qubits), *range(width)]
    )
    bits = {wire: (rank,) for rank, wire in enumerate(used)}
    # All turns about one axis share their matrices.
    distinct = {id(factor.matrix): factor.matrix for block in blocks for factor in block.factors}
    embedded = {key: _as_real(matrix) for key, matrix in distinct.items()}
    real = [
        Fused(
            (*qubits, _PART),
            [Factor((*on, _PART), embedded[id(matrix)], column) for on, matrix, column in factors],
        )
        for qubits, factors in blocks
    ]
    index = np.arange(2 ** len(used)).reshape((2,) * len(used))
    places = index.transpose([width - bits[wire][0] for wire in (*range(width), _PART)]).ravel()
    return Sweep(real, bits, growing=True), places


def _as_real(matrix: np.ndarray) -> np.ndarray:
    """Each entry a + ib as the block [[a, −b], [b, a]]."""
    rows = np.multiply(matrix.conj()[..., None, :], _ONE_AND_I, order="C").view(float)
    return rows.reshape(*matrix.shape[:-2], 2 * matrix.shape[-1], -1)
