"""The Pauli-transfer engine: exact noisy values and gradients for a batch on few qubits."""

from collections.abc import Iterable

import numpy as np

from qhw.circuit.matrices import walsh
from qhw.core import limits
from qhw.core.errors import QhwError
from qhw.engines.fuse import Factor, fuse, in_row_blocks, transfer_factor
from qhw.engines.lanes.sweep import chunks_of, has_room_for_tape, seconds_a_block
from qhw.engines.pauli_vectors import ZStrings, linked
from qhw.engines.protocol import Batch, DistributionEngine, Job, Reading
from qhw.engines.sparse_vectors import SparseStrings
from qhw.engines.summaries import Outcomes, Parities, Summary
from qhw.noise import Program

_RUNS_IN_A_GRADIENT = 4
_USUAL_QUBITS = 10
_MOST_KEPT_ENTRIES = 2**26
# A dense block takes as long as so many sparse terms: for each entry, and to build its matrix.
_TERMS_AN_ENTRY, _TERMS_A_BLOCK = 4, 4000
_MOST_TERMS, _SPARSE_QUBITS, _USUAL_CHUNKS = 2**22, 20, 4


class PauliTransfer(DistributionEngine):
    name, noisy, most_qubits = "transfer", True, limits.TRANSFER_QUBITS

    def refusal(self, job: Job, batch: Batch) -> QhwError | None:
        refusal = super().refusal(job, batch)
        return None if refusal is None or _instead_of_states(job, batch) else refusal

    def is_meant_for(self, job: Job, batch: Batch) -> bool:
        """Without noise it pays only if few strings matter, or by keeping the rows' states."""
        program = job.program
        if _instead_of_states(job, batch):
            return True
        if len(program.wires) > _USUAL_QUBITS:
            return False
        if batch.gradient and not has_room_for_tape(program.fused_size * 4 ** len(program.wires)):
            return False
        return not program.is_unitary or _keeps_states(program, batch)

    def cost(self, job: Job, batch: Batch) -> float:
        if sparse := _instead_of_states(job, batch):
            return sparse.seconds(len(batch.angles))
        program, entries = job.program, 4 ** len(job.program.wires)
        for_each_row, for_all = program.fused_size, 0
        if batch.trained is not None and _keeps_states(program, batch):
            changing, _ = linked(_factors(program), batch.trained)
            early, late = linked(reversed(changing), _varying(batch))
            for_each_row, for_all = 1 + len(fuse(early)), len(fuse(late))
        rows = len(batch.angles)
        return for_each_row * seconds_a_block(rows, entries) + for_all * seconds_a_block(1, entries)

    def gradient_cost(self, job: Job, batch: Batch) -> float:
        return _RUNS_IN_A_GRADIENT * self.cost(job, batch)

    def probabilities(self, job: Job, batch: Batch) -> Iterable[np.ndarray]:
        count, every = 2 ** len(job.program.readout), _prepared(job, batch, None)

        def run(rows: np.ndarray) -> np.ndarray:
            return walsh(every.values(rows).astype(float)) / count

        if _keeps_states(job.program, batch):
            return [run(batch.angles)]
        return in_row_blocks(batch.angles, count, run)

    def expectations(self, job: Job, batch: Batch) -> Reading:
        if isinstance(job.summary, Outcomes):
            return super().expectations(job, batch)
        value = _prepared(job, batch, job.of_true_bits).values(batch.angles).astype(float)
        return Reading(value, np.zeros(value.shape), self.name)

    def vjp(self, job: Job, batch: Batch, upstream: np.ndarray) -> np.ndarray:
        summary = job.of_true_bits
        if isinstance(summary, Outcomes):
            by_string = walsh(summary.by_outcome(upstream)) / summary.outputs
            return _prepared(job, batch, None).gradient(batch.angles, by_string)
        return _prepared(job, batch, summary).gradient(batch.angles, upstream)


def _prepared(job: Job, batch: Batch, summary: Summary | None) -> ZStrings | SparseStrings:
    """For the summary or, if it is None, for every Z string of the measured wires."""
    program, varying = job.program, _varying(batch)

    def dense() -> ZStrings:
        strings = ZStrings(*_question(program, summary), varying)
        if batch.trained is not None and _keeps_states(program, batch):
            return strings.on_fixed_rows(batch.angles, batch.trained)
        return strings

    key = "transfer", summary, varying, batch.trained
    return _sparse(job, batch, summary) or job.derived(key, dense)


def _sparse(job: Job, batch: Batch, summary: Summary | None) -> SparseStrings | None:
    """If it is the quicker. Finding the strings takes tens of runs, which only training repays."""
    program, rows = job.program, len(batch.angles)
    if not batch.gradient or _keeps_states(program, batch):
        return None
    width, outputs = len(program.wires), summary.outputs if summary else 2 ** len(program.readout)
    varying = _varying(batch) if chunks_of(outputs) < chunks_of(rows) else None
    entries = _USUAL_CHUNKS * 2**width if program.is_unitary else 4**width
    most = min(_MOST_TERMS, program.fused_size * (_TERMS_AN_ENTRY * entries + _TERMS_A_BLOCK))
    return job.derived(
        ("sparse", summary, varying),
        lambda: SparseStrings.within(most, *_question(program, summary), varying),
    )


def _instead_of_states(job: Job, batch: Batch) -> SparseStrings | None:
    """Without noise: a few observables, pulled back once, can beat a state vector for each row."""
    if not (batch.gradient and job.program.is_unitary and isinstance(job.summary, Parities)):
        return None
    if batch.shots or len(job.program.wires) > _SPARSE_QUBITS:
        return None
    has_few_outputs = chunks_of(job.summary.outputs) < chunks_of(len(batch.angles))
    return _sparse(job, batch, job.of_true_bits) if has_few_outputs else None


def _question(
    program: Program, summary: Summary | None
) -> tuple[int, list[Factor], tuple[int, ...], np.ndarray, np.ndarray]:
    """The first arguments of `ZStrings`."""
    count = 2 ** len(program.readout)
    masks, weights = summary.as_z_strings() if summary else (np.arange(count), np.eye(count))
    return len(program.wires), _factors(program), program.measured, masks, weights


def _factors(program: Program) -> list[Factor]:
    return program.derived("transfer", lambda: list(map(transfer_factor, program.ops)))


def _varying(batch: Batch) -> frozenset[int]:
    if batch.varying is not None:
        return batch.varying
    return frozenset(np.flatnonzero((batch.angles != batch.angles[0]).any(axis=0)).tolist())


def _keeps_states(program: Program, batch: Batch) -> bool:
    """Whether the rows stay the same between calls, and their states are few enough to keep."""
    entries = 4 ** len(program.wires) * len(batch.angles)
    return batch.trained is not None and entries <= _MOST_KEPT_ENTRIES
