"""OpenQASM and Cirq's JSON, in and out, against Qiskit and cirq-google."""

import json

import cirq
import cirq_google
import numpy as np
import pytest
import sympy
from helpers import GATE_SETS, device_with, random_circuit, random_values
from qiskit import QuantumCircuit, qasm2, qasm3
from qiskit.circuit import Gate, Parameter
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.quantum_info import Operator, Statevector
from qiskit_ibm_runtime import fake_provider

import qhw
from qhw.core.errors import InputError, LimitError

STANDARD = {
    name: gate
    for name, gate in get_standard_gate_name_mapping().items()
    if isinstance(gate, Gate) and gate.num_qubits
}
HEADER = 'OPENQASM 2.0;\ninclude "qelib1.inc";\n'
HEADER_3 = 'OPENQASM 3.0;\ninclude "stdgates.inc";\n'


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "circuit.qasm").write_text(text)
        return qhw.read_circuit(tmp_path / "circuit.qasm")

    return read


def assert_same_unitary(circuit, source):
    found = circuit.unitary(cirq.LineQubit.range(source.num_qubits))
    wanted = Operator(source).reverse_qargs().data
    cirq.testing.assert_allclose_up_to_global_phase(found, wanted, atol=1e-7)


@pytest.mark.parametrize("writer", [qasm2, qasm3])
@pytest.mark.parametrize("name", STANDARD)
def test_each_standard_gate_has_its_matrix(read, name, writer):
    gate = STANDARD[name]
    source = QuantumCircuit(gate.num_qubits)
    angles = [0.3, -1.1, 0.7, 1.9][: len(gate.params)]
    source.append(gate.base_class(*angles), range(gate.num_qubits)[::-1])
    assert_same_unitary(read(writer.dumps(source)), source)


def test_inputs_become_symbols(read):
    a, b = Parameter("alpha"), Parameter("beta")
    source = QuantumCircuit(2)
    source.ry(2 * a + 0.1, 0)
    source.crx(a * b, 0, 1)
    source.rzz(b, 0, 1)
    source.u(a, b, 0.2, 1)
    source.cu(a, b, 0.3, a, 1, 0)
    circuit = cirq.resolve_parameters(read(qasm3.dumps(source)), {"alpha": 0.4, "beta": -1.2})
    assert_same_unitary(circuit, source.assign_parameters({a: 0.4, b: -1.2}))


def test_registers_keep_their_declared_order_and_unused_qubits_stay(read):
    circuit = read(HEADER + "qreg w[2]; qreg a[1]; gate flip b { x b; } flip a[0]; barrier w, a;")
    assert qhw.probabilities(circuit).value.round(6).tolist() == [0, 1, 0, 0, 0, 0, 0, 0]


def test_results_follow_the_classical_bits(read):
    text = "qreg q[3]; creg c[2]; x q[0]; measure q[0] -> c[1]; measure q[2] -> c[0];"
    assert qhw.sample(read(HEADER + text), 1).tolist() == [[0, 1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            HEADER_3 + "qubit q; bit c; while (!c) { h q; c = measure q; }",
            "unsupported: a while loop",
        ),
        (HEADER + "qreg q[1]; creg c[1]; measure q -> c; if (c==1) reset q;", "reset .* within"),
        (HEADER + "qreg q[1]; opaque magic a; magic q[0];", "magic is opaque"),
        (HEADER + "qreg q[1]; h q[0", "not valid OpenQASM"),
        (HEADER_3 + "qubit[2] q;\nh q[0]\ncx q[0], q[1];", "line"),
        (HEADER, "empty"),
        ("", "empty"),
        ("a,b\n1,2\n", "neither OpenQASM nor"),
        ('{"a": 1}', "not a circuit"),
    ],
)
def test_what_cannot_run_is_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_huge_circuits_are_refused_before_they_are_expanded(read):
    nested = "".join(f"gate g{n + 1} a {{ g{n} a; g{n} a; }}\n" for n in range(40))
    for text in ("qreg q[100000000];", f"gate g0 a {{ h a; }}\n{nested}qreg q[1]; g40 q[0];"):
        with pytest.raises(LimitError):
            read(HEADER + text)


def test_cirq_json_loads_circuits_and_no_text_as_code(read):
    a, b = cirq.GridQubit.rect(1, 2)
    turn = cirq.ControlledGate(cirq.rx(2 * sympy.Symbol("t")))
    circuit = cirq.Circuit(cirq.H(a), turn(a, b), cirq.measure(a, b))
    assert read(cirq.to_json(circuit)) == circuit
    data = json.loads(cirq.to_json(cirq.Circuit(cirq.X(a) ** 0.5)))
    power = {"cirq_type": "sympy.Add", "args": ["1 + 1", 1]}
    data["moments"][0]["operations"][0]["gate"]["exponent"] = power
    with pytest.raises(InputError, match="holds text"):
        read(json.dumps(data))


def test_qasmbench_gives_qiskits_probabilities(shared_data):
    for path in sorted((shared_data / "qasmbench").glob("*.qasm")):
        if path.stem in ("qec_sm_n5", "shor_n5"):  # dynamic, and so held against Aer instead
            continue
        circuit = qhw.read_circuit(path)
        source = QuantumCircuit.from_qasm_file(path)
        measured = sorted(
            (source.find_bit(item.clbits[0]).index, source.find_bit(item.qubits[0]).index)
            for item in source.data
            if item.name == "measure"
        )
        state = Statevector(source.remove_final_measurements(inplace=False))
        wanted = state.probabilities([qubit for _, qubit in reversed(measured)])
        np.testing.assert_allclose(qhw.probabilities(circuit).value, wanted, atol=2e-5)


@pytest.mark.parametrize("gate", GATE_SETS)
@pytest.mark.parametrize("version", [2, 3])
def test_written_qasm_means_the_same_to_qiskit_and_is_native_when_read_back(read, gate, version):
    circuit = random_circuit(5, width=3, gates=7, symbolic=False)
    circuit.append(cirq.measure(*cirq.LineQubit.range(3)[::-1]))
    device = device_with(gate, qubits=3)
    compiled = qhw.compile(circuit, device)
    text = compiled.to_qasm(version)
    source = qasm3.loads(text) if version == 3 else QuantumCircuit.from_qasm_str(text)
    order = [
        source.find_bit(item.qubits[0]).index for item in source.data if item.name == "measure"
    ]
    found = Statevector(source.remove_final_measurements(inplace=False)).probabilities(order[::-1])
    np.testing.assert_allclose(found, qhw.probabilities(circuit).value, atol=1e-5)
    again = qhw.compile(read(text), device, as_is=True)
    assert again.two_qubit_count == compiled.two_qubit_count


def test_written_qasm_keeps_symbols(read):
    a, b = cirq.LineQubit.range(2)
    x, y = sympy.symbols("x theta[1]")
    circuit = cirq.Circuit(cirq.ry(x * y)(a), cirq.H(b), cirq.ZZ(a, b) ** (x + 0.2), cirq.H(b))
    again = read(qhw.compile(circuit, "ibm-manila").to_qasm())
    found = qhw.probabilities(again, {"x_": 0.3, "theta[1]": 2.0}).value
    np.testing.assert_allclose(found, qhw.probabilities(circuit, {x: 0.3, y: 2.0}).value, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "backend"),
    [
        ("ibm-manila", "FakeManilaV2"),
        ("ibm-hanoi", "FakeHanoiV2"),
        ("ibm-sherbrooke", "FakeSherbrooke"),
        ("ibm-kingston", "FakeKingston"),
        ("ibm-miami", "FakeMiami"),
    ],
)
def test_output_for_ibm_is_valid_for_the_backends_target(name, backend):
    target = getattr(fake_provider, backend)().target
    source = qasm3.loads(qhw.compile(random_circuit(1, symbolic=False), name).to_qasm())
    assert source.size() > 20
    for item in source.data:
        qubits = tuple(source.find_bit(qubit).index for qubit in item.qubits)
        assert item.name == "barrier" or target.instruction_supported(item.name, qubits)


@pytest.mark.parametrize("processor", ["rainbow", "weber", "willow_pink"])
def test_output_for_google_passes_its_validation(processor):
    factory = cirq_google.engine.virtual_engine_factory
    if processor not in factory.MOST_RECENT_TEMPLATES:
        pytest.skip("this cirq-google does not know the processor")
    circuit = random_circuit(2, gates=8)
    circuit += qhw.barrier(*circuit.all_qubits()), cirq.measure(*sorted(circuit.all_qubits()))
    compiled = qhw.compile(circuit, "google-" + processor.removesuffix("_pink"))
    native = cirq.resolve_parameters(compiled.circuit, random_values(circuit, 0))
    assert compiled.two_qubit_count
    factory.create_device_from_processor_id(processor).validate_circuit(native)


def test_a_compiled_circuit_runs_on_googles_virtual_engine():
    a, b, c = cirq.LineQubit.range(3)
    turn = cirq.ry(sympy.Symbol("t"))
    circuit = cirq.Circuit(turn(a), cirq.CNOT(a, b), cirq.CNOT(b, c), cirq.CNOT(a, c), cirq.X(c))
    engine = cirq_google.engine.create_noiseless_virtual_engine_from_latest_templates()
    compiled = qhw.compile(circuit, "google-rainbow")
    bits = qhw.sample(compiled, 20, {"t": [0, np.pi]}, sampler=engine.get_sampler("rainbow"))
    assert bits.tolist() == [[[0, 0, 1]] * 20, [[1, 1, 1]] * 20]
