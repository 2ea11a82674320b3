"""Training on only the Pauli strings that can matter gives what the whole state gives."""

import cirq
import numpy as np
import pytest
import sympy
from helpers import random_circuit, with_channels

import qhw
from qhw.engines.sparse_vectors import SparseStrings

q = cirq.LineQubit.range(12)


@pytest.fixture
def sparse_gradients(monkeypatch):
    """How many rows each sparse gradient had."""
    calls, own = [], SparseStrings.gradient

    def counted(self, angles, upstream):
        calls.append(len(angles))
        return own(self, angles, upstream)

    monkeypatch.setattr(SparseStrings, "gradient", counted)
    return calls


def require_same(function, reference, rows, seed):
    rng = np.random.default_rng(seed)
    weights = rng.uniform(-3, 3, len(function.weight_names))
    x, upstream = rng.normal(size=(rows, len(function.input_names))), rng.normal(size=(rows, 2))
    for step in (0, 0.5):  # the second would show anything that is kept for too long
        given = weights + step, x
        found, wanted = ((f(*given), *f.vjp(*given, upstream)) for f in (function, reference))
        for a, b in zip(found, wanted, strict=True):
            np.testing.assert_allclose(a, b, atol=2e-4)


@pytest.mark.parametrize("rows", [1, 9])
@pytest.mark.parametrize("seed", [0, 1, 3])
def test_random_noisy_circuits_match_qsims_parameter_shifts(seed, rows, sparse_gradients):
    circuit = with_channels(random_circuit(seed, width=3, gates=8), seed)
    circuit += [
        cirq.ry(sympy.Symbol("last"))(q[0]),
        cirq.CZ(*q[:2]),
        cirq.amplitude_damp(0.2)(q[0]),
    ]
    observables = [cirq.Z(q[0]), cirq.X(q[1]) * cirq.Z(q[2]) + 0.5 * cirq.Y(q[0])]
    arguments = (
        cirq.Circuit(cirq.rx(sympy.Symbol("x")).on_each(q[:3])) + circuit,
        observables,
        ["x"],
    )
    reference = qhw.QuantumFunction(*arguments, engine="qsim-density-matrix")
    require_same(qhw.QuantumFunction(*arguments, engine="transfer"), reference, rows, seed)
    assert rows in sparse_gradients


def ladder(layers):
    circuit = cirq.Circuit(cirq.ry(sympy.Symbol(f"x{at.x}"))(at) for at in q)
    for layer in range(layers):
        circuit += [cirq.rx(sympy.Symbol(f"w{layer}_{at.x}"))(at) for at in q]
        circuit += [cirq.ry(0.4).on_each(q), *map(cirq.CZ, q, q[1:])]
    return circuit, [sum(map(cirq.Z, q)), cirq.Z(q[3]) * cirq.Z(q[4])], [f"x{at.x}" for at in q]


def test_a_shallow_ideal_circuit_takes_them_and_a_deep_one_does_not(sparse_gradients):
    function = qhw.QuantumFunction(*ladder(3))
    require_same(function, qhw.QuantumFunction(*ladder(3), engine="batched-state-vector"), 32, 0)
    assert function.engine == "transfer" and sparse_gradients == [32, 32]
    assert qhw.QuantumFunction(*ladder(9)).engine == "batched-state-vector"
