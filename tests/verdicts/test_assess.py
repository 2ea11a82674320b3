import json
import math
from dataclasses import replace

import cirq
import numpy as np
import pytest
import sympy
from verdict_cases import FLIP, GHZ, Q, chip, qcnn, with_readouts

import qhw
from qhw.core.errors import InputError

Z = cirq.Z(Q[0])


def one(circuit, device, *args, **options):
    (verdict,) = qhw.assess(circuit, [device], *args, **{"seed": 0} | options)
    return verdict


def test_each_device_gets_its_verdict_in_the_order_given():
    errors = [0.2, 0.005, 0.05]
    verdicts = qhw.assess(FLIP, [chip(error) for error in errors], Z, seed=0)
    assert [v.verdict for v in verdicts] == ["fails", "survives", "inconclusive"]
    np.testing.assert_allclose([v.kept for v in verdicts], 1 - 2 * np.array(errors), atol=1e-5)


def test_the_interval_holds_95_percent_of_real_runs():
    device, observables = chip(0.03, 0.02), [Z * cirq.Z(Q[3]), cirq.Z(Q[1]) * cirq.Z(Q[2])]
    verdict = one(GHZ, device, observables, shots=300, explain=False)
    compiled = qhw.compile(GHZ, device)
    runs = [qhw.expectations(compiled, observables, shots=300, seed=s) for s in range(400)]
    inside = np.mean([verdict.low <= run.value.mean() <= verdict.high for run in runs])
    assert 0.9 < inside < 0.985


def test_the_fidelity_counts_from_that_of_random_bits():
    verdict = one(GHZ, chip(0.1), shots=100_000)
    assert verdict.chance == pytest.approx(1 / 8, abs=1e-3)
    assert verdict.kept == pytest.approx((0.9**4 + 0.1**4 - 1 / 8) / (7 / 8), abs=1e-3)


def test_a_constant_in_a_hamiltonian_changes_nothing():
    assert one(FLIP, chip(0.1), Z - 100).kept == pytest.approx(0.8, abs=1e-4)


def test_an_ideal_run_at_chance_has_no_signal():
    verdict = one(cirq.Circuit(cirq.H(Q[0])), chip(0.01), Z)
    assert verdict.verdict == "no signal"
    assert math.isnan(verdict.kept)
    assert "No signal" in str(verdict)


def test_an_expectation_that_noise_makes_too_large_fails():
    circuit = cirq.Circuit(cirq.ry(math.acos(0.3))(Q[0]))
    verdict = one(circuit, chip((0.0, 0.3)), Z, shots=100_000)
    assert verdict.kept == pytest.approx(0.51 / 0.3, abs=1e-4)
    assert verdict.verdict == "fails"


@pytest.mark.parametrize(("within", "wanted"), [(0.01, "fails"), (0.2, "survives")])
def test_within_replaces_the_margin(within, wanted):
    verdict = one(FLIP, chip(0.04), Z, within=within)
    assert verdict.verdict == wanted
    assert verdict.error.value == pytest.approx(0.08, abs=1e-5)


def test_surviving_must_hold_at_the_pessimistic_end():
    assert one(FLIP, chip(0.03), Z, shots=10**5).verdict == "survives"
    verdict = one(FLIP, chip(0.03, noise_range=(1, 2)), Z, shots=10**5)
    assert (verdict.verdict, verdict.settled_by.by) == ("inconclusive", "fit")
    assert verdict.low == pytest.approx(0.94**2, abs=0.005)


def test_failing_must_hold_at_the_optimistic_end():
    assert one(FLIP, chip(0.07), Z, shots=10**5).verdict == "fails"
    assert one(FLIP, chip(0.07, noise_range=(0.5, 1)), Z, shots=10**5).verdict == "inconclusive"


def test_a_mitigation_does_not_know_where_in_its_range_the_chip_is():
    verdict = one(FLIP, chip(0.1, noise_range=(1, 2)), Z, shots=10**5, mitigation="readout")
    assert (verdict.kept, verdict.low) == pytest.approx((1, 0.8), abs=0.01)


def test_a_device_without_a_range_is_said_to_be_taken_as_stated():
    assert "as stated" in str(one(FLIP, chip(0.01), Z))


def test_the_shots_that_are_said_to_settle_it_do():
    verdict = one(FLIP, chip(0.045), Z, shots=200)
    by, count, expected = verdict.settled_by
    assert (verdict.verdict, by, expected) == ("inconclusive", "shots", "survives")
    assert one(FLIP, chip(0.045), Z, shots=count, seed=5).verdict == "survives"
    assert one(FLIP, chip(0.045), Z, shots=count // 10, seed=5).verdict == "inconclusive"


def test_few_test_rows_are_named_as_what_is_missing():
    x, labels = sympy.Symbol("x"), np.arange(20) % 2
    verdict = one(
        cirq.Circuit(cirq.rx(x)(Q[0])),
        chip(0.01),
        Z,
        {"x": np.pi * labels},
        lambda z: (z < 0) == labels,
    )
    assert (verdict.kept, verdict.verdict) == (pytest.approx(1), "inconclusive")
    assert verdict.settled_by.by == "test cases"
    assert verdict.settled_by.count > 20


@pytest.mark.parametrize("score", [None, lambda z: z**3])
def test_a_qcnn_is_blamed_on_the_one_readout_that_it_uses(score):
    device = with_readouts(chip(two_qubit=0.004), [0.2, 0.01, 0.01, 0.07])
    compiled = qhw.compile(qcnn(Q), device, layout=range(4))
    read = compiled.end[3]
    device = with_readouts(device, [0.07 if qubit == read else 0.2 for qubit in range(4)])
    verdict = one(compiled, device, cirq.Z(Q[3]), score=score, shots=10**5)
    assert next(iter(verdict.blame.by_source)) == "readout"
    assert [site for source, site in verdict.blame.terms if source == "readout"] == [(read,)]
    assert f"from readout, all of it on qubit {read}" in str(verdict)


def test_an_error_that_the_score_does_not_see_gets_no_blame():
    device = with_readouts(chip(qubits=2), [0.3, 0.05])
    compiled = qhw.compile(cirq.Circuit(cirq.X.on_each(Q[:2])), device, layout=[0, 1])
    verdict = one(compiled, device, score=lambda p: p[1] + p[3], shots=10**5)
    assert verdict.blame.by_qubit[1] == pytest.approx(0.05, abs=2e-3)
    assert verdict.blame.by_qubit.get(0, 0) < 5e-3


def test_the_worst_coupler_is_named():
    device = chip(two_qubit=0.002)
    couplers = [c if c.qubits != (1, 2) else replace(c, pauli_error=0.1) for c in device.couplers]
    verdict = one(GHZ, replace(device, couplers=tuple(couplers)))
    assert next(iter(verdict.blame.by_coupler)) == (1, 2)


@pytest.mark.parametrize("error", [0.004, 0.2])
def test_the_breaking_scale_is_found_with_an_interval(error):
    scale = one(FLIP, chip(error), Z, shots=4000).breaks_at
    assert scale.value == pytest.approx(math.log(0.9) / math.log(1 - 2 * error), rel=0.03)
    assert 0.8 * scale.value < scale.low < scale.value < scale.high < 1.25 * scale.value


def test_the_breaking_scale_is_found_far_below_the_calibration():
    device = chip(one_qubit_error=0.3)
    swamped = qhw.compile(FLIP * 1001, device, as_is=True)
    scale = one(swamped, device, Z, shots=4000).breaks_at
    assert scale.value == pytest.approx(math.log(0.9) / (1001 * math.log(1 - 0.4)), rel=0.05)


def test_a_device_that_is_too_small_fails_with_its_reason():
    small, large = qhw.assess(GHZ, [chip(qubits=2), chip(0.001)], seed=0)
    assert (small.verdict, large.verdict) == ("fails", "survives")
    assert "needs 4 qubits" in str(small)
    assert json.loads(json.dumps(small.as_dict(), allow_nan=False))["kept"] is None


def test_one_seed_gives_one_verdict():
    first, second = (one(GHZ, chip(0.02, 0.01), seed=3).as_dict() for _ in range(2))
    assert first == second


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"within": 0.1, "margin": 0.1}, "one of them"),
        ({"within": -1}, "above 0"),
        ({"margin": 10}, "between 0 and 1"),
        ({"data": ([], [])}, "data= is not for a circuit"),
        ({"params": {"t": 1}}, "no symbol"),
        ({"score": "accuracy"}, "must be a function"),
        ({"score": lambda p: "high"}, "must give a number"),
        ({"score": lambda p: math.nan}, "not a finite number"),
    ],
)
def test_bad_arguments_are_refused_by_name(options, message):
    with pytest.raises(InputError, match=message):
        one(FLIP, chip(0.01), **options)


@pytest.mark.parametrize(("width", "wait_ns"), [(5, 1500), (9, 250)])
def test_phases_drawn_for_each_shot_give_the_value_of_a_full_simulation(width, wait_ns):
    line = cirq.LineQubit.range(width)
    waits = [cirq.wait(qubit, nanos=wait_ns) for qubit in line]
    circuit = cirq.Circuit(cirq.H.on_each(line), waits, cirq.H.on_each(line))
    compiled, parity = qhw.compile(circuit, chip(qubits=width, jitter_khz=60)), cirq.Z(line[0])
    for qubit in line[1:]:
        parity *= cirq.Z(qubit)
    assert qhw.noise.program_of(compiled).draws.groups > 1
    verdict = one(compiled, compiled.device, parity, explain=False)
    assert verdict.kept == pytest.approx(qhw.expectations(compiled, parity).value, abs=1e-3)
