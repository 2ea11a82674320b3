"""The most probable figures: damped Gauss–Newton steps on √p, with the priors.

No model explains a real chip to within shot noise. Each run therefore has a misfit, a variance that
is added to that of its shots and estimated along the way. Without it, many shots would drown the
priors and make every uncertainty too small.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from qhw.core import limits
from qhw.core.errors import LimitError
from qhw.device import RADIANS_PER_NS_AND_KHZ
from qhw.hardware.fitting.figures import Figures, detuning_width_khz
from qhw.hardware.fitting.response import Quantities, Response
from qhw.hardware.runs import Measured, Window, narrowest_cone

# A long circuit's phases wrap, which makes false minima. So runs join the fit in stages, by the
# radians that a likely detuning builds up in them.
_STAGES = (0.4, 1.2, 3.6)
_MOST_STEPS, _STEPS_A_STAGE = 25, 4
_SMALL_GAIN = 0.5  # of χ²
_DAMPINGS = 4.0 ** np.arange(-1, 9)
_FEW_OUTCOMES, _NEAR = 16, 0.05  # the latter a total variation distance
_WIDTH_ROUNDS = 30
_TAILS = 3  # Student's degrees of freedom
_USUAL_FIGURES = 0.2  # the usual width counts as so many measured figures of its kind
_POOLED_VALUES = 8  # a run's misfit counts that of all runs as so many more values of its own


class _Part:
    """One window's residuals. Twice the root of a frequency has a variance of 1 / shots."""

    def __init__(self, window: Window, response: Response) -> None:
        self.response = response
        self._jacobians: list[tuple[np.ndarray, np.ndarray]] = []
        self._sums = np.vstack([tally.sums(window.bits) for tally in window.tallies])
        self.shots = np.concatenate([np.full(len(t.frequencies), t.shots) for t in window.tallies])
        self.freedom = len(self._sums) - len(window.tallies)
        # Anscombe's offsets keep the root unbiased where counts are few.
        frequencies = np.concatenate([tally.frequencies for tally in window.tallies])
        self._seen = 2 * np.sqrt(frequencies + 3 / 8 / self.shots)

    def residuals(self, quantities: np.ndarray) -> np.ndarray:
        chances = self._sums @ self.response.chances(quantities)
        return 2 * np.sqrt(chances + 1 / 8 / self.shots) - self._seen

    def slopes(
        self, quantities: np.ndarray, residuals: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The Jacobian of the residuals times √weights, and the gradient of half their χ²."""
        scale = 2 * np.sqrt(weights) / (residuals + self._seen)
        upstream, is_wide = scale * np.sqrt(weights) * residuals, len(self._sums) > _FEW_OUTCOMES
        if is_wide:
            jacobian = self._jacobian_near(quantities)
        else:
            jacobian = self.response.jacobian(quantities, self._sums)
        if is_wide or self.response.has_many_draws(quantities):
            gradient = self.response.gradient(quantities, upstream @ self._sums)
        else:
            gradient = upstream @ jacobian
        return scale[:, None] * jacobian, gradient

    def _jacobian_near(self, quantities: np.ndarray) -> np.ndarray:
        """It takes a sweep for each outcome and only shapes the steps, so an earlier one may do."""
        chances = self.response.chances(quantities)
        for earlier, jacobian in reversed(self._jacobians):
            if np.abs(chances - earlier).sum() / 2 < _NEAR:
                return jacobian
        self._jacobians.append((chances, self.response.jacobian(quantities, self._sums)))
        return self._jacobians[-1][1]


class Evidence:
    """One run, ready to be predicted at any figures."""

    def __init__(self, run: Measured, quantities: Quantities) -> None:
        programs = list(quantities.programs(run.compiled))
        ids = dict(zip(programs[0].wires, run.compiled.touched, strict=True))
        windows, self.parts = run.windows(programs[0], limits.FIT_QUBITS), []
        for window in windows:
            cones = [narrowest_cone(program, window.bits) for program in programs]
            if len(cones[0].wires) > limits.FIT_QUBITS:
                raise LimitError(
                    f"A result of run {run.name} depends on {len(cones[0].wires)} qubits, past the "
                    f"limit of {limits.FIT_QUBITS} for a fit. Fit to shallower circuits, such as "
                    "those of qhw.probe_circuits."
                )
            response = Response(cones, [ids[wire] for wire in cones[0].sites], quantities)
            self.parts.append(_Part(window, response))
        uses = Counter(bit for w in windows for tally in w.tallies for bit in tally.bits)
        # Tallies that overlap are from the same shots, which must not count twice.
        self.repeats = 1.0 if run.parities else uses.total() / len(uses)
        self.freedom = sum(part.freedom for part in self.parts)
        khz = detuning_width_khz(run.compiled.device)
        self.phase = RADIANS_PER_NS_AND_KHZ * khz * run.compiled.schedule.duration_ns


class Posterior(NamedTuple):
    """A point, its covariance, and the priors' widths, in the units of `Figures`.

    Attributes:
        surprise: −2 log of the runs' probability, up to a constant, by Laplace's approximation.
    """

    point: np.ndarray
    covariance: np.ndarray
    widths: np.ndarray
    surprise: float = np.inf


def search(runs: Sequence[Evidence], quantities: Quantities) -> Posterior:
    """From the calibration."""
    count, joined = len(quantities.figures), 0
    found = Posterior(np.zeros(count), np.eye(count), np.ones(count))
    for phase in _STAGES:
        short = [run for run in runs if run.phase <= phase]
        if joined < len(short) < len(runs):
            found, joined = refined(short, quantities, found, _STEPS_A_STAGE), len(short)
    found = refined(runs, quantities, found)
    found = found._replace(widths=_learnt_widths(found, quantities.figures))
    return refined(runs, quantities, found, _STEPS_A_STAGE)


def refined(
    runs: Sequence[Evidence], quantities: Quantities, start: Posterior, steps: int = _MOST_STEPS
) -> Posterior:
    """From a point that is already near."""
    parts, (point, covariance, widths, _) = [part for run in runs for part in run.parts], start
    prior = quantities.figures.precision(widths)

    def residuals_at(point: np.ndarray) -> list[np.ndarray]:
        there = quantities.at(point)
        return [part.residuals(there) for part in parts]

    def chi_squared(point: np.ndarray, residuals: list[np.ndarray]) -> float:
        return np.concatenate(weights) @ np.concatenate(residuals) ** 2 + point @ prior @ point

    residuals, least_damping = residuals_at(point), 1
    for _ in range(steps):
        spent = max(0, len(point) - np.trace(covariance @ prior))  # figures that the runs pin down
        weights = _weights(runs, residuals, spent)
        here, chain = quantities.at(point), quantities.slopes(point)
        jacobians, gradients = zip(
            *(p.slopes(here, r, w) for p, r, w in zip(parts, residuals, weights, strict=True)),
            strict=True,
        )
        jacobian = np.vstack(jacobians) @ chain
        curvature = jacobian.T @ jacobian + prior
        gradient, covariance = sum(gradients) @ chain + prior @ point, np.linalg.inv(curvature)
        before, gain = chi_squared(point, residuals), 0.0
        for level in range(least_damping, len(_DAMPINGS)):
            tried = point - np.linalg.solve(curvature + _DAMPINGS[level] * prior, gradient)
            there = residuals_at(tried)
            if (gain := before - chi_squared(tried, there)) > 0:
                point, residuals, least_damping = tried, there, max(0, level - 1)
                break
        if gain < _SMALL_GAIN:
            break
    volumes = np.log(np.concatenate(weights)).sum() + np.linalg.slogdet(covariance @ prior)[1]
    return Posterior(point, covariance, widths, chi_squared(point, residuals) - volumes)


def _learnt_widths(found: Posterior, figures: Figures) -> np.ndarray:
    """One chip has much ZZ and another none, and the runs show which (empirical Bayes).

    The signed figures of one kind follow Student's t, so that one may stand far out. Its scale
    maximises the evidence, with the runs' information held as it is.
    """
    information = np.linalg.inv(found.covariance) - figures.precision(found.widths)
    pull, widths = np.linalg.solve(found.covariance, found.point), found.widths
    scales = np.ones(len(widths))
    for _ in range(_WIDTH_ROUNDS):
        covariance = np.linalg.inv(information + figures.precision(widths))
        point, variances = covariance @ pull, covariance.diagonal()
        pinned, squares = 1 - variances / widths**2, (point * scales / widths) ** 2
        scales = np.sqrt(
            (_USUAL_FIGURES + figures.are_alike @ squares)
            / (_USUAL_FIGURES + figures.are_alike @ np.maximum(pinned, 0))
        )
        own = (_TAILS * scales**2 + point**2 + variances) / (_TAILS + 1)
        widths = np.where(figures.is_rate, 1, np.sqrt(own))
    return widths


def _weights(
    runs: Sequence[Evidence], residuals: list[np.ndarray], spent: float
) -> list[np.ndarray]:
    """For each part, 1 / the variance of each residual."""
    each = iter(residuals)
    squares = [np.concatenate([next(each) for _ in run.parts]) ** 2 for run in runs]
    noises = [np.concatenate([1 / part.shots for part in run.parts]) for run in runs]
    freedom = sum(run.freedom for run in runs)
    left = max(1 - spent / freedom, 0.25)  # fitted residuals are smaller than new ones would be
    pooled = _misfit(np.concatenate(squares), np.concatenate(noises), left * freedom)
    weights = []
    for run, square, noise in zip(runs, squares, noises, strict=True):
        own = _misfit(square, noise, left * run.freedom)
        misfit = np.average([own, pooled], weights=[run.freedom, _POOLED_VALUES])
        weights += [1 / (1 / part.shots + misfit) / run.repeats for part in run.parts]
    return weights


def _misfit(squares: np.ndarray, shot_noise: np.ndarray, freedom: float) -> float:
    """The variance to add so that χ² is its number of degrees of freedom."""

    def excess(misfit: float) -> float:
        return float(np.sum(squares / (shot_noise + misfit)) - freedom)

    return brentq(excess, 0, squares.sum() / freedom, rtol=1e-3) if excess(0) > 0 else 0.0
