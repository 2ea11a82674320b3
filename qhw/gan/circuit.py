"""The generator's circuit."""

import itertools

import cirq
import sympy

from qhw.core.errors import require_count


def generator_circuit(qubits: int = 5, layers: int = 4) -> cirq.Circuit:
    """RY(z_i) on each qubit; then in each layer RX and RZ on each, and controlled RX around a ring.

    Its symbols are the latent variables z0, z1, ... and the weights w0, w1, ...
    """
    line = cirq.LineQubit.range(require_count("qubits", qubits))
    weights = (sympy.Symbol(f"w{index}") for index in itertools.count())
    ring = list(zip(line, line[1:] + line[:1], strict=True)) if qubits > 1 else []
    circuit = cirq.Circuit(cirq.ry(sympy.Symbol(f"z{qubit.x}"))(qubit) for qubit in line)
    for _ in range(require_count("layers", layers)):
        circuit.append(turn(next(weights))(qubit) for turn in (cirq.rx, cirq.rz) for qubit in line)
        circuit.append(cirq.ControlledGate(cirq.rx(next(weights)))(*pair) for pair in ring)
    return circuit
