"""What is fitted is what the returned device predicts, on every kind of chip."""

import cirq
import numpy as np
import pytest

import qhw
from qhw.hardware.fitting.figures import Figures
from qhw.hardware.fitting.response import Quantities, Response
from qhw.hardware.runs import narrowest_cone

CHIPS = ["ibm-manila", "ibm-sherbrooke", "iqm-garnet", "google-rainbow", "quantinuum-h2"]


@pytest.fixture(scope="module", params=CHIPS)
def case(request):
    """With gates in a layer, and at a random point."""
    a, b, c, d = qubits = cirq.LineQubit.range(4)
    turns = [cirq.rx(0.4 * (1 + k))(qubit) for k, qubit in enumerate(qubits)]
    gates = [turns, cirq.CNOT(a, b), cirq.CNOT(c, d), turns, cirq.ZZ(b, c) ** 0.3, turns]
    read = cirq.measure(c, a, d, b, invert_mask=(True,))
    circuit = qhw.compile(cirq.Circuit(gates, read), request.param)
    quantities = Quantities(Figures(circuit.device, [circuit], jitter=False), [circuit])
    response = Response(
        [p.light_cone() for p in quantities.programs(circuit)], circuit.touched, quantities
    )
    return (
        circuit,
        quantities,
        response,
        np.random.default_rng(0).normal(size=len(quantities.figures)),
    )


def predicted(circuit, figures, point):
    return qhw.probabilities(circuit.with_device(figures.device(figures.values(point)))).value


def test_the_chances_are_those_of_the_device(case):
    circuit, quantities, response, point = case
    expected = predicted(circuit, quantities.figures, point)
    assert np.abs(expected - qhw.probabilities(circuit).value).max() > 1e-3
    assert response.chances(quantities.at(point)) == pytest.approx(expected, abs=2e-5)


def test_the_gradient_is_that_of_the_devices_prediction(case):
    circuit, quantities, response, point = case
    rng = np.random.default_rng(1)
    upstream, step = rng.normal(size=16), 0.01 * rng.normal(size=len(point))
    gradient = response.gradient(quantities.at(point), upstream)
    ahead, behind = (predicted(circuit, quantities.figures, point + s) for s in (step, -step))
    assert gradient @ quantities.slopes(point) @ step == pytest.approx(
        upstream @ (ahead - behind) / 2, rel=0.02, abs=3e-6
    )


def test_a_narrowed_cone_gives_the_marginal_of_the_whole(case):
    circuit, quantities, _, point = case
    cones = [narrowest_cone(program, (1,)) for program in quantities.programs(circuit)]
    ids = dict(zip(next(quantities.programs(circuit)).wires, circuit.touched, strict=True))
    response = Response(cones, [ids[site] for site in cones[0].sites], quantities)
    expected = predicted(circuit, quantities.figures, point).reshape(2, 2, 4).sum(axis=(0, 2))
    assert response.chances(quantities.at(point)) == pytest.approx(expected, abs=1e-4)
