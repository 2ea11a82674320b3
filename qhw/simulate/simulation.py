"""A plan on a simulated chip: the jobs for its runs, and their values and gradients."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from itertools import chain

import numpy as np

from qhw.core.errors import NotConvergedWarning
from qhw.core.estimate import Estimate
from qhw.core.progress import ticking
from qhw.core.recent import cannot_change
from qhw.engines import (
    GRADIENT_SHARE,
    USUAL_STDERR,
    USUAL_TOLERANCE,
    Batch,
    Engine,
    Job,
    Parities,
    Part,
    Slopes,
    Split,
    candidates,
    choose_parts,
    read_parts,
    require_result_size,
    slopes_of_parts,
    waiting_for,
)
from qhw.noise import Noise, Program, Runnable, program_of
from qhw.simulate.mitigation import Mitigation, mitigated
from qhw.simulate.observables import Terms
from qhw.simulate.plan import Plan

Work = list[list[Part]]
"""For each run, the jobs whose values add up to its own, each with its engine and its rows."""


class Simulation:
    """Owns the programs of a plan, and all that engines work out from them."""

    def __init__(self, plan: Plan, noise: Noise) -> None:
        self.plan, self.noise = plan, noise
        self.splits = [
            Split(Job(program_of(run.circuit, noise).light_cone(commuting=True), run.summary))
            for run in plan.runs
        ]

    def work(
        self,
        values: np.ndarray,
        among: tuple[Engine, ...],
        shots: int | None = None,
        rng: Callable[[], np.random.Generator] = np.random.default_rng,
        *,
        stderr: float = USUAL_STDERR,
        tolerance: float | None = None,
        inputs: tuple[str, ...] | None = None,
        trained: tuple[str, ...] | None = None,
    ) -> Work:
        """What to run for [rows, symbols]. It refuses before any of the work.

        Args:
            stderr, tolerance: For the whole result.
            inputs: If a gradient may follow, the symbols that need one for each row.
            trained: If given, the only symbols that change from call to call.
        """
        work, each = [], stderr / self.plan.error_gain
        for split, share in zip(self.splits, self.plan.shares(shots), strict=True):
            program = split.whole.program
            varying, changing = _columns(program, inputs), _columns(program, trained)
            for_gradients = inputs is not None, varying, changing
            batch = Batch(
                program.angles(values), share, each, rng, *for_gradients, tolerance, self._gain
            )
            work.append(choose_parts(split, batch, among))
        return work

    def steady_engines(self) -> tuple[Engine, ...]:
        """For observables, all but those whose results are random; for probabilities, all."""
        every, batch = candidates(None), Batch(np.zeros((1, 0)), gradient=True)
        if not all(isinstance(run.summary, Parities) for run in self.plan.runs):
            return every
        return tuple(engine for engine in every if engine.truncates or engine.is_exact(batch))

    def afresh(self) -> "Simulation":
        """The same, with caches of its own."""
        return Simulation(self.plan, self.noise)

    def estimate(self, work: Work, rows: int) -> Estimate:
        require_result_size(rows * self.plan.outputs)
        with waiting_for("simulating", chain.from_iterable(work)):
            found = self.plan.combine(map(read_parts, ticking(work)), rows)
        if np.ndim(found.truncation) and (error := found.truncation.max()) > _tolerance(work):
            _warn("a value", error, _tolerance(work))
            return replace(found, converged=False)
        return found

    def slopes(self, work: Work, values: np.ndarray, upstream: np.ndarray) -> Slopes:
        """The gradient of Σ upstream · the result without shots, as [rows, symbols]."""
        backs = self.plan.upstreams(upstream, (read_parts(parts).value for parts in work))
        found = _slopes(work, values, backs)
        while found.doubts is not None:
            # An engine judges the gradient by the angles, whose errors add up where symbols repeat.
            error, tolerance = np.linalg.norm(found.doubts, axis=(1, 2)).max(), _tolerance(work)
            length = max(GRADIENT_SHARE * np.linalg.norm(found.value), np.linalg.norm(upstream))
            if error <= tolerance * length:
                return found._replace(converged=True)
            if not found.converged:
                _warn("the gradient", error, tolerance)
                break
            work = _stricter(work, 2 * error / (tolerance * length))
            found = _slopes(work, values, backs)
        return found

    @cached_property
    def _gain(self) -> float:
        """Truncation errors of similar circuits can all have one sign."""
        return sum(abs(run.weight) for run in self.plan.runs) or 1.0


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


def _slopes(work: Work, values: np.ndarray, backs: list[np.ndarray]) -> Slopes:
    each = [Slopes(np.zeros(values.shape))]
    with waiting_for("differentiating", chain.from_iterable(work), gradient=True):
        for parts, back in zip(ticking(work), backs, strict=True):
            by_angle = slopes_of_parts(parts, back)
            each.append(by_angle.mapped(partial(parts[0][1].program.angles.gradient, values)))
    return Slopes.total(each)


def _stricter(work: Work, times: float) -> Work:
    return [
        [(engine, job, b._replace(error_gain=b.error_gain * times)) for engine, job, b in parts]
        for parts in work
    ]


def _warn(what: str, error: float, tolerance: float) -> None:
    warnings.warn(
        f"Pauli propagation has not converged: {what} may be off by {error:.2g}, with a tolerance "
        f"of {tolerance:.2g}. Allow more with tolerance=, or use a shallower or noisier circuit.",
        NotConvergedWarning,
        stacklevel=2,
    )


def _tolerance(work: Work) -> float:
    return work[0][0][2].tolerance or USUAL_TOLERANCE
