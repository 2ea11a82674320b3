"""Pauli propagation under a device's noise, beyond the width of the other engines."""

import itertools

import cirq
import numpy as np
import pytest
import sympy

import qhw
from qhw.core import limits
from qhw.core.errors import InputError, LimitError, NotConvergedWarning, UnusedWarning
from qhw.engines import parts
from qhw.simulate import Request, effects

PAULI = "pauli-propagation"
t, w = sympy.symbols("t w")


def layers(width, depth, angle=t):
    q = cirq.LineQubit.range(width)
    pairs = [q[at : at + 2] for start in (0, 1) for at in range(start, width - 1, 2)]
    layer = [cirq.ry(angle).on_each(q), [cirq.CZ(*pair) for pair in pairs], cirq.rz(w).on_each(q)]
    return cirq.Circuit([layer] * depth), q


def ghz(width):
    q = cirq.LineQubit.range(width)
    return cirq.Circuit(cirq.H(q[0]), itertools.starmap(cirq.CNOT, itertools.pairwise(q))), q


@pytest.mark.parametrize("mitigation", [None, "readout+zne"])
@pytest.mark.parametrize("device", ["ibm-sherbrooke", "google-willow", "quantinuum-h2"])
def test_a_devices_values_and_gradients_are_the_exact_engines(device, mitigation):
    circuit, q = layers(4, 2)
    circuit += cirq.ZZ(*q[:2]) ** t
    observables = [cirq.Z(q[0]) * cirq.Z(q[1]), cirq.X(q[2]) - cirq.Y(q[3])]
    compiled, x = qhw.compile(circuit, device), np.linspace(0, 1, 9)[:, None]
    upstream = np.random.default_rng(0).normal(size=(9, 2))
    found, wanted = (
        qhw.QuantumFunction(compiled, observables, [t], mitigation=mitigation, engine=engine)
        for engine in (PAULI, "transfer")
    )
    values = found.estimate([0.3], x)
    assert (np.abs(values.value - wanted([0.3], x)) <= values.truncation + 2e-5).all()
    gradients = found.vjp_estimate([0.3], x, upstream), wanted.vjp([0.3], x, upstream)
    for ours, exact in zip(*gradients, strict=True):
        assert np.linalg.norm(ours.value - exact) <= ours.truncation + 2e-4 < 0.1


def test_gates_and_channels_on_three_qubits():
    circuit, q = layers(4, 1)
    circuit += [cirq.MatrixGate(cirq.testing.random_unitary(8, random_state=0))(*q[1:])]
    circuit += [cirq.depolarize(0.2, n_qubits=3)(*q[:3]), cirq.TOFFOLI(*q[:3])]
    values, observable = {"t": 0.4, "w": 1.0}, cirq.Z(q[2]) + cirq.X(q[3]) * cirq.Y(q[0])
    (wanted,) = cirq.DensityMatrixSimulator().simulate_expectation_values(
        circuit, observable, values
    )
    found = qhw.expectations(circuit, observable, values, engine=PAULI)
    assert found.value == pytest.approx(wanted.real, abs=1e-5)


def test_readout_error_on_a_string_of_100_qubits_has_its_closed_form():
    (circuit, q), up, down = ghz(100), 0.001, 0.004
    device = qhw.what_if_device(
        "line", 100, one_qubit_error=0, two_qubit_error=0, readout_error=(up, down)
    )
    compiled, parity = qhw.compile(circuit, device), cirq.PauliString(map(cirq.Z, q))
    found = qhw.expectations(compiled, parity)
    assert (found.engine, found.converged) == (PAULI, True)
    wanted = ((1 - 2 * up) ** 100 + (1 - 2 * down) ** 100) / 2
    assert abs(found.value - wanted) <= found.truncation + 1e-6 <= 1e-3
    assert qhw.expectations(compiled, parity, mitigation="readout").value == pytest.approx(1)


def test_a_derivative_survives_where_its_branch_is_zero():
    circuit, q = layers(40, 7)
    function = qhw.QuantumFunction(circuit, sum(map(cirq.X, q)) / 40, engine=PAULI)
    found = function.vjp_estimate([0.0, 0.0], None, 1.0)[0]
    ends = [function([angle, 0.0])[0] for angle in (0.01, -0.01)]
    assert found.value[0] == pytest.approx((ends[0] - ends[1]) / 0.02, rel=0.05)
    assert abs(found.value[0]) > 1


def test_a_row_unlike_the_others_gets_its_own_value():
    circuit, q = layers(12, 6)
    sweep = {"t": np.array([*np.linspace(0.1, 0.12, 30), np.pi / 2]), "w": 0.0}
    observable = sum(map(cirq.Z, q)) + sum(map(cirq.X, q))
    wanted = qhw.expectations(circuit, observable, sweep).value
    found = qhw.expectations(circuit, observable, sweep, engine=PAULI, tolerance=0.02)
    assert (np.abs(found.value - wanted) <= found.truncation + 1e-4).all()


def test_shots_scatter_as_those_of_correlated_bits_do():
    circuit, q = ghz(40)
    observables = [sum(map(cirq.Z, q)) / 40, cirq.Z(q[0]) * cirq.Z(q[39])]
    circuit += [cirq.rz(t)(q[0]), cirq.bit_flip(0.1)(q[39])]
    found = qhw.expectations(
        circuit, observables, {t: np.zeros(600)}, shots=400, engine=PAULI, seed=0
    )
    deviations = np.sqrt([1 - 0.1 * (1 - 0.95**2), 1 - 0.8**2]) / 20  # the 40 bits agree
    np.testing.assert_allclose(found.value.mean(axis=0), [0, 0.8], atol=0.015)
    np.testing.assert_allclose(found.value.std(axis=0), deviations, rtol=0.1)
    np.testing.assert_allclose(found.stderr.mean(axis=0), deviations, rtol=0.1)


def test_it_runs_where_exact_engines_are_slow_and_gives_way_if_it_fails(monkeypatch):
    circuit, q = layers(12, 8)
    ask = Request(circuit, [cirq.Z(q[6])], {"t": 0.9, "w": 0.4})
    exact = ask.simulate()
    assert exact.engine != PAULI and exact.truncation == 0
    monkeypatch.setattr(parts, "_PATIENCE_WITH_A_TOLERANCE", 0)
    monkeypatch.setattr(parts, "_SHARE_FOR_A_TRY", 1e5)
    found = ask.simulate(tolerance=0.01)
    assert found.engine == PAULI and 0 < found.truncation <= 0.01
    monkeypatch.setattr(limits, "PAULI_BRANCHES", 1000)
    assert ask.simulate(tolerance=0.01).engine == exact.engine


def test_a_gradient_that_does_not_converge_says_so(monkeypatch):
    monkeypatch.setattr(limits, "PAULI_BRANCHES", 2**18)
    circuit, q = layers(40, 20)
    function = qhw.QuantumFunction(circuit, cirq.Z(q[20]), engine=PAULI)
    with pytest.warns(NotConvergedWarning, match="gradient"):
        found = function.vjp_estimate([0.9, 0.4], None, 1.0)[0]
    assert not found.converged and found.truncation > 0.05


def test_results_do_not_depend_on_the_number_of_cores(monkeypatch):
    (circuit, q), found = layers(30, 6), []
    for cores in "12":
        monkeypatch.setenv("OMP_NUM_THREADS", cores)
        total = sum(map(cirq.Z, q)) / 30
        found.append(
            qhw.expectations(circuit, total, {t: 0.5, w: 0.4}, engine=PAULI, tolerance=0.01)
        )
    assert found[0].value == found[1].value and found[0].truncation > 0


def test_its_error_budget_is_the_exact_sweeps(monkeypatch):
    circuit, q = layers(4, 2)
    ask = qhw.compile(circuit, "ibm-kingston"), [cirq.Z(q[0]) * cirq.Z(q[1])], {t: 0.5, w: 0.3}
    wanted = qhw.error_budget(*ask)
    monkeypatch.setattr(effects, "_needs_propagation", lambda *_: True)
    assert qhw.error_budget(*ask).terms == pytest.approx(wanted.terms, abs=0.005 * wanted.deviation)


def test_the_error_budget_of_60_qubits_has_its_closed_form():
    circuit, q = ghz(60)
    device = qhw.what_if_device(
        "line", 60, one_qubit_error=0, two_qubit_error=0, readout_error=0.002
    )
    budget = qhw.error_budget(qhw.compile(circuit, device), cirq.PauliString(map(cirq.X, q)))
    assert (budget.method, budget.deviation) == ("adjoint", pytest.approx(1 - 0.996**60))
    assert list(budget.by_qubit.values()) == pytest.approx([0.996**59 * 0.004] * 60, rel=1e-3)


def test_mistakes_are_named(monkeypatch):
    circuit, q = ghz(3)
    for wrong in (0, -1.0, "small", True, np.nan):
        with pytest.raises(InputError, match="tolerance must be"):
            qhw.expectations(circuit, cirq.Z(q[0]), tolerance=wrong)
    with pytest.raises(InputError, match="for observables"):
        Request(circuit).simulate(tolerance=0.1)
    with pytest.warns(UnusedWarning, match="tolerance="):
        qhw.expectations(circuit, cirq.Z(q[0]), engine="qsim", tolerance=0.1)
    monkeypatch.setattr(limits, "PAULI_PAIRS", 5)
    with pytest.raises(LimitError, match="6 pairs"):
        qhw.expectations(circuit, sum(map(cirq.Z, q)), shots=10, engine=PAULI)


@pytest.mark.tensorflow
def test_a_wide_layer_keeps_its_tolerance_and_has_gradients():
    from qhw.training import QuantumLayer
    from qhw.training.backend import tf

    circuit, q = layers(40, 2)
    parity = cirq.PauliString(map(cirq.Z, q))
    layer = QuantumLayer(circuit + cirq.ry(w).on_each(q), parity, [t], tolerance=0.01)
    layer = QuantumLayer.from_config(layer.get_config())
    assert (layer.engine, layer.function.tolerance) == (PAULI, 0.01)
    layer.set_weights([np.array([0.1])])
    with tf.GradientTape() as tape:
        value = layer(np.zeros((1, 1)))
    assert float(value[0, 0]) == pytest.approx(np.cos(0.1) ** 40, abs=0.01)
    slope = -40 * np.cos(0.1) ** 39 * np.sin(0.1)
    assert float(tape.gradient(value, layer.angles)[0]) == pytest.approx(slope, rel=0.05)
