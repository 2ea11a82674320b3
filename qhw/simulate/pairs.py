"""The chance of all zeros for every pair of two sets of parameters, as a chip would estimate it."""

import numpy as np

from qhw.circuit.angles import Params
from qhw.compiler import Compiled
from qhw.engines import Outcomes, split_products
from qhw.noise import Noise, noise_or_default, program_of
from qhw.simulate.mitigation import MitigationLike, mitigated, mitigations_of
from qhw.simulate.plan import Plan, Run

_ROWS_AT_ONCE = 256


def all_zeros(
    compiled: Compiled,
    first: Params,
    second: Params,
    *,
    noise: Noise | None,
    shots: int | None,
    mitigation: MitigationLike,
    engine: str | None,
    trajectories: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """[first's rows, second's rows], for the symbols before and after the circuit's barrier."""
    plan = Plan.of(compiled, None, noise_or_default(noise))
    plan = mitigated(plan, mitigations_of(mitigation, compiled))

    def measured(run: Run, share: int | None) -> np.ndarray:
        assert isinstance(run.summary, Outcomes)
        program, counts_as = program_of(run.circuit, noise), run.summary.maps[:, 0]
        mean = split_products(program, first, second, counts_as, engine, trajectories, rng)
        if run.summary.is_plain:
            return as_measured(mean, share, rng)
        if not share:
            return np.clip(mean, 0, 1, out=mean)
        # A corrected shot is no longer 0 or 1.
        square = split_products(program, first, second, counts_as**2, engine, trajectories, rng)
        return rng.normal(mean, np.sqrt(np.maximum(square - mean**2, 0) / share))

    rows = len(next(iter(first.values())))
    return plan.total(map(measured, plan.runs, plan.shares(shots)), rows, outputs=slice(1))


def as_measured(chances: np.ndarray, shots: int | None, rng: np.random.Generator) -> np.ndarray:
    """The share of that many shots that hit. In place, since the matrix may fill most of the memory."""
    np.clip(chances, 0, 1, out=chances)
    if shots:
        for at in range(0, len(chances), _ROWS_AT_ONCE):
            block = chances[at : at + _ROWS_AT_ONCE]
            block[...] = rng.binomial(shots, block) / shots
    return chances
