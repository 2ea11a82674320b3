"""Preparing a mixed state as half of a pure one, with one circuit for all states."""

from functools import lru_cache

import cirq
import numpy as np
import sympy

from qhw.circuit.matrices import dagger, walsh


@lru_cache(maxsize=8)
def preparation_circuit(qubits: int) -> cirq.FrozenCircuit:
    """Möttönen's circuit for any state: for each qubit, rotations selected by the qubits before it."""
    line = cirq.LineQubit.range(qubits)
    circuit = cirq.Circuit()
    for level, target in enumerate(line):
        for letter, turn in (("y", cirq.ry), ("z", cirq.rz)):
            # The second pass retraces the first's Gray code, so the CNOTs between them cancel.
            codes = [count ^ (count >> 1) for count in range(2**level)][
                :: 1 if letter == "y" else -1
            ]
            for code, following in zip(codes, [*codes[1:], codes[-1]], strict=True):
                circuit.append(turn(sympy.Symbol(f"{letter}{level}_{code}"))(target))
                if code != following:
                    circuit.append(cirq.CNOT(line[level - (code ^ following).bit_length()], target))
    return circuit.freeze()


def preparation_angles(density: np.ndarray) -> dict[str, np.ndarray]:
    """The angles at which the first half of the qubits is in each state of [rows, N, N]."""
    values, vectors = np.linalg.eigh(density)
    state = (vectors * np.sqrt(np.maximum(values, 0))[:, None] @ dagger(vectors)).reshape(
        len(density), -1
    )
    sizes, phases, params = np.abs(state), np.angle(state), dict[str, np.ndarray]()
    for level in reversed(range(state.shape[1].bit_length() - 1)):
        low, high = sizes[:, ::2], sizes[:, 1::2]
        selected = {"y": 2 * np.arctan2(high, low), "z": phases[:, 1::2] - phases[:, ::2]}
        for letter, angles in selected.items():
            spread = walsh(np.ascontiguousarray(angles)) / 2**level
            params |= {f"{letter}{level}_{code}": column for code, column in enumerate(spread.T)}
        sizes, phases = np.hypot(low, high), (phases[:, 1::2] + phases[:, ::2]) / 2
    return params
