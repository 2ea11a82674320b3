"""The circuits of the quantum GANs. Their latent variables are z0, z1, ... and weights w0, w1, ..."""

import itertools
from collections.abc import Iterator

import cirq
import sympy

from qhw.core import limits
from qhw.core.errors import require_count


def generator_circuit(qubits: int = 5, layers: int = 4, *, entangling: bool = True) -> cirq.Circuit:
    """RY(z_i) on each qubit; then in each layer RX and RZ on each, and controlled RX around a ring.

    Args:
        entangling: If False, each controlled RX loses its control and keeps its weight.
    """
    qubits = require_count("qubits", qubits, limits.DEVICE_QUBITS)
    line = cirq.LineQubit.range(qubits)
    weights = _weights()
    ring = list(zip(line, line[1:] + line[:1], strict=True)) if qubits > 1 else []
    ops = _encoding(line)
    for _ in range(require_count("layers", layers, limits.GATES // (3 * qubits))):
        ops += [turn(next(weights))(qubit) for turn in (cirq.rx, cirq.rz) for qubit in line]
        for control, target in ring:
            turn = cirq.rx(next(weights))
            ops.append(cirq.ControlledGate(turn)(control, target) if entangling else turn(target))
    return cirq.Circuit(ops)


def patch_circuit(qubits: int, layers: int) -> cirq.Circuit:
    """One sub-generator of the patch GAN (Huang et al., 2021): layers of RY and a chain of CZ."""
    line, weights = cirq.LineQubit.range(qubits), _weights()
    chain = [cirq.CZ(*pair) for pair in itertools.pairwise(line)]
    body = ([[cirq.ry(next(weights))(qubit) for qubit in line], chain] for _ in range(layers))
    return cirq.Circuit(_encoding(line), body)


def discriminator_circuit(pixels: int, qubits: int) -> cirq.Circuit:
    """Takes the pixels x0, x1, ... as angles, a few at a time, between trained layers."""
    line, weights = cirq.LineQubit.range(qubits), _weights()
    ops = []
    for pixel in range(pixels):
        qubit, value = line[pixel % qubits], sympy.Symbol(f"x{pixel}")
        ops += [cirq.ry(value + next(weights))(qubit), cirq.rz(next(weights))(qubit)]
        if qubit == line[-1]:
            ops += [cirq.CZ(*pair) for pair in itertools.pairwise(line)]
    return cirq.Circuit(ops, (cirq.ry(next(weights))(qubit) for qubit in line))


def latent_names(qubits: int) -> list[str]:
    return [f"z{index}" for index in range(qubits)]


def _encoding(line: list[cirq.LineQubit]) -> list[cirq.Operation]:
    return [cirq.ry(sympy.Symbol(f"z{qubit.x}"))(qubit) for qubit in line]


def _weights() -> Iterator[sympy.Symbol]:
    return (sympy.Symbol(f"w{index}") for index in itertools.count())
