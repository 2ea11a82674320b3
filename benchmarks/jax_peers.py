"""A circuit, plain or compiled, as a function in TensorCircuit-NG or PennyLane, on JAX.

Fixed gates and channels in a row on one qubit are multiplied out first, which only helps the peers.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import cirq
import jax.numpy as jnp
import numpy as np
import opt_einsum
import sympy

import qhw

Target = cirq.Circuit | qhw.Compiled

_AXES = {cirq.XPowGate: "X", cirq.YPowGate: "Y", cirq.ZPowGate: "Z", cirq.ZZPowGate: "ZZ"}


class Turn(NamedTuple):
    """A rotation about a Pauli word, by the angle in that column."""

    word: str
    column: int


class Prepared(NamedTuple):
    """A circuit in terms that both peers take.

    Attributes:
        ops: Wires, with a `Turn` or a list of Kraus operators.
        angles: From the symbols' values to the turns' angles.
        read: [reported outcome, state of all wires]
    """

    width: int
    ops: list[tuple[tuple[int, ...], Any]]
    angles: Callable[[Any], Any]
    read: np.ndarray


def prepared(target: Target, names: list[str]) -> Prepared:
    """The angles must be linear in the symbols, whose values come in the order of `names`."""
    if isinstance(target, qhw.Compiled):
        # Readout error costs the peers less as a matrix on the probabilities than as channels.
        circuit = qhw.noisy_circuit(target, qhw.Noise(without="readout"))
        wires = sorted(circuit.all_qubits())
        read = as_read(target, wires)
    else:
        circuit, wires = target, sorted(target.all_qubits())
        read = np.eye(2 ** len(wires))
    radians: list[sympy.Expr] = []
    ops = list(merged_ops(circuit, wires, radians))
    evaluate = sympy.lambdify(sympy.symbols(names), radians, "math")
    table = np.array([evaluate(*point) for point in np.eye(len(names) + 1, len(names))])
    slopes = jnp.asarray(table[:-1] - table[-1])
    return Prepared(len(wires), ops, lambda point: point @ slopes + table[-1], read)


def merged_ops(
    circuit: cirq.Circuit, wires: list[cirq.Qid], radians: list[sympy.Expr]
) -> Iterator[tuple[tuple[int, ...], Any]]:
    """Appends each turn's angle to `radians`."""
    held: dict[int, np.ndarray] = defaultdict(lambda: np.eye(4))

    def flushed(on: Any) -> Iterator[tuple[tuple[int, ...], Any]]:
        for wire in [wire for wire in on if wire in held]:
            kraus = cirq.superoperator_to_kraus(held.pop(wire))
            yield (wire,), [k for k in kraus if np.abs(k).max() > 1e-6]

    for op in circuit.all_operations():
        on = tuple(wires.index(qubit) for qubit in op.qubits)
        if cirq.is_measurement(op) or op.gate == cirq.I:
            continue
        if cirq.is_parameterized(op):
            yield from flushed(on)
            word = next(word for kind, word in _AXES.items() if isinstance(op.gate, kind))
            yield on, Turn(word, len(radians))
            radians.append(op.gate.exponent * sympy.pi)
        elif len(on) == 1:
            held[on[0]] = cirq.kraus_to_superoperator(cirq.kraus(op)) @ held[on[0]]
        else:
            yield from flushed(on)
            yield on, list(cirq.kraus(op))
    yield from flushed(list(held))


def as_read(compiled: qhw.Compiled, wires: list[cirq.Qid]) -> np.ndarray:
    """For IBM's chips, on which a qubit's id is its place on a line."""
    width = len(wires)
    bits = np.arange(2**width)[:, None] >> (width - 1 - np.arange(width)) & 1
    matrix = np.ones((1, 2**width))
    for id_ in compiled.measured:
        qubit, wire = compiled.device.qubit[id_], wires.index(cirq.LineQubit(id_))
        up, down = qubit.readout_0_to_1, qubit.readout_1_to_0
        confusion = np.array([[1 - up, down], [up, 1 - down]])
        matrix = (matrix[:, None] * confusion[:, bits[:, wire]]).reshape(-1, 2**width)
    return matrix


def tensorcircuit_probabilities(target: Target, names: list[str]) -> Callable[[Any], Any]:
    import tensorcircuit as tc

    width, ops, angles, read = prepared(target, names)
    tc.set_backend("jax")
    if width <= 6:
        tc.set_contractor("greedy", preprocessing=True)
    else:  # there the greedy order needs 50 GB
        order = opt_einsum.RandomGreedy(max_repeats=128, minimize="flops")
        tc.set_contractor("custom", optimizer=order, preprocessing=True)

    def run(point: Any) -> Any:
        circuit, theta = tc.DMCircuit(width), angles(point)
        for on, op in ops:
            if isinstance(op, Turn):
                getattr(circuit, f"r{op.word.lower()}")(*on, theta=theta[op.column])
            elif len(op) == 1:
                circuit.unitary(*on, unitary=op[0].astype(np.complex64))
            else:
                circuit.general_kraus([tc.gates.Gate(k.astype(np.complex64)) for k in op], *on)
        return read @ jnp.real(jnp.diagonal(circuit.densitymatrix()))

    return run


def pennylane_probabilities(target: Target, names: list[str]) -> Callable[[Any], Any]:
    import pennylane as qml

    width, ops, angles, read = prepared(target, names)

    @qml.qnode(qml.device("default.mixed", wires=width), interface="jax")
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
