"""The Pauli-transfer engine: exact noisy values and gradients for a batch on few qubits."""

from collections.abc import Iterable

import numpy as np

from qhw.circuit.matrices import walsh
from qhw.core import limits
from qhw.engines.fuse import Factor, fuse, in_row_blocks, transfer_factor
from qhw.engines.lanes.sweep import has_room_for_tape, seconds_a_block
from qhw.engines.pauli_vectors import ZStrings, linked
from qhw.engines.protocol import Batch, DistributionEngine, Job, Reading
from qhw.engines.summaries import Outcomes, Summary
from qhw.noise import Program

_RUNS_IN_A_GRADIENT = 4
_USUAL_QUBITS = 10
_MOST_KEPT_ENTRIES = 2**26


class PauliTransfer(DistributionEngine):
    name, noisy, most_qubits = "transfer", True, limits.TRANSFER_QUBITS

    def is_meant_for(self, job: Job, batch: Batch) -> bool:
        """Without noise it pays only by keeping the rows' states from one call to the next."""
        program = job.program
        if len(program.wires) > _USUAL_QUBITS:
            return False
        if batch.gradient and not has_room_for_tape(program.fused_size * 4 ** len(program.wires)):
            return False
        return not program.is_unitary or _keeps_states(program, batch)

    def cost(self, job: Job, batch: Batch) -> float:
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


def _prepared(job: Job, batch: Batch, summary: Summary | None) -> ZStrings:
    """For the summary or, if it is None, for every Z string of the measured wires."""
    program, varying = job.program, _varying(batch)

    def prepare() -> ZStrings:
        count = 2 ** len(program.readout)
        masks, weights = summary.as_z_strings() if summary else (np.arange(count), np.eye(count))
        factors = _factors(program)
        strings = ZStrings(len(program.wires), factors, program.measured, masks, weights, varying)
        if batch.trained is not None and _keeps_states(program, batch):
            return strings.on_fixed_rows(batch.angles, batch.trained)
        return strings

    return job.derived(("transfer", summary, varying, batch.trained), prepare)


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
