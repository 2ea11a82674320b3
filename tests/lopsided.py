"""A circuit whose bits cannot be permuted unnoticed, and what qhw reads from its results."""

import cirq

import qhw
from qhw.formats import as_circuit
from qhw.hardware.counts import count_table, load_counts
from qhw.hardware.layout import Layout

# Its registers are declared against the alphabet, and its qubits are measured out of order.
QASM = """OPENQASM 2.0;
include "qelib1.inc";
qreg q[3];
creg top[1];
creg a[2];
x q[0];
h q[2];
measure q[2] -> top[0];
measure q[0] -> a[0];
measure q[1] -> a[1];
"""
OUTCOMES = {"010", "110"}
GARNET_QUBITS = (9, 4, 5)
"""In the order of the result: the first is in superposition, and the second is flipped."""


def on_garnet():
    either, one, zero = map(cirq.LineQubit, GARNET_QUBITS)
    pulses = [cirq.PhasedXPowGate(phase_exponent=0, exponent=turn) for turn in (0.5, 1)]
    circuit = cirq.Circuit(pulses[0](either), pulses[1](one), cirq.measure(either, one, zero))
    return qhw.compile(circuit, "iqm-garnet", as_is=True)


def read(result, circuit=QASM, bit_order=None, shots=None):
    """Each outcome, with the first measured bit first, and its count."""
    source = None if isinstance(circuit, qhw.Compiled) else as_circuit(circuit)
    compiled = circuit if source is None else qhw.compile(source, "iqm-garnet")
    layout = Layout.of(compiled, source)
    found = {}
    for bits, count in zip(
        *count_table(load_counts(result), layout, bit_order, "It", shots), strict=True
    ):
        outcome = "".join(map(str, bits))
        found[outcome] = found.get(outcome, 0) + count
    return {outcome: count for outcome, count in found.items() if count}
