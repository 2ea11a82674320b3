"""What TensorFlow lets users ask of a layer beyond values and first derivatives."""

import json

import cirq
import numpy as np
import pytest
import sympy

from qhw.core.errors import InputError
from qhw.training import why_unavailable

if not why_unavailable():
    from qhw.training import QuantumLayer
    from qhw.training.backend import keras, tf

pytestmark = [pytest.mark.tensorflow, pytest.mark.portable]
q, (x, w) = cirq.LineQubit(0), sympy.symbols("x w")
ENGINES = [pytest.param("tfq-adjoint", marks=pytest.mark.tfq), "transfer", "batched-state-vector"]


def cosine(engine):
    layer = QuantumLayer(cirq.Circuit(cirq.ry(x + w)(q)), [cirq.Z(q)], [x], engine=engine)
    layer.set_weights([np.array([0.3])])
    return layer


@pytest.mark.parametrize("in_graph", [False, True])
@pytest.mark.parametrize("engine", ENGINES)
def test_a_second_derivative_is_refused(engine, in_graph):
    layer, at = cosine(engine), tf.Variable([[0.7]])

    def penalty_gradient():
        with tf.GradientTape() as outer:
            with tf.GradientTape() as inner:
                y = layer(at)
            loss = (inner.gradient(y, at) + y) ** 2
        return outer.gradient(loss, layer.trainable_weights)

    with pytest.raises((InputError, tf.errors.InvalidArgumentError), match="second derivatives"):
        (tf.function(penalty_gradient) if in_graph else penalty_gradient)()


@pytest.mark.parametrize("engine", ENGINES[:2])
def test_a_jacobian_inside_its_tape(engine):
    layer = cosine(engine)
    with tf.GradientTape(persistent=True) as tape:
        found = tape.jacobian(layer(tf.constant([[0.7], [0.2]])), layer.angles.value)
    np.testing.assert_allclose(np.ravel(found), -np.sin([1.0, 0.5]), atol=1e-3)


def test_an_export_that_could_not_run_is_refused(tmp_path):
    model = keras.Sequential([keras.Input((1,)), cosine("transfer")])
    with pytest.raises(ValueError, match=r"model\.keras"):
        model.export(tmp_path / "saved", verbose=False)


def test_a_layer_without_inputs_refuses_data_that_it_would_ignore():
    layer = QuantumLayer(cirq.Circuit(cirq.ry(w)(q)), [cirq.Z(q)], seed=0)
    wanted = np.cos(layer.get_weights()[0]) * np.ones((3, 1))
    np.testing.assert_allclose(layer(np.zeros((3, 0))), wanted, atol=1e-5)
    with pytest.raises(ValueError, match="without inputs="):
        layer(np.ones((3, 1)))

    config = layer.get_config()
    first_version = json.loads(config["qhw"]) | {"version": 1}
    del first_version["ignores_input"]
    old = QuantumLayer.from_config(config | {"qhw": json.dumps(first_version)})
    old.set_weights(layer.get_weights())
    np.testing.assert_allclose(old(np.ones((3, 1))), wanted, atol=1e-5)
