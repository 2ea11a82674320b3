"""Files as other tools write them, against what those tools say that they do."""

import math
import subprocess
import sys
from pathlib import Path

import cirq
import numpy as np
import pytest
import sympy
from qasm_texts import V2, V3, assert_does, probabilities, read
from qiskit import QuantumCircuit, qasm2, qasm3
from qiskit.circuit import Gate, ParameterVector
from qiskit.circuit.library import get_standard_gate_name_mapping, zz_feature_map
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import Operator

import qhw

FIXTURES = Path(__file__).parents[2] / "fixtures" / "qasm"
STANDARD = [
    gate.base_class(*[0.3, -1.1, 0.7, 1.9][: len(gate.params)])
    for gate in get_standard_gate_name_mapping().values()
    if isinstance(gate, Gate) and gate.num_qubits
]


@pytest.mark.parametrize("name", ["braket", "pytket-qelib1", "pytket-hqslib1"])
def test_a_file_with_all_of_a_tools_gates_gives_that_tools_state(name):
    path = FIXTURES / f"{name}.qasm"
    wanted = np.array([complex(z) for z in path.read_text().splitlines()[1].split()[1:]])
    circuit = qhw.read_circuit(path)
    found = circuit.final_state_vector(ignore_terminal_measurements=True, dtype=np.complex128)
    cirq.testing.assert_allclose_up_to_global_phase(found, wanted, atol=1e-7)
    np.testing.assert_allclose(qhw.probabilities(circuit).value, abs(wanted) ** 2, atol=1e-5)


def test_pytkets_conditions_and_their_scratch_bits():
    first, second = math.sin(0.15 * math.pi) ** 2, math.sin(0.3 * math.pi) ** 2
    wanted = np.zeros((2, 2, 2))  # d, m[0], m[1]
    wanted[0, 0, 0], wanted[0, 1, 1] = (1 - first) * (1 - second), first * second
    wanted[1, 1, 0], wanted[:, 0, 1] = first * (1 - second), (1 - first) * second / 2
    found = qhw.probabilities(qhw.read_circuit(FIXTURES / "pytket-conditions.qasm")).value
    np.testing.assert_allclose(found, wanted.ravel(), atol=1e-6)


@pytest.mark.parametrize("gate", STANDARD, ids=lambda gate: gate.name)
def test_each_of_qiskits_gates_keeps_its_phase_under_modifiers(gate):
    matrix, width = Operator(gate).reverse_qargs().data, gate.num_qubits
    call = f"{gate.name}({', '.join(map(str, gate.params))}) "
    call += ", ".join(f"q[{at}]" for at in range(width + 1))
    circuit = read(f"{V3}qubit[{width + 1}] q; ctrl @ {call}; inv @ negctrl @ pow(2) @ {call};")
    assert_does(circuit, cirq.block_diag(np.linalg.matrix_power(matrix, -2), matrix))


@pytest.mark.parametrize("writer", [qasm2, qasm3])
@pytest.mark.parametrize("seed", range(4))
def test_qiskits_random_circuits(writer, seed):
    source = random_circuit(4, 5, seed=seed)
    assert_does(read(writer.dumps(source)), source)


def test_qiskits_parameters_keep_their_names_through_expressions_and_export():
    x, theta = ParameterVector("x", 2), ParameterVector("θ", 12)
    source = zz_feature_map(2, reps=1).assign_parameters(x)
    for at, angle in enumerate([theta[0].sin() / 3, 2 ** theta[2], -(theta[11] ** 2), abs(x[0])]):
        source.r(angle, 1 / theta[2], at % 2)
    values = dict(zip(source.parameters, [-0.4, 1.3, 0.7, 0.9, -1.6], strict=True))
    named = {parameter.name: value for parameter, value in values.items()}
    circuit = read(qasm3.dumps(source))
    assert_does(cirq.resolve_parameters(circuit, named), source.assign_parameters(values))
    turn = read(V3 + "input float _θ_10_; qubit q; ry(_θ_10_) q;")
    again = qhw.compile(turn, "ibm-manila").to_qasm()
    assert probabilities(again, {"θ[10]": 1.0})[1] == pytest.approx(math.sin(0.5) ** 2, abs=1e-6)


@pytest.mark.parametrize("version", ["2.0", "3.0"])
def test_cirqs_export(version):
    a, b, c = cirq.LineQubit.range(3)
    source = cirq.testing.random_circuit(3, 6, 1, random_state=1)
    source = source.transform_qubits(dict(zip(sorted(source.all_qubits()), (a, b, c), strict=True)))
    source.append(
        [cirq.X(a) ** -0.5, cirq.FSimGate(1, 2)(a, c), cirq.CCZ(a, b, c), cirq.H(b) ** 0.3]
    )
    assert_does(read(source.to_qasm(version=version)), source.unitary())
    flipped = cirq.Circuit(cirq.X(b), cirq.measure(a, b, key="m", invert_mask=(True,)))
    assert probabilities(flipped.to_qasm(version=version))[3] == pytest.approx(1)


@pytest.mark.slow
def test_pennylanes_export():
    qml = pytest.importorskip("pennylane", minversion="0.44")
    gates = [qml.Rot(1.0, 2.0, 3.0, 0), qml.GlobalPhase(0.3), qml.IsingXY(0.4, [0, 1])]
    tape = qml.tape.QuantumScript([*gates, qml.CRot(0.2, 0.5, 0.9, [1, 0]), qml.SX(1)])
    assert_does(read(qml.to_openqasm(tape, precision=15)), qml.matrix(tape, wire_order=[0, 1]))


@pytest.mark.parametrize("phase", ["gphase(0.3);", "gphase(0.3) q[0], q[1];"])
def test_a_phase_in_version_2_changes_nothing(phase):
    assert_does(read(f"{V2}qreg q[2]; h q[0]; {phase}"), np.kron(cirq.unitary(cirq.H), np.eye(2)))


def test_brakets_noise_is_part_of_the_circuit_and_its_result_types_are_not():
    found = probabilities(
        "OPENQASM 3.0;\nqubit[2] q;\nx q[1];\n#pragma braket noise bit_flip(0.1) q[0]\n"
        "#pragma braket noise generalized_amplitude_damping(0.5, 0.4) q[1]\n"
        "#pragma braket result probability all"
    )
    np.testing.assert_allclose(found, np.kron([0.9, 0.1], [0.2, 0.8]), atol=1e-6)


def test_brakets_feedforward_on_iqm():
    text = "bit[1] c; prx(1.0, 0) $1; measure_ff(7) $1; cc_prx(pi, 0, 7) $2; c[0] = measure $2;"
    np.testing.assert_allclose(probabilities(text)[1], math.sin(0.5) ** 2, atol=1e-6)


@pytest.mark.parametrize(
    ("route", "device"),
    [
        ("ibm", "ibm-kingston"),
        ("iqm", "iqm-garnet"),
        ("braket", "iqm-garnet"),
        ("braket", "ionq-forte"),
        ("quantinuum", "quantinuum-h2"),
    ],
)
def test_each_route_reads_back_as_the_same_native_circuit(route, device):
    a, b, c = cirq.LineQubit.range(3)
    circuit = cirq.Circuit(cirq.ry(0.7)(a), cirq.CNOT(a, b), cirq.CNOT(b, c), cirq.rx(0.4)(c))
    compiled = qhw.compile(circuit + cirq.measure(c, a, b), device)
    again = qhw.compile(read(compiled.export(route)), device, as_is=True)
    assert (again.touched, again.two_qubit_count) == (compiled.touched, compiled.two_qubit_count)
    found, wanted = (qhw.probabilities(one).value for one in (again, compiled))
    np.testing.assert_allclose(found, wanted, atol=1e-4)


def test_merged_symbols_read_back():
    qubit, (u, v) = cirq.LineQubit(0), sympy.symbols("u v")
    circuit = cirq.Circuit(cirq.rx(u)(qubit), cirq.ry(v)(qubit), cirq.rx(v)(qubit))
    text = qhw.compile(circuit, "ibm-manila", merge_symbols=True).to_qasm()
    assert "arctan" in text
    values = {"u": 0.4, "v": -2.1}
    wanted = qhw.probabilities(circuit, values).value
    np.testing.assert_allclose(probabilities(text, values), wanted, atol=1e-6)


def test_a_vendors_gate_stays_native_with_a_symbol_in_it():
    text = "input float w; gate r(t, p) a { rz(-p) a; rx(t) a; rz(p) a; } r(w, 0.3) $1;"
    assert qhw.compile(read(V3 + text), "iqm-garnet", as_is=True).gate_counts == {"phased_x": 1}


def test_a_definition_that_only_shares_a_name_is_followed():
    in_turns = read(V3 + "gate gpi2(t) a { r(pi / 2, 2 * pi * t) a; } qubit q; gpi2(0.1) q;")
    source = QuantumCircuit(1)
    source.r(math.pi / 2, 0.2 * math.pi, 0)
    assert_does(in_turns, source)
    shifted = read(V3 + "gate z a { rz(pi) a; } qubit[2] q; ctrl @ z q[0], q[1];")
    assert_does(shifted, np.diag([1, 1, -1j, 1j]))


@pytest.mark.slow
def test_reading_loads_no_qiskit():
    code = f"import qhw, sys; qhw.read_circuit({str(FIXTURES / 'braket.qasm')!r})\n"
    subprocess.run([sys.executable, "-c", code + "assert 'qiskit' not in sys.modules"], check=True)
