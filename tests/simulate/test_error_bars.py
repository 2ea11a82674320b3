"""1.96 standard errors are a 95% interval, near certainty too."""

import cirq
import numpy as np
import pytest
import sympy

import qhw

q = cirq.LineQubit.range(6)
a = sympy.Symbol("a")
ROWS = 3000


def coverage(estimate, truth):
    return (np.abs(estimate.value - truth) <= 1.96 * estimate.stderr).mean(axis=0)


@pytest.mark.parametrize("shots", [20, 200, 5000])
@pytest.mark.parametrize("expected_ones", [0.5, 1, 2, 3, 4.5, 7, 10])
def test_shots_cover_near_certainty(expected_ones, shots):
    p = expected_ones / shots
    circuit, rows = cirq.Circuit(cirq.ry(a)(q[0])), {"a": np.full(ROWS, 2 * np.arcsin(p**0.5))}
    z = qhw.expectations(circuit, cirq.Z(q[0]), rows, shots=shots, seed=0)
    assert coverage(z, 1 - 2 * p) > 0.935
    assert coverage(qhw.probabilities(circuit, rows, shots=shots, seed=1), [1 - p, p]).min() > 0.935


@pytest.mark.parametrize("mitigation", [None, "readout", "readout+zne"])
def test_shots_cover_no_more_than_they_should(mitigation):
    circuit = cirq.Circuit(cirq.ry(a)(q[0]), cirq.CNOT(q[0], q[1]))
    compiled = qhw.compile(circuit, "ibm-manila")
    energy = cirq.Z(q[0]) + 0.5 * cirq.Z(q[0]) * cirq.Z(q[1]) + cirq.X(q[0]) * cirq.X(q[1])
    truth = qhw.expectations(compiled, energy, {"a": 1.0}, mitigation=mitigation).value
    rows = {"a": np.ones(ROWS)}
    found = qhw.expectations(compiled, energy, rows, shots=1000, mitigation=mitigation, seed=0)
    assert 0.935 < coverage(found, truth) < 0.968


def test_a_rare_flip_of_all_bits_is_covered():
    circuit = cirq.Circuit(cirq.ry(a)(q[0]), (cirq.CNOT(q[0], other) for other in q[1:]))
    rows = {"a": np.full(ROWS, 0.15)}
    found = qhw.expectations(circuit, sum(map(cirq.Z, q)), rows, shots=200, seed=0)
    assert coverage(found, 6 * np.cos(0.15)) > 0.935


@pytest.mark.parametrize("flip", [0.004, pytest.param(0.02, marks=pytest.mark.slow)])
def test_trajectories_cover_rare_errors(flip):
    circuit = cirq.Circuit(cirq.ry(a)(q[0]), cirq.bit_flip(flip)(q[0]))
    rows = {"a": np.full(250, 0.2)}
    found = qhw.expectations(circuit, cirq.Z(q[0]), rows, engine="qsim-trajectories", seed=0)
    z_scores = np.abs(found.value - (1 - 2 * flip) * np.cos(0.2)) / found.stderr
    assert (z_scores < 1.96).mean() > 0.92
    assert (z_scores > 3).mean() <= 0.012
    assert np.median(z_scores) > 0.25
