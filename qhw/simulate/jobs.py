"""What to run for a result: a weighted sum of summaries, one for each basis and fold factor."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from qhw.compiler.variants import Bases
from qhw.noise import Noise, program_of
from qhw.noise.targets import Fixed
from qhw.simulate.measure import Parities, Probabilities, Summary
from qhw.simulate.mitigation import Mitigation
from qhw.simulate.observables import Terms, settings_of

_COST_OF_A_RUN = 2**20  # in steps × entries of the state


class Run(NamedTuple):
    summary: Summary
    weight: float
    shots: int | None
    fold: int
    bases: Bases | None


class Job(NamedTuple):
    """The result is `constants` + Σ weight · summary. A physical one is within `bounds`."""

    runs: list[Run]
    constants: np.ndarray
    bounds: tuple[np.ndarray, np.ndarray]
    symbols: tuple[str, ...]


@lru_cache(maxsize=32)
def job_of(
    target: Fixed, terms: Terms | None, noise: Noise, mitigation: Mitigation, shots: int | None
) -> Job:
    """For observables or, if `terms` is None, for all probabilities."""
    runs = []
    if terms is None:
        for fold, weight, share in mitigation.runs(shots):
            program = program_of(target, noise, None, fold).light_cone()
            runs.append(Run(Probabilities(program, mitigation.readout), weight, share, fold, None))
        return Job(runs, np.zeros(1), (np.zeros(1), np.ones(1)), program.angles.symbols)

    settings, constants = settings_of(terms)
    for setting in settings:
        for fold, weight, share in mitigation.runs(shots):
            program = program_of(target, noise, setting.bases, fold).light_cone()
            whole = Parities(program, setting.strings, setting.weights, mitigation.readout)
            runs += [
                Run(part, weight, share, fold, setting.bases)
                for part in (_cheapest(whole) if not shots else [whole])
            ]
    reach = sum((np.abs(setting.weights).sum(axis=0) for setting in settings), np.zeros(1))
    symbols = (runs[0].summary.program if runs else program_of(target, noise)).angles.symbols
    return Job(runs, constants, (constants - reach, constants + reach), symbols)


def _cheapest(whole: Parities) -> list[Parities]:
    """All strings in one simulation, or each in its own narrower light cone."""
    program = whole.program
    levels, measured = 2 if program.is_unitary else 4, np.array(program.measured)
    cost = len(program.ops) * levels ** len(program.wires)
    budget = cost // 2 - len(whole.strings) * _COST_OF_A_RUN
    if len(whole.strings) == 1 or budget < 0:
        return [whole]
    for string in whole.strings:
        steps, wires = program.reaching(measured[string].tolist())
        budget -= len(steps) * levels ** len(wires)
        if budget < 0:
            return [whole]
    return list(whole.each_alone())
