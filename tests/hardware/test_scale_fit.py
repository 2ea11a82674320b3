"""Coverage of the noise scale's interval, on models whose probabilities have a closed form."""

from functools import cache, reduce

import numpy as np
import pytest

from qhw.hardware.scale_fit import fit_to_probabilities, fit_to_samples


def model(width, rate, ideal=None):
    """A state, by default GHZ, that is depolarised as a whole and then misread bit by bit."""
    if ideal is None:
        ideal = np.zeros(2**width)
        ideal[[0, -1]] = 0.5

    @cache
    def predicted(scale):
        kept, flip = np.exp(-rate * scale), -np.expm1(-rate * scale / width) / 2
        misread = reduce(np.kron, [np.array([[1 - flip, flip], [flip, 1 - flip]])] * width)
        return misread @ (kept * ideal + (1 - kept) / len(ideal))

    return predicted


def porter_thomas(width):
    weights = np.random.default_rng(0).exponential(size=2**width)
    return weights / weights.sum()


def coverage(fits, scale):
    return np.mean([fit.interval[0] <= scale <= fit.interval[1] for fit in fits])


@pytest.mark.parametrize(
    ("predicted", "shots", "scale", "most"),
    [
        (model(3, 0.1), 2000, 1.3, 0.985),
        (model(5, 0.3, porter_thomas(5)), 500, 0.7, 0.985),
        # Near certainty, with about 2 errors and with 0.15: counts are too coarse for just 95%.
        (model(2, 0.002), 1000, 1, 0.995),
        (model(2, 0.002), 75, 1, 1),
    ],
)
def test_an_exact_fit_covers(predicted, shots, scale, most):
    counts = np.random.default_rng(0).multinomial(shots, predicted(scale), 200)
    fit = cache(lambda seen: fit_to_probabilities(np.array(seen), predicted))
    fits = [fit(tuple(seen)) for seen in counts]
    assert 0.92 <= coverage(fits, scale) <= most
    assert np.mean([fit.consistent for fit in fits]) > 0.9


@pytest.mark.parametrize(
    ("predicted", "shots", "scale", "most"),
    [
        (model(6, 0.1), 4000, 1.3, 0.99),
        (model(6, 0.5, porter_thomas(6)), 500, 0.7, 0.99),
        (model(6, 0.1), 100_000, 5, 0.99),
        (model(6, 0.002), 1000, 1, 1),
    ],
)
def test_a_sampled_fit_covers(predicted, shots, scale, most):
    rng = np.random.default_rng(0)

    def simulate(at, count):
        return rng.choice(64, count, p=predicted(at))

    fits = [
        fit_to_samples(seen, predicted(0), simulate, 500)
        for seen in rng.multinomial(shots, predicted(scale), 150)
    ]
    assert 0.92 <= coverage(fits, scale) <= most
    assert np.mean([fit.consistent for fit in fits]) > 0.88
    assert np.median([fit.interval[1] for fit in fits]) < 8


def test_errors_that_the_model_lacks_widen_the_interval():
    """Each chip's distribution is off by about 0.05, ten times its shot noise."""
    predicted, rng = model(4, 0.3, porter_thomas(4)), np.random.default_rng(0)
    chips = rng.dirichlet(1000 * predicted(1.5), 150)
    fits = [fit_to_probabilities(rng.multinomial(100_000, chip), predicted) for chip in chips]
    assert 0.9 <= coverage(fits, 1.5) <= 0.99
    assert not any(fit.consistent for fit in fits)
