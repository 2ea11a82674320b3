"""Circuits that measure, reset and branch on their way, simulated as written."""

import cirq
import numpy as np
import pytest
import sympy
from dynamic_circuits import exact_expectation, exact_probabilities, random_dynamic

import qhw
from qhw.core.errors import InputError, LimitError
from qhw.noise import program_of

a, b, c = cirq.LineQubit.range(3)
TELEPORT = cirq.Circuit(
    [cirq.ry(0.9)(a), cirq.rz(0.4)(a), cirq.H(b), cirq.CNOT(b, c), cirq.CNOT(a, b), cirq.H(a)],
    [cirq.measure(a, key="z"), cirq.measure(b, key="x")],
    [cirq.X(c).with_classical_controls("x"), cirq.Z(c).with_classical_controls("z")],
)


@pytest.mark.parametrize("seed", range(20))
def test_random_circuits_match_cirqs_channels(seed):
    circuit = random_dynamic(seed)
    found = qhw.probabilities(circuit).value
    np.testing.assert_allclose(found, exact_probabilities(circuit), atol=1e-5)


@pytest.mark.parametrize("seed", range(6))
def test_observables_see_the_state_after_all_of_it(seed):
    circuit = random_dynamic(seed)[:-1]
    circuit += cirq.ry(0.3).on_each(cirq.LineQubit.range(4))
    observable = cirq.X(a) * cirq.Z(b) + cirq.Y(c) + cirq.Z(a)
    found = qhw.expectations(circuit, observable).value
    assert found == pytest.approx(exact_expectation(circuit, observable), abs=1e-5)


def test_teleportation_matches_cirqs_density_matrix():
    circuit = TELEPORT + cirq.amplitude_damp(0.2)(c).with_classical_controls("x")
    quantum = cirq.drop_terminal_measurements(cirq.defer_measurements(TELEPORT))
    simulator = cirq.DensityMatrixSimulator()
    wanted = simulator.simulate_expectation_values(quantum, [cirq.X(c), cirq.Z(c)])
    found = qhw.expectations(TELEPORT, [cirq.X(c), cirq.Z(c)]).value
    np.testing.assert_allclose(found, np.real(wanted), atol=1e-5)
    damped = qhw.expectations(circuit, cirq.Z(c)).value
    assert damped == pytest.approx(np.cos(0.9) + 0.1 * (1 - np.cos(0.9)), abs=1e-5)


def test_a_measurement_dephases_and_a_reset_clears():
    measured = cirq.Circuit(cirq.H(a), cirq.measure(a), cirq.H(a))
    assert qhw.expectations(measured, cirq.Z(a)).value == pytest.approx(0, abs=1e-6)
    assert qhw.expectations(measured + cirq.reset(a), cirq.Z(a)).value == pytest.approx(1)


def test_a_repeated_key_gives_each_reading_and_conditions_on_the_one_named():
    first = cirq.KeyCondition(cirq.MeasurementKey("m"), index=0)
    circuit = cirq.Circuit(
        [cirq.X(a), cirq.measure(a, key="m"), cirq.X(a), cirq.measure(a, key="m")],
        [cirq.X(b).with_classical_controls(first), cirq.X(c).with_classical_controls("m")],
        cirq.measure(b, c, key="z"),
    )
    assert qhw.sample(circuit, 1).tolist() == [[1, 0, 1, 0]]


def test_subcircuits_keep_their_own_keys_and_take_conditions():
    clear = cirq.FrozenCircuit(
        cirq.H(a), cirq.measure(a, key="m"), cirq.X(a).with_classical_controls("m")
    )
    flips = cirq.CircuitOperation(cirq.FrozenCircuit(cirq.X(b), cirq.CNOT(b, c)))
    circuit = cirq.Circuit(
        cirq.CircuitOperation(clear, repetitions=2, use_repetition_ids=True),
        [cirq.X(a), cirq.measure(a, key="one"), flips.with_classical_controls("one")],
    )
    found = qhw.expectations(circuit, [cirq.Z(a), cirq.Z(c)]).value
    np.testing.assert_allclose(found, [-1, -1], atol=1e-6)


def test_bits_take_few_wires():
    assert len(program_of(TELEPORT + cirq.measure(c)).wires) == 3
    rounds = cirq.Circuit(
        [cirq.H(a), cirq.measure(a, key=f"m{k}"), cirq.CNOT(a, b).with_classical_controls(f"m{k}")]
        for k in range(30)
    )
    found = qhw.expectations(rounds, cirq.Z(b))
    assert found.value == pytest.approx(0, abs=1e-6)
    assert not found.stderr


def test_a_leading_reset_leaves_a_circuit_unitary():
    assert program_of(cirq.Circuit(cirq.H(b), cirq.reset(a), cirq.CNOT(b, a))).is_unitary


def looped():
    body = cirq.FrozenCircuit(cirq.H(a), cirq.measure(a, key="m"))
    until = cirq.KeyCondition(cirq.MeasurementKey("m"))
    return cirq.CircuitOperation(body, use_repetition_ids=False, repeat_until=until)


@pytest.mark.parametrize(
    ("last", "error", "words"),
    [
        (looped(), InputError, "no loop without a bound"),
        (cirq.reset(b).with_classical_controls("w"), InputError, "conditions only gates"),
        (cirq.X(b).with_classical_controls("other"), InputError, "other, which is not measured"),
        (cirq.X(b).with_classical_controls(sympy.Symbol("w") > 5), LimitError, "reads 11 bits"),
    ],
)
def test_what_cannot_run_is_refused_by_name(last, error, words):
    circuit = cirq.Circuit(cirq.measure(*cirq.LineQubit.range(11), key="w"), last)
    with pytest.raises(error, match=words):
        qhw.probabilities(circuit)
