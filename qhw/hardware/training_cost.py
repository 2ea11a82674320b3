"""`qhw.trainability`: whether a model's gradients stand out of a chip's shot noise."""

import copy
import math
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from qhw.compiler import Compiled
from qhw.core import limits
from qhw.core.errors import InputError, require_count
from qhw.core.seeds import Seed, random_generator
from qhw.hardware.billing import Bill, bill
from qhw.simulate import QuantumFunction, Request, observables_of

if TYPE_CHECKING:
    import pandas as pd

_USUAL_SHOTS = 1000
_NOISE_SAMPLES = 8  # shot noise varies little from point to point, and costs far more to find
_ROUNDING = 1e-7  # of the engines, as a share of the observable's range


@dataclass(frozen=True)
class GradientSize:
    """At one size. Gradients and noise are root mean squares, over the weights and random points.

    Attributes:
        gradient, stderr: The exact gradient of one row, and its error from the few points.
        shot_noise: Of that gradient by parameter shifts, at `shots` for each circuit.
        shots_needed: For each circuit and set of bases, to reach the wanted signal-to-noise ratio.
            It is infinite if the gradient is lost in rounding.
        circuits_a_step: The shifted circuits and the plain one for each row, before any mitigation.
        shots_a_step: Of them all, and of all sets of bases.
        bill: Of the whole training; None without a device, or past the limit of shots.
    """

    size: float
    weights: int
    gradient: float
    stderr: float
    shots: int
    shot_noise: float
    shots_needed: float
    circuits_a_step: int
    shots_a_step: float
    bill: Bill | None

    @property
    def signal_to_noise(self) -> float:
        return self.gradient / self.shot_noise


@dataclass(frozen=True)
class Trainability:
    """A `GradientSize` for each size."""

    sizes: tuple[GradientSize, ...]

    @property
    def decay(self) -> float | None:
        """The fitted factor on the gradient for each unit of size; None without two to compare."""
        known = [found for found in self.sizes if math.isfinite(found.shots_needed)]
        if len(known) < 2:
            return None
        logarithms = [math.log(found.gradient) for found in known]
        return math.exp(np.polyfit([found.size for found in known], logarithms, 1)[0])

    def table(self) -> "pd.DataFrame":
        """One row a size."""
        import pandas as pd

        return pd.DataFrame(
            asdict(found) | {"signal_to_noise": found.signal_to_noise, "bill": found.bill}
            for found in self.sizes
        )

    def __str__(self) -> str:
        lines = [
            f"size {one.size:g}: gradient {one.gradient:.3g} ± {one.stderr:.1g}, shot noise "
            f"{one.shot_noise:.3g} at {one.shots:,} shots. "
            + (
                f"A step needs {one.shots_a_step:,.0f} shots."
                if math.isfinite(one.shots_needed)
                else "No number of shots can resolve it."
            )
            + (f" Training: {one.bill}." if one.bill else "")
            for one in self.sizes
        ]
        if self.decay is not None:
            lines.append(f"Each unit of size multiplies the gradient by about {self.decay:.2f}.")
        return "\n".join(lines)


def trainability(
    build: Callable[[Any], QuantumFunction],
    sizes: Iterable[float],
    *,
    shots: int | None = None,
    signal_to_noise: float = 1.0,
    steps: int = 100,
    rows: int = 1,
    samples: int = 64,
    seed: Seed = None,
) -> Trainability:
    """The gradients' size against a chip's shot noise as a model grows, and what training costs.

    Weights and inputs are uniform in ±π, as at a random start. Gradients shrink near an optimum, so
    the last steps may need more shots.

    Args:
        build: From a size, such as a width or a depth, to a `QuantumFunction` of one observable.
        shots: At which to state the noise; by default the function's own, or 1,000.
        signal_to_noise: What one row's gradient must reach.
        steps, rows: Of the training, and of the batch in each step.
        samples: How many random points to average over.
    """
    listed: list[Any] = list(sizes) if isinstance(sizes, Iterable) else []
    are_numbers = bool(listed) and all(isinstance(size, Real) for size in listed)
    if not are_numbers or len(set(listed)) < len(listed):
        raise InputError(f"sizes must be different numbers, as in range(2, 9), not {sizes!r:.60}.")
    if not isinstance(signal_to_noise, Real) or not 0 < float(signal_to_noise) < math.inf:
        raise InputError(f"signal_to_noise must be above 0, not {signal_to_noise!r:.60}.")
    shots = None if shots is None else require_count("shots", shots, limits.SHOTS)
    steps, rows = require_count("steps", steps), require_count("rows", rows)
    if require_count("samples", samples) < 2:
        raise InputError("samples must be at least 2, to give the gradient an error.")
    rng = random_generator(seed)

    def measured(size: float) -> GradientSize:
        function = _own_copy(build(size) if callable(build) else build, rng)
        given = shots or function.gradient_shots or function.shots or _USUAL_SHOTS
        gradient, stderr, noise = _gradient_and_noise(function, given, samples)
        plan, needed = function.plan, math.inf
        if gradient > _ROUNDING * float((plan.bounds[1] - plan.bounds[0])[0]):
            enough = math.ceil(given * (signal_to_noise * noise / gradient) ** 2)
            needed = max(enough, plan.fewest_shots)
        circuits = rows * (function.shifts().circuits + 1)
        a_step = needed * circuits * len({run.bases for run in plan.runs})
        cost = _bill(function, needed, steps * circuits)
        weights = len(function.weight_names)
        return GradientSize(
            size, weights, gradient, stderr, given, noise, needed, circuits, a_step, cost
        )

    return Trainability(tuple(map(measured, listed)))


def _own_copy(function: object, rng: np.random.Generator) -> QuantumFunction:
    if not isinstance(function, QuantumFunction):
        raise InputError(
            f"build must return a qhw.QuantumFunction for each size, not {function!r:.60}."
        )
    if function.outputs != 1 or not function.weight_names or not function.plan.runs:
        raise InputError(
            "trainability needs weights, and one observable that is not constant. Add the "
            "observables up."
        )
    own = copy.copy(function)
    own.rng = rng
    return own


def _gradient_and_noise(
    function: QuantumFunction, shots: int, samples: int
) -> tuple[float, float, float]:
    """The gradient's root mean square, its standard error, and the root mean square of its noise."""
    weights, inputs = (
        function.rng.uniform(-math.pi, math.pi, (samples, len(names)))
        for names in (function.weight_names, function.input_names)
    )
    points = [(w, x if len(x) else None) for w, x in zip(weights, inputs, strict=True)]
    function.gradient_shots = None
    squares = np.array([(function.vjp(w, x, np.ones(1))[0] ** 2).mean() for w, x in points])
    gradient = math.sqrt(squares.mean())
    stderr = float(squares.std(ddof=1)) / math.sqrt(samples) / (2 * gradient) if gradient else 0.0
    variances = [function.gradient_variance(w, x, shots=shots) for w, x in points[:_NOISE_SAMPLES]]
    return gradient, stderr, math.sqrt(np.mean(variances))


def _bill(function: QuantumFunction, shots: float, circuits: int) -> Bill | None:
    target = function.target
    if not isinstance(target, Compiled) or function.terms is None or shots > limits.SHOTS:
        return None
    observables = observables_of(function.terms, target.qubits)
    return bill(Request(target, observables, None, int(shots), function.mitigations), rows=circuits)
