"""`qhw simulate --shots` on a circuit with too many outcomes to list them all."""

from typing import Any

import numpy as np

from qhw.circuit.angles import Params, bind
from qhw.core import limits
from qhw.core.estimate import Estimate
from qhw.core.seeds import random_generator
from qhw.engines import Spread, candidates, variance_of_mean
from qhw.noise import Noise, Target, noise_or_default, program_of, runnable
from qhw.simulate import sample, simulation_of


def is_too_wide(circuit: Target) -> bool:
    """For its exact probabilities."""
    program = program_of(circuit).light_cone()
    return len(program.wires) > limits.STATE_BITS


def frequencies(
    ideal: Target,
    noisy: tuple[Target, Noise] | None,
    params: Params | None,
    *,
    shots: int,
    engine: str | None,
    seed: int | None,
) -> tuple[dict[str, Estimate], list[str]]:
    """For each column, the share of its shots that gave each bit string seen in any; and those."""
    rng = random_generator(seed)
    runs: dict[str, tuple[Target, Noise | None, Any]] = {
        "ideal": (ideal, None, None if noisy else engine)
    }
    runs |= {"noisy": (*noisy, engine)} if noisy else {}
    bits = [
        sample(target, shots, params, noise=noise, engine=named, seed=rng)
        for target, noise, named in runs.values()
    ]
    text = (np.concatenate(bits) + ord("0")).view(f"S{bits[0].shape[1]}").ravel()
    seen, outcomes = np.unique(text, return_inverse=True)
    columns = {}
    for (name, run), own in zip(runs.items(), outcomes.reshape(len(runs), shots), strict=True):
        shares = np.bincount(own, minlength=len(seen)) / shots
        variance = variance_of_mean(shares, shares, shots, Spread(0.0, 1.0, 1.0))
        columns[name] = Estimate(shares, np.sqrt(variance), _engine(*run, params, shots))
    return columns, seen.astype(str).tolist()


def _engine(
    target: Target, noise: Noise | None, named: str | None, params: Params | None, shots: int
) -> str:
    """The choice that `sample` has just made, and kept."""
    circuit = runnable(target)
    simulation = simulation_of(circuit, None, noise_or_default(noise))
    [[(chosen, _, _)]] = simulation.work(bind(circuit.symbols, params)[0], candidates(named), shots)
    return chosen.name
