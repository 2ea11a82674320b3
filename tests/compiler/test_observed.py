from dataclasses import replace

import cirq
import pytest

import qhw
from qhw.compiler import compiled_once
from qhw.core.errors import InputError

A, B, C = cirq.LineQubit.range(3)
CHAIN = cirq.Circuit(cirq.H(A), cirq.CNOT(A, B), cirq.CNOT(B, C))


def line(readouts=(0.01, 0.01, 0.01), errors=(0.01, 0.01)):
    device = qhw.what_if_device("line", 3)
    qubits = [
        replace(qubit, readout_0_to_1=error, readout_1_to_0=error)
        for qubit, error in zip(device.qubits, readouts, strict=True)
    ]
    couplers = [replace(c, pauli_error=e) for c, e in zip(device.couplers, errors, strict=True)]
    return replace(device, qubits=tuple(qubits), couplers=tuple(couplers))


@pytest.mark.parametrize(("qubit", "at"), [(A, 0), (C, 2)])
def test_the_observed_qubit_gets_the_good_readout(qubit, at):
    device = line(readouts=(0.07, 0.01, 0.001))
    assert qhw.compile(CHAIN, device, observables=cirq.Z(qubit)).end[at] == 2
    assert qhw.compile(CHAIN + cirq.measure(qubit), device).end[at] == 2
    assert compiled_once(CHAIN, device, False, [cirq.X(qubit)]).end[at] == 2


def test_a_gate_outside_the_light_cone_gets_the_bad_coupler():
    circuit = CHAIN + cirq.Circuit(cirq.T(C), cirq.H(B), cirq.H(C), cirq.FSimGate(0.3, 0.4)(B, C))
    device = line(errors=(0.002, 0.05))
    assert qhw.compile(circuit, device).end == (2, 1, 0)
    assert qhw.compile(circuit, device, observables=cirq.Z(A)).end == (0, 1, 2)


@pytest.mark.parametrize(
    ("observables", "message"),
    [([], "at least one"), ("Z0", "not a Pauli"), (cirq.Z(cirq.q(9)), "not in the circuit")],
)
def test_bad_observables_are_refused(observables, message):
    with pytest.raises(InputError, match=message):
        qhw.compile(CHAIN, line(), observables=observables)
