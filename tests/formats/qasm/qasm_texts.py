"""What the reader's tests share."""

import cirq
from qiskit.quantum_info import Operator

import qhw
from qhw.formats.reading import read_circuit_text

V2 = 'OPENQASM 2.0;\ninclude "qelib1.inc";\n'
V3 = 'OPENQASM 3.0;\ninclude "stdgates.inc";\n'


def read(text):
    return read_circuit_text(text).circuit


def probabilities(text, params=None):
    return qhw.probabilities(read(text), params).value


def assert_does(circuit, wanted):
    """`wanted` is a matrix, or a Qiskit circuit."""
    if hasattr(wanted, "num_qubits"):
        wanted = Operator(wanted).reverse_qargs().data
    line = cirq.LineQubit.range(len(wanted).bit_length() - 1)
    found = cirq.drop_terminal_measurements(circuit).unitary(line)
    cirq.testing.assert_allclose_up_to_global_phase(found, wanted, atol=1e-7)
