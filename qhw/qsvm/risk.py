"""The variational classifier's risk, and the two ways to minimise it.

A point is the circuit's weights followed by the bias. Each row has its share of the risk.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

Slope = Callable[[np.ndarray], tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]]
"""From weights to each row's ⟨f⟩, and a map from the gradient of those to that of the weights."""


def sigmoid_risk(f: np.ndarray, y: np.ndarray, bias: float, sharpness: float) -> np.ndarray:
    """Each row's chance of a wrong label after `sharpness` shots, the paper's R. y is ±1."""
    p = np.clip((1 + y * f) / 2, 1e-4, 1 - 1e-4)
    return expit(np.sqrt(sharpness) * (0.5 - p - y * bias / 2) / np.sqrt(2 * p * (1 - p)))


def by_gradients(
    slope: Slope, start: np.ndarray, y: np.ndarray, shares: np.ndarray, sharpness: float, steps: int
) -> tuple[np.ndarray, float]:
    """L-BFGS. The risk is flat almost everywhere at its full sharpness, so it is sharpened in stages."""

    def risk(point: np.ndarray, stage: float) -> tuple[float, np.ndarray]:
        f, back = slope(point[:-1])
        risks = sigmoid_risk(f, y, point[-1], stage)
        spread = np.maximum(1 - f**2, 4e-4)
        by_bias = -y * risks * (1 - risks) * np.sqrt(stage / (2 * spread)) * shares
        by_f = by_bias * (1 + (f + point[-1]) * f / spread)
        return risks @ shares, np.append(back(by_f), by_bias.sum())

    bounds = [(None, None)] * (len(start) - 1) + [(-1, 1)]
    for stage in (sharpness / 50, sharpness / 7, sharpness):
        options = {"maxiter": -(-steps // 3), "maxfun": steps, "ftol": 1e-6}
        found = minimize(
            risk, start, (stage,), "L-BFGS-B", jac=True, bounds=bounds, options=options
        )
        start = found.x
    return start, float(found.fun)


def by_spsa(
    measure: Callable[[np.ndarray], np.ndarray],
    start: np.ndarray,
    y: np.ndarray,
    shares: np.ndarray,
    sharpness: float,
    steps: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, float]:
    """Spall's simultaneous perturbation: two measurements of all rows a step, as a chip would make.

    Steps are divided by the running size of the measured differences, so no gain needs tuning.
    """

    def risk(point: np.ndarray, stage: float) -> float:
        return float(sigmoid_risk(measure(point[:-1]), y, point[-1], stage) @ shares)

    point, size = start.copy(), 0.0
    reach = np.append(np.ones(len(start) - 1), 0.2)  # the bias has a far smaller range
    for step in range(steps):
        stage, nudge = sharpness * 50 ** (step / steps - 1), rng.choice([-1, 1], len(point)) * reach
        width = 0.2 / (1 + step) ** 0.101
        difference = risk(point + width * nudge, stage) - risk(point - width * nudge, stage)
        size += (difference**2 - size) / min(step + 1, 20)
        gain = 0.25 / (1 + 10 * step / steps) ** 0.602 * min(1, np.sqrt(12 / len(point)))
        point -= gain * difference / (np.sqrt(size) + 1e-12) * nudge
        point[-1] = np.clip(point[-1], -1, 1)
    return point, risk(point, sharpness)
