"""What every engine must do, against Cirq's simulators. An engine in `ENGINES` is tested here."""

import cirq
import numpy as np
import pytest
import sympy
from helpers import (
    cirq_expectations,
    cirq_probabilities,
    numerical_gradient,
    random_circuit,
    random_values,
    with_channels,
)

import qhw
from qhw.core.errors import InputError, LimitError
from qhw.engines import ENGINES, Batch, Job, Outcomes
from qhw.noise import program_of
from qhw.training import why_no_tfq

q = cirq.LineQubit.range(3)
OBSERVABLES = [
    cirq.Z(q[2]),
    cirq.X(q[0]) * cirq.Y(q[1]) - 0.5 * cirq.Z(q[0]) * cirq.Z(q[2]) + 2,
    cirq.Y(q[1]) + cirq.Z(q[2]),
]


# The stabilizer engine takes only Clifford gates: see test_stabilizer.py.
@pytest.fixture(params=[*(name for name in ENGINES if name != "stabilizer"), "tfq-adjoint"])
def engine(request):
    if request.param in ENGINES:
        return ENGINES[request.param]
    if why_no_tfq():
        pytest.skip("TensorFlow Quantum is not installed")
    from qhw.training.tfq_engines import engine_named

    return engine_named(request.param)


def circuit_for(engine, seed, width=3, gates=14):
    circuit = random_circuit(seed, width, gates)
    return with_channels(circuit, seed) if engine.noisy else circuit


def is_exact(engine):
    """On circuits this small, an engine that truncates has nothing to drop."""
    return engine.truncates or engine.is_exact(Batch(np.zeros((1, 0))))


def refuses_outcomes(engine):
    """Whether it has only expectations, in which case it must say so."""
    if not engine.samples:
        for ask in (
            qhw.probabilities,
            lambda circuit, engine: qhw.sample(circuit, 9, engine=engine),
        ):
            with pytest.raises(InputError, match="gives expectations"):
                ask(cirq.Circuit(cirq.H(q[0])), engine=engine)
    return not engine.samples


def probabilities(circuit, values, engine):
    """An engine that has only expectations is asked for those of the outcomes' projectors."""
    if not refuses_outcomes(engine):
        return qhw.probabilities(circuit, values, engine=engine, seed=0)
    projectors = [cirq.PauliSum.wrap(1)]
    for qubit in sorted(circuit.all_qubits()):
        projectors = [p * (1 + sign * cirq.Z(qubit)) / 2 for p in projectors for sign in (1, -1)]
    return qhw.expectations(circuit, projectors, values, engine=engine, tolerance=1e-5)


def assert_agrees(estimate, wanted):
    assert estimate.value.shape == estimate.stderr.shape == np.shape(wanted)
    np.testing.assert_array_less(np.abs(estimate.value - wanted), 5 * estimate.stderr + 3e-5)


@pytest.mark.parametrize("seed", range(5))
def test_ideal_probabilities(engine, seed):
    circuit = random_circuit(seed, width=1 + seed)
    values = random_values(circuit, seed)
    estimate = probabilities(circuit, values, engine)
    assert estimate.engine == engine.name
    assert_agrees(estimate, cirq_probabilities(circuit, values))


@pytest.mark.parametrize("seed", range(5))
def test_noise_is_simulated_or_refused(engine, seed):
    circuit = with_channels(random_circuit(seed, width=(1, 2, 3, 4, 7)[seed]), seed)
    values = random_values(circuit, seed)
    if not engine.noisy:
        with pytest.raises(InputError, match="cannot simulate noise"):
            qhw.probabilities(circuit, values, engine=engine)
        return
    estimate = probabilities(circuit, values, engine)
    assert_agrees(estimate, cirq_probabilities(circuit, values))
    assert estimate.stderr.max() <= 0.01
    assert estimate.stderr.any() != is_exact(engine)


@pytest.mark.parametrize("shots", [None, 500])
def test_batched_expectations(engine, shots):
    circuit = circuit_for(engine, 7)
    rows = np.linspace(-1, 2, 19 if is_exact(engine) else 2)
    values = random_values(circuit, 0)
    wanted = cirq.DensityMatrixSimulator(dtype=np.complex128).simulate_expectation_values_sweep(
        circuit, OBSERVABLES, [values | {"a": value} for value in rows]
    )
    accuracy = {"shots": shots} if shots else {"stderr": 0.03}
    values["a"] = rows
    found = qhw.expectations(circuit, OBSERVABLES, values, engine=engine, seed=1, **accuracy)
    assert_agrees(found, np.real(wanted))


def test_samples_follow_the_measurement_and_are_not_sorted(engine):
    if refuses_outcomes(engine):
        return
    a, b, c, d = cirq.LineQubit.range(4)
    circuit = cirq.Circuit(
        cirq.ry(1.0)(a),
        cirq.X(d),
        cirq.CNOT(a, b),
        cirq.CNOT(b, c),
        cirq.bit_flip(0.1)(c) if engine.noisy else [],
        cirq.measure(d, a, invert_mask=(False, True), key="m0"),
        cirq.measure(c, key="m1"),
    )
    bits = qhw.sample(circuit, 3000, engine=engine, seed=3)
    p, flip = np.sin(0.5) ** 2, 0.1 * engine.noisy
    wanted = [1, 1 - p, p + flip - 2 * p * flip]
    np.testing.assert_allclose(bits.mean(axis=0), wanted, atol=0.035)
    np.testing.assert_allclose(bits[:1000].mean(axis=0), wanted, atol=0.06)
    np.testing.assert_array_equal(bits, qhw.sample(circuit, 3000, engine=engine, seed=3))
    exact = qhw.probabilities(circuit, engine=engine, seed=0).value.reshape(2, 2, 2)
    assert exact[1, 1].sum() == pytest.approx(1 - p, abs=1e-5)


def test_readout_error(engine):
    device = qhw.what_if_device(
        "line", 3, one_qubit_error=0, two_qubit_error=0, readout_error=(0.03, 0.1)
    )
    compiled = qhw.compile(cirq.Circuit(cirq.ry(1.0)(q[0]), cirq.CNOT(q[0], q[1])), device)
    reads_as = np.array([1 - 2 * 0.03, -1 + 2 * 0.1])
    wanted = np.array([np.cos(0.5) ** 2, np.sin(0.5) ** 2]) @ reads_as**2
    found = qhw.expectations(compiled, cirq.Z(q[0]) * cirq.Z(q[1]), engine=engine, seed=0)
    assert_agrees(found, wanted)


@pytest.mark.parametrize("observables", [OBSERVABLES, "probabilities"], ids=["paulis", "outcomes"])
def test_gradients(engine, observables):
    if observables == "probabilities" and refuses_outcomes(engine):
        return
    # An engine that samples is exact without noise, which keeps this quick.
    circuit = circuit_for(engine, 4, gates=8) if is_exact(engine) else random_circuit(4, 3, 8)
    circuit += cirq.rx(sympy.Symbol("a") * sympy.Symbol("w"))(q[1])
    function = qhw.QuantumFunction(circuit, observables, ["a"], engine=engine, seed=0)
    rng = np.random.default_rng(0)
    weights, x = rng.normal(size=len(function.weight_names)), rng.normal(size=(2, 1))
    upstream = rng.normal(size=(2, function.outputs))

    def by_cirq(weights, x):
        bound = dict(zip(function.weight_names, weights, strict=True))
        rows = [bound | {"a": a} for (a,) in x]
        if observables == "probabilities":
            return (upstream * [cirq_probabilities(circuit, row) for row in rows]).sum()
        return (upstream * [cirq_expectations(circuit, observables, row) for row in rows]).sum()

    d_weights, d_x = function.vjp(weights, x, upstream)
    wanted = numerical_gradient(lambda point: by_cirq(point, x), weights)
    np.testing.assert_allclose(d_weights, wanted, atol=4e-3)
    wanted = numerical_gradient(lambda point: by_cirq(weights, point), x)
    np.testing.assert_allclose(d_x, wanted, atol=4e-3)
    assert np.abs(d_weights).max() > 0.02


def test_its_cost_grows_with_the_job(engine):
    def cost(width, rows):
        program = program_of(random_circuit(0, width, 5 * width, symbolic=False))
        return engine.cost(Job(program, Outcomes.of(width)), Batch(np.zeros((rows, 0))))

    if engine.name.startswith("tfq"):
        pytest.skip("it is chosen by policy")
    assert 0 < cost(3, 1) < cost(3, 100) < cost(8, 100)


def test_it_refuses_what_is_too_wide_before_allocating(engine):
    wide = cirq.Circuit(cirq.H.on_each(cirq.LineQubit.range(40)))
    with pytest.raises(LimitError, match="40"):
        qhw.probabilities(wide, engine=engine)
