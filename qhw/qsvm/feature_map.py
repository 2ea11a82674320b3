"""The circuit that turns features into a state."""

import itertools
import math

import cirq
import sympy

from qhw.core.errors import require_count


def zz_feature_map(qubits: int, repetitions: int = 2) -> cirq.Circuit:
    """H on every qubit and then U, repeated, with the features as the symbols x0, x1, ...

    U = exp(i Σ x_k Z_k + i Σ (π − x_k)(π − x_l) Z_k Z_l), over all qubits and all pairs.
    """
    line = cirq.LineQubit.range(require_count("qubits", qubits))
    x = sympy.symbols(f"x:{qubits}")
    layer = [cirq.H.on_each(line), [cirq.rz(-2 * x[k])(line[k]) for k in range(qubits)]]
    for j, k in itertools.combinations(range(qubits), 2):
        coefficient = (math.pi - x[j]) * (math.pi - x[k])
        layer.append(cirq.ZZPowGate(exponent=coefficient * (-2 / math.pi))(line[j], line[k]))
    return cirq.Circuit([layer] * require_count("repetitions", repetitions))
