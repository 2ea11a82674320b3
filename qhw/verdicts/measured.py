"""A subject whose metric is a function of one request's results."""

from abc import abstractmethod
from functools import cached_property

import numpy as np

from qhw.adapters.interface import RESAMPLES, resampled
from qhw.circuit.angles import bind
from qhw.circuit.ops import Record
from qhw.compiler import Compiled
from qhw.noise import CALIBRATED, Noise
from qhw.simulate import MitigationLike, Request
from qhw.verdicts.kept import Sample
from qhw.verdicts.repeats import Repeater, Runs
from qhw.verdicts.subject import Samples, Setup, Subject

_FEW_ROWS = 8
_MOST_SLOPES = 256
_SMOOTHING_RUNS = 8
_ROUNDING = 1e-6


class Measured(Subject):
    """A subclass gives `compile`, `request` and `score`.

    Attributes:
        most_runs: How many sets of shots to score. Fewer suit a score that is slow.
        classes: The class of each test case, if each class is to count equally.
    """

    most_runs = RESAMPLES
    classes: np.ndarray | None = None

    @abstractmethod
    def score(self, results: np.ndarray) -> np.ndarray:
        """From the request's [rows, outputs] to a number, or to one for each test case."""

    def evaluate(
        self, compiled: Compiled, noise: Noise, shots: int, mitigation: MitigationLike, seed: int
    ) -> Samples:
        return self.samples(self.runs(Setup(compiled, shots, mitigation), noise, seed), seed)

    def by_chance(self, compiled: Compiled, shots: int, seed: int) -> Samples:
        readings = (op for op in compiled.ops if isinstance(op, Record))
        return super().by_chance(compiled.with_ops(readings), shots, seed)

    def runs(self, setup: Setup, noise: Noise, seed: int) -> Runs:
        rng = np.random.default_rng(seed)
        return self._repeater.runs(self.simulated(setup), noise, self.most_runs, rng)

    def simulated(self, setup: Setup) -> Request:
        """The request, or one that is quicker and gives the same score."""
        return self.request(setup)

    def samples(self, runs: Runs, seed: int) -> Samples:
        scores = np.array([self.score(result) for result in runs.results], float)
        expected = scores.mean(axis=0) if runs.independent else self.score(runs.centre)
        sample = sample_of(scores, expected, self.classes, seed)
        count = len(scores) if runs.independent else 1
        return {next(iter(self.goals)): sample._replace(bias=self._bias(runs), runs=count)}

    def slopes(self, setup: Setup, metric: str, seed: int) -> tuple[Request, np.ndarray] | None:
        """From what the score gains when one output at a time is mended, so it need not be smooth."""
        noisy = self.runs(setup, CALIBRATED, seed)
        errors = noisy.centre - self.runs(setup._replace(mitigation=None), Noise(0), seed).centre
        errors[np.abs(errors) < _ROUNDING] = 0
        runs, slopes = noisy.results[:_SMOOTHING_RUNS], np.zeros(errors.shape)
        before = self._mean_score(runs)
        # Outputs that are too many to take singly go with those that are off by about as much.
        by_error = np.argsort(errors.sum(axis=0))
        for columns in np.array_split(by_error, min(len(by_error), _MOST_SLOPES)):
            mending = np.zeros(errors.shape)
            mending[:, columns] = errors[:, columns]
            change = before - self._mean_score(runs - mending)
            sizes = (mending**2).sum(axis=1)
            if change.shape != sizes.shape:  # not one score for each row
                change, sizes = change.mean(keepdims=True), sizes.sum(keepdims=True)
            slopes += mending * (change / np.where(sizes, sizes, 1))[:, None]
        return most_hurt(self.request(setup), slopes, errors)

    def _mean_score(self, runs: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):  # a mended probability can be just below 0
            return np.nan_to_num(np.mean([np.atleast_1d(self.score(run)) for run in runs], axis=0))

    def _bias(self, runs: Runs) -> float:
        """How far the score moves if each output's truncation goes the worst way."""
        columns = np.flatnonzero(runs.truncation.any(axis=0))
        if not len(columns):
            return 0.0
        centre, moved = self.score(runs.centre), 0.0
        for column in columns:
            step = runs.truncation * (np.arange(runs.centre.shape[1]) == column)
            either_way = [np.abs(self.score(runs.centre + way) - centre) for way in (step, -step)]
            moved += float(np.maximum(*either_way).mean())
        return moved

    @cached_property
    def _repeater(self) -> Repeater:
        return Repeater()


def sample_of(
    scores: np.ndarray, expected: np.ndarray, classes: np.ndarray | None, seed: int
) -> Sample:
    """From the scores of [runs] or [runs, test cases], and from their mean over all possible runs.

    Each resample draws the test cases anew, within their classes, and adds the luck of one run.
    """
    if scores[0].size == 1:
        return Sample(float(np.mean(expected)), float(scores.std(ddof=1)))
    classes = np.zeros(len(expected)) if classes is None else classes
    members = [np.flatnonzero(classes == name) for name in np.unique(classes)]
    of_runs = np.mean([scores[:, rows].mean(axis=1) for rows in members], axis=0)
    redrawn = [expected[rows][resampled(len(rows), seed + at)] for at, rows in enumerate(members)]
    resamples = np.mean([cases.mean(axis=1) for cases in redrawn], axis=0)
    resamples += np.resize(of_runs - of_runs.mean(), RESAMPLES)
    value = float(np.mean([expected[rows].mean() for rows in members]))
    step = 1 / len(expected) if np.isin(scores, (0, 1)).all() else 0.0
    return Sample(value, float(resamples.std(ddof=1)), resamples, step, cases=len(expected))


def most_hurt(
    request: Request, slopes: np.ndarray, errors: np.ndarray
) -> tuple[Request, np.ndarray]:
    """The few rows whose errors move the score most, and their slopes."""
    assert isinstance(request.target, Compiled)
    rows = np.argsort(-np.abs((slopes * errors).sum(axis=1)))[:_FEW_ROWS]
    values = bind(request.target.symbols, request.params)[0][rows]
    params = dict(zip(request.target.symbols, values.T, strict=True))
    return request._replace(params=params, shots=None), slopes[rows]
