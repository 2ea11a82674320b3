"""Verdicts on fitted classifiers, Keras models and GANs, against running them on the device."""

import cirq
import numpy as np
import pytest
import sympy
from sklearn.datasets import make_blobs
from sklearn.metrics import balanced_accuracy_score
from verdict_cases import Q, chip

import qhw
from qhw import qsvm
from qhw.core.errors import InputError

X, Y = make_blobs([60, 30], centers=[[-1, 0], [1, 0.5]], cluster_std=0.6, random_state=0)
TRAIN, TEST = (X[:30], Y[:30]), (X[30:], Y[30:])


@pytest.mark.filterwarnings("ignore::qhw.qsvm.ConcentrationWarning")
@pytest.mark.parametrize(
    "model",
    [
        qsvm.KernelQSVC(qubits=2, bandwidth=0.3, C=1),
        qsvm.VariationalQSVC(qubits=2, layers=1, bandwidth=0.3, steps=30, restarts=1),
        qsvm.DensityMatrixSVC(qubits=1, C=1),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_classifier_is_judged_on_its_balanced_accuracy_there(model):
    model.fit(*TRAIN)
    device = chip((0.02, 0.3), 0.05, qubits=2)
    (verdict,) = qhw.assess(model, device, data=TEST, shots=200, seed=0, explain=False)
    runs = [model.with_settings(device=device, shots=200, seed=seed) for seed in range(6)]
    there = np.mean([balanced_accuracy_score(TEST[1], run.predict(TEST[0])) for run in runs])
    assert verdict.noisy == pytest.approx(there, abs=0.04)
    assert verdict.chance == pytest.approx(0.5, abs=0.06)
    assert model.device is None


def test_a_model_without_data_is_refused():
    with pytest.raises(InputError, match=r"data=\(X, y\)"):
        qhw.assess(qsvm.DensityMatrixSVC(qubits=1, C=1).fit(*TRAIN), chip())


@pytest.fixture
def network():
    """Its output is 2 cos(x) + 1."""
    from qhw.training.backend import keras

    x, w = sympy.symbols("x w")
    layer = qhw.training.QuantumLayer(cirq.Circuit(cirq.rx(x + w)(Q[0])), cirq.Z(Q[0]), [x])
    model = keras.Sequential([keras.Input((1,)), layer, keras.layers.Dense(1)])
    model.set_weights([np.zeros(1), np.full((1, 1), 2), np.ones(1)])
    return model


@pytest.mark.tensorflow
def test_a_keras_regression_is_judged_on_its_squared_error(network):
    angles = np.linspace(0, np.pi, 50)[:, None]
    data, before = (angles, 2 * np.cos(angles) + 1), network(angles).numpy()
    (verdict,) = qhw.assess(network, chip(0.25), data=data, shots=10**5, seed=0)
    assert (verdict.metric, verdict.verdict) == ("mean squared error", "fails")
    assert verdict.kept == pytest.approx(1 - 0.5**2, abs=0.01)
    assert list(verdict.blame.by_source) == ["readout"]
    np.testing.assert_array_equal(network(angles), before)


@pytest.mark.tensorflow
def test_a_keras_classifier_is_judged_on_its_balanced_accuracy(network):
    labels = np.arange(200) % 4 == 0
    data = np.where(labels, 0.0, np.pi)[:, None], labels
    verdicts = qhw.assess(network, [chip(0.01), chip((0, 0.6))], data=data, seed=0, explain=False)
    assert [verdict.noisy for verdict in verdicts] == [1, 0.5]
    assert [verdict.verdict for verdict in verdicts] == ["survives", "fails"]


def test_a_classifier_s_remedy_is_a_line_that_gives_the_better_classifier():
    model = qsvm.DensityMatrixSVC(qubits=1, C=1).fit(*TRAIN)
    device = chip((0.35, 0.0), qubits=2)
    advice = qhw.advise(model, device, data=TEST, seed=0, others=[], effort=0.2)
    better = eval(advice[0].code, {"model": model, "device": device})
    assert advice.before.noisy < 0.75
    assert balanced_accuracy_score(TEST[1], better.predict(TEST[0])) > 0.85


@pytest.mark.tensorflow
def test_a_keras_model_s_remedy_is_a_line_that_gives_the_better_layer(network):
    angles, device = np.linspace(0, np.pi, 20)[:, None], chip(0.25, qubits=1)
    data = angles, 2 * np.cos(angles) + 1
    advice = qhw.advise(network, device, data=data, seed=0, others=[], effort=0.15, drift=0.05)
    names = {"layer": network.layers[0], "device": device}
    exec(advice[0].code, names)
    np.testing.assert_allclose(names["moved"](angles), np.cos(angles), atol=0.25)


@pytest.mark.tensorflow
def test_a_gan_s_remedy_is_a_line_that_gives_the_better_images():
    model = qhw.gan.QCGAN(2, 1, steps=5, seed=0).fit(qhw.gan.load_images(size=4)[:64])
    device, ideal = chip(0.2, qubits=2), model.sample(500, seed=1)

    def contrast(images):
        return images.std(axis=0).mean()

    advice = qhw.advise(model, device, score=contrast, seed=0, others=[], effort=0.1, drift=0.05)
    images = eval(advice[0].code, {"qhw": qhw, "model": model, "device": device})
    assert advice.before.verdict == "fails"
    assert contrast(images) == pytest.approx(contrast(ideal), rel=0.1)


@pytest.mark.tensorflow
@pytest.mark.portable
def test_a_keras_model_is_judged_and_advised_on_circuits_as_data():
    from qhw.training.backend import keras

    a, b = cirq.LineQubit.range(2)
    circuit = cirq.Circuit(cirq.I(a), cirq.rx(sympy.Symbol("w"))(b))
    layer = qhw.training.QuantumLayer(circuit, cirq.Z(b), initializer="zeros")
    model = keras.Sequential([keras.Input((), dtype="string"), layer])
    angles = np.linspace(0, np.pi, 20)
    forms = lambda t: [cirq.rx(t)(b)], lambda t: [cirq.ry(t)(a), cirq.CNOT(a, b)]  # both give cos t
    X = qhw.training.circuit_tensor(cirq.Circuit(forms[k % 2](t)) for k, t in enumerate(angles))
    options, device = {"data": (X, np.cos(angles)), "seed": 0}, chip(0.25, qubits=2)
    (verdict,) = qhw.assess(model, device, shots=10**5, explain=False, **options)
    assert verdict.verdict == "fails"
    assert verdict.kept == pytest.approx(1 - 0.5**2, abs=0.01)

    advice = qhw.advise(model, device, others=[], effort=0.15, drift=0.05, **options)
    names = {"layer": layer, "device": device}
    exec(advice[0].code, names)
    np.testing.assert_allclose(names["moved"](X)[:, 0], np.cos(angles), atol=0.25)


@pytest.mark.tensorflow
def test_several_layers_are_judged_if_they_share_a_circuit():
    from qhw.training.backend import keras

    x, w = sympy.symbols("x w")

    def model_of(*gates):
        given, circuits = keras.Input((1,)), (cirq.Circuit(gate(x + w)(Q[0])) for gate in gates)
        layers = [qhw.training.QuantumLayer(c, cirq.Z(Q[0]), [x]) for c in circuits]
        model = keras.Model(given, keras.layers.Concatenate()([layer(given) for layer in layers]))
        model.set_weights([np.zeros(1), np.full(1, -np.pi / 2)])
        return model

    angles = np.linspace(0, 2 * np.pi, 30)[:, None]
    options = {"data": (angles, np.hstack([np.cos(angles), np.sin(angles)])), "explain": False}
    (verdict,) = qhw.assess(model_of(cirq.rx, cirq.rx), chip(0.25), shots=10**5, seed=0, **options)
    assert verdict.ideal == pytest.approx(0, abs=1e-3)
    assert verdict.noisy == pytest.approx(0.5**2 / 2, abs=0.01)
    with pytest.raises(qhw.InputError, match="differ in their circuits"):
        qhw.assess(model_of(cirq.rx, cirq.ry), chip(0.25), **options)
