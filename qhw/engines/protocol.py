"""What an engine is asked, and what it answers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from qhw.core.errors import InputError, LimitError, QhwError
from qhw.core.recent import Recent
from qhw.engines.distributions import as_read, bits_of, draw, misread, normalised
from qhw.engines.summaries import Summary, from_counts, from_shots
from qhw.noise import Fade, Program, Turn

USUAL_STDERR = 0.01


@dataclass(frozen=True, eq=False)
class Job:
    """A program, and the summary of its reported bits that is wanted.

    Attributes:
        derived: Keeps what engines work out for this job.
    """

    program: Program
    summary: Summary
    derived: Recent = field(default_factory=Recent, init=False, repr=False)

    @cached_property
    def of_true_bits(self) -> Summary:
        """The summary with the readout's errors and inversions taken in."""
        readout = self.program.readout
        if all(bit.is_faithful for bit in readout):
            return self.summary
        return self.summary.after(np.array([bit.confusion for bit in readout]))


class Batch(NamedTuple):
    """One call's rows, and how to run them.

    Attributes:
        angles: [rows, the program's angles].
        stderr: Without shots, an engine that samples runs until no standard error is above this.
        rng: Gives the generator, so that only a job that draws pays for seeding one.
        gradient: Whether a call of `vjp` may follow.
        varying: The angles that may differ between rows; by default those that do. Of any other,
            `vjp` need only get the sum over the rows right.
        trained: If given, only these angles change between this job's calls, and only they need
            their gradient.
    """

    angles: np.ndarray
    shots: int | None = None
    stderr: float = USUAL_STDERR
    rng: Callable[[], np.random.Generator] = np.random.default_rng
    gradient: bool = False
    varying: frozenset[int] | None = None
    trained: frozenset[int] | None = None


class Reading(NamedTuple):
    """[rows, outputs] of values and of their variances, and where they come from."""

    value: np.ndarray
    variance: np.ndarray
    engine: str


class Engine(ABC):
    """A way to simulate. A subclass gives `cost`, `expectations` and `sample`.

    Attributes:
        noisy: Whether it takes channels.
        most_qubits: In a job's light cone.
    """

    name: str
    noisy: bool
    most_qubits: int

    def supports(self, job: Job, batch: Batch) -> bool:
        return self.refusal(job, batch) is None

    def refusal(self, job: Job, batch: Batch) -> QhwError | None:
        """Why it cannot run the job; None if it can."""
        if not (self.noisy or job.program.is_unitary):
            verb = "differentiate" if batch.gradient else "simulate"
            return InputError(f"The engine {self.name} cannot {verb} noise. Leave engine= out.")
        if (width := len(job.program.wires)) > self.most_qubits:
            return LimitError(
                f"The result depends on {width} qubits, and {self.name} holds at most "
                f"{self.most_qubits}. Measure fewer qubits, or use a narrower or shallower circuit."
            )
        return None

    def is_exact(self, batch: Batch) -> bool:
        """Whether its only errors are rounding and the shots that were asked for."""
        return True

    def is_meant_for(self, job: Job, batch: Batch) -> bool:
        """If not, it is chosen only by name, or when no other engine can run the job."""
        return self.noisy != job.program.is_unitary

    @abstractmethod
    def cost(self, job: Job, batch: Batch) -> float:
        """Roughly, in seconds, for the values. Only ratios between engines count."""

    def gradient_cost(self, job: Job, batch: Batch) -> float:
        """The same for the values and `vjp`."""
        return self.cost(job, batch) * (1 + 2 * len(job.program.columns))

    @abstractmethod
    def expectations(self, job: Job, batch: Batch) -> Reading:
        """The summary without shots."""

    @abstractmethod
    def sample(self, job: Job, batch: Batch) -> Iterable[np.ndarray]:
        """The true bits of the measured wires, as [rows, shots, bits], a few rows at a time."""

    def vjp(self, job: Job, batch: Batch, upstream: np.ndarray) -> np.ndarray:
        """The gradient of Σ upstream · expectations, as [rows, angles].

        By default from two points for each angle, which is exact: it is that of one Pauli rotation,
        or of one channel that is linear in its sine.
        """
        rows, result = len(batch.angles), np.zeros(batch.angles.shape)
        for op in job.program.ops:
            if not isinstance(op, Turn | Fade) or op.column in job.program.drawn:
                continue
            points, angle = np.concatenate([batch.angles, batch.angles]), batch.angles[:, op.column]
            if isinstance(op, Turn):
                points[:, op.column] += np.repeat([math.pi / 2, -math.pi / 2], rows)
            else:
                points[:, op.column] = np.repeat([math.pi / 2, 0], rows)
            found = self.expectations(job, Batch(points, None, batch.stderr, batch.rng)).value
            change = ((found[:rows] - found[rows:]) * upstream).sum(axis=1)
            result[:, op.column] = change * (0.5 if isinstance(op, Turn) else np.cos(angle))
        return result

    def reported_bits(self, job: Job, batch: Batch) -> Iterable[np.ndarray]:
        """`sample`, with readout error."""
        rng = batch.rng()
        true = self.sample(job, batch._replace(rng=lambda: rng))
        return (misread(bits, job.program.readout, rng) for bits in true)

    def read(self, job: Job, batch: Batch) -> Reading:
        """The summary, from shots if the batch has any."""
        if batch.shots is None:
            return self.expectations(job, batch)
        return self.joined(self._from_shots(job, batch))

    def joined(self, parts: Iterable[tuple[np.ndarray, np.ndarray]]) -> Reading:
        """From the values and variances of a few rows at a time."""
        values, variances = zip(*parts, strict=True)
        if len(values) == 1:
            return Reading(values[0], variances[0], self.name)
        return Reading(np.concatenate(values), np.concatenate(variances), self.name)

    def _from_shots(self, job: Job, batch: Batch) -> Iterable[tuple[np.ndarray, np.ndarray]]:
        blocks = self.reported_bits(job, batch)
        return (from_shots(job.summary, bits) for block in blocks for bits in block)


class DistributionEngine(Engine):
    """An engine that has whole distributions, from which values and shots follow."""

    @abstractmethod
    def probabilities(self, job: Job, batch: Batch) -> Iterable[np.ndarray]:
        """Of the true bits of the measured wires, as [rows, 2^bits], a few rows at a time."""

    def expectations(self, job: Job, batch: Batch) -> Reading:
        values = map(job.of_true_bits.of_distributions, self.probabilities(job, batch))
        return self.joined((value, np.zeros(value.shape)) for value in values)

    def sample(self, job: Job, batch: Batch) -> Iterable[np.ndarray]:
        assert batch.shots is not None
        width, rng = len(job.program.readout), batch.rng()
        for true in self.probabilities(job, batch):
            yield bits_of(draw(true, batch.shots, rng), width)

    def _from_shots(self, job: Job, batch: Batch) -> Iterable[tuple[np.ndarray, np.ndarray]]:
        assert batch.shots is not None
        rng = batch.rng()
        for true in self.probabilities(job, batch):
            reported = normalised(as_read(true, job.program.readout))
            yield from_counts(job.summary, rng.multinomial(batch.shots, reported))
