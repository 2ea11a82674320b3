"""The workloads, and their translation for Qiskit."""

import itertools
from collections.abc import Sequence

import cirq
import numpy as np
import sympy
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit_aer import noise

LAYERS = 4


def layered(qubits: int, *, noisy: bool = True, reupload: bool = False) -> cirq.Circuit:
    """ry(x) on each qubit, then four layers of rx, rz, rx on each and CZ along a line."""
    line = cirq.LineQubit.range(qubits)
    weights = (sympy.Symbol(f"w{index}") for index in itertools.count())
    ops: list[cirq.Operation] = []
    for layer in range(LAYERS):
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


def for_qiskit(circuit: cirq.Circuit) -> tuple[QuantumCircuit, dict[str, Parameter]]:
    """Gate for gate. Cirq's first qubit is Qiskit's last, so that probabilities line up."""
    qubits = sorted(circuit.all_qubits(), reverse=True)
    result = QuantumCircuit(len(qubits))
    parameters = {name: Parameter(name) for name in cirq.parameter_names(circuit)}
    symbols = sympy.symbols(list(parameters))

    def angle(gate: cirq.EigenGate) -> object:
        radians = sympy.N(gate.exponent * sympy.pi)
        return sympy.lambdify(symbols, radians, "math")(*parameters.values())

    for operation in circuit.all_operations():
        gate, on = operation.gate, [qubits.index(qubit) for qubit in operation.qubits]
        if gate in _FIXED:
            getattr(result, _FIXED[gate])(*on)
        elif isinstance(gate, cirq.ControlledGate):
            result.crx(angle(gate.sub_gate), *on)
        elif type(gate) in _TURNS:
            getattr(result, _TURNS[type(gate)])(angle(gate), *on)
        elif isinstance(gate, cirq.DepolarizingChannel):
            result.append(noise.depolarizing_error(gate.p * 4 / 3, 1), on)
        else:
            result.append(noise.amplitude_damping_error(gate.gamma), on)
    return result, parameters


def random_values(names: Sequence[str], batch: int | None, seed: int = 0) -> dict[str, np.ndarray]:
    """The inputs x0, x1, ... differ within the batch, and the weights do not."""
    rng = np.random.default_rng(seed)
    return {n: rng.uniform(-3, 3, batch if n.startswith("x") else None) for n in sorted(names)}


_FIXED = {cirq.H: "h", cirq.CZ: "cz", cirq.CNOT: "cx", cirq.TOFFOLI: "ccx"}
_TURNS = {cirq.Rx: "rx", cirq.Ry: "ry", cirq.Rz: "rz", cirq.ZZPowGate: "rzz"}
