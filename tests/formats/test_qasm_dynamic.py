"""Dynamic circuits in files, against what Qiskit and Aer make of the same text."""

import cirq
import numpy as np
import pytest
from dynamic_circuits import chip, exact_probabilities, random_dynamic
from qiskit import QuantumCircuit, qasm3

import qhw
from qhw.core.errors import InputError

HEADER_2 = 'OPENQASM 2.0; include "qelib1.inc"; '
HEADER_3 = 'OPENQASM 3.0; include "stdgates.inc"; '
IBM_LIKE = chip(one_qubit_gates=("sx", "x"))
SHOTS = 2000
BRANCHING = """qubit[3] q; bit[2] c; bit[1] d;
    ry(1.0) q[0]; ry(2.0) q[1]; c = measure q[0:1];
    if (c == 2) { x q[2]; } else { if (!c[0]) { h q[2]; } cx q[0], q[1]; }
    reset q[0]; d[0] = measure q[2];
    for int k in [0:1] { if (d[0]) { ry(0.7) q[0]; } }
    c[0] = measure q[0]; if (c[0]) x q[1]; c[1] = measure q[1];"""


@pytest.fixture
def read(tmp_path):
    def reading(text):
        (tmp_path / "circuit").write_text(text)
        return qhw.read_circuit(tmp_path / "circuit")

    return reading


def assert_aer_gives(probabilities, text):
    """On the first bits that the text declares, leaving out those that it never writes."""
    aer = pytest.importorskip("qiskit_aer")
    circuit = qasm3.loads(text) if "OPENQASM 3" in text else QuantumCircuit.from_qasm_str(text)
    simulator = aer.AerSimulator(seed_simulator=1, max_parallel_threads=1)
    circuit = circuit.decompose("syndrome")
    width, seen = len(probabilities).bit_length() - 1, np.zeros(len(probabilities))
    for bits, count in simulator.run(circuit, shots=SHOTS).result().get_counts().items():
        seen[int(bits.replace(" ", "")[::-1][:width], 2)] += count / SHOTS
    np.testing.assert_allclose(probabilities, seen, atol=2 / SHOTS**0.5)


def test_if_else_loops_and_overwritten_bits_mean_what_they_do_to_aer(read):
    circuit = read(HEADER_3 + BRANCHING)
    wanted = qhw.probabilities(circuit).value
    assert len(wanted) == 8
    assert_aer_gives(wanted, HEADER_3 + BRANCHING)
    assert_aer_gives(wanted, qhw.compile(circuit, IBM_LIKE).to_qasm())


@pytest.mark.parametrize("name", ["shor_n5", "qec_sm_n5"])
def test_qasmbench_is_read_compiled_and_written(shared_data, name):
    path = shared_data / "qasmbench" / f"{name}.qasm"
    circuit = qhw.read_circuit(path)
    wanted = qhw.probabilities(circuit).value
    assert_aer_gives(wanted, path.read_text())
    assert_aer_gives(wanted, qhw.compile(circuit, IBM_LIKE).to_qasm())


def test_version_2_has_a_register_for_each_bit_that_may_be_tested(read):
    text = "qreg q[2]; creg c[1]; creg d[1]; ry(1) q[0]; measure q[0] -> c[0]; if (c==0) h q[1];"
    circuit = read(HEADER_2 + text + "reset q[0]; cx q[1], q[0]; measure q[0] -> d[0];")
    written = qhw.compile(circuit, chip(2, one_qubit_gates=("rx90", "rx180"))).to_qasm(2)
    assert_aer_gives(qhw.probabilities(circuit).value, written)
    with pytest.raises(InputError, match="Write version 3"):
        qhw.compile(read(HEADER_3 + BRANCHING), IBM_LIKE).to_qasm(2)


def test_a_file_that_qiskit_writes_on_physical_qubits_is_taken_as_is(read):
    text = "bit[2] c; x $0; c[0] = measure $0; if (c[0]) { x $1; cz $1, $2; } c[1] = measure $1;"
    compiled = qhw.compile(read(qasm3.dumps(qasm3.loads(HEADER_3 + text))), IBM_LIKE, as_is=True)
    assert compiled.gate_counts == {"x": 2, "measure": 1, "cz": 1}
    assert qhw.probabilities(compiled, noise=qhw.Noise(0)).value[3] == pytest.approx(1)


@pytest.mark.parametrize("seed", range(6))
def test_cirqs_json_holds_conditions(read, seed):
    circuit = random_dynamic(seed, width=3)
    found = qhw.probabilities(read(cirq.to_json(circuit))).value
    np.testing.assert_allclose(found, exact_probabilities(circuit), atol=1e-5)
