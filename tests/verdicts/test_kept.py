"""The arithmetic of a verdict."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import balanced_accuracy_score

from qhw.study import accuracy_outcome, mean_outcome
from qhw.verdicts import Kept, Sample, Trial, judged, kept_of, worst_of


def sample(outcome):
    return Sample(*next(iter(outcome.scores.values())), outcome.resamples, outcome.step)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.floats(-1, 2), st.floats(-1e3, 1e3), st.floats(0.01, 100), st.booleans())
def test_the_share_depends_on_neither_offset_nor_unit_nor_direction(share, offset, unit, higher):
    plain = [Sample(share, 0.02), Sample(1, 0.03), Sample(0, 0.05)]
    moved = [Sample(offset + unit * (v if higher else -v), unit * e) for v, e, *_ in plain]
    found = kept_of([Trial(*moved)], higher)
    assert found.share == pytest.approx(share, abs=1e-6)
    assert found == pytest.approx(kept_of([Trial(*plain)], True), abs=1e-6)


@pytest.mark.parametrize(
    ("ideal", "chance"),
    [
        (Sample(0.55, 0.02), Sample(0.5, 0.01)),
        (Sample(0.2), Sample(0.5)),
        (Sample(3e-8), Sample(0)),
    ],
)
def test_an_ideal_run_that_does_not_clearly_beat_chance_has_no_signal(ideal, chance):
    assert judged(kept_of([Trial(ideal, ideal, chance)], True), 0.1) == "no signal"


def test_a_lead_that_comes_and_goes_with_the_seed_is_no_signal():
    assert kept_of([Trial(Sample(v), Sample(v), Sample(0)) for v in (0.3, -0.2, 0.1)], True) is None


@pytest.mark.parametrize(
    ("kept", "verdict"),
    [
        (Kept(0.95, 0.91, 0.99), "survives"),
        (Kept(0.95, 0.89, 1.01), "inconclusive"),
        (Kept(0.85, 0.79, 0.91), "inconclusive"),
        (Kept(0.85, 0.81, 0.89), "fails"),
    ],
)
def test_the_whole_interval_decides(kept, verdict):
    assert judged(kept, 0.1) == verdict


def test_the_worst_metric_decides():
    assert worst_of([Kept(0.9, 0.5, 1.3), Kept(0.7, 0.6, 0.8)]) == (0.7, 0.5, 0.8)
    assert worst_of([Kept(1, 1, 1), None]) is None


@pytest.mark.parametrize("errors", [(0.02, 0.02, 0.15), (0.1, 0.01, 0), (0, 0.12, 0)])
def test_the_interval_covers_with_independent_errors(errors):
    draws = np.random.default_rng(0).normal([-0.4, -1, 0], errors, (500, 3))
    found = [kept_of([Trial(*map(Sample, row, errors))], False) for row in draws]
    assert 0.925 < np.mean([k.low < 0.4 < k.high for k in found]) < 0.975


@pytest.mark.parametrize("lost", [0.005, 0.02, 0.3])
def test_the_interval_covers_with_paired_cases_even_near_certainty(lost):
    rng, found = np.random.default_rng(0), []
    for seed in range(200):
        ideal = rng.random(100) < 0.9
        runs = ideal & (rng.random(100) > lost), ideal
        samples = (sample(mean_outcome("right", hits, seed)) for hits in runs)
        found.append(kept_of([Trial(*samples, Sample(0.25))], True))
    truth = (0.9 * (1 - lost) - 0.25) / 0.65
    assert np.mean([k.low < truth < k.high for k in found]) > 0.92
    # Unpaired, the two runs' own errors would give a width of 0.26 at the least.
    assert lost > 0.1 or np.mean([k.high - k.low for k in found]) < 0.15


def test_balanced_accuracy_is_scikit_learns():
    rng = np.random.default_rng(0)
    answers, predicted = rng.choice(list("abc"), (2, 300), p=[0.8, 0.15, 0.05])
    outcome = accuracy_outcome(predicted, answers, 0)
    (name, score), *_ = outcome.scores.items()
    assert name == "balanced_accuracy"
    assert score.value == pytest.approx(balanced_accuracy_score(answers, predicted))
    assert outcome.resamples.mean() == pytest.approx(score.value, abs=0.01)


def test_four_seeds_halve_the_sampling_error():
    found = kept_of([Trial(Sample(0.5, 0.1), Sample(1), Sample(0))] * 4, True)
    assert found.high == pytest.approx(0.5 + 1.96 * 0.05, abs=1e-4)
