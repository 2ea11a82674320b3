"""What an engine is asked, and what it answers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property, reduce
from operator import add
from typing import NamedTuple

import numpy as np

from qhw.core import limits
from qhw.core.errors import InputError, LimitError, QhwError
from qhw.core.progress import ticking
from qhw.core.recent import Recent
from qhw.engines.distributions import as_read, bits_of, draw, misread, normalised
from qhw.engines.moments import drawn_means, squares_of
from qhw.engines.shots import variance_of_mean
from qhw.engines.summaries import Parities, Summary, from_counts, from_shots
from qhw.noise import Fade, Program, Turn

USUAL_STDERR = 0.01
USUAL_TOLERANCE = 1e-3
GRADIENT_SHARE = 50
"""A truncated gradient may be off by this many tolerances of its length: by default 5%."""

_BYTES_A_BIT = 18  # itself twice, and a chance and a random number for misreading it
_SHARE_OF_A_SQUARE = 0.1  # of a sum's variance for independent strings, as its square's tolerance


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
        tolerance: The user's, for the whole result, if an engine truncates.
        error_gain: By how much that result may be off if each of its jobs is off by 1.
    """

    angles: np.ndarray
    shots: int | None = None
    stderr: float = USUAL_STDERR
    rng: Callable[[], np.random.Generator] = np.random.default_rng
    gradient: bool = False
    varying: frozenset[int] | None = None
    trained: frozenset[int] | None = None
    tolerance: float | None = None
    error_gain: float = 1.0

    @property
    def most_truncation(self) -> float:
        """For this job's values."""
        return (self.tolerance or USUAL_TOLERANCE) / self.error_gain


class Reading(NamedTuple):
    """[rows, outputs] of values and of their variances, where they come from, and what is dropped."""

    value: np.ndarray
    variance: np.ndarray
    engine: str
    truncation: np.ndarray | float = 0.0


class Slopes(NamedTuple):
    """A gradient, and how far truncation may have moved it.

    Attributes:
        doubts: Along a first axis, a few vectors that its error may be as long as; None if exact.
            Unlike a length, they pass through the chain rule.
    """

    value: np.ndarray
    doubts: np.ndarray | None = None
    converged: bool = True

    @staticmethod
    def total(parts: Iterable["Slopes"]) -> "Slopes":
        values, doubts, converged = zip(*parts, strict=True)
        open_ones = [some for some in doubts if some is not None]
        return Slopes(
            reduce(add, values), reduce(add, open_ones) if open_ones else None, all(converged)
        )

    def mapped(self, linear: Callable[[np.ndarray], np.ndarray]) -> "Slopes":
        doubts = None if self.doubts is None else np.array([linear(one) for one in self.doubts])
        return Slopes(linear(self.value), doubts, self.converged)


class Engine(ABC):
    """A way to simulate. A subclass gives `cost`, `expectations` and `sample`.

    Attributes:
        noisy: Whether it takes channels.
        most_qubits: In a job's light cone.
        truncates: Whether it drops what is small, and reports the error that this leaves.
        samples: Whether it has `sample`. If not, shot noise is drawn from expectations.
        for_shots: Whether it draws each shot's angles itself, and runs other jobs only by name.
    """

    name: str
    noisy: bool
    most_qubits: int
    truncates = False
    samples = True
    for_shots = False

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

    def within(self, seconds: float) -> "Engine":
        """For an engine that truncates: the same, but it gives up after about that long."""
        return self

    @abstractmethod
    def cost(self, job: Job, batch: Batch) -> float:
        """Roughly, in seconds, for the values, on two cores."""

    def least_cost(self, job: Job, batch: Batch) -> float:
        """The same at best, if only a run can tell. A job is refused on this, never on a guess."""
        return self.cost(job, batch)

    def memory(self, job: Job, batch: Batch) -> float:
        """Roughly, in bytes, at the most. By default, what reading a row's shots takes."""
        return _BYTES_A_BIT * (batch.shots or 0) * len(job.program.readout) * self.samples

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
        with_angles = (op for op in job.program.ops if isinstance(op, Turn | Fade))
        for op in ticking([op for op in with_angles if op.column not in job.program.drawn]):
            points, angle = np.concatenate([batch.angles, batch.angles]), batch.angles[:, op.column]
            if isinstance(op, Turn):
                points[:, op.column] += np.repeat([math.pi / 2, -math.pi / 2], rows)
            else:
                points[:, op.column] = np.repeat([math.pi / 2, 0], rows)
            found = self.expectations(job, Batch(points, None, batch.stderr, batch.rng)).value
            change = ((found[:rows] - found[rows:]) * upstream).sum(axis=1)
            result[:, op.column] = change * (0.5 if isinstance(op, Turn) else np.cos(angle))
        return result

    def slopes(self, job: Job, batch: Batch, upstream: np.ndarray) -> Slopes:
        """`vjp`, with its error."""
        return Slopes(self.vjp(job, batch, upstream))

    def reported_bits(self, job: Job, batch: Batch) -> Iterable[np.ndarray]:
        """`sample`, with readout error."""
        rng = batch.rng()
        true = self.sample(job, batch._replace(rng=lambda: rng))
        return (misread(bits, job.program.readout, rng) for bits in true)

    def read(self, job: Job, batch: Batch) -> Reading:
        """The summary, from shots if the batch has any."""
        if batch.shots is None:
            return self.expectations(job, batch)
        if not self.samples:
            return self._from_moments(job, batch)
        return self.joined(self._from_shots(job, batch))

    def joined(self, parts: Iterable[tuple[np.ndarray, np.ndarray]]) -> Reading:
        """From the values and variances of a few rows at a time."""
        values, variances = zip(*parts, strict=True)
        if len(values) == 1:
            return Reading(values[0], variances[0], self.name)
        return Reading(np.concatenate(values), np.concatenate(variances), self.name)

    def _from_moments(self, job: Job, batch: Batch) -> Reading:
        summary, shots, exact = job.summary, batch.shots, batch._replace(shots=None)
        assert shots is not None and isinstance(summary, Parities)
        squares = job.derived("squares", lambda: Job(*squares_of(job.program, summary)))
        tolerance = _SHARE_OF_A_SQUARE * float((summary.weights**2).sum(axis=0).max())
        square = self.expectations(squares, exact._replace(tolerance=tolerance, error_gain=1)).value
        found = self.expectations(job, exact)
        mean, square = drawn_means(found.value, square, shots, batch.rng())
        variance = found.variance + variance_of_mean(mean, square, shots, summary.spread)
        return found._replace(value=mean, variance=variance)

    def _from_shots(self, job: Job, batch: Batch) -> Iterable[tuple[np.ndarray, np.ndarray]]:
        blocks = self.reported_bits(job, batch)
        return (from_shots(job.summary, bits) for block in blocks for bits in block)


class DistributionEngine(Engine):
    """An engine that has whole distributions, from which values and shots follow."""

    @abstractmethod
    def probabilities(self, job: Job, batch: Batch) -> Iterable[np.ndarray]:
        """Of the true bits of the measured wires, as [rows, 2^bits], a few rows at a time."""

    def memory(self, job: Job, batch: Batch) -> float:
        """A row's distribution, in a few copies. Its shots are only counted."""
        return 24 * 2.0 ** min(len(job.program.readout), limits.STATE_BITS)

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
