"""How well the noise model predicts counts that a chip gave."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from qhw.circuit.angles import bind
from qhw.circuit.parameters import Params, ParamsLike, by_name
from qhw.compiler import Compiled
from qhw.core.errors import InputError
from qhw.core.seeds import Seed, random_generator
from qhw.device import DeviceLike, load_device
from qhw.engines import normalised
from qhw.formats import CircuitLike, given
from qhw.hardware.as_run import as_run
from qhw.hardware.counts import count_table, count_vector, load_counts, with_shots
from qhw.hardware.layout import Layout
from qhw.hardware.scale_fit import fit_to_probabilities, fit_to_samples
from qhw.noise import Noise
from qhw.simulate import probabilities, sample

_DRAWS = 200
_FEWEST_SIMULATED, _MOST_SIMULATED = 500, 4000  # shots behind a distance
_MOST_FOR_A_FIT = 2000  # at each of several scales, which share the work


@dataclass(frozen=True)
class CountsComparison:
    """Distances are total variation distances from the measured frequencies.

    Attributes:
        as_written: The circuit was native and is taken unchanged; otherwise qhw compiled it.
        distance: To the prediction under the calibration.
        shot_noise_distance, shot_noise_limit: Its mean and 95th percentile, were that prediction true.
        scale, scale_interval: The noise scale that fits best, and its 95% interval. One that
            reaches 64, the end of the search, means that the counts set no upper limit.
        fitted_distance: To the prediction at that scale.
        model_fits: False if the counts reject the model even at that scale. The chip then has
            errors of another kind, and the interval is widened to allow for them.
        simulated_shots: 0 if the prediction is exact. For a circuit too wide for that, it is this
            many simulated shots, whose noise is in every distance and in the interval.
    """

    shots: int
    as_written: bool
    distance: float
    shot_noise_distance: float
    shot_noise_limit: float
    scale: float
    scale_interval: tuple[float, float]
    fitted_distance: float
    model_fits: bool
    simulated_shots: int


def compare_counts(
    circuit: CircuitLike | Compiled,
    counts: Any,
    device: DeviceLike | None = None,
    *,
    bit_order: str | None = None,
    params: ParamsLike | None = None,
    shots: int | None = None,
    seed: Seed = 0,
) -> CountsComparison:
    """Compares one circuit's measured counts with the prediction.

    Args:
        circuit: What the chip ran. A native circuit is taken where it stands, and a logical one
            is compiled as `qhw.compile` would. One that is nearly native is refused.
        counts: A vendor's result, bit strings with their counts, shots, or a file of any of them.
        bit_order: "qiskit" (the first measured bit is last), "cirq" (it is first) or "ionq" (for
            its decimal keys). Bit strings need it, arrays of bits are in Cirq's order without it,
            and a vendor's result has its own.
        shots: Behind probabilities, as IonQ gives.
    """
    source = None
    if isinstance(circuit, Compiled):
        compiled = circuit if device is None else circuit.with_device(device)
    elif device is None:
        raise InputError("Give the device that the counts come from.")
    else:
        source, _, params, physical = given(circuit, None, params)
        compiled = as_run(source, load_device(device), physical)
    params = by_name(compiled.symbols, params)
    _require_one_value_each(compiled, params)
    result = with_shots(load_counts(counts), shots)
    seen = count_vector(*count_table(result, Layout.of(compiled, source), bit_order, "The circuit"))
    # A stream of its own, in case the counts were simulated with the same seed.
    shots, rng = int(seen.sum()), np.random.default_rng(random_generator(seed).integers(2**63))

    @lru_cache(maxsize=32)
    def predicted(scale: float) -> np.ndarray:
        return normalised(probabilities(compiled, params, noise=Noise(scale)).value)

    def simulate(scale: float, count: int) -> np.ndarray:
        bits = sample(compiled, count, params, noise=Noise(scale), seed=rng)
        return bits.astype(int) @ (1 << np.arange(bits.shape[1]))[::-1]

    is_exact = not probabilities(compiled, params, seed=0, stderr=1.0).stderr.any()
    if is_exact:
        simulated, fit = 0, fit_to_probabilities(seen, predicted)
        calibrated, fitted = predicted(1.0), predicted(fit.scale)
        chance = [_distance(rng.multinomial(shots, calibrated), calibrated) for _ in range(_DRAWS)]
    else:
        simulated = min(max(shots, _FEWEST_SIMULATED), _MOST_SIMULATED)
        fit = fit_to_samples(seen, predicted(0.0), simulate, min(simulated, _MOST_FOR_A_FIT))
        calibrated, fitted = (
            np.bincount(simulate(scale, simulated), minlength=len(seen))
            for scale in (1.0, fit.scale)
        )
        chance = _shuffled_distances(seen + calibrated, simulated, rng)
    return CountsComparison(
        shots=shots,
        as_written=compiled.given is not None,
        distance=_distance(seen, calibrated),
        shot_noise_distance=float(np.mean(chance)),
        shot_noise_limit=float(np.quantile(chance, 0.95)),
        scale=fit.scale,
        scale_interval=fit.interval,
        fitted_distance=_distance(seen, fitted),
        model_fits=fit.consistent,
        simulated_shots=simulated,
    )


def _require_one_value_each(compiled: Compiled, params: Params | None) -> None:
    _, batched = bind(compiled.symbols, params)
    if batched:
        raise InputError("The counts are of one circuit, so each symbol takes one number.")
    if unused := [str(name) for name in params or () if str(name) not in compiled.symbols]:
        raise InputError(f"The circuit has no symbol {', '.join(unused)}. Leave its value out.")


def _distance(first: np.ndarray, second: np.ndarray) -> float:
    """Between two sets of counts or probabilities."""
    return float(np.abs(first / first.sum() - second / second.sum()).sum() / 2)


def _shuffled_distances(both: np.ndarray, simulated: int, rng: np.random.Generator) -> list[float]:
    """If chip and model agree, any of the shots of both could have been the simulated ones."""
    both = both[both > 0]
    ends = np.cumsum(both)
    picks = (rng.choice(ends[-1], simulated, replace=False) for _ in range(_DRAWS))
    parts = (np.bincount(ends.searchsorted(p, "right"), minlength=len(both)) for p in picks)
    return [_distance(both - part, part) for part in parts]
