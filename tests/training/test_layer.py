import cirq
import numpy as np
import pytest
import sympy
from helpers import cirq_expectations, numerical_gradient, random_circuit, with_channels

import qhw
from qhw.core.errors import InputError
from qhw.training import why_no_tfq, why_unavailable

if not why_unavailable():
    from qhw.training import QuantumLayer
    from qhw.training.backend import keras, tf

tfq, tensorflow, portable = pytest.mark.tfq, pytest.mark.tensorflow, pytest.mark.portable
q = cirq.LineQubit.range(12)
x, y, w2, w10 = sympy.symbols("x y w2 w10")
OBSERVABLES = [cirq.Z(q[0]), cirq.X(q[0]) * cirq.Y(q[1]) + 0.5 * cirq.Z(q[2]) + 1]
MODEL = cirq.Circuit(
    cirq.ry(x)(q[0]),
    cirq.rx(y * x)(q[1]),
    cirq.ry(w10)(q[1]).controlled_by(q[0]),
    cirq.rx(sympy.sin(w2) + 0.4)(q[2]),
    cirq.ZZ(q[1], q[2]) ** w2,
    cirq.ry(w10 - y)(q[0]),
    cirq.H(q[2]),
)
BATCH = np.random.default_rng(0).uniform(-2, 2, (5, 2)).astype(np.float32)


def value_and_gradients(layer, inputs, upstream):
    inputs = tf.constant(inputs)
    with tf.GradientTape() as tape:
        tape.watch(inputs)
        outputs = layer(inputs)
        loss = tf.reduce_sum(outputs * upstream)
    return [np.array(t) for t in (outputs, *tape.gradient(loss, [inputs, layer.angles]))]


@tensorflow
@portable
@pytest.mark.parametrize("seed", [0, 3, 4])
@pytest.mark.parametrize("engine", ["ideal", "transfer"])
def test_values_and_gradients_match_cirq(engine, seed):
    circuit = random_circuit(seed, width=3)
    circuit = with_channels(circuit, seed) if engine == "transfer" else circuit
    layer = QuantumLayer(circuit, OBSERVABLES, ["a"], seed=seed)
    ideal = {"batched-state-vector", "transfer"} if why_no_tfq() else {"tfq-adjoint"}
    assert set(layer.engine.split("+")) <= (ideal if engine == "ideal" else {engine})
    inputs, upstream = BATCH[:2, :1], np.array([[1.0, -2.0], [0.5, 1.5]])
    weights = layer.get_weights()[0].astype(float)

    def reference(inputs, weights):
        bound = dict(zip(layer.weight_names, weights, strict=True))
        return np.array(
            [cirq_expectations(circuit, OBSERVABLES, bound | {"a": a}) for (a,) in inputs]
        )

    values, d_inputs, d_weights = value_and_gradients(layer, inputs, upstream)
    inputs = inputs.astype(float)
    np.testing.assert_allclose(values, reference(inputs, weights), atol=1e-4)
    wanted = numerical_gradient(lambda v: (reference(v, weights) * upstream).sum(), inputs)
    np.testing.assert_allclose(d_inputs, wanted, atol=5e-3, rtol=2e-3)
    wanted = numerical_gradient(lambda v: (reference(inputs, v) * upstream).sum(), weights)
    np.testing.assert_allclose(d_weights, wanted, atol=5e-3, rtol=2e-3)


@tfq
@pytest.mark.slow
def test_all_three_engines_agree_on_a_compiled_circuit():
    compiled = qhw.compile(MODEL, "ibm-manila")
    upstream = np.array([[1.0, -1.0]])

    def run(engine, noise):
        many = {"trajectories": 12000} if engine == "tfq-trajectories" else {}
        layer = QuantumLayer(
            compiled, OBSERVABLES, [x, y], noise=noise, engine=engine, seed=1, **many
        )
        return np.hstack([a.ravel() for a in value_and_gradients(layer, BATCH[:1], upstream)])

    # With readout error alone the circuit is unitary, which is all that the adjoint method takes.
    readout = qhw.Noise(without=["one_qubit", "two_qubit", "idle"])
    unitary = run("tfq-adjoint", readout)
    np.testing.assert_allclose(run("transfer", readout), unitary, atol=2e-3)
    np.testing.assert_allclose(run("tfq-trajectories", readout), unitary, atol=2e-3)
    strong = qhw.Noise(scale=12, without=["readout"])
    exact = run("transfer", strong)
    np.testing.assert_allclose(run("tfq-trajectories", strong), exact, atol=0.09)
    assert np.abs(exact - run("transfer", qhw.Noise(0))).max() > 0.25


@pytest.mark.parametrize(
    "channel",
    [
        cirq.depolarize(0.3, n_qubits=2).on(*q[:2]),
        cirq.generalized_amplitude_damp(0.3, 0.4)(q[1]),
        cirq.phase_damp(0.5)(q[1]),
        cirq.reset(q[1]),
    ],
)
def test_the_channels_written_for_tfq_are_the_users(channel):
    from qhw.noise import program_of
    from qhw.training.tfq_circuit import tfq_circuit

    circuit = cirq.Circuit(cirq.I(q[0]), cirq.H(q[1]), channel)
    written = tfq_circuit(program_of(circuit))
    assert all(len(op.qubits) == 1 or cirq.has_unitary(op) for op in written.all_operations())
    np.testing.assert_allclose(written._superoperator_(), circuit._superoperator_(), atol=1e-9)


@tensorflow
@pytest.mark.parametrize("observables", ["probabilities", OBSERVABLES])
def test_a_large_batch_shares_the_pulled_back_observables(observables):
    tail = random_circuit(4, width=4, gates=25)
    circuit = with_channels(
        cirq.Circuit(cirq.ry(x)(q[0]), cirq.CNOT(*q[:2]), cirq.rx(y)(q[1])) + tail, 0
    )
    layer = QuantumLayer(circuit, observables, [x, y], seed=0)
    rng = np.random.default_rng(0)
    inputs, upstream = (
        rng.normal(size=(61, 2)).astype(np.float32),
        rng.normal(size=(61, layer.outputs)),
    )
    whole = value_and_gradients(layer, inputs, upstream)
    rows = [
        value_and_gradients(layer, inputs[at : at + 4], upstream[at : at + 4])
        for at in range(0, 61, 4)
    ]
    for found, parts, join in zip(
        whole, zip(*rows, strict=True), (np.vstack, np.vstack, sum), strict=True
    ):
        np.testing.assert_allclose(found, join(parts), atol=3e-4)


@tensorflow
@pytest.mark.parametrize("mitigation", [None, "readout+zne"])
@pytest.mark.parametrize("observables", ["probabilities", OBSERVABLES])
def test_on_a_device_it_matches_qsim_and_shots_scatter_as_they_should(observables, mitigation):
    options = {"device": "google-willow", "mitigation": mitigation, "seed": 0}
    layer = QuantumLayer(MODEL, observables, [x, y], **options)
    assert layer.weight_names == ("w2", "w10")
    params = dict(zip(("x", "y", "w2", "w10"), [*BATCH[0], *layer.get_weights()[0]], strict=True))
    arguments = (
        [layer.target, params]
        if observables == "probabilities"
        else [layer.target, observables, params]
    )
    run = qhw.probabilities if observables == "probabilities" else qhw.expectations
    wanted = run(*arguments, mitigation=mitigation, engine="qsim").value
    np.testing.assert_allclose(layer(BATCH[:1])[0], wanted, atol=2e-5)

    sampled = QuantumLayer(MODEL, observables, [x, y], shots=4000, **options)
    values, _, gradient = value_and_gradients(sampled, np.tile(BATCH[0], (600, 1)), 1 / 600)
    error = run(*arguments, mitigation=mitigation, shots=4000, seed=0).stderr
    np.testing.assert_allclose(values.std(axis=0), error, rtol=0.3)
    np.testing.assert_allclose(values.mean(axis=0), wanted, atol=error.max() / 4)
    np.testing.assert_allclose(gradient, value_and_gradients(layer, BATCH[:1], 1.0)[2], atol=1e-4)


@tensorflow
@portable
@pytest.mark.parametrize("device", [None, "ibm-manila"])
def test_it_trains_after_another_layer_and_survives_saving(device, tmp_path):
    keras.utils.set_random_seed(0)
    quantum = QuantumLayer(MODEL, OBSERVABLES, [x, y], device)
    model = keras.Sequential(
        [keras.Input((3,)), keras.layers.Dense(2), quantum, keras.layers.Dense(1)]
    )
    data = np.random.default_rng(0).uniform(-1, 1, (64, 3))
    before = model.get_weights()
    model.compile(keras.optimizers.Adam(0.05), "mse")
    losses = model.fit(data, np.sin(2 * data[:, 0]), epochs=15, batch_size=16, verbose=0).history[
        "loss"
    ]
    assert losses[-1] < losses[0] / 5
    assert all(np.abs(a - b).max() > 1e-3 for a, b in zip(before, model.get_weights(), strict=True))

    model.save(tmp_path / "model.keras")
    loaded = keras.models.load_model(tmp_path / "model.keras")
    np.testing.assert_allclose(
        loaded.predict(data, verbose=0), model.predict(data, verbose=0), atol=1e-5
    )
    np.testing.assert_allclose(
        loaded.layers[1].on_device(None)(BATCH), quantum.on_device(None)(BATCH), atol=1e-5
    )


@tensorflow
def test_it_moves_to_another_device_with_its_weights():
    ideal = QuantumLayer(MODEL, OBSERVABLES, [x, y], seed=2)
    moved = ideal.on_device("ibm-kingston")
    assert moved.target.device.name == "ibm-kingston"
    assert 1e-3 < np.abs(moved(BATCH) - ideal(BATCH)).max() < 0.1
    quiet = moved.on_device("google-willow", noise=qhw.Noise(0))
    np.testing.assert_allclose(quiet(BATCH), ideal(BATCH), atol=1e-4)


@tensorflow
@portable
def test_a_wide_noisy_circuit_uses_trajectories():
    chain = [cirq.CNOT(q[i], q[i + 1]) for i in range(11)]
    circuit = cirq.Circuit(cirq.rx(x)(q[0]), chain, cirq.bit_flip(0.2)(q[11]))
    layer = QuantumLayer(circuit, cirq.Z(q[11]), [x], trajectories=4000)
    assert layer.engine == ("qsim-trajectories" if why_no_tfq() else "tfq-trajectories")
    value, slope, _ = value_and_gradients(layer, np.float32([[0.8]]), 1.0)
    assert [value.item(), slope.item()] == pytest.approx(
        [0.6 * np.cos(0.8), -0.6 * np.sin(0.8)], abs=0.07
    )


@tensorflow
def test_mistakes_are_named():
    with pytest.raises(InputError, match="input symbol 'z'"):
        QuantumLayer(MODEL, OBSERVABLES, ["z"])
    with pytest.raises(InputError, match="cannot differentiate noise"):
        QuantumLayer(MODEL, OBSERVABLES, [x], "ibm-manila", engine="batched-state-vector")
    with pytest.raises(ValueError, match=r"\[batch, 1\]"):
        QuantumLayer(MODEL, OBSERVABLES, [x])(BATCH)
