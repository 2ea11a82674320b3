import itertools
import subprocess
import sys

import cirq
import numpy as np
import pytest
import sympy
from helpers import cirq_expectations, numerical_gradient
from scipy.optimize import minimize

import qhw
from qhw.core.errors import InputError, LimitError

q = cirq.LineQubit.range(16)
x, w2, w10 = sympy.symbols("x w2 w10")
MODEL = cirq.Circuit(
    cirq.ry(x)(q[0]),
    cirq.CNOT(*q[:2]),
    cirq.rx(w10)(q[1]),
    cirq.ZZ(*q[:2]) ** w2,
    cirq.ry(w2)(q[0]),
)
OBSERVABLES = [cirq.Z(q[0]), cirq.X(q[0]) * cirq.Y(q[1]) + 1]
ROWS = np.linspace(-2, 2, 21)[:, None]


def test_shapes_names_and_values():
    f = qhw.QuantumFunction(MODEL, OBSERVABLES, [x])
    assert f.weight_names == ("w2", "w10")
    found = f([0.3, 0.8], ROWS)
    assert (found.shape, found.dtype) == ((21, 2), np.float64)
    wanted = cirq_expectations(MODEL, OBSERVABLES, {"x": -2, "w2": 0.3, "w10": 0.8})
    np.testing.assert_allclose(found[0], wanted, atol=1e-5)
    np.testing.assert_allclose(f([0.3, 0.8], [-2]), wanted, atol=1e-5)
    without_inputs = qhw.QuantumFunction(MODEL, OBSERVABLES)
    np.testing.assert_allclose(without_inputs([0.3, 0.8, -2]), wanted, atol=1e-5)
    assert f([0.3, 0.8], np.zeros((0, 1))).shape == (0, 2)


def test_bfgs_finds_the_minimum_of_a_noisy_ising_chain():
    line, weights = q[:6], iter(sympy.symbols("w:18"))
    ansatz = cirq.Circuit()
    for layer in range(3):
        ansatz += [cirq.CZ(*pair) for pair in itertools.pairwise(line) if layer]
        ansatz += [cirq.ry(next(weights))(qubit) for qubit in line]
    energy = -sum(cirq.Z(a) * cirq.Z(b) for a, b in itertools.pairwise(line))
    energy -= sum(map(cirq.X, line))
    f = qhw.QuantumFunction(ansatz, energy, device="ibm-kingston")
    start = np.random.default_rng(0).uniform(0, 0.5, 18)
    found = minimize(f.value_and_grad, start, jac=True, method="BFGS")

    def on_qsim(point):
        params = dict(zip(f.weight_names, point.T, strict=True))
        return qhw.expectations(f.target, energy, params, engine="qsim").value

    assert found.fun == pytest.approx(on_qsim(found.x), abs=1e-4)
    nearby = found.x + 0.05 * np.concatenate([np.eye(18), -np.eye(18)])
    assert on_qsim(nearby).min() > found.fun - 1e-4
    ground = np.linalg.eigvalsh(energy.matrix())[0]
    assert ground < found.fun < 0.9 * ground


@pytest.mark.parametrize("mitigation", [None, "readout+zne"])
def test_gradients_on_a_device_are_those_of_qsims_values(mitigation):
    f = qhw.QuantumFunction(MODEL, OBSERVABLES, [x], "ibm-manila", mitigation=mitigation)
    weights, upstream = np.array([0.3, 0.8]), np.random.default_rng(0).normal(size=(21, 2))

    def on_qsim(point):
        params = {"x": ROWS[:, 0], "w2": point[0], "w10": point[1]}
        found = qhw.expectations(
            f.target, OBSERVABLES, params, mitigation=mitigation, engine="qsim"
        )
        return (found.value * upstream).sum()

    wanted = numerical_gradient(on_qsim, weights, 3e-3)
    np.testing.assert_allclose(f.vjp(weights, ROWS, upstream)[0], wanted, atol=1e-2)


@pytest.mark.parametrize("device", [None, "ibm-manila"])
@pytest.mark.parametrize("observables", [OBSERVABLES, "probabilities"], ids=["paulis", "outcomes"])
def test_functions_bound_to_rows_keep_their_own(observables, device):
    f = qhw.QuantumFunction(MODEL, observables, [x], device)
    upstream = np.random.default_rng(0).normal(size=(21, f.outputs))
    for rows in (ROWS, 0.5 * ROWS):
        bound = f.on_rows(rows)
        for weights in ([0.3, 0.8], [-1, 2]):
            np.testing.assert_allclose(bound(weights), f(weights, rows), atol=1e-5)
            wanted = f.vjp(weights, rows, upstream)[0]
            np.testing.assert_allclose(bound.vjp(weights, None, upstream)[0], wanted, atol=1e-4)


def test_shots_scatter_the_values_and_leave_the_gradient_exact():
    exact, rows = qhw.QuantumFunction(MODEL, cirq.Z(q[0]), [x]), np.full((2000, 1), 0.9)
    sampled = qhw.QuantumFunction(MODEL, cirq.Z(q[0]), [x], shots=100, seed=0)
    z = exact([0.3, 0.8], rows)[0, 0]
    assert sampled([0.3, 0.8], rows).std() == pytest.approx(np.sqrt((1 - z**2) / 100), rel=0.05)
    slopes = (f.vjp([0.3, 0.8], rows, np.ones((2000, 1)))[0] for f in (exact, sampled))
    np.testing.assert_allclose(*slopes)


def test_noise_past_the_transfer_engine_has_exact_gradients_too():
    chain = [cirq.CNOT(*pair) for pair in itertools.pairwise(q)]
    circuit = cirq.Circuit(cirq.rx(w2)(q[0]), chain, cirq.bit_flip(0.2)(q[-1]))
    value, (slope,) = qhw.QuantumFunction(circuit, cirq.Z(q[-1])).value_and_grad([0.8])
    assert [value, slope] == pytest.approx([0.6 * np.cos(0.8), -0.6 * np.sin(0.8)], abs=1e-5)


def test_it_loads_no_tensorflow():
    code = """
import sys, cirq, sympy, qhw
q = cirq.LineQubit(0)
qhw.QuantumFunction(cirq.Circuit(cirq.rx(sympy.Symbol("w"))(q)), cirq.Z(q)).value_and_grad([1])
sys.exit("tensorflow" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_mistakes_are_named():
    f = qhw.QuantumFunction(MODEL, OBSERVABLES, [x])
    for call, words in [
        (lambda: f([1.0], ROWS), "2 numbers"),
        (lambda: f(np.ones((21, 2)), ROWS), "2 numbers"),
        (lambda: f([1, 2]), r"\[rows, 1\] for x, not None"),
        (lambda: f([1, np.nan], ROWS), "NaN"),
        (lambda: f.vjp([1, 2], ROWS, np.ones(2)), "upstream"),
        (lambda: f.value_and_grad([1, 2]), "one observable"),
        (lambda: qhw.QuantumFunction(MODEL, OBSERVABLES)([1, 2, 3], ROWS), "inputs= is empty"),
    ]:
        with pytest.raises(InputError, match=words):
            call()
    layers = [cirq.CZ(a, b) for _ in range(2) for a, b in itertools.combinations(q, 2)]
    dense = cirq.Circuit(cirq.rx(w2).on_each(q), layers, cirq.depolarize(0.1).on_each(q))
    with pytest.raises(LimitError, match="exact gradients"):
        qhw.QuantumFunction(dense, "probabilities")
