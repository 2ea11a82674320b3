"""Dividing by the share of the signal that the calibration predicts to survive."""

from dataclasses import dataclass, replace

import numpy as np

from qhw.core.errors import LimitError
from qhw.engines import Outcomes, Parities
from qhw.noise import Noise
from qhw.simulate.mitigation.assumed import assumed_errors, of_true_bits, without_signal
from qhw.simulate.mitigation.survival import Paths, followed_back
from qhw.simulate.plan import Plan, Run

_PATHS = 4096
_FEWEST_PATHS_A_STRING = 256
_LEAST_SURVIVING = 1e-3


@dataclass(frozen=True)
class Rescaling:
    """Moves each result away from that of the fully mixed state, by what incoherent errors took.

    Each Pauli string has its own factor, and all probabilities share one. No factor depends on the
    symbols' values, or on the ideal result.
    """

    def __call__(self, plan: Plan) -> Plan:
        def rescaled(run: Run) -> list[Run]:
            if isinstance(run.summary, Outcomes):
                return [_of_outcomes(run, plan.noise)]
            return [_of_parities(run, plan.noise)]

        return plan.replacing(rescaled)


def _of_outcomes(run: Run, noise: Noise) -> Run:
    true = of_true_bits(run, noise)
    assert isinstance(true, Outcomes)
    strings = np.random.default_rng(0).random((_PATHS, len(true.maps))) < 0.5
    strings = strings[strings.any(axis=1)]
    paths = _paths(run, noise, strings, np.abs(np.linalg.det(true.maps)))
    kept = float(_enough(paths.survival(1))[0])
    offset = kept / true.outputs - without_signal(true)
    return replace(run, weight=run.weight / kept, offset=offset)


def _of_parities(run: Run, noise: Noise) -> Run:
    true, summary = of_true_bits(run, noise), run.summary
    assert isinstance(true, Parities)
    assert isinstance(summary, Parities)
    each = max(_FEWEST_PATHS_A_STRING, _PATHS // len(true.strings))
    contrasts = np.abs(true.values[:, 0] - true.values[:, 1]) / 2
    paths = _paths(run, noise, np.repeat(true.strings, each, axis=0), contrasts)
    weights = summary.weights / _enough(paths.survival(len(true.strings)))[:, None]
    offset = -without_signal(replace(true, weights=weights))
    return replace(run, summary=replace(summary, weights=weights), offset=offset)


def _paths(run: Run, noise: Noise, strings: np.ndarray, contrasts: np.ndarray) -> Paths:
    paths = followed_back(run.compiled, assumed_errors(run.compiled, noise), strings)
    return paths._replace(kept=paths.kept * np.where(strings, contrasts, 1).prod(axis=1))


def _enough(kept: np.ndarray) -> np.ndarray:
    if kept.min() < _LEAST_SURVIVING:
        raise LimitError(
            f"The calibration predicts that {kept.min():.1g} of the signal survives, too little to "
            f"rescale; the limit is {_LEAST_SURVIVING}. Use a shorter circuit or a better device."
        )
    return kept
