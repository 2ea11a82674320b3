"""A wait or a barrier counts wherever it stands, also within a composite gate."""

import cirq
import numpy as np
import pytest

import qhw

a, b = cirq.LineQubit.range(2)


class Composite(cirq.Gate):
    def __init__(self, *operations):
        self.circuit = cirq.Circuit(operations)

    def _num_qubits_(self):
        return len(self.circuit.all_qubits())

    def _decompose_(self, qubits):
        return self.circuit.transform_qubits(lambda qubit: qubits[qubit.x]).all_operations()


def test_a_wait_in_a_nested_gate_decays_by_t1():
    chip = qhw.what_if_device("line", 2, one_qubit_error=0, readout_error=0, t1_us=100)
    gate = Composite(Composite(cirq.X(a), cirq.wait(a, micros=100))(a))
    found = qhw.probabilities(qhw.compile(cirq.Circuit(gate(b)), chip)).value
    assert found[1] == pytest.approx(np.exp(-1), abs=2e-3)


@pytest.mark.parametrize("form", [lambda gate: gate, cirq.inverse])
def test_a_barrier_in_a_gate_keeps_its_halves_apart(form):
    gate = form(Composite(cirq.CZ(a, b), qhw.barrier(a, b), cirq.CZ(a, b)))
    assert qhw.compile(cirq.Circuit(gate(a, b)), "ibm-manila").two_qubit_count == 2


def test_a_gate_that_begins_with_a_wait_is_not_taken_for_one():
    gate = Composite(cirq.wait(a, nanos=50), cirq.H(a))
    assert not qhw.check(cirq.Circuit(gate(a)), "ibm-manila", as_is=True)


def test_a_barrier_in_an_openqasm_gate(tmp_path):
    (tmp_path / "c.qasm").write_text(
        'OPENQASM 2.0; include "qelib1.inc"; gate twice a,b { cz a,b; barrier a,b; cz a,b; }'
        "gate outer a,b { twice b,a; } qreg q[2]; outer q[0],q[1];"
    )
    assert qhw.compile(qhw.read_circuit(tmp_path / "c.qasm"), "ibm-manila").two_qubit_count == 2
