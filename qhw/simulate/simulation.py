"""A plan on a simulated chip: the jobs for its runs, and their values and gradients."""

from collections.abc import Callable
from functools import cached_property, lru_cache

import numpy as np

from qhw.core.estimate import Estimate
from qhw.core.recent import cannot_change
from qhw.engines import (
    USUAL_STDERR,
    Batch,
    Engine,
    Job,
    Parities,
    Reading,
    choose,
    require_result_size,
)
from qhw.noise import Noise, Program, Runnable, program_of
from qhw.simulate.mitigation import Mitigation, mitigated
from qhw.simulate.observables import Terms
from qhw.simulate.plan import Plan

_COST_OF_A_JOB = 2**20  # setting one up, in steps × entries of the state

Work = list[list[tuple[Engine, Job, Batch]]]
"""For each run, the jobs whose values add up to its own, each with its engine and its rows."""


class Simulation:
    """Owns the programs of a plan, and all that engines work out from them."""

    def __init__(self, plan: Plan, noise: Noise) -> None:
        self.plan, self.noise = plan, noise
        self._whole = [
            Job(program_of(run.circuit, noise).light_cone(), run.summary) for run in plan.runs
        ]

    def jobs(self, *, with_shots: bool) -> list[list[Job]]:
        """For each run. Shots see all of its bits together."""
        return [[job] for job in self._whole] if with_shots else self._narrowest

    def work(
        self,
        values: np.ndarray,
        among: tuple[Engine, ...],
        shots: int | None = None,
        rng: Callable[[], np.random.Generator] = np.random.default_rng,
        *,
        stderr: float = USUAL_STDERR,
        inputs: tuple[str, ...] | None = None,
        trained: tuple[str, ...] | None = None,
    ) -> Work:
        """What to run for [rows, symbols]. It refuses before any of the work.

        Args:
            stderr: For the whole result.
            inputs: If a gradient may follow, the symbols that need one for each row.
            trained: If given, the only symbols that change from call to call.
        """
        work, each = [], stderr / self.plan.error_gain
        for jobs, share in zip(
            self.jobs(with_shots=bool(shots)), self.plan.shares(shots), strict=True
        ):
            program = jobs[0].program
            varying, changing = _columns(program, inputs), _columns(program, trained)
            batch = Batch(
                program.angles(values), share, each, rng, inputs is not None, varying, changing
            )
            work.append([(choose(job, batch, among), job, batch) for job in jobs])
        return work

    def afresh(self) -> "Simulation":
        """The same, with caches of its own."""
        return Simulation(self.plan, self.noise)

    def estimate(self, work: Work, rows: int) -> Estimate:
        require_result_size(rows * self.plan.outputs)
        return self.plan.combine(map(_reading, work), rows)

    def vjp(self, work: Work, values: np.ndarray, upstream: np.ndarray) -> np.ndarray:
        """The gradient of Σ upstream · the exact result, as [rows, symbols]."""
        result = np.zeros(values.shape)
        backs = self.plan.upstreams(upstream, (_reading(parts).value for parts in work))
        for parts, back in zip(work, backs, strict=True):
            d_angles = sum(engine.vjp(job, batch, back) for engine, job, batch in parts)
            result += parts[0][1].program.angles.gradient(values, np.asarray(d_angles))
        return result

    @cached_property
    def _narrowest(self) -> list[list[Job]]:
        return [_split_if_cheaper(job) for job in self._whole]


def simulation_of(
    circuit: Runnable, terms: Terms | None, noise: Noise, mitigations: tuple[Mitigation, ...] = ()
) -> Simulation:
    """For observables or, if `terms` is None, for all probabilities. Kept for the next call."""
    may_keep = all(map(cannot_change, (*noise.extra, *mitigations)))
    return (_simulation if may_keep else _simulation.__wrapped__)(
        circuit, terms, noise, mitigations
    )


@lru_cache(maxsize=32)
def _simulation(
    circuit: Runnable, terms: Terms | None, noise: Noise, mitigations: tuple[Mitigation, ...]
) -> Simulation:
    return Simulation(mitigated(Plan.of(circuit, terms, noise), mitigations), noise)


def _columns(program: Program, symbols: tuple[str, ...] | None) -> frozenset[int] | None:
    if symbols is None:
        return None
    return program.derived(symbols, lambda: program.angles.columns_with(symbols))


def _reading(parts: list[tuple[Engine, Job, Batch]]) -> Reading:
    if len(parts) == 1:
        engine, job, batch = parts[0]
        return engine.read(job, batch)
    readings = [
        engine.read(job, batch._replace(stderr=batch.stderr / len(parts) ** 0.5))
        for engine, job, batch in parts
    ]
    values, variances, engines = zip(*readings, strict=True)
    return Reading(
        np.sum(values, axis=0), np.sum(variances, axis=0), "+".join(dict.fromkeys(engines))
    )


def _split_if_cheaper(whole: Job) -> list[Job]:
    """All strings in one job or, if that at least halves the work, each in its own light cone."""
    program, summary = whole.program, whole.summary
    if not isinstance(summary, Parities) or len(summary.strings) == 1:
        return [whole]
    levels, measured = 2 if program.is_unitary else 4, np.array(program.measured)
    work = len(program.ops) * levels ** len(program.wires)
    budget = work // 2 - len(summary.strings) * _COST_OF_A_JOB
    for string in summary.strings:
        if budget < 0:
            break
        steps, wires = program.reaching(measured[string].tolist())
        budget -= len(steps) * levels ** len(wires)
    if budget < 0:
        return [whole]
    return [Job(program.light_cone(bits), part) for bits, part in summary.each_alone()]
