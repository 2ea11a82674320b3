"""Comparing many runs with their predictions."""

from dataclasses import replace

import cirq
import numpy as np
import pytest
from hidden_chip import probed

import qhw

MANILA = qhw.load_device("ibm-manila")
A, B = cirq.LineQubit.range(2)
FLIPPED = qhw.compile(cirq.Circuit(cirq.X(A), cirq.measure(A, B)), MANILA, layout=[0, 1])


def test_counts_from_the_model_differ_by_their_shot_noise():
    found = qhw.compare_runs(probed(MANILA, MANILA, [0, 1, 2]), bit_order="cirq")
    assert found.mean() == pytest.approx(found.mean("shot_noise"), rel=0.2)


def test_the_distance_is_that_of_compare_counts():
    counts = {"01": 900, "00": 80, "11": 20}
    (run,) = qhw.compare_runs([(FLIPPED, counts)], bit_order="qiskit").runs
    alone = qhw.compare_counts(FLIPPED, counts, bit_order="qiskit")
    assert (run.distance, run.ideal_distance) == pytest.approx((alone.distance, 0.1), abs=1e-6)
    assert run.shot_noise == pytest.approx(alone.shot_noise_distance, rel=0.15)


def test_the_qubit_that_is_off_comes_first():
    qubits = tuple(replace(q, detuning_khz=50.0 * (q.id == 2)) for q in MANILA.qubits)
    runs = probed(MANILA, replace(MANILA, qubits=qubits), [0, 1, 2])
    worst, second, _ = qhw.compare_runs(runs, bit_order="cirq").qubits
    assert worst.qubit == "2"
    assert worst.rms > 4 * second.rms


@pytest.mark.parametrize(
    ("values", "order"),
    [([-0.5, 0.9], None), ({"ZI": -0.5, "IZ": 0.9}, "cirq"), ({"IZ": -0.5, "ZI": 0.9}, "qiskit")],
)
def test_expectation_values_in_each_form(values, order):
    predicted = qhw.expectations(FLIPPED, [cirq.Z(A), cirq.Z(B)]).value
    found = qhw.compare_runs([(FLIPPED, values)], bit_order=order)
    assert found.mean() == pytest.approx(np.abs(predicted - [-0.5, 0.9]).mean(), abs=1e-5)
    assert found.qubits[0].bias == pytest.approx(-0.5 - predicted[0], abs=1e-5)


def test_counts_of_forty_qubits_are_compared_in_parts():
    device = qhw.load_device("ibm-kingston")
    ones = qhw.probe_circuits(device, device.live_qubits[:40])[1]
    (run,) = qhw.compare_runs([(ones, {"1" * 40: 100})], bit_order="cirq").runs
    misread = np.mean([device.qubit[id_].readout_1_to_0 for id_ in ones.measured])
    assert run.in_parts
    assert misread <= run.distance < 3 * misread
