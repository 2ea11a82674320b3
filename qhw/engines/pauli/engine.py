"""Pauli propagation as an engine: expectations and gradients on any number of qubits."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from qhw.circuit.matrices import WALSH
from qhw.core import limits
from qhw.core.errors import InputError, LimitError, QhwError
from qhw.engines.fuse import Factor, transfer_factor
from qhw.engines.pauli.sums import PauliSums
from qhw.engines.protocol import GRADIENT_SHARE, Batch, Engine, Job, Reading, Slopes
from qhw.engines.summaries import Parities

# Making a step's tables, and following one branch.
_SECONDS_TO_PREPARE, _SECONDS_A_BRANCH = 50e-6, 20e-9
_ROWS_IN_A_RECORDING, _RUNS_IN_A_GRADIENT = 16, 6
_BYTES_A_STRING = 100  # with its share of the tape, for each step
_Z, _X = 3, 1


@dataclass(frozen=True)
class PauliPropagation(Engine):
    """
    Attributes:
        seconds: It gives up after about this long, if `limits.PAULI_BRANCHES` allows that much.
    """

    seconds: float = math.inf
    name, noisy, most_qubits = "pauli-propagation", True, limits.DEVICE_QUBITS
    truncates, samples = True, False

    def refusal(self, job: Job, batch: Batch) -> QhwError | None:
        if not isinstance(job.summary, Parities):
            return self._gives_no_bits(job)
        return super().refusal(job, batch)

    def is_exact(self, batch: Batch) -> bool:
        return False

    def is_meant_for(self, job: Job, batch: Batch) -> bool:
        """Whether it converges shows only by trying, which `choose_parts` does where that pays."""
        return False

    def within(self, seconds: float) -> Engine:
        return PauliPropagation(seconds)

    def cost(self, job: Job, batch: Batch) -> float:
        """A guess, with 1 / tolerance strings at each block. The truth depends on the angles."""
        strings = min(4.0 ** min(len(job.program.wires), 32), 1 / batch.most_truncation)
        branches = min(job.program.fused_size * strings, limits.PAULI_BRANCHES)
        each = _SECONDS_A_BRANCH * branches * (1 + len(batch.angles) / _ROWS_IN_A_RECORDING)
        return self.least_cost(job, batch) + each

    def least_cost(self, job: Job, batch: Batch) -> float:
        return len(job.program.ops) * _SECONDS_TO_PREPARE

    def memory(self, job: Job, batch: Batch) -> float:
        """At most: a thread gives up at the limit of its workspace."""
        strings = 4.0 ** min(len(job.program.wires), 32)
        return min(_BYTES_A_STRING * strings * len(job.program.ops), limits.WORKSPACE_BYTES)

    def gradient_cost(self, job: Job, batch: Batch) -> float:
        return _RUNS_IN_A_GRADIENT * self.cost(job, batch)

    def expectations(self, job: Job, batch: Batch) -> Reading:
        value, error = _sums(job).values(batch.angles, batch.most_truncation, self._work(batch))
        return Reading(value, np.zeros(value.shape), self.name, error)

    def vjp(self, job: Job, batch: Batch, upstream: np.ndarray) -> np.ndarray:
        return self.slopes(job, batch, upstream).value

    def slopes(self, job: Job, batch: Batch, upstream: np.ndarray) -> Slopes:
        if not job.program.columns:
            return Slopes(np.zeros(batch.angles.shape))
        share = GRADIENT_SHARE * batch.most_truncation
        return _sums(job).gradient(
            batch.angles, upstream, batch.most_truncation, share, self._work(batch)
        )

    def sample(self, job: Job, batch: Batch) -> Iterable[np.ndarray]:
        raise self._gives_no_bits(job)

    def _work(self, batch: Batch) -> Callable[[int], float]:
        """The most branches for a group of that many rows."""
        a_row = self.seconds / _SECONDS_A_BRANCH / len(batch.angles)
        return lambda rows: a_row * rows / (1 + rows / _ROWS_IN_A_RECORDING)

    def _gives_no_bits(self, job: Job) -> QhwError:
        bits = len(job.program.readout)
        return (LimitError if bits > limits.STATE_BITS else InputError)(
            f"The engine {self.name} gives expectations, not the probabilities or samples of "
            f"{bits} qubits. Ask for observables, or leave engine= out."
        )


def readout_matrix(*values: np.ndarray) -> np.ndarray:
    """A last step after which Z stands for a bit that counts as `values[0]`, and X for the next.

    Such a bit is a Z + b. As a step, its b branches like relaxation, and needs no expansion.
    """
    matrix = np.diag([1.0, 0, 0, 0])
    for letter, counts_as in zip((_Z, _X), values, strict=False):
        matrix[letter, [0, _Z]] = counts_as @ WALSH / 2
    return matrix


def sums_after(job: Job, factors: Sequence[Factor]) -> PauliSums:
    """The job's summary after these factors, which end with each measured wire's `readout_matrix`."""
    summary, measured = job.of_true_bits, job.program.measured
    assert isinstance(summary, Parities)
    letters = np.zeros((len(summary.strings), len(job.program.wires)), np.uint8)
    for bit, wire in enumerate(measured):
        letters[summary.strings[:, bit], wire] = _X if wire in measured[:bit] else _Z
    return PauliSums(factors, letters, summary.weights, np.asarray(summary.spread.high))


def _sums(job: Job) -> PauliSums:
    def prepare() -> PauliSums:
        summary, measured = job.of_true_bits, np.array(job.program.measured)
        assert isinstance(summary, Parities)
        reads = [
            Factor((wire,), readout_matrix(*summary.values[measured == wire]))
            for wire in dict.fromkeys(job.program.measured)
        ]
        return sums_after(job, [*map(transfer_factor, job.program.ops), *reads])

    return job.derived("pauli sums", prepare)
