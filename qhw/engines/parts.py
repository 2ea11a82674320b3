"""One job, or its parts in their own light cones; and trying an approximation before either."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qhw.core import limits
from qhw.core.errors import LimitError
from qhw.core.progress import ticking
from qhw.engines.averaging import averaging
from qhw.engines.needs import waiting_for
from qhw.engines.protocol import Batch, Engine, Job, Reading, Slopes
from qhw.engines.selection import case_of, choose, cost_of
from qhw.engines.summaries import Parities

Part = tuple[Engine, Job, Batch]
"""A job, with its engine and its rows."""

_COST_OF_A_JOB = 2**20  # setting one up, in steps × entries of the state
# An exact result is worth this many seconds: by default, and to one who has named a tolerance.
_PATIENCE, _PATIENCE_WITH_A_TOLERANCE = 10.0, 0.1
_SHARE_FOR_A_TRY = 0.5  # of the time that it may save


class Split(Sequence[Job]):
    """All strings in one job or, if that at least halves the work, each in its own light cone.

    A part is made only when it is asked for, since one may show that none is needed.
    """

    def __init__(self, whole: Job) -> None:
        self.whole, self._made = whole, dict[int, Job]()

    def __len__(self) -> int:
        return len(self._alone) or 1

    def __getitem__(self, at: int) -> Job:  # type: ignore[override]
        if not self._alone:
            return [self.whole][at]
        if at not in self._made:
            bits, summary = self._alone[at]
            self._made[at] = Job(self.whole.program.light_cone(bits, commuting=True), summary)
        return self._made[at]

    @cached_property
    def _alone(self) -> list[tuple[list[int], Parities]]:
        program, summary = self.whole.program, self.whole.summary
        if not isinstance(summary, Parities) or len(summary.strings) == 1:
            return []
        levels, measured = 2 if program.is_unitary else 4, np.array(program.measured)
        work = len(program.ops) * levels ** len(program.wires)
        budget = work // 2 - len(summary.strings) * _COST_OF_A_JOB
        for string in summary.strings:
            if budget < 0:
                break
            steps, wires = program.reaching(measured[string].tolist(), commuting=True)
            budget -= len(steps) * levels ** len(wires)
        return [] if budget < 0 else list(summary.each_alone())


def choose_parts(split: Split, batch: Batch, among: tuple[Engine, ...]) -> list[Part]:
    """The jobs whose values add up to the whole one's. Shots see all of its bits together.

    Where the engines that do not truncate are slow, random or unable, one that does goes first.
    """
    whole, jobs = split.whole, [split.whole] if batch.shots else split
    others = tuple(e for e in among if not e.truncates and (not e.for_shots or e.is_exact(batch)))

    def parts(rows: Batch) -> list[Part]:
        return [(choose(job, rows, others or among), job, rows) for job in jobs]

    def first_to_try() -> Engine | None:
        able = [engine for engine in among if engine.truncates and engine.supports(whole, batch)]
        if not able or (seconds := _seconds_to_save(jobs, batch, others)) is None:
            return None
        engine = min(able, key=lambda one: cost_of(one, whole, batch))
        if not _can_run(jobs, batch, others):
            return averaging(engine, whole)
        return _Attempt(averaging(engine.within(_SHARE_FOR_A_TRY * seconds), whole), parts)

    case = "first", among, case_of(batch), batch.tolerance is None, batch.stderr
    first = whole.derived(case, first_to_try)
    return parts(batch) if first is None else [(first, whole, batch)]


def read_parts(parts: list[Part]) -> Reading:
    """The sum of their readings."""
    if len(parts) == 1:
        engine, job, batch = parts[0]
        return engine.read(job, batch)
    readings = [
        engine.read(job, batch._replace(stderr=batch.stderr / len(parts) ** 0.5))
        for engine, job, batch in ticking(parts)
    ]
    values, variances, engines, truncations = zip(*readings, strict=True)
    names = "+".join(dict.fromkeys(engines))
    return Reading(np.sum(values, axis=0), np.sum(variances, axis=0), names, sum(truncations))


def slopes_of_parts(parts: list[Part], upstream: np.ndarray) -> Slopes:
    """The gradient of Σ upstream · `read_parts`."""
    return Slopes.total(
        engine.slopes(job, batch, upstream) for engine, job, batch in ticking(parts)
    )


def _seconds_to_save(jobs: Sequence[Job], batch: Batch, among: tuple[Engine, ...]) -> float | None:
    """About what these engines take, judged by the first jobs; None if they are exact and quick."""
    if not among:
        return math.inf
    patience = _PATIENCE if batch.tolerance is None else _PATIENCE_WITH_A_TOLERANCE
    seconds = 0.0
    for count, job in enumerate(jobs, 1):
        try:
            engine = choose(job, batch, among)
        except LimitError:
            return math.inf
        seconds += cost_of(engine, job, batch)
        is_last_resort = len(job.program.wires) > limits.STATE_BITS and job.program.is_unitary
        if seconds > patience or not engine.is_exact(batch) or is_last_resort:
            return seconds * len(jobs) / count
    return None


def _can_run(jobs: Sequence[Job], batch: Batch, among: tuple[Engine, ...]) -> bool:
    quickest_to_ask = sorted(among, key=lambda engine: engine.most_qubits)
    return bool(among) and all(any(e.supports(job, batch) for e in quickest_to_ask) for job in jobs)


@dataclass
class _Attempt(Engine):
    """An engine that truncates and, if it does not converge, the parts that it was to spare."""

    first: Engine
    otherwise: Callable[[Batch], list[Part]]
    truncates = True

    def __post_init__(self) -> None:
        self.name, self.noisy = self.first.name, self.first.noisy
        self.most_qubits = self.first.most_qubits

    def is_exact(self, batch: Batch) -> bool:
        return False

    def cost(self, job: Job, batch: Batch) -> float:
        return self.first.cost(job, batch)

    def memory(self, job: Job, batch: Batch) -> float:
        return self.first.memory(job, batch)

    def least_cost(self, job: Job, batch: Batch) -> float:
        return self.first.least_cost(job, batch)

    def expectations(self, job: Job, batch: Batch) -> Reading:
        return self.read(job, batch._replace(shots=None))

    def read(self, job: Job, batch: Batch) -> Reading:
        found = self.first.read(job, batch)
        converged = np.max(found.truncation) <= batch.most_truncation
        if converged:
            return found
        with waiting_for("simulating", parts := self.otherwise(batch)):
            return read_parts(parts)

    def sample(self, job: Job, batch: Batch) -> Iterable[np.ndarray]:
        [(engine, job, batch)] = self.otherwise(batch)
        return engine.sample(job, batch)

    def vjp(self, job: Job, batch: Batch, upstream: np.ndarray) -> np.ndarray:
        return self.slopes(job, batch, upstream).value

    def slopes(self, job: Job, batch: Batch, upstream: np.ndarray) -> Slopes:
        found = self.first.slopes(job, batch, upstream)
        if found.converged:
            return found
        with waiting_for("differentiating", parts := self.otherwise(batch), gradient=True):
            return slopes_of_parts(parts, upstream)
