"""Inputs of any size, made without the peers."""

import cirq
import numpy as np

from qhw import fusion


def pair(side: int) -> list[np.ndarray]:
    return [np.pad(image, (0, side), "wrap")[:side, :side].copy() for image in fusion.brain_pair()]


def brickwork(qubits: int, layers: int) -> cirq.Circuit:
    """Random turns, and CNOTs between qubits one and three apart."""
    rng, line = np.random.default_rng(1), cirq.LineQubit.range(qubits)
    return cirq.Circuit(
        [
            cirq.ry(rng.random())(line[at]),
            cirq.CNOT(line[at], line[(at + 1 + 2 * (k % 2)) % qubits]),
        ]
        for k in range(layers)
        for at in range(qubits)
    )
