"""Noise too wide for a density matrix, as an average of random pure states on qsim."""

from collections.abc import Iterator

import numpy as np

from qhw.circuit.matrices import rotation
from qhw.circuit.ops import Gate
from qhw.core import limits
from qhw.core.progress import ticking
from qhw.core.threads import one_blas_thread
from qhw.engines.distributions import marginal, squared
from qhw.engines.protocol import Batch, Engine, Job, Reading
from qhw.engines.qsim import binding
from qhw.engines.summaries import Summary
from qhw.engines.trajectory_means import converged, fewest_runs, most_runs
from qhw.noise import Depolarize, Fade, Program, Turn, kraus_operators

# Translating a step for qsim, drawing its error, and a block's work on an amplitude.
_SECONDS_TO_TRANSLATE, _SECONDS_TO_DRAW, _SECONDS_AN_ENTRY = 25e-6, 1.3e-6, 0.6e-9


class Trajectories(Engine):
    name, noisy, most_qubits = "qsim-trajectories", True, limits.STATE_BITS

    def is_exact(self, batch: Batch) -> bool:
        """A shot costs one trajectory, and has just the right distribution."""
        return batch.shots is not None and not batch.gradient

    def cost(self, job: Job, batch: Batch) -> float:
        return self._seconds(job, batch, batch.shots or most_runs(batch.stderr))

    def least_cost(self, job: Job, batch: Batch) -> float:
        return self._seconds(job, batch, batch.shots or fewest_runs(batch.stderr))

    def memory(self, job: Job, batch: Batch) -> float:
        return super().memory(job, batch) + binding.bytes_for(len(job.program.wires))

    def _seconds(self, job: Job, batch: Batch, runs: float) -> float:
        program, steps = job.program, len(job.program.ops)
        work = program.fused_size * binding.work_on(len(program.wires))
        each_run = steps * _SECONDS_TO_DRAW + work * _SECONDS_AN_ENTRY
        return len(batch.angles) * (steps * _SECONDS_TO_TRANSLATE + runs * each_run)

    def expectations(self, job: Job, batch: Batch) -> Reading:
        options = job.of_true_bits, batch.stderr, batch.rng()
        means = (_average(job.program, row, *options) for row in ticking(batch.angles))
        return self.joined((mean[None], variance[None]) for mean, variance in means)

    def sample(self, job: Job, batch: Batch) -> Iterator[np.ndarray]:
        assert batch.shots is not None
        width, rng = len(job.program.wires), batch.rng()
        measure = [width - 1 - wire for wire in job.program.measured]
        for angles in ticking(batch.angles):
            runner = binding.NoisyCircuit(width, _gates(job.program, angles), measure)
            seeds = ticking(_seeds(batch.shots, rng))
            yield np.array([[runner.outcome(seed) for seed in seeds]], np.uint8)


@one_blas_thread()
def _average(
    program: Program, angles: np.ndarray, summary: Summary, stderr: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and its variance for one row of angles, once no standard error is above `stderr`."""
    width = len(program.wires)
    runner = binding.NoisyCircuit(width, _gates(program, angles))

    def values(count: int) -> Iterator[np.ndarray]:
        for seed in _seeds(count, rng):
            probabilities = marginal(
                squared(runner.state(seed))[None], range(width), program.measured
            )
            yield summary.of_distributions(probabilities)[0] / probabilities.sum(dtype=float)

    return converged(values, summary, stderr, is_random=not program.is_unitary)


def _seeds(count: int, rng: np.random.Generator) -> list[int]:
    return rng.integers(2**31, size=count).tolist()


def _gates(program: Program, angles: np.ndarray) -> Iterator[binding.MatrixOn]:
    for op in program.ops:
        bits = [len(program.wires) - 1 - wire for wire in op.qubits]
        if isinstance(op, Fade):
            op = Depolarize.losing(op.qubits, float(np.sin(angles[op.column])))
        if isinstance(op, Turn):
            yield bits, rotation(op.word, float(angles[op.column]))
        else:
            yield bits, op.matrix if isinstance(op, Gate) else np.array(kraus_operators(op))
