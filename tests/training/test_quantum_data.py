"""Circuits as a layer's data."""

import json
from pathlib import Path

import cirq
import numpy as np
import pytest
import sympy
from helpers import cirq_expectations, numerical_gradient

import qhw
from qhw import training
from qhw.core import limits
from qhw.core.errors import InputError, LimitError
from qhw.training.templates import as_row, circuit_of, merged

if not training.why_unavailable():
    from qhw.training import QuantumLayer, circuit_tensor
    from qhw.training.backend import keras, tf

tensorflow, portable = pytest.mark.tensorflow, pytest.mark.portable
a, b, c = QUBITS = cirq.GridQubit.rect(1, 3)
w2, w10 = sympy.symbols("w2 w10")
MODEL = cirq.Circuit(cirq.XX(a, c) ** w10, cirq.ry(w2)(b), cirq.CNOT(b, c), cirq.rx(w10)(c))
READOUT = [cirq.Z(c), cirq.X(a) * cirq.Y(b)]
ONE_QUBIT = [cirq.Circuit(), cirq.Circuit(cirq.X(a)), cirq.Circuit(cirq.X(b), cirq.ry(0.4)(c))]


def random_data(seed):
    """In gates that TFQ can serialise."""
    rng = np.random.default_rng(seed)

    def gates(t):
        return [
            *(cirq.H, cirq.X, cirq.rx(t), cirq.ry(t), cirq.Z**t, cirq.CZ, cirq.CNOT, cirq.SWAP),
            *(cirq.CZ**t, cirq.ZZ**t, cirq.ISWAP**t, cirq.FSimGate(t, 1 - t), cirq.ms(t)),
            cirq.ControlledGate(cirq.ry(t), control_values=[0]),
        ]

    chosen = [gates(rng.normal())[rng.integers(14)] for _ in range(6)]
    return cirq.Circuit(
        cirq.ry(rng.normal()).on_each(QUBITS),
        (g(*(QUBITS[at] for at in rng.permutation(3)[: g.num_qubits()])) for g in chosen),
    )


def value_and_gradient(layer, data, weights):
    with tf.GradientTape() as tape:
        found = layer(data)
        loss = tf.reduce_sum(found * np.float32([1, -2]))
    return found.numpy(), tf.convert_to_tensor(tape.gradient(loss, weights)).numpy()


def test_a_template_prepares_its_circuits_state_and_so_does_one_merged_from_many():
    circuits = ONE_QUBIT + [random_data(seed) for seed in range(12)]
    rows = [as_row(circuit, QUBITS) for circuit in circuits]
    whole, table = merged(rows)
    for circuit, (template, angles), in_whole in zip(circuits, rows, table, strict=True):
        wanted = circuit.final_state_vector(qubit_order=QUBITS)
        for made in circuit_of(template, QUBITS, angles), circuit_of(whole, QUBITS, in_whole):
            assert abs(np.vdot(made.final_state_vector(), wanted)) == pytest.approx(1, abs=1e-6)
    assert len({template for template, _ in rows[:3]}) == 1


@pytest.mark.tfq
def test_it_gives_the_values_and_gradients_of_tfqs_own_layer():
    from qhw.training.backend import tfq

    data = tfq.convert_to_tensor(ONE_QUBIT + [random_data(seed) for seed in range(5)])
    data = tfq.layers.AddCircuit()(data, prepend=cirq.Circuit(cirq.H(a), cirq.CZ(a, b)))
    layer = QuantumLayer(MODEL, READOUT, seed=0)
    # PQC itself needs Keras 2, which a process cannot have beside Keras 3. This is its forward pass.
    theirs, weights = tfq.layers.ControlledPQC(MODEL, READOUT), tf.Variable(layer.angles.numpy())
    order = [layer.weight_names.index(symbol.name) for symbol in theirs.symbols]

    def pqc(circuits):
        return theirs([circuits, tf.tile(tf.gather(weights, order)[None], [len(circuits), 1])])

    found, wanted = (
        value_and_gradient(layer, data, layer.angles),
        value_and_gradient(pqc, data, weights),
    )
    np.testing.assert_allclose(found[0], wanted[0], atol=1e-4)
    np.testing.assert_allclose(found[1], wanted[1], atol=5e-3)


@tensorflow
@portable
def test_values_and_gradients_match_cirq_for_gates_that_tfq_cannot_hold():
    odd = [cirq.PhasedXZGate(x_exponent=0.3, z_exponent=1, axis_phase_exponent=0.2)(a), cirq.H(b)]
    circuits = [cirq.Circuit(odd, cirq.CCX(a, b, c), cirq.depolarize(0.3, 2)(b, c)), *ONE_QUBIT]
    layer = QuantumLayer(MODEL, READOUT, initializer=keras.initializers.Constant([0.3, 0.8]))

    def reference(weights):
        bound = dict(zip(["w2", "w10"], weights, strict=True))
        return np.array([cirq_expectations(data + MODEL, READOUT, bound) for data in circuits])

    value, gradient = value_and_gradient(layer, circuit_tensor(circuits), layer.angles)
    np.testing.assert_allclose(value, reference([0.3, 0.8]), atol=1e-4)
    wanted = numerical_gradient(lambda at: (reference(at) @ [1, -2]).sum(), np.array([0.3, 0.8]))
    np.testing.assert_allclose(gradient, wanted, atol=5e-3)


@tensorflow
@portable
def test_on_a_device_the_data_is_noisy_and_is_compiled_once(monkeypatch, tmp_path):
    from qhw.training import layer as module

    options = {"noise": qhw.Noise(without="readout"), "compiling": {"layout": [2, 3, 4]}}
    layer = QuantumLayer(MODEL, READOUT[0], device="ibm-manila", regularizer="l2", **options)
    model, compiled = keras.Sequential([keras.Input((), dtype="string"), layer]), []
    monkeypatch.setattr(
        module, "compile", lambda *a, **k: compiled.append(k) or qhw.compile(*a, **k)
    )
    echo = cirq.Circuit([cirq.CZ(b, c), cirq.wait(b, c, nanos=0)] * 20)  # does nothing, but noisily
    data = circuit_tensor([*ONE_QUBIT, echo] * 4)
    model.compile(keras.optimizers.Adam(0.1), "mse")
    losses = model.fit(data, np.tile([1, 1, -1, 1], 4), 4, epochs=6, verbose=0).history["loss"]
    assert losses[-1] < losses[0]
    assert [call["layout"] for call in compiled] == [[2, 3, 4]] * 2

    layer.set_weights([np.zeros(2)])
    found = model.predict(data, verbose=0)[:4, 0]
    assert found[0] > 0.9 and 0.5 < found[3] < found[0] - 0.05
    assert float(model(data[3:4])[0, 0]) == pytest.approx(found[3], abs=1e-5)  # whatever the batch

    model.save(tmp_path / "model.keras")
    again = keras.saving.load_model(tmp_path / "model.keras")
    np.testing.assert_allclose(again(data[:4])[:, 0], found, atol=1e-5)
    assert len(compiled) == 2 and again.layers[0].regularizer.l2 == pytest.approx(0.01)


@tensorflow
@portable
def test_a_layer_saved_with_its_data_s_gates_keeps_them(monkeypatch):
    saved = json.loads((Path(__file__).parents[1] / "fixtures" / "layer-3.json").read_text())
    monkeypatch.setattr("qhw.training.layer.compile", None)
    layer = QuantumLayer.from_config(saved["config"])
    layer.set_weights([np.array(saved["weights"])])
    np.testing.assert_allclose(layer(tf.constant(saved["data"])), saved["outputs"], atol=1e-5)


@tensorflow
def test_mistakes_are_named(monkeypatch):
    def rows(*operations):
        data = QuantumLayer(MODEL, READOUT).quantum_data
        return data.rows(circuit_tensor(map(cirq.Circuit, operations)).numpy())

    with pytest.raises(InputError, match=r"add cirq\.I\(cirq\.LineQubit\(0\)\)"):
        rows(cirq.X(cirq.LineQubit(0)))
    with pytest.raises(InputError, match="has a symbol"):
        rows(cirq.rx(w2)(a))
    with pytest.raises(InputError, match="has the measurement"):
        rows(cirq.measure(a))
    monkeypatch.setattr(limits, "DATA_TEMPLATES", 1)
    with pytest.raises(LimitError, match="arrangements"):
        rows(cirq.CZ(a, b), cirq.CZ(b, c))
    with pytest.raises(InputError, match="no circuit"):
        QuantumLayer(MODEL, READOUT)(tf.constant(["seven"]))
    with pytest.raises(InputError, match="leave inputs= out"):
        QuantumLayer(MODEL, READOUT, [w2])(circuit_tensor(ONE_QUBIT))
    with pytest.raises(InputError, match="not from a Compiled"):
        QuantumLayer(qhw.compile(MODEL, "ibm-manila"), READOUT)(circuit_tensor(ONE_QUBIT))
    with pytest.raises(InputError, match="option of the compiler 'layuot'"):
        QuantumLayer(MODEL, READOUT, device="ibm-manila", compiling={"layuot": [0, 1, 2]})
