"""Any engine, on a program with angles that are drawn for each shot."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from qhw.core.progress import ticking
from qhw.engines.fuse import in_row_blocks
from qhw.engines.protocol import Batch, DistributionEngine, Engine, Job, Reading, Slopes
from qhw.noise import Draws


def averaging(engine: Engine, job: Job) -> Engine:
    """The engine itself, unless the job has draws that it does not make itself."""
    if engine.for_shots or job.program.draws is None:
        return engine
    return _Mixed(engine) if isinstance(engine, DistributionEngine) else _Averaged(engine)


@dataclass
class _Averaged(Engine):
    """Runs each row once for each of the program's draws."""

    inner: Engine

    def __post_init__(self) -> None:
        self.name, self.noisy = self.inner.name, self.inner.noisy
        self.most_qubits = self.inner.most_qubits
        self.truncates, self.samples = self.inner.truncates, self.inner.samples

    def is_exact(self, batch: Batch) -> bool:
        return self.inner.is_exact(batch)

    def cost(self, job: Job, batch: Batch) -> float:
        return self.inner.cost(job, stacked(job, batch))

    def least_cost(self, job: Job, batch: Batch) -> float:
        return self.inner.least_cost(job, stacked(job, batch))

    def memory(self, job: Job, batch: Batch) -> float:
        return self.inner.memory(job, batch)

    def gradient_cost(self, job: Job, batch: Batch) -> float:
        return self.inner.gradient_cost(job, stacked(job, batch))

    def expectations(self, job: Job, batch: Batch) -> Reading:
        draws, truncations = _draws(job), []

        def run(angles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            found = self.inner.expectations(job, stacked(job, batch._replace(angles=angles)))
            if self.truncates:
                truncations.append(_summed(np.asarray(found.truncation), draws.weights))
            variance = _summed(found.variance, draws.weights**2)
            # The scatter between groups holds that of an engine that samples, too.
            return _summed(found.value, draws.weights), np.maximum(
                variance, draws.variance(found.value)
            )

        found = self.joined(map(run, _blocks(job, batch, job.summary.outputs)))
        return found._replace(truncation=np.concatenate(truncations)) if truncations else found

    def sample(self, job: Job, batch: Batch) -> Iterable[np.ndarray]:
        assert batch.shots is not None
        (offsets, weights, _), rng = _draws(job), batch.rng()
        for angles in ticking(batch.angles):
            parts = [
                bits[0]
                for offset, shots in zip(
                    ticking(offsets), rng.multinomial(batch.shots, weights), strict=True
                )
                if shots
                for bits in self.inner.sample(
                    job, Batch((angles + offset)[None], int(shots), rng=lambda: rng)
                )
            ]
            yield rng.permutation(np.concatenate(parts))[None]

    def vjp(self, job: Job, batch: Batch, upstream: np.ndarray) -> np.ndarray:
        return self.slopes(job, batch, upstream).value

    def slopes(self, job: Job, batch: Batch, upstream: np.ndarray) -> Slopes:
        weights, done, parts = _draws(job).weights, 0, []
        for angles in _blocks(job, batch, job.summary.outputs):
            rows, done = upstream[done : done + len(angles)], done + len(angles)
            back = (rows[:, None] * weights[:, None]).reshape(-1, rows.shape[1])
            slopes = self.inner.slopes(job, stacked(job, batch._replace(angles=angles)), back)
            parts.append(slopes.mapped(lambda each: _summed(each, np.ones(len(weights)))))
        values, doubts, converged = zip(*parts, strict=True)
        joined = None if doubts[0] is None else np.concatenate(doubts, axis=1)
        return Slopes(np.concatenate(values), joined, all(converged))


class _Mixed(DistributionEngine, _Averaged):
    """The mixture of an engine's distributions, from which shots are then drawn."""

    expectations, memory = _Averaged.expectations, _Averaged.memory

    def probabilities(self, job: Job, batch: Batch) -> Iterator[np.ndarray]:
        assert isinstance(self.inner, DistributionEngine)
        for angles in _blocks(job, batch, 2 ** len(job.program.readout)):
            each = self.inner.probabilities(job, stacked(job, batch._replace(angles=angles)))
            yield _summed(np.concatenate(list(each)), _draws(job).weights)


def stacked(job: Job, batch: Batch) -> Batch:
    """The batch that an engine runs in place of this one: each row with each draw."""
    if (draws := job.program.draws) is None:
        return batch
    drawn = frozenset(np.flatnonzero(draws.offsets.any(axis=0)).tolist())
    return batch._replace(
        angles=(batch.angles[:, None] + draws.offsets).reshape(-1, batch.angles.shape[1]),
        shots=batch.shots and -(-batch.shots // len(draws.weights)),
        stderr=batch.stderr / float(np.linalg.norm(draws.weights)),
        varying=None if batch.varying is None else batch.varying | drawn,
    )


def _draws(job: Job) -> Draws:
    assert job.program.draws is not None
    return job.program.draws


def _blocks(job: Job, batch: Batch, values_a_row: int) -> Iterable[np.ndarray]:
    """The rows, a few at a time, unless the engine may keep their states."""
    if batch.trained is not None:
        return [batch.angles]
    size = len(_draws(job).weights) * (values_a_row + batch.angles.shape[1])
    return in_row_blocks(batch.angles, size, lambda rows: rows)


def _summed(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """From [rows × draws, k] to [rows, k]."""
    return np.einsum("rdk,d->rk", values.reshape(-1, len(weights), values.shape[1]), weights)
