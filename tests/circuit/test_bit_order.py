"""Bits are ordered by key, a QASM file's by classical bit, and a saved circuit's as it was saved."""

import json
from pathlib import Path

import cirq
import numpy as np
import pytest
from qiskit import qasm3
from qiskit.quantum_info import Statevector

import qhw
from qhw.compiler import stored

a, b, c = cirq.LineQubit.range(3)
PERFECT = qhw.what_if_device("line", 3, one_qubit_error=0, two_qubit_error=0, readout_error=0)
PREPARE = cirq.Circuit(cirq.Y(a), cirq.CNOT(a, c))  # a, b, c = 1, 0, 1; b has the fewest gates
# Written by the first release, which ordered PREPARE's separate measurements by moment: b, a, c.
SAVED = json.loads((Path(__file__).parents[1] / "fixtures" / "bit-order-1.json").read_text())


def assert_bits_everywhere(circuit, bits):
    compiled = qhw.compile(circuit, PERFECT)
    again = qhw.compile(compiled.circuit, PERFECT, as_is=True)
    saved = stored.circuit_from_data(json.loads(json.dumps(stored.circuit_to_data(circuit))))
    for target in (circuit, compiled, again, saved):
        assert qhw.sample(target, 1).tolist() == [bits]
        assert qhw.sample(target, 1, sampler=cirq.Simulator()).tolist() == [bits]
    written = qasm3.loads(compiled.to_qasm())
    read = {
        written.find_bit(item.clbits[0]).index: written.find_bit(item.qubits[0]).index
        for item in written.data
        if item.name == "measure"
    }
    state = Statevector(written.remove_final_measurements(inplace=False))
    assert [round(state.probabilities([read[bit]])[1]) for bit in range(len(bits))] == bits


@pytest.mark.parametrize(
    ("measurements", "bits"),
    [
        (cirq.measure_each(a, b, c), [1, 0, 1]),
        ([cirq.measure(b, key="m10"), cirq.measure(a, key="m2")], [1, 0]),
        ([cirq.measure(c, b, key="z"), cirq.measure(a, key="y")], [1, 1, 0]),
        (cirq.CircuitOperation(cirq.FrozenCircuit(cirq.measure_each(b, a))), [1, 0]),
    ],
)
def test_separate_measurements_are_ordered_by_key(measurements, bits):
    circuit = PREPARE.copy()
    circuit.append(measurements)
    assert_bits_everywhere(circuit, bits)


def test_a_repeated_key_is_ordered_by_qubit_and_refused_for_a_sampler():
    circuit = cirq.Circuit(PREPARE.all_operations(), [cirq.measure(q, key="m") for q in (a, b, c)])
    assert qhw.sample(circuit, 1).tolist() == [[1, 0, 1]]
    with pytest.raises(ValueError, match="share a key"):
        qhw.sample(circuit, 1, sampler=cirq.Simulator())


@pytest.mark.parametrize(
    "text",
    [
        'OPENQASM 2.0; include "qelib1.inc"; qreg q[3]; creg w[2]; creg m[1]; x q[1];'
        "measure q[0] -> m[0]; measure q[2] -> w[1]; measure q[1] -> w[0];",
        'OPENQASM 3.0; include "stdgates.inc"; qubit[3] q; bit w; bit[2] a; x q[2];'
        "a[0] = measure q[0]; a[1] = measure q[1]; w = measure q[2];",
    ],
)
def test_a_qasm_files_bits_follow_its_declarations(tmp_path, text):
    (tmp_path / "c.qasm").write_text(text)
    circuit = qhw.read_circuit(tmp_path / "c.qasm")
    assert_bits_everywhere(circuit, [1, 0, 0])
    (tmp_path / "c.json").write_text(qhw.compile(circuit, PERFECT).to_json())
    assert qhw.sample(qhw.read_circuit(tmp_path / "c.json"), 1).tolist() == [[1, 0, 0]]


def test_a_circuit_saved_by_the_first_release_keeps_its_order():
    circuit = stored.circuit_from_data(SAVED["circuit"])
    assert SAVED["bits"] == [0, 1, 1]
    assert_bits_everywhere(cirq.resolve_parameters(circuit, {"x": 0}), SAVED["bits"])
    compiled = stored.compiled_from_data(SAVED["job"]["compiled"])
    for sampler in (None, cirq.Simulator()):
        assert qhw.sample(compiled, 1, {"x": 0}, sampler=sampler).tolist() == [SAVED["bits"]]


def test_a_job_exported_by_the_first_release_keeps_its_order(tmp_path):
    (tmp_path / "job.json").write_text(json.dumps(SAVED["job"]))
    found = qhw.hardware.measured_values(tmp_path, [{"011": 100}], "cirq")
    assert found.value.argmax() == 0b011


@pytest.mark.tensorflow
@pytest.mark.portable
def test_a_layer_saved_by_the_first_release_keeps_its_order():
    layer = qhw.training.QuantumLayer.from_config(SAVED["layer"])
    resaved = type(layer).from_config(layer.get_config())
    for each in (layer, layer.on_device(PERFECT), resaved):
        assert np.argmax(each(np.zeros((1, 1)))) == 0b011
