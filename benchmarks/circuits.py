"""The workloads."""

import itertools
from collections.abc import Sequence

import cirq
import networkx as nx
import numpy as np
import sympy

SHALLOW, DEEP = 4, 30


def layered(
    qubits: int, layers: int = SHALLOW, *, noisy: bool = True, reupload: bool = False
) -> cirq.Circuit:
    """ry(x) on each qubit, then layers of rx, rz, rx on each and CZ along a line."""
    line = cirq.LineQubit.range(qubits)
    weights = (sympy.Symbol(f"w{index}") for index in itertools.count())
    ops: list[cirq.Operation] = []
    for layer in range(layers):
        if reupload or not layer:
            ops += [cirq.ry(sympy.Symbol(f"x{qubit.x}"))(qubit) for qubit in line]
        for qubit in line:
            ops += [turn(next(weights))(qubit) for turn in (cirq.rx, cirq.rz, cirq.rx)]
            ops += [cirq.depolarize(0.001)(qubit)] * noisy
        for pair in itertools.pairwise(line):
            channels = [cirq.depolarize(0.005), cirq.amplitude_damp(0.002)] * noisy
            ops += [cirq.CZ(*pair), *(channel(qubit) for qubit in pair for channel in channels)]
    return cirq.Circuit(ops)


def cuccaro_adder(bits: int) -> cirq.Circuit:
    carry, *rest, out = cirq.LineQubit.range(2 * bits + 2)
    b, a = rest[::2], rest[1::2]
    triples = list(zip([carry, *a], b, a, strict=False))
    return cirq.Circuit(
        [[cirq.CNOT(z, y), cirq.CNOT(z, x), cirq.TOFFOLI(x, y, z)] for x, y, z in triples],
        cirq.CNOT(a[-1], out),
        [[cirq.TOFFOLI(x, y, z), cirq.CNOT(z, x), cirq.CNOT(x, y)] for x, y, z in triples[::-1]],
    )


def fourier_transform(qubits: int) -> cirq.Circuit:
    circuit, line = cirq.Circuit(), cirq.LineQubit.range(qubits)
    for at, target in enumerate(line):
        circuit.append(cirq.H(target))
        circuit.append(cirq.CZ(q, target) ** 0.5**k for k, q in enumerate(line[at + 1 :], 1))
    return circuit


def max_cut(qubits: int) -> cirq.Circuit:
    """Two rounds of QAOA on a random graph with three edges at each node."""
    line, graph = cirq.LineQubit.range(qubits), nx.random_regular_graph(3, qubits, seed=0)
    circuit = cirq.Circuit(cirq.H.on_each(line))
    for cost, mixing in (0.17, 0.8), (0.29, 0.45):
        circuit.append(cirq.ZZ(line[a], line[b]) ** cost for a, b in graph.edges)
        circuit.append(cirq.rx(mixing).on_each(line))
    return circuit


def quantum_volume(qubits: int) -> cirq.Circuit:
    rng, line = np.random.RandomState(0), cirq.LineQubit.range(qubits)
    return cirq.Circuit(
        cirq.MatrixGate(cirq.testing.random_unitary(4, random_state=rng))(line[a], line[b])
        for _ in line
        for a, b in rng.permutation(qubits).reshape(-1, 2)
    )


def heisenberg(side: int) -> cirq.Circuit:
    """Three Trotter steps on a square lattice, each in four rounds of disjoint bonds."""
    bonds = sorted(
        nx.grid_2d_graph(side, side).edges,
        key=lambda bond: (bond[0][0] == bond[1][0], bond[0][bond[0][0] == bond[1][0]] % 2),
    )
    return cirq.Circuit(
        (gate**0.11)(cirq.GridQubit(*a), cirq.GridQubit(*b))
        for a, b in bonds * 3
        for gate in (cirq.XX, cirq.YY, cirq.ZZ)
    )


def ring_ansatz(qubits: int) -> cirq.Circuit:
    """Three layers of ry, rz and CNOTs around a ring."""
    rng, line, circuit = np.random.default_rng(0), cirq.LineQubit.range(qubits), cirq.Circuit()
    for _ in range(3):
        circuit.append(turn(rng.uniform(-3, 3))(q) for q in line for turn in (cirq.ry, cirq.rz))
        circuit.append(cirq.CNOT(line[at - 1], line[at]) for at in range(qubits))
    return circuit


def pauli_rotations(qubits: int, strings: int) -> cirq.Circuit:
    """Rotations about random Pauli strings, each as a ladder of CNOTs, as in chemistry."""
    rng, line, circuit = np.random.default_rng(0), cirq.LineQubit.range(qubits), cirq.Circuit()
    to_z = {"X": cirq.H, "Y": cirq.rx(np.pi / 2), "Z": None}
    for _ in range(strings):
        word = {q: p for q in line if (p := rng.choice(list("IXYZ"))) != "I"}
        basis = [to_z[p](q) for q, p in word.items() if to_z[p]]
        gather = basis + [cirq.CNOT(*pair) for pair in itertools.pairwise(word)]
        circuit.append([gather, cirq.rz(rng.uniform(0.1, 1))(max(word)), cirq.inverse(gather)])
    return circuit


def controlled_x(controls: int) -> cirq.Circuit:
    return cirq.Circuit(cirq.X.controlled(controls).on(*cirq.LineQubit.range(controls + 1)))


def ghz(qubits: int) -> cirq.Circuit:
    line = cirq.LineQubit.range(qubits)
    return cirq.Circuit(cirq.H(line[0]), itertools.starmap(cirq.CNOT, itertools.pairwise(line)))


def bernstein_vazirani(qubits: int) -> cirq.Circuit:
    """For the secret of all ones."""
    *data, answer = line = cirq.LineQubit.range(qubits)
    oracle = [cirq.CNOT(qubit, answer) for qubit in data]
    return cirq.Circuit(cirq.X(answer), cirq.H.on_each(line), oracle, cirq.H.on_each(data))


def random_values(names: Sequence[str], batch: int | None, seed: int = 0) -> dict[str, np.ndarray]:
    """The inputs x0, x1, ... differ within the batch, and the weights do not."""
    rng = np.random.default_rng(seed)
    return {n: rng.uniform(-3, 3, batch if n.startswith("x") else None) for n in sorted(names)}


def phase_estimation(bits: int) -> cirq.Circuit:
    *counter, target = cirq.LineQubit.range(bits + 1)
    kicks = (cirq.CZ(qubit, target) ** (0.618 * 2**at % 2) for at, qubit in enumerate(counter))
    start = cirq.Circuit(cirq.X(target), cirq.H.on_each(counter), kicks)
    return start + cirq.inverse(fourier_transform(bits))


def draper_adder(bits: int) -> cirq.Circuit:
    line, fourier = cirq.LineQubit.range(2 * bits), fourier_transform(bits)
    pairs = itertools.combinations_with_replacement(range(bits), 2)
    phases = cirq.Circuit(cirq.CZ(line[a], line[bits + b]) ** 0.5 ** (b - a) for a, b in pairs)
    return fourier + phases + cirq.inverse(fourier)


def grover(qubits: int, rounds: int = 2) -> cirq.Circuit:
    line = cirq.LineQubit.range(qubits)
    mark = cirq.Z.controlled(qubits - 1).on(*line)
    mix, flip = cirq.H.on_each(line), cirq.X.on_each(line)
    return cirq.Circuit(mix, [mark, mix, flip, mark, flip, mix] * rounds)


def swap_test(size: int) -> cirq.Circuit:
    control, *rest = cirq.LineQubit.range(2 * size + 1)
    swaps = [
        [cirq.CNOT(b, a), cirq.TOFFOLI(control, a, b), cirq.CNOT(b, a)]
        for a, b in zip(rest[:size], rest[size:], strict=True)
    ]
    return cirq.Circuit(cirq.ry(0.4).on_each(rest), cirq.H(control), swaps, cirq.H(control))


def ising_chain(qubits: int, steps: int = 3) -> cirq.Circuit:
    line = cirq.LineQubit.range(qubits)
    bonds = [cirq.ZZ(*pair) ** 0.13 for pair in itertools.pairwise(line)]
    return cirq.Circuit([cirq.rx(0.4).on_each(line), bonds] * steps)


def convolutional(qubits: int) -> cirq.Circuit:
    """A quantum convolutional network: two layers of pairs around a ring, then half are dropped."""
    rng, kept, circuit = np.random.default_rng(0), cirq.LineQubit.range(qubits), cirq.Circuit()
    while len(kept) > 1:
        ring = list(zip(kept, kept[1:] + kept[:1], strict=True))
        for a, b in ring[::2] + ring[1::2] + ring[::2]:
            circuit.append(cirq.ry(rng.uniform(-3, 3))(qubit) for qubit in (a, b))
            circuit.append(gate(a, b) ** rng.uniform(0.1, 0.4) for gate in (cirq.XX, cirq.ZZ))
        kept = kept[1::2]
    return circuit


def random_cnots(qubits: int, gates: int) -> cirq.Circuit:
    rng, line = np.random.default_rng(0), cirq.LineQubit.range(qubits)
    pairs = (rng.choice(qubits, 2, replace=False) for _ in range(gates))
    return cirq.Circuit(
        [
            cirq.ry(rng.random())(line[a]),
            cirq.rz(rng.random())(line[b]),
            cirq.CNOT(line[a], line[b]),
        ]
        for a, b in pairs
    )


def full_ansatz(qubits: int, layers: int = 2) -> cirq.Circuit:
    """ry on each qubit, and a CNOT on every pair."""
    rng, line = np.random.default_rng(0), cirq.LineQubit.range(qubits)
    pairs = [cirq.CNOT(*pair) for pair in itertools.combinations(line, 2)]
    return cirq.Circuit(
        [[cirq.ry(rng.uniform(-3, 3))(q) for q in line], pairs] for _ in range(layers)
    )
