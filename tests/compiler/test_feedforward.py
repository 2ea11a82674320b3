"""Compiling dynamic circuits, and moving measurements to the end."""

import json

import cirq
import numpy as np
import pytest
from dynamic_circuits import chip, exact_probabilities, random_dynamic

import qhw
from qhw.circuit.dynamic import lower_any
from qhw.compiler import stored
from qhw.compiler.feedforward import Hold, held
from qhw.core.errors import InputError

a, b, c = cirq.LineQubit.range(3)
IDEAL = qhw.Noise(scale=0)
STATIC = qhw.what_if_device("line", 4)
FEEDBACK = cirq.Circuit(cirq.H(a), cirq.measure(a, key="m"), cirq.X(b).with_classical_controls("m"))
CHIPS = [chip(), chip(one_qubit_gates=("sx", "x"), two_qubit_gate="ecr"), chip(two_qubit_gate="zz")]


def through_json(data):
    return json.loads(json.dumps(data))


@pytest.mark.parametrize("seed", range(12))
def test_random_circuits_keep_their_result_in_every_form(seed):
    circuit, device = random_dynamic(seed, steps=12), CHIPS[seed % 3]
    wanted = exact_probabilities(circuit)
    compiled = qhw.compile(circuit, device, twirling=seed % 2)
    as_is = qhw.compile(compiled.circuit, device, as_is=True)
    loaded = stored.compiled_from_data(through_json(stored.compiled_to_data(compiled)))
    for form in (compiled, as_is, loaded):
        np.testing.assert_allclose(qhw.probabilities(form, noise=IDEAL).value, wanted, atol=1e-5)
    plain = stored.circuit_from_data(through_json(stored.circuit_to_data(circuit)))
    np.testing.assert_allclose(qhw.probabilities(plain).value, wanted, atol=1e-5)


def test_the_native_circuit_does_the_same_in_cirq():
    circuit = random_dynamic(3, width=3, steps=10)
    compiled = qhw.compile(circuit, chip(3))
    assert "measure" in compiled.gate_counts
    chip(3).to_cirq().validate_circuit(compiled.circuit)
    found = exact_probabilities(compiled.circuit)
    np.testing.assert_allclose(found, exact_probabilities(circuit), atol=1e-6)


@pytest.mark.parametrize("pair", [(3, 4), (4, 3)])
def test_a_use_of_a_bit_stays_after_its_measurement_through_a_swap(pair):
    line = cirq.LineQubit.range(5)
    source, target = (line[at] for at in pair)
    circuit = cirq.Circuit.from_moments(
        cirq.X(line[0]),
        *[cirq.CNOT(line[at], line[(at + 1) % 3]) for at in range(3)],
        cirq.measure(line[2], key="m"),
        cirq.SWAP(source, target),
        cirq.X(target).with_classical_controls("m"),
        cirq.CNOT(target, line[1]),
        cirq.measure(line[1], target, key="z"),
    )
    [reading, use] = [op for op in held(lower_any(circuit), chip())[0].ops if isinstance(op, Hold)]
    assert set(reading.qubits) == {2, *pair}
    assert use.qubits == pair[1:]
    found = qhw.probabilities(qhw.compile(circuit, chip()), noise=IDEAL).value
    np.testing.assert_allclose(found, exact_probabilities(circuit), atol=1e-5)


@pytest.mark.parametrize(
    "ops",
    [
        [cirq.reset(a), cirq.H(a), cirq.CNOT(a, b), cirq.measure(a, b)],
        [cirq.ry(1)(a), cirq.measure(a, key="0"), cirq.SWAP(a, b), cirq.X(a), cirq.measure(a)],
        [cirq.ry(1)(a), cirq.measure(a), cirq.T(a), cirq.CNOT(a, b), cirq.measure(b)],
        [cirq.ry(1)(a), cirq.measure(a), cirq.X(a), cirq.reset(a)],
    ],
)
def test_what_need_not_be_dynamic_runs_on_any_device(ops):
    circuit = cirq.Circuit(ops)
    found = qhw.probabilities(qhw.compile(circuit, STATIC), noise=IDEAL).value
    np.testing.assert_allclose(found, exact_probabilities(circuit), atol=1e-6)


def test_an_observable_that_moving_a_measurement_would_change_is_refused():
    circuit = cirq.Circuit(cirq.H(a), cirq.measure(a), cirq.H(a))
    compiled = qhw.compile(circuit, chip())
    loaded = stored.compiled_from_data(through_json(stored.compiled_to_data(compiled)))
    for form in (compiled, loaded):
        with pytest.raises(InputError, match="Compile with observables="):
            qhw.expectations(form, cirq.X(a))
    compiled = qhw.compile(circuit, chip(), observables=cirq.X(a))
    assert qhw.expectations(compiled, cirq.X(a), noise=IDEAL).value == pytest.approx(0, abs=1e-6)


def test_check_names_each_feature_that_a_device_lacks():
    circuit = FEEDBACK + cirq.Circuit(cirq.reset(a), cirq.CNOT(b, a), cirq.measure(a, key="z"))
    assert len(qhw.check(circuit, STATIC).reasons) == 3
    [reason] = qhw.check(circuit, "google-willow").reasons
    assert "conditions a gate" in reason
    names = ["ibm-kingston", "ibm-miami", "ionq-forte", "iqm-garnet", "quantinuum-h2"]
    assert [qhw.check(circuit, name).fits for name in names] == [True, False, False, True, True]


def test_the_time_and_the_estimate_count_the_measurement_and_the_feedback():
    compiled = qhw.compile(FEEDBACK + cirq.measure(b), chip(one_qubit_error=0, readout_error=0.1))
    assert compiled.duration_ns == 25 + 1000 + 500 + 25 + 1000
    assert compiled.estimated_success == pytest.approx(0.9**2)


def test_block_mode_refuses_by_name():
    with pytest.raises(InputError, match="blocks=True takes no mid-circuit"):
        qhw.compile(cirq.Circuit(cirq.X(a), cirq.reset(a)), chip(), blocks=True)


@pytest.mark.parametrize(
    ("op", "words"),
    [
        (["if", [0], [[7, True]], "rz", [1.0]], "measured before"),
        (["measure", [0], [0]], "one new bit"),
        (["measure", [0], ["x"]], "one new bit"),
    ],
)
def test_a_damaged_saved_circuit_is_refused(op, words):
    data = through_json(stored.compiled_to_data(qhw.compile(FEEDBACK, chip(2))))
    with pytest.raises(InputError, match=words):
        stored.compiled_from_data(data | {"ops": [*data["ops"], op]})
