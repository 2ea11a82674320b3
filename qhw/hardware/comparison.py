"""How well the noise model predicts counts that a chip gave."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import cirq
import numpy as np
from scipy.optimize import brentq, minimize_scalar
from scipy.stats import chi2

from qhw.compiler import Compiled, check, compile
from qhw.core.angles import Params
from qhw.core.errors import InputError
from qhw.device import DeviceLike
from qhw.hardware.counts import count_vector, load_counts
from qhw.noise import Noise
from qhw.simulate import probabilities
from qhw.simulate.api import Seed, random_generator
from qhw.simulate.distributions import normalised

LARGEST_SCALE = 64.0
_GRID = (0.0, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0, LARGEST_SCALE)
_DRAWS = 200


@dataclass(frozen=True)
class CountsComparison:
    """Distances are total variation distances from the measured frequencies.

    Attributes:
        as_written: The circuit was native and is taken unchanged; otherwise qhw compiled it.
        distance: To the prediction under the calibration.
        shot_noise_distance, shot_noise_limit: Its mean and 95th percentile, were that prediction true.
        scale, scale_interval: The noise scale of greatest likelihood, and its 95% interval. One that
            reaches 64, the end of the search, means that the counts set no upper limit.
        fitted_distance: To the prediction at that scale. If this too is far above the shot noise,
            the chip has errors of another kind than the model, and the interval is too narrow.
    """

    shots: int
    as_written: bool
    distance: float
    shot_noise_distance: float
    shot_noise_limit: float
    scale: float
    scale_interval: tuple[float, float]
    fitted_distance: float


def compare_counts(
    circuit: cirq.AbstractCircuit | Compiled,
    counts: Any,
    device: DeviceLike | None = None,
    *,
    bit_order: str | None = None,
    params: Params | None = None,
    seed: Seed = 0,
) -> CountsComparison:
    """Compares one circuit's measured counts with the prediction.

    Args:
        circuit: What the chip ran. If it is not native, it is compiled as `qhw.compile` would.
        counts: Bit strings with their counts, a `cirq.Result`, bits from `qhw.sample`, or a file.
        bit_order: For bit strings, "qiskit" (the first measured bit is rightmost) or "cirq".
    """
    if isinstance(circuit, Compiled):
        compiled = circuit if device is None else circuit.with_device(device)
    elif device is None:
        raise InputError("Give the device that the counts come from.")
    else:
        compiled = check(circuit, device, as_is=True).compiled or compile(circuit, device)
    keys = [measurement.key for measurement in compiled.measurements]
    seen = count_vector(load_counts(counts), len(compiled.measured), keys, bit_order, "The circuit")
    shots, rng = int(seen.sum()), random_generator(seed)

    @cache
    def predicted(scale: float) -> np.ndarray:
        found = probabilities(compiled, params, noise=Noise(scale), seed=0).value
        if found.ndim > 1:
            raise InputError("The counts are of one circuit, so each symbol takes one number.")
        return normalised(found)

    def deviance(scale: float) -> float:
        return float(-2 * seen @ np.log(predicted(scale) + 1e-12))

    def distance(found: np.ndarray, scale: float) -> float:
        return float(np.abs(found / shots - predicted(scale)).sum() / 2)

    at = int(np.argmin([deviance(scale) for scale in _GRID]))
    near = _GRID[max(0, at - 1)], _GRID[min(at + 1, len(_GRID) - 1)]
    best = min(
        _GRID[at],
        float(minimize_scalar(deviance, bounds=near, options={"xatol": 1e-3}).x),
        key=deviance,
    )

    def excess(scale: float) -> float:
        return deviance(scale) - deviance(best) - chi2.ppf(0.95, 1)

    low, high = (
        end if excess(end) <= 0 else brentq(excess, end, best, xtol=1e-3)
        for end in (0.0, LARGEST_SCALE)
    )
    chance = [distance(rng.multinomial(shots, predicted(1.0)), 1.0) for _ in range(_DRAWS)]
    return CountsComparison(
        shots=shots,
        as_written=compiled.given is not None,
        distance=distance(seen, 1.0),
        shot_noise_distance=float(np.mean(chance)),
        shot_noise_limit=float(np.quantile(chance, 0.95)),
        scale=best,
        scale_interval=(low, high),
        fitted_distance=distance(seen, best),
    )
