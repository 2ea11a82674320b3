"""A qhw program as a function in TensorCircuit-NG or PennyLane, on JAX.

Fixed gates and channels in a row on one qubit are multiplied out first, which only helps the peers.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import cirq
import jax.numpy as jnp
import numpy as np
import opt_einsum

from qhw.compiler.ops import Gate
from qhw.noise import Program
from qhw.noise.channels import kraus_operators
from qhw.noise.program import Turn


def merged_ops(program: Program) -> Iterator[tuple[tuple[int, ...], Any]]:
    """Qubits with a `Turn` or a list of Kraus operators."""
    held: dict[int, np.ndarray] = defaultdict(lambda: np.eye(4))

    def flushed(wires: Any) -> Iterator[tuple[tuple[int, ...], Any]]:
        for wire in [wire for wire in wires if wire in held]:
            yield (
                (wire,),
                [k for k in cirq.superoperator_to_kraus(held.pop(wire)) if np.abs(k).max() > 1e-6],
            )

    for op in program.ops:
        kraus = (
            op
            if isinstance(op, Turn)
            else [op.matrix]
            if isinstance(op, Gate)
            else kraus_operators(op)
        )
        if len(op.qubits) == 1 and kraus is not op:
            held[op.qubits[0]] = cirq.kraus_to_superoperator(kraus) @ held[op.qubits[0]]
        else:
            yield from flushed(op.qubits)
            yield op.qubits, kraus
    yield from flushed(list(held))


def angles_of(program: Program, names: list[str]) -> Callable[[Any], Any]:
    """The angles must be linear in the symbols, whose values come in the order of `names`."""
    values = np.eye(len(names) + 1, len(names))[:, [names.index(s) for s in program.angles.symbols]]
    table = program.angles(values)
    return lambda point: point @ jnp.asarray(table[:-1] - table[-1]) + table[-1]


def as_read(program: Program) -> np.ndarray:
    """[reported outcome, state of all wires]"""
    width = len(program.wires)
    bits = np.arange(2**width)[:, None] >> (width - 1 - np.arange(width)) & 1
    matrix = np.ones((1, 2**width))
    for bit in program.readout:
        matrix = (matrix[:, None] * bit.confusion[:, bits[:, bit.wire]]).reshape(-1, 2**width)
    return matrix


def tensorcircuit_probabilities(program: Program, names: list[str]) -> Callable[[Any], Any]:
    import tensorcircuit as tc

    tc.set_backend("jax")
    if len(program.wires) <= 6:
        tc.set_contractor("greedy", preprocessing=True)
    else:  # there the greedy order needs 50 GB
        order = opt_einsum.RandomGreedy(max_repeats=128, minimize="flops")
        tc.set_contractor("custom", optimizer=order, preprocessing=True)
    ops, angles, read = list(merged_ops(program)), angles_of(program, names), as_read(program)

    def run(point: Any) -> Any:
        circuit, theta = tc.DMCircuit(len(program.wires)), angles(point)
        for on, op in ops:
            if isinstance(op, Turn):
                getattr(circuit, f"r{op.word.lower()}")(*on, theta=theta[op.column])
            elif len(op) == 1:
                circuit.unitary(*on, unitary=op[0].astype(np.complex64))
            else:
                circuit.general_kraus([tc.gates.Gate(k.astype(np.complex64)) for k in op], *on)
        return read @ jnp.real(jnp.diagonal(circuit.densitymatrix()))

    return run


def pennylane_probabilities(program: Program, names: list[str]) -> Callable[[Any], Any]:
    import pennylane as qml

    ops, angles, read = list(merged_ops(program)), angles_of(program, names), as_read(program)

    @qml.qnode(qml.device("default.mixed", wires=len(program.wires)), interface="jax")
    def node(theta: Any) -> Any:
        for on, op in ops:
            if isinstance(op, Turn):
                getattr(qml, f"R{op.word}")(theta[op.column], on)
            elif len(op) == 1:
                qml.QubitUnitary(op[0], on)
            else:
                qml.QubitChannel(op, on)
        return qml.probs()

    return lambda point: read @ node(angles(point))
