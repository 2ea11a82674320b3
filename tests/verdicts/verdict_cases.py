"""Circuits and chips whose verdicts have a closed form."""

from dataclasses import replace

import cirq

import qhw
from qhw.device import NoiseRange

Q = cirq.LineQubit.range(4)
FLIP = cirq.Circuit(cirq.X(Q[0]))
GHZ = cirq.Circuit(cirq.H(Q[0]), [cirq.CNOT(Q[at], Q[at + 1]) for at in range(3)])


def chip(readout=0.0, two_qubit=0.0, qubits=4, noise_range=None, **figures):
    """With only these errors. A qubit's ⟨Z⟩ keeps 1 − 2 × readout."""
    device = qhw.what_if_device(
        "line",
        qubits,
        **{"one_qubit_error": 0} | figures,
        two_qubit_error=two_qubit,
        readout_error=readout,
    )
    ends = noise_range and NoiseRange(low=noise_range[0], high=noise_range[1], source="a test")
    return replace(device, noise_range=ends)


def with_readouts(device, errors):
    qubits = (
        replace(qubit, readout_0_to_1=error, readout_1_to_0=error)
        for qubit, error in zip(device.qubits, errors, strict=True)
    )
    return replace(device, qubits=tuple(qubits))


def qcnn(qubits):
    """Pools a product state into the last qubit, whose ⟨Z⟩ is the only output."""
    circuit, left = cirq.Circuit(cirq.ry(0.2).on_each(qubits)), list(qubits)
    while len(left) > 1:
        for a, b in zip(left[::2], left[1::2], strict=True):
            circuit += [cirq.XX(a, b) ** 0.1, cirq.YY(a, b) ** 0.05, cirq.CNOT(a, b)]
        left = left[1::2]
    return circuit
