"""Many runs of a request, each with its own shots, for the cost of one simulation."""

import warnings
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from qhw.circuit.angles import bind
from qhw.compiler import Compiled
from qhw.core.errors import NotConvergedWarning
from qhw.engines import Batch, DistributionEngine, Engine, Job, candidates, waiting_for
from qhw.noise import Noise, noise_or_default, runnable
from qhw.simulate import Request, Simulation, Work, mitigations_of, simulation_of

WIDEST_EXACT = 12  # qubits; noise on more takes trajectories or an engine that truncates

_SHARE_OF_THE_SCATTER = 0.1
_MOST_SLIGHT_DRAWS = 256
_SLIGHT_DISTANCE = 0.05  # total variation; one group then errs by about half of its square
_FEWEST_RUNS = 8
MOST_DRAWN_VALUES = 2**21  # in all the distributions from which one call draws shots
_MOST_KEPT_VALUES = 2**25


class Runs(NamedTuple):
    """
    Attributes:
        results: [runs, rows, outputs].
        centre: [rows, outputs], without shots or, if not `independent`, from one set of them.
        independent: If not, `results` only scatter around `centre` by its standard errors.
        truncation: [rows, outputs], the error that the engine may have left.
    """

    results: np.ndarray
    centre: np.ndarray
    independent: bool
    truncation: np.ndarray


class Repeater:
    """Keeps each circuit's distribution, so that other shots and mitigations of it cost little."""

    def __init__(self) -> None:
        self._known: dict[Hashable, np.ndarray] = {}

    def runs(self, request: Request, noise: Noise, most: int, rng: np.random.Generator) -> Runs:
        simulation, values = prepared(request, noise)
        work = work_of(simulation, values, request, rng)
        if not all(isinstance(part[0], DistributionEngine) for parts in work for part in parts):
            return _scattered(simulation, work, len(values), most, rng)
        with waiting_for("simulating", [part for (part,) in work]):
            known = [
                (self._distribution(run.compiled, noise, *part), *part[1:])
                for run, (part,) in zip(simulation.plan.runs, work, strict=True)
            ]
        size = sum(distribution.size for distribution, _, _ in known) or 1
        count = min(most, max(_FEWEST_RUNS, MOST_DRAWN_VALUES // size))
        exact: Work = [[(_Replay(of, 1), job, b._replace(shots=None))] for of, job, b in known]
        drawn: Work = [[(_Replay(of, count), job, batch)] for of, job, batch in known]
        centre = simulation.estimate(exact, len(values)).value
        results = simulation.estimate(drawn, count * len(values)).value
        return Runs(results.reshape(count, *centre.shape), centre, True, np.zeros(centre.shape))

    def _distribution(
        self, circuit: Compiled, noise: Noise, engine: Engine, job: Job, batch: Batch
    ) -> np.ndarray:
        assert isinstance(engine, DistributionEngine)
        key = circuit.ops, circuit.measured, circuit.device, noise, batch.angles.tobytes()
        if (found := self._known.get(key)) is None:
            if sum(kept.size for kept in self._known.values()) > _MOST_KEPT_VALUES:
                self._known.clear()
            found = self._known[key] = _distribution_of(engine, job, batch)
        return found


def groups_left_out(job: Job) -> int:
    """How many groups of drawn phases are likely to be spared."""
    draws = job.program.draws
    return draws.groups - 1 if draws and len(draws.weights) <= _MOST_SLIGHT_DRAWS else 0


def _distribution_of(engine: DistributionEngine, job: Job, batch: Batch) -> np.ndarray:
    """One group of draws is right to second order, so it serves where the phases do little."""
    draws, inner = job.program.draws, getattr(engine, "inner", None)
    if draws and inner and groups_left_out(job):
        offsets = draws.offsets[: len(draws.weights) // draws.groups]

        def mean_over(rows: np.ndarray) -> np.ndarray:
            return np.concatenate(list(inner.probabilities(job, Batch(rows)))).mean(axis=0)

        found = np.array([mean_over(angles + offsets) for angles in batch.angles])
        without = np.concatenate(list(inner.probabilities(job, Batch(batch.angles))))
        if np.abs(found - without).sum(axis=1).max() / 2 < _SLIGHT_DISTANCE:
            return found
    return np.concatenate(list(engine.probabilities(job, batch)))


def _scattered(
    simulation: Simulation, work: Work, rows: int, most: int, rng: np.random.Generator
) -> Runs:
    """Where no engine has the distribution, runs are drawn from a normal one."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", NotConvergedWarning)  # the interval counts what is left
        found = centre = simulation.estimate(work, rows)
        is_truncated = np.ndim(found.truncation) > 0
        if is_truncated:
            exact = [[(e, job, b._replace(shots=None)) for e, job, b in parts] for parts in work]
            centre = simulation.estimate(exact, rows)
    count = min(most, max(_FEWEST_RUNS, MOST_DRAWN_VALUES // found.value.size))
    results = rng.normal(centre.value, found.stderr, (count, *found.value.shape))
    return Runs(
        results, centre.value, is_truncated, np.zeros(found.value.shape) + centre.truncation
    )


def work_of(
    simulation: Simulation,
    values: np.ndarray,
    request: Request,
    rng: np.random.Generator | None = None,
) -> Work:
    """An engine that truncates need only do well beside the shots."""
    tolerance = None
    if request.shots and any(len(s.whole.program.wires) > WIDEST_EXACT for s in simulation.splits):
        low, high = simulation.plan.bounds
        tolerance = _SHARE_OF_THE_SCATTER * float((high - low).max()) / 2 / request.shots**0.5
    drawing = partial(np.random.default_rng, rng)
    return simulation.work(values, candidates(None), request.shots, drawing, tolerance=tolerance)


def prepared(request: Request, noise: Noise | None) -> tuple[Simulation, np.ndarray]:
    """Its simulation, and its parameters as [rows, symbols]."""
    circuit = runnable(request.target)
    methods = mitigations_of(request.mitigation, circuit)
    simulation = simulation_of(circuit, request.terms(), noise_or_default(noise), methods)
    return simulation, bind(circuit.symbols, request.params)[0]


@dataclass
class _Replay(DistributionEngine):
    """Gives the same rows of distributions so many times over."""

    distributions: np.ndarray
    times: int
    name = "replay"

    def cost(self, job: Job, batch: Batch) -> float:
        return 0.0

    def probabilities(self, job: Job, batch: Batch) -> Iterable[np.ndarray]:
        return [np.tile(self.distributions, (self.times, 1))]
