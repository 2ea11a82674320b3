import math

import cirq
import numpy as np
import pytest
from qiskit import QuantumCircuit, qasm3
from qiskit.circuit.library import efficient_su2
from qiskit.quantum_info import Operator

import qhw
from qhw.circuit.ops import Wait
from qhw.core.errors import InputError, LimitError

V2 = 'OPENQASM 2.0;\ninclude "qelib1.inc";\n'
V3 = 'OPENQASM 3.0;\ninclude "stdgates.inc";\n'
TILT = "gate tilt(theta, phi) a { ry(theta) a; rz(phi) a; }\n"


@pytest.fixture
def read(tmp_path):
    def read(text, **includes):
        for name, content in includes.items():
            (tmp_path / f"{name}.inc").write_text(content)
        (tmp_path / "circuit.qasm").write_text(text)
        return qhw.read_circuit(tmp_path / "circuit.qasm")

    return read


def tilt(theta, phi):
    return cirq.unitary(cirq.rz(phi)) @ cirq.unitary(cirq.ry(theta))


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("qubit q; tilt(2.0, 0.5) q;", tilt(2, 0.5)),
        ("gate g(x, t, b) a { tilt(x, b) a; x a; x a; } qubit q; g(2.0, 9, 0.5) q;", tilt(2, 0.5)),
        ("gate g(phi, theta) a { tilt(phi, theta) a; } qubit q; g(2.0, 0.5) q;", tilt(2, 0.5)),
        ("input float phi; input float theta; qubit q; tilt(phi, theta) q;", tilt(0.7, 0.2)),
        ("qubit q; inv @ tilt(2.0, 0.5) q;", tilt(2, 0.5).conj().T),
        ("qubit q; pow(2) @ tilt(2.0, 0.5) q;", tilt(2, 0.5) @ tilt(2, 0.5)),
        ("qubit q; for int i in [1:2] { tilt(i, 0.5) q; }", tilt(2, 0.5) @ tilt(1, 0.5)),
        ("qubit[2] q; ctrl @ tilt(2.0, 0.5) q[0], q[1];", cirq.block_diag(np.eye(2), tilt(2, 0.5))),
    ],
)
def test_arguments_are_bound_in_declared_order(read, text, wanted):
    circuit = cirq.resolve_parameters(read(V3 + TILT + text), {"phi": 0.7, "theta": 0.2})
    cirq.testing.assert_allclose_up_to_global_phase(circuit.unitary(), wanted, atol=1e-7)


@pytest.mark.parametrize("bound", [False, True])
def test_qiskits_export_of_a_wrapped_ansatz(read, bound):
    ansatz, source = efficient_su2(3, reps=1), QuantumCircuit(3)
    source.append(ansatz.to_gate(), range(3))
    values = np.random.default_rng(0).uniform(-3, 3, 12)
    wanted = source.assign_parameters(values)
    circuit = read(qasm3.dumps(wanted if bound else source))
    circuit = cirq.resolve_parameters(circuit, {f"θ[{k}]": v for k, v in enumerate(values)})
    matrix = Operator(wanted).reverse_qargs().data
    cirq.testing.assert_allclose_up_to_global_phase(circuit.unitary(), matrix, atol=1e-7)


@pytest.mark.parametrize(
    "text",
    [
        V3 + "sx $52; sx $53; cz $52, $53;",
        V3 + "qubit[156] q; sx q[52]; sx q[53]; barrier q; cz q[52], q[53];",
        V2 + "qreg q[156]; sx q[52]; sx q[53]; cz q[52], q[53];",
    ],
)
def test_an_unmeasured_native_file_pays_only_for_the_qubits_it_uses(read, text):
    found = qhw.check(read(text), "ibm-kingston", as_is=True)
    assert found.qubits == ("52", "53")
    assert found.estimated_success == pytest.approx(0.961, abs=1e-3)


@pytest.mark.parametrize("header", [V2, V3])
def test_as_is_keeps_identity_gates(read, header):
    text = header + "qreg q[1]; creg c[1]; x q[0];" + "id q[0];" * 100 + "measure q[0] -> c[0];"
    compiled = qhw.compile(read(text), "ibm-manila", as_is=True)
    assert compiled.gate_counts == {"id": 100, "x": 1}
    for version in (2, 3):
        assert compiled.to_qasm(version).count("\nid ") == 100
    assert "id" not in qhw.compile(read(text), "ibm-manila").gate_counts


def test_identity_gates_decay_as_in_aer(read):
    circuit = read(V3 + "qubit q; x q; for int i in [1:1000] { id q; }")
    compiled = qhw.compile(circuit, "ibm-manila", as_is=True)
    noise = qhw.Noise(without="readout", over_rotation=1e-9)
    aer = 0.7629  # NoiseModel.from_backend(FakeManilaV2()), without readout error
    assert qhw.probabilities(compiled, noise=noise).value[1] == pytest.approx(aer, abs=1e-4)
    mitigated = qhw.probabilities(compiled, noise=noise, mitigation="zne")
    assert mitigated.value[1] > aer


@pytest.mark.parametrize("inner", ["gate sx a { h a; }", 'include "deep.inc";'])
def test_an_included_gate_wins_over_qiskits(read, inner):
    text = V2 + 'include "own.inc"; qreg q[1]; sx q[0]; sx q[0];'
    circuit = read(text, own=inner, deep="gate sx a { h a; }")
    assert qhw.probabilities(circuit).value[0] == pytest.approx(1)


def test_a_file_that_includes_itself_is_refused(read):
    with pytest.raises(InputError, match="includes itself"):
        read(V2 + 'include "own.inc"; qreg q[1];', own='include "own.inc";')


def test_a_barrier_after_a_measurement_holds_for_the_other_qubits(read):
    text = "qreg q[2]; creg c[2]; measure q[0] -> c[0]; x q[1]; barrier q; x q[1];"
    compiled = qhw.compile(read(V2 + text + "measure q[1] -> c[1];"), "ibm-manila")
    assert compiled.gate_counts["x"] == 2
    assert sum(isinstance(op, Wait) for op in compiled.ops) == 1


@pytest.mark.parametrize("text", [V2 + "qreg q[1]; x q[N];", "OPENQASM 2.N; qreg q[1];"])
def test_a_number_past_64_bits_is_refused(read, text):
    with pytest.raises(InputError, match=r"too large|reads versions 2 and 3"):
        read(text.replace("[N]", f"[{10**40}]").replace(".N", f".{10**40}"))


def test_an_inputs_name_is_only_a_name(read):
    circuit = read(V3 + "input float E; input float lambda; qubit q; ry(2 * E * lambda) q;")
    found = qhw.probabilities(circuit, {"E": 0.5, "lambda": 2}).value[1]
    assert found == pytest.approx(math.sin(1) ** 2)


@pytest.mark.parametrize(
    "text",
    [
        V3 + "qubit[6_000] q;",
        V3 + "qubit[0xFFFFFFFFFF] q;",
        V3 + "qubit[3000 * 2] q;",
        V3 + "qubit q; bit[6_000] c;",
        V3 + "qubit[3000] q; qubit[3000] r;",
        V3 + "x $6000;",
        V3 + f"qubit q; for int i in [0:{10**40}] {{ x q; }}",
        V3
        + "gate g0 a { x a; }"
        + "".join(f"gate g{n + 1} a {{ g{n} a; g{n} a; }}" for n in range(40)),
        V2 + "qreg q[3000]; qreg r[3000];",
    ],
    ids=range(9),
)
def test_limits_hold_however_a_size_is_written(read, text):
    with pytest.raises(LimitError):
        read(text)
