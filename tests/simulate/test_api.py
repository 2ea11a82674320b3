"""Simulating with the default engine, against Cirq's simulators and closed forms."""

import itertools

import cirq
import numpy as np
import pytest
import sympy
from helpers import (
    cirq_probabilities,
    numerical_gradient,
)

import qhw
from qhw.core.errors import InputError, LimitError

q = cirq.LineQubit.range(40)
a = sympy.Symbol("a")


def assert_agrees(estimate, wanted):
    assert estimate.value.shape == estimate.stderr.shape == np.shape(wanted)
    np.testing.assert_array_less(np.abs(estimate.value - wanted), 5 * estimate.stderr + 2e-5)


def test_the_standard_error_of_shots_matches_their_scatter():
    circuit = cirq.Circuit(cirq.ry(a)(q[0]), cirq.CNOT(q[0], q[1]), cirq.ry(0.4)(q[1]))
    same = {"a": np.full(2000, 1.1)}
    both = cirq.Z(q[0]) + cirq.Z(q[1]) + cirq.X(q[0]) * cirq.X(q[1])
    for estimate in (
        qhw.probabilities(circuit, same, shots=4000, seed=0),
        qhw.expectations(circuit, both, same, shots=4000, seed=0),
    ):
        np.testing.assert_allclose(
            estimate.value.std(axis=0), estimate.stderr.mean(axis=0), rtol=0.07
        )


def test_a_shallow_noisy_circuit_is_exact_beyond_thirteen_qubits():
    circuit = cirq.Circuit(cirq.H(q[0]))
    for pair in itertools.pairwise(q[:18]):
        circuit += [cirq.CNOT(*pair), cirq.bit_flip(0.02)(pair[1])]
    estimate = qhw.probabilities(circuit)
    assert estimate.engine == "qsim-density-matrix"
    assert estimate.value[[0, -1]] == pytest.approx([0.98**17 / 2] * 2, rel=1e-4)


def test_a_deep_wide_noisy_circuit_uses_trajectories():
    ladder = [cirq.CNOT(*pair) for pair in itertools.pairwise(q[:14])]
    circuit = cirq.Circuit(
        cirq.H(q[0]), ladder, cirq.phase_flip(0.2)(q[13]), ladder[::-1], cirq.H(q[0])
    )
    estimate = qhw.probabilities(circuit, seed=0, stderr=0.02)
    assert estimate.engine == "qsim-trajectories"
    assert_agrees(estimate, np.bincount([0, 2**13], [0.8, 0.2], 2**14))


def test_local_observables_need_only_their_light_cones():
    circuit = cirq.Circuit(
        cirq.ry(0.3).on_each(q),
        (cirq.CZ(q[i], q[i + 1]) for start in (0, 1) for i in range(start, 39, 2)),
    )
    found = qhw.expectations(circuit, [cirq.X(qubit) for qubit in q[1:-1]])
    assert_agrees(found, np.full(38, np.sin(0.3) * np.cos(0.3) ** 2))


@pytest.mark.parametrize("symbolic", [False, True])
@pytest.mark.parametrize("name", ["X", "Y", "Z", "H", "CZ", "CX", "XX", "YY", "ZZ"])
def test_common_gates_keep_their_global_phase_which_a_control_shows(name, symbolic):
    exponent, shift = np.random.default_rng(len(name)).uniform(-3, 3, 2)
    kind = getattr(cirq, f"{name}PowGate")
    gate = kind(exponent=a if symbolic else exponent, global_shift=shift)
    circuit = cirq.Circuit(
        [cirq.PhasedXPowGate(exponent=0.4, phase_exponent=0.3 * k)(q[k]) for k in range(3)],
        cirq.ControlledGate(gate)(*q[: gate.num_qubits() + 1]),
        cirq.H.on_each(q[:3]),
    )
    values = {"a": exponent} if symbolic else {}
    assert_agrees(qhw.probabilities(circuit, values), cirq_probabilities(circuit, values))


def test_a_real_angle_may_have_complex_factors():
    circuit = cirq.Circuit(cirq.X(q[0]) ** ((1 + sympy.I) * (1 - sympy.I) / 4))
    assert qhw.probabilities(circuit).value == pytest.approx([0.5, 0.5])


def test_a_subclass_of_a_common_gate_keeps_its_own_matrix():
    class Weak(cirq.XPowGate):
        def _unitary_(self):
            return cirq.unitary(cirq.X**0.5)

    assert qhw.probabilities(cirq.Circuit(Weak()(q[0]))).value == pytest.approx([0.5, 0.5])


def test_expectations_on_many_measured_qubits():
    angles = np.random.default_rng(0).uniform(0, 1, 13)
    circuit = cirq.Circuit(
        (cirq.ry(angle * a)(qubit) for angle, qubit in zip(angles, q, strict=False)),
        (cirq.CNOT(*pair) for pair in itertools.pairwise(q[:13])),
    )
    found = qhw.expectations(circuit, [cirq.Z(qubit) for qubit in q[:13]], {"a": [0.5, 1.0]})
    assert_agrees(found, np.cos(np.outer([0.5, 1.0], angles)).cumprod(axis=1))


@pytest.mark.parametrize("threads", [1, 2])
def test_a_wide_gradient_matches_qsim_on_one_thread_or_two(threads, monkeypatch):
    monkeypatch.setattr("qhw.engines.pullback.cores", lambda: threads)
    circuit = cirq.Circuit(cirq.ry(a).on_each(q[:7]))
    for k, (one, other) in enumerate([*itertools.pairwise(q[:7])] * 2):
        turn = (cirq.rx, cirq.ry)[k % 2](sympy.Symbol(f"w{k}"))
        circuit += [cirq.CNOT(one, other), turn(one), cirq.amplitude_damp(0.1)(other)]
    function = qhw.QuantumFunction(circuit, list(map(cirq.Z, q[:7])), ["a"], engine="transfer")
    rng = np.random.default_rng(0)
    inputs, weights, upstream = rng.normal(size=24), rng.normal(size=12), rng.normal(size=(24, 7))

    def on_qsim(point):
        params = {"a": inputs} | {f"w{k}": value for k, value in enumerate(point)}
        return qhw.expectations(circuit, [cirq.Z(k) for k in q[:7]], params, engine="qsim").value

    np.testing.assert_allclose(function(weights, inputs[:, None]), on_qsim(weights), atol=1e-5)
    wanted = numerical_gradient(lambda point: (on_qsim(point) * upstream).sum(), weights, 1e-2)
    np.testing.assert_allclose(
        function.vjp(weights, inputs[:, None], upstream)[0], wanted, atol=2e-3
    )


def test_a_circuit_changed_between_calls_gives_the_new_result():
    circuit = cirq.Circuit(cirq.X(q[0]))
    assert qhw.probabilities(circuit).value == pytest.approx([0, 1])
    circuit.append(cirq.H(q[0]))
    assert qhw.probabilities(circuit).value == pytest.approx([0.5, 0.5])


def test_noise_that_cirq_adds_after_the_measurement_is_ignored():
    circuit = cirq.Circuit(cirq.X(q[0]), cirq.measure(q[0])).with_noise(cirq.bit_flip(0.1))
    assert qhw.probabilities(circuit).value == pytest.approx([0.1, 0.9], abs=1e-6)


def test_shapes():
    circuit = cirq.Circuit(cirq.rx(a)(q[0]), cirq.I(q[1]))
    assert qhw.expectations(circuit, cirq.Z(q[0]), {a: 0.3}).value == pytest.approx(np.cos(0.3))
    assert qhw.expectations(circuit, [cirq.Z(q[0])], {"a": [1, 2, 3]}).value.shape == (3, 1)
    assert qhw.probabilities(circuit, cirq.ParamResolver({"a": 1})).value.shape == (4,)
    assert qhw.sample(circuit, 7, {"a": [1, 2, 3]}).shape == (3, 7, 2)


TURN = cirq.Circuit(cirq.rx(a)(q[0]))
WIDE = cirq.Circuit(cirq.H.on_each(q))


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: qhw.probabilities(TURN), InputError, "No value for a"),
        (lambda: qhw.probabilities(TURN, {"a": np.nan}), InputError, "finite"),
        (lambda: qhw.probabilities(TURN, {"a": "x"}), InputError, "real number"),
        (lambda: qhw.probabilities(TURN, {"a": [1, 2], "b": [1]}), InputError, "one length"),
        (
            lambda: qhw.probabilities(cirq.Circuit(cirq.rx(1 / a)(q[0])), {"a": 0}),
            InputError,
            "1/a",
        ),
        (lambda: qhw.probabilities(TURN, {"a": 1}, shots=0), InputError, "shots"),
        (lambda: qhw.probabilities(TURN, {"a": 1}, engine="transfr"), InputError, "'transfer'"),
        (lambda: qhw.probabilities(TURN, {"a": 1}, noise=qhw.Noise(2)), InputError, "no device"),
        (lambda: qhw.probabilities(TURN, {"a": 1}, mitigation="zne"), InputError, "needs a device"),
        (lambda: qhw.probabilities(cirq.Circuit()), InputError, "empty"),
        (lambda: qhw.probabilities(["circuit"]), InputError, "cirq.Circuit"),
        (lambda: qhw.expectations(TURN, cirq.Z(q[1]), {"a": 1}), InputError, "not in the circuit"),
        (lambda: qhw.expectations(TURN, 1j * cirq.Z(q[0]), {"a": 1}), InputError, "real"),
        (lambda: qhw.expectations(TURN, cirq.H(q[0]), {"a": 1}), InputError, "not a Pauli"),
        (lambda: qhw.probabilities(WIDE), LimitError, "40 qubits"),
        (
            lambda: qhw.sample(WIDE.with_noise(cirq.depolarize(0.1)), 5, engine="qsim"),
            LimitError,
            "40 qubits",
        ),
        (lambda: qhw.sample(TURN, 10**9, {"a": 1}), LimitError, "numbers"),
    ],
)
def test_refusals_name_the_cause(call, error, words):
    with pytest.raises(error, match=words):
        call()


@pytest.mark.parametrize("seed", range(3))
def test_a_wide_state_that_grows_in_stages(seed):
    rng, line = np.random.default_rng(seed), list(np.random.default_rng(seed).permutation(q[:18]))
    turns = (
        [cirq.ry(rng.random())(a), cirq.CNOT(a, b)]
        for _ in range(3)
        for a, b in itertools.pairwise(line)
    )
    circuit = cirq.Circuit(turns)
    wanted = np.abs(circuit.final_state_vector(dtype=np.complex64)) ** 2
    np.testing.assert_allclose(qhw.probabilities(circuit).value, wanted, atol=1e-5)
    bits = np.arange(2**18)[:, None] >> np.arange(17, -1, -1) & 1
    found = qhw.expectations(circuit, [cirq.Z(q[0]) * cirq.Z(q[17]), *map(cirq.Z, q[:18])]).value
    np.testing.assert_allclose(found[1:], 1 - 2 * wanted @ bits, atol=1e-4)
    assert found[0] == pytest.approx(1 - 2 * wanted @ (bits[:, 0] ^ bits[:, 17]), abs=1e-4)
    np.testing.assert_allclose(
        qhw.sample(circuit, 2000, seed=0).mean(axis=0), wanted @ bits, atol=0.05
    )
