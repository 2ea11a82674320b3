"""A QCNN that pools by measuring: its gradients, its training, and what holds or refuses it."""

import json

import cirq
import numpy as np
import pytest
import sympy
from dynamic_circuits import chip, exact_expectation
from qiskit import qasm3

import qhw
from qhw.core.errors import InputError
from qhw.hardware import export_request, measured_values
from qhw.qsvm.feature_map import feature_names
from qhw.simulate import Request

q = cirq.LineQubit.range(4)
x, w = sympy.symbols("x0:4"), sympy.symbols("w0:8")
DEVICE = chip(4, one_qubit_gates=("sx", "x"), t1_us=100, readout_error=(0.01, 0.03))


def pooling(source, target, key, first, second):
    yield cirq.measure(source, key=key)
    yield cirq.ry(first)(target).with_classical_controls(key)
    yield cirq.rx(second)(target).with_classical_controls(sympy.Eq(sympy.Symbol(key), 0))


QCNN = cirq.Circuit(
    [cirq.ry(angle)(qubit) for angle, qubit in zip(x, q, strict=True)],
    [cirq.CZ(q[0], q[1]), cirq.CZ(q[2], q[3]), cirq.ry(w[0]).on_each(q)],
    [pooling(q[0], q[1], "a", w[1], w[2]), pooling(q[3], q[2], "b", w[1], w[2])],
    [(cirq.ZZ ** w[3])(q[1], q[2]).with_classical_controls("a"), cirq.ry(w[4])(q[1])],
    [pooling(q[1], q[2], "c", w[5], w[6]), cirq.ry(w[7])(q[2])],
)
READ = [cirq.Z(q[2])]
WEIGHTS, INPUTS = np.linspace(0.3, 1.7, 8), np.array([[0.4, 1.0, 2.1, 0.7]])
VALUES = dict(zip(map(str, (*w, *x)), (*WEIGHTS, *INPUTS[0]), strict=True))


def differences(function):
    steps = 1e-2 * np.eye(8)
    return [(function(WEIGHTS + h) - function(WEIGHTS - h)) / 2e-2 for h in steps]


def test_the_ideal_gradient_matches_differences_in_cirq():
    def value(weights):
        bound = cirq.resolve_parameters(QCNN, VALUES | dict(zip(map(str, w), weights, strict=True)))
        return exact_expectation(bound, READ[0])

    found, _ = qhw.QuantumFunction(QCNN, READ, x).vjp(WEIGHTS, INPUTS, np.ones((1, 1)))
    np.testing.assert_allclose(found, differences(value), atol=1e-3)


@pytest.mark.parametrize("device", [None, DEVICE])
def test_adjoint_and_shifted_gradients_match_differences(device):
    function = qhw.QuantumFunction(QCNN, READ, x, device)
    shifted = qhw.QuantumFunction(QCNN, READ, x, device, gradient_shots=10**6, seed=0)
    wanted = differences(lambda weights: function(weights, INPUTS).item())
    for each, error in ((function, 1e-3), (shifted, 1e-2)):
        found, _ = each.vjp(WEIGHTS, INPUTS, np.ones((1, 1)))
        np.testing.assert_allclose(found, wanted, atol=error)


def test_it_learns_from_a_qubit_that_only_a_measurement_connects_to_its_output():
    rng = np.random.default_rng(0)
    labels = np.tile([[1.0], [-1.0]], (8, 1))
    inputs = rng.normal(0, 0.2, (16, 4)) + np.pi * (labels < 0) * [1, 0, 0, 0]
    function, weights = qhw.QuantumFunction(QCNN, READ, x, DEVICE), rng.normal(0, 0.3, 8)
    assert np.mean((function(weights, inputs) - labels) ** 2) > 1
    for _ in range(60):
        errors = function(weights, inputs) - labels
        weights -= 0.5 * function.vjp(weights, inputs, errors / 8)[0]
    assert np.mean((function(weights, inputs) - labels) ** 2) < 0.1


@pytest.mark.parametrize("mitigation", ["zne", "pec", "rescale", "readout"])
def test_a_mitigation_that_would_be_wrong_refuses_by_name(mitigation):
    with pytest.raises(InputError, match=f'"{mitigation}".*(mid-circuit|condition)'):
        qhw.probabilities(qhw.compile(QCNN, DEVICE), VALUES, mitigation=mitigation)


COPYING = cirq.Circuit(
    [cirq.X(q[0]), cirq.measure(q[0], key="m"), cirq.X(q[1]).with_classical_controls("m")],
    cirq.measure(q[1], key="z"),
)


def test_a_verdict_compares_recorded_bits_with_chance():
    [verdict] = qhw.assess(COPYING, chip(2, readout_error=0.1))
    assert (verdict.noisy, verdict.chance) == pytest.approx((0.81, 0.25), abs=0.03)


def test_advice_passes_over_the_mitigations_that_refuse():
    advice = qhw.advise(COPYING, chip(2, readout_error=0.1), others=[])
    assert "Fails" in str(advice)


def test_a_fit_refuses_by_name():
    run = qhw.compile(COPYING, DEVICE), {"11": 100}
    with pytest.raises(InputError, match=r"A fit to the run .* mid-circuit"):
        qhw.fit_device(DEVICE, [run], "cirq")


@pytest.mark.tensorflow
def test_a_saved_layer_holds_it(tmp_path):
    from qhw.training import QuantumLayer
    from qhw.training.backend import keras

    layer = QuantumLayer(QCNN, READ, x, DEVICE, seed=0)
    keras.Sequential([keras.Input((4,)), layer]).save(tmp_path / "model.keras")
    [loaded] = keras.models.load_model(tmp_path / "model.keras").layers
    np.testing.assert_allclose(loaded(INPUTS), layer(INPUTS), atol=1e-6)
    ideal = qhw.QuantumFunction(QCNN, READ, x)(layer.get_weights()[0], INPUTS)
    np.testing.assert_allclose(loaded.on_device(None)(INPUTS), ideal, atol=1e-5)


def test_the_kernel_refuses_a_feature_map_with_a_reset():
    with pytest.raises(InputError, match="no reset"):
        feature_names(cirq.Circuit(cirq.ry(x[0])(q[0]), cirq.reset(q[0])))


@pytest.mark.parametrize("observables", [None, READ])
def test_an_exported_job_runs_in_aer_and_its_counts_come_back(tmp_path, observables):
    aer = pytest.importorskip("qiskit_aer.primitives")
    compiled = qhw.compile(QCNN, DEVICE)
    folder = export_request(Request(compiled, observables, VALUES, 2000), tmp_path / "job")
    [entry] = json.loads((folder / "job.json").read_text())["circuits"]
    angles = np.loadtxt(folder / entry["angles"], delimiter=",", skiprows=1)[1:]
    circuit = qasm3.loads((folder / entry["qasm"]).read_text()).assign_parameters(angles)
    [result] = aer.SamplerV2(seed=0).run([circuit], shots=2000).result()
    found = measured_values(folder, [result.data.c.get_counts()], "qiskit").value[0]
    wanted = Request(QCNN, observables, VALUES).simulate().value
    np.testing.assert_allclose(found, wanted, atol=0.07)
