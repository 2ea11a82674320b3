"""Which errors cost a subject's metric most."""

from collections import defaultdict
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from qhw.circuit.native import physical_qubits
from qhw.compiler import Compiled
from qhw.core.errors import LimitError
from qhw.device import Device
from qhw.engines import Batch, Engine, Job
from qhw.noise import FROM_CALIBRATION, SOURCES, Noise, program_of
from qhw.simulate import Request, Site, Term, effects_of
from qhw.verdicts.judge import Judge, Standing
from qhw.verdicts.repeats import prepared
from qhw.verdicts.subject import Setup, Subject

Key = TypeVar("Key")

ALL_BY_RATES = "all by rates"

_COHERENT = {source.name for source in FROM_CALIBRATION if source.coherent}
_ROUNDING = 1e-6
_MOST_SWEPT_QUBITS = 9  # beyond, each term takes a run of its own
_ROUGHLY = 0.005  # of the observables' range; sites need only be ranked
_MOST_SECONDS = 0.5  # as the engines estimate them, for those runs


@dataclass(frozen=True, eq=False)
class Blame:
    """
    Attributes:
        terms: For each source at each qubit or coupler, by the device's ids, what it costs in the
            metric's own units. It is negative for an error that happens to help.
        method: "effects" on the metric throughout. Where those take too long to simulate, "sites
            by rates" shares each source's cost by its error rates, and "all by rates" the whole.
    """

    device: Device
    terms: dict[Term, float]
    method: str

    @property
    def by_source(self) -> dict[str, float]:
        """The costliest first, as in the next two."""
        return _summed([(source, cost) for (source, _), cost in self.terms.items()])

    @property
    def by_qubit(self) -> dict[int, float]:
        return _summed([(site[0], c) for (_, site), c in self.terms.items() if len(site) == 1])

    @property
    def by_coupler(self) -> dict[Site, float]:
        return _summed([(site, cost) for (_, site), cost in self.terms.items() if len(site) == 2])

    def share(self, *sources: str) -> float:
        """Of what all the harmful sources cost."""
        costs = {source: max(cost, 0) for source, cost in self.by_source.items()}
        return sum(costs.get(source, 0) for source in sources) / (sum(costs.values()) or 1)

    def worst_site(self, source: str) -> tuple[Site, float]:
        """And its share of that source's cost."""
        costs = {site: cost for (name, site), cost in self.terms.items() if name == source}
        site = max(costs, key=costs.__getitem__)
        return site, costs[site] / sum(costs.values())


def blame_of(judge: Judge, setup: Setup, standing: Standing) -> Blame:
    """Each source costs what the metric gains without it."""
    lost, compiled = standing.ideal - standing.noisy, setup.compiled
    higher = standing.goal.higher_is_better
    if standing.goal.both_sides:
        towards_good = 1 if lost > 0 else -1
    else:
        towards_good = 1 if (standing.ideal > standing.chance if higher is None else higher) else -1
    if towards_good * lost <= _ROUNDING:
        return Blame(compiled.device, {}, "effects")

    def value(noise: Noise) -> float:
        return float(np.mean([run[standing.metric].value for run in judge.samples(setup, noise)]))

    rates = _error_rates(judge.subject.request(setup._replace(mitigation=None)))
    acting = list(dict.fromkeys(source for source, _ in rates))
    costs = {name: towards_good * (value(Noise(without=name)) - standing.noisy) for name in acting}
    if sum(costs.values()) < abs(lost) / 2:
        # So much is lost that no one cure shows. Then each is blamed as much as it does alone.
        alone = {
            name: towards_good * (standing.ideal - value(Noise(without=set(SOURCES) - {name})))
            for name in acting
        }
        total = sum(max(cost, 0) for cost in alone.values())
        if total > 0:
            costs = {name: abs(lost) * cost / total for name, cost in alone.items()}

    few = judge.subject.slopes(setup, standing.metric, judge.seeds[0])
    effects = _effects(few[0], -towards_good * few[1]) if few else {}
    terms: dict[Term, float] = {}
    for source, cost in costs.items():
        sizes = {t: max(0.0, np.sign(cost) * e) for t, e in effects.items() if t[0] == source}
        if not any(sizes.values()):
            sizes = {term: rate for term, rate in rates.items() if term[0] == source}
        total = sum(sizes.values())
        terms |= {term: float(cost * size / total) for term, size in sizes.items() if size}
    return Blame(compiled.device, terms, "effects" if effects else "sites by rates")


def blame_by_rates(subject: Subject, setup: Setup, standing: Standing) -> Blame:
    """Without a run: the loss is shared among the errors that can reach the results."""
    rates = _error_rates(subject.request(setup._replace(mitigation=None)))
    each = abs(standing.ideal - standing.noisy) / (sum(rates.values()) or 1)
    terms = {term: each * rate for term, rate in rates.items() if each}
    return Blame(setup.compiled.device, terms, ALL_BY_RATES)


def _effects(request: Request, upstream: np.ndarray) -> dict[Term, float]:
    """What each term adds to Σ upstream · results; empty if that would take too long."""
    assert isinstance(request.target, Compiled)
    simulation, values = prepared(request._replace(mitigation=None), None)
    tolerance = None
    if request.observables is not None and len(request.target.touched) > _MOST_SWEPT_QUBITS:
        low, high = simulation.plan.bounds
        tolerance = _ROUGHLY * float((high - low).max())
    ids, found = _ids(request.target), defaultdict[Term, float](float)
    try:
        work = simulation.work(values, simulation.steady_engines(), tolerance=tolerance)
        if sum(_seconds(*part) for parts in work for part in parts) > _MOST_SECONDS:
            return {}
        for parts, back in zip(work, simulation.plan.upstreams(upstream), strict=True):
            for engine, job, batch in parts:
                allowed = batch.most_truncation if engine.truncates else None
                for (source, at), effect in effects_of(job, batch.angles, back, allowed)[0].items():
                    found[source, tuple(sorted(ids[job.program.sites[s]] for s in at))] += effect
    except LimitError:
        return {}
    return found


def _seconds(engine: Engine, job: Job, batch: Batch) -> float:
    """For the terms that take a run each. A sweep costs no more than switching the sources off."""
    if engine.truncates:
        return 0.0
    if not engine.is_exact(batch):
        return np.inf
    is_swept = len(job.program.wires) <= _MOST_SWEPT_QUBITS
    singly = {
        (s.source, s.site) for s in job.program.steps if not is_swept or s.source in _COHERENT
    }
    return engine.cost(job, batch) * len(singly)


def _error_rates(request: Request) -> dict[Term, float]:
    """The calibrated loss at each term that can reach the results."""
    assert isinstance(request.target, Compiled)
    compiled, ids = request.target, _ids(request.target)
    reached: dict[Term, None] = {}
    for run in request.plan().runs:
        program = program_of(run.circuit).light_cone()
        for step in program.steps:
            if step.source:
                reached[step.source, tuple(sorted(ids[program.sites[at]] for at in step.site))] = (
                    None
                )
        for bit in program.readout:
            if bit.zero_to_one or bit.one_to_zero:
                reached["readout", (ids[program.wires[bit.wire]],)] = None
    losses = compiled.usage.terms(compiled.device)
    return {term: losses.get(term, 0.0) + _ROUNDING for term in reached}


def _ids(compiled: Compiled) -> dict[object, int]:
    return {name: id_ for id_, name in physical_qubits(compiled.device).items()}


def _summed(costs: list[tuple[Key, float]]) -> dict[Key, float]:
    sums: dict[Key, float] = defaultdict(float)
    for key, cost in costs:
        sums[key] += cost
    return dict(sorted(sums.items(), key=lambda item: -item[1]))
