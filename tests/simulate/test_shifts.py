import cirq
import numpy as np
import pytest
import sympy

import qhw
from qhw.core.errors import InputError
from qhw.device.model import ONE_QUBIT_GATE_SETS

a, b = cirq.LineQubit.range(2)
u, v, w, x = sympy.symbols("u v w x")
CIRCUIT = cirq.Circuit(
    [cirq.ry(x)(a), cirq.H(b), cirq.rz(u)(b), cirq.rx(0.4)(b), cirq.rz(v)(a), cirq.ry(0.9)(a)],
    [cirq.ZZ(a, b) ** (w / np.pi), cirq.rx(0.7)(a), cirq.CNOT(b, a)],
)
ENERGY = cirq.Z(a) + 0.5 * cirq.X(a) * cirq.Y(b)
WEIGHTS = np.array([0.3, 1.1, -0.8])


@pytest.mark.parametrize("at", range(6))
def test_shifts_give_the_gradient_from_two_circuits_a_rotation(at):
    gates = {"one_qubit_gates": ONE_QUBIT_GATE_SETS[at % 5]}
    gates["two_qubit_gate"] = ("ecr", "cz", "zz")[at % 3]
    device = None if at == 5 else qhw.what_if_device("line", 2, two_qubit_error=0.05, **gates)
    exact, shifted = (
        qhw.QuantumFunction(CIRCUIT, [ENERGY, cirq.Z(b)], [x], device, gradient_shots=n, seed=0)
        for n in (None, 10**9)
    )
    call = WEIGHTS, [[0.5], [2.0]], [[1, -2], [0.5, 1]]
    for found, wanted in zip(shifted.vjp(*call), exact.vjp(*call), strict=True):
        assert found == pytest.approx(wanted, abs=5e-4)
    assert shifted.shifts().circuits == 6


def test_a_symbol_in_several_rotations_has_the_closed_forms_variance():
    """⟨Z⟩ = cos θ for θ = 2u + u², and each shifted shot has the variance cos² θ."""
    circuit = cirq.Circuit(cirq.rx(2 * u)(a), cirq.rx(u**2)(a))
    f = qhw.QuantumFunction(circuit, cirq.Z(a), gradient_shots=400, seed=0)
    found = np.array([f.value_and_grad([0.3])[1][0] for _ in range(500)])
    variance = (2**2 + 0.6**2) * np.cos(0.69) ** 2 / (2 * 400)
    assert found.mean() == pytest.approx(-2.6 * np.sin(0.69), abs=4 * np.sqrt(variance / 500))
    assert found.var() == pytest.approx(variance, rel=0.2)
    assert f.gradient_variance([0.3], shots=10**6)[0] * 2500 == pytest.approx(variance, rel=0.01)


@pytest.mark.parametrize("mitigation", [None, "readout+zne"])
def test_its_variance_is_that_of_running_the_shifted_circuits(mitigation):
    compiled, repeats = qhw.compile(CIRCUIT, "google-willow"), 2000
    options = {"mitigation": mitigation, "seed": 0}
    f = qhw.QuantumFunction(compiled, ENERGY, ["x", "v"], gradient_shots=500, **options)
    found = f.vjp([0.3, -0.8], np.tile([0.5, 1.1], (repeats, 1)), np.ones((repeats, 1)))[1][:, 1]
    params = {"x": 0.5, "u": 0.3, "w": -0.8, "v": 1.1 + np.repeat([1, -1], repeats) * np.pi / 2}
    ahead, behind = np.split(
        qhw.expectations(compiled, ENERGY, params, shots=500, **options).value, 2
    )
    assert found.var() == pytest.approx(((ahead - behind) / 2).var(), rel=0.15)


def test_too_few_shots_are_refused_at_once():
    with pytest.raises(InputError, match="at least 32"):
        qhw.QuantumFunction(
            CIRCUIT, ENERGY, [x], "ibm-manila", gradient_shots=9, mitigation="twirl"
        )


@pytest.mark.tensorflow
def test_the_layer_takes_it_and_saves_it_with_its_mitigation():
    from qhw.training import QuantumLayer
    from qhw.training.backend import tf

    methods = qhw.simulate.Extrapolation((1, 5), "exponential")
    made = QuantumLayer(CIRCUIT, ENERGY, [x], "ibm-manila", gradient_shots=50, mitigation=methods)
    layer = QuantumLayer.from_config(made.get_config())
    assert layer.function.mitigations == (methods,)
    assert layer.on_device(None).function.gradient_shots == 50

    @tf.function
    def two_gradients():
        with tf.GradientTape(persistent=True) as tape:
            value = layer(tf.ones((2, 1)))
        return [tape.gradient(value, layer.trainable_weights)[0] for _ in range(2)]

    first, second = two_gradients()
    assert np.abs(first - second).max() > 1e-3
