"""Circuits for Qiskit and Aer: gate for gate, or fused as an expert would do by hand."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any

import cirq
import networkx as nx
import numpy as np
import sympy
from qiskit import QuantumCircuit
from qiskit.circuit import Instruction, Measure, Parameter, library
from qiskit.quantum_info import Operator, SuperOp
from qiskit.transpiler import InstructionProperties, Target
from qiskit_aer import noise

import qhw
from qhw.circuit.angles import Angle, AngleTable
from qhw.circuit.native import NativeOp

Step = tuple[Any, Sequence[int]]
"""A gate, an error or a matrix, and its qubits."""

_FIXED = {
    cirq.H: library.HGate(),
    cirq.X: library.XGate(),
    cirq.CZ: library.CZGate(),
    cirq.CNOT: library.CXGate(),
    cirq.TOFFOLI: library.CCXGate(),
}
_TURNS = {
    cirq.Rx: library.RXGate,
    cirq.Ry: library.RYGate,
    cirq.Rz: library.RZGate,
    cirq.XXPowGate: library.RXXGate,
    cirq.YYPowGate: library.RYYGate,
    cirq.ZZPowGate: library.RZZGate,
    cirq.CZPowGate: library.CPhaseGate,
}

_parameter = cache(Parameter)


def steps_of(circuit: cirq.AbstractCircuit) -> Iterator[Step]:
    """Cirq's first qubit is Qiskit's last, so that probabilities line up."""
    index = {qubit: at for at, qubit in enumerate(sorted(circuit.all_qubits(), reverse=True))}
    for operation in circuit.all_operations():
        yield _translated(operation.gate), [index[qubit] for qubit in operation.qubits]


def for_qiskit(circuit: cirq.AbstractCircuit) -> QuantumCircuit:
    result = QuantumCircuit(len(circuit.all_qubits()))
    for step in steps_of(circuit):
        result.append(*step)
    return result


def bound(circuit: QuantumCircuit, values: dict[str, Any]) -> QuantumCircuit:
    return circuit.assign_parameters({p: values[p.name] for p in circuit.parameters})


def live_target(device: qhw.Device, fractional: bool = False) -> tuple[Target, list[int]]:
    """A chip with sx and cz as Qiskit's target, and the id of each of its qubits.

    It has only the largest part that live couplers connect: IBM's own targets include dead ones.
    """
    ids = sorted(max(nx.connected_components(nx.Graph(device.live_pairs)), key=len))
    target, angle = Target(num_qubits=len(ids)), Parameter("angle")
    qubits = {(at,): device.qubit[id_] for at, id_ in enumerate(ids)}
    pairs = [pair[::way] for pair in device.pairs_among(ids) for way in (1, -1)]

    def add(gate: Instruction, records: dict, to_average: float) -> None:
        figures = {
            on: InstructionProperties(record.duration_ns * 1e-9, record.pauli_error * to_average)
            for on, record in records.items()
            if record
        }
        target.add_instruction(gate, figures)

    def couplers(gate: str) -> dict:
        return {tuple(map(ids.index, pair)): device.coupler(gate, pair) for pair in pairs}

    for pulse in (library.SXGate(), library.XGate(), *[library.RXGate(angle)] * fractional):
        add(pulse, qubits, 2 / 3)
    add(library.CZGate(), couplers("cz"), 4 / 5)
    if fractional:
        add(library.RZZGate(angle), couplers("zz"), 4 / 5)
    target.add_instruction(
        library.RZGate(angle), dict.fromkeys(qubits, InstructionProperties(0, 0))
    )
    reading = device.readout_ns * 1e-9
    readout = {on: InstructionProperties(reading, q.readout_error) for on, q in qubits.items()}
    target.add_instruction(Measure(), readout)
    return target, ids


def as_compiled(circuit: QuantumCircuit, device: qhw.Device, ids: list[int]) -> qhw.Compiled:
    """Qiskit's result with its gates' places and kinds but not their angles, to be costed."""
    ops, read = [], []
    for item in circuit.data:
        on = tuple(ids[circuit.find_bit(qubit).index] for qubit in item.qubits)
        if item.name == "measure":
            read += on
        elif item.name != "barrier":
            name = "zz" if item.name == "rzz" else item.name
            ops.append(NativeOp(on, name, (Angle(1.0),) * len(item.params)))
    logical = tuple(cirq.LineQubit.range(len(read)))
    return qhw.Compiled(device, tuple(ops), logical, tuple(read), tuple(read), (), ())


def native_for_qiskit(
    compiled: qhw.Compiled, values: dict[str, Any]
) -> tuple[QuantumCircuit, list[int], list[int]]:
    """Its gates with these values, and where `for_qiskit`'s qubits start and end among them."""
    ops = [op for op in compiled.ops if isinstance(op, NativeOp)]
    table = AngleTable([angle for op in ops for angle in op.angles], compiled.symbols)
    angles = iter(table(np.array([[values[name] for name in compiled.symbols]]))[0])
    place, result = compiled.touched.index, QuantumCircuit(len(compiled.touched))
    for op in ops:
        add = getattr(result, "rzz" if op.name == "zz" else op.name)
        add(*(next(angles) for _ in op.angles), *map(place, op.qubits))
    return result, [*map(place, compiled.start[::-1])], [*map(place, compiled.end[::-1])]


def fused(steps: Iterable[Step], width: int, kind: type[Operator | SuperOp]) -> QuantumCircuit:
    """Each run of gates and errors on a pair as one matrix. Gates with parameters stay as they are."""
    circuit = QuantumCircuit(width)
    runs: dict[tuple[int, ...], Any] = {}
    matrices: dict[int, Any] = {}

    def close(qubits: tuple[int, ...]) -> None:
        name = "superop" if kind is SuperOp else "unitary"
        circuit.append(Instruction(name, len(qubits), 0, [runs.pop(qubits).data]), qubits)

    for operation, on in list(steps):  # the list keeps each operation, and so its id, alive
        touched = [qubits for qubits in runs if set(qubits) & set(on)]
        if isinstance(operation, Instruction) and operation.is_parameterized():
            for qubits in touched:
                close(qubits)
            circuit.append(operation, on)
            continue
        home = next((qubits for qubits in touched if set(qubits) >= set(on)), tuple(on))
        run = runs.pop(home) if home in runs else kind(QuantumCircuit(len(home)))
        for qubits in [qubits for qubits in touched if qubits != home]:
            if len(qubits) == 1:
                run = run.compose(runs.pop(qubits), [home.index(qubits[0])])
            else:
                close(qubits)
        if id(operation) not in matrices:
            matrices[id(operation)] = kind(operation)
        runs[home] = run.compose(matrices[id(operation)], [home.index(qubit) for qubit in on])
    for qubits in list(runs):
        close(qubits)
    return circuit


@cache
def _translated(gate: cirq.Gate) -> Any:
    if gate in _FIXED:
        return _FIXED[gate]
    if type(gate) in _TURNS:
        return _TURNS[type(gate)](_radians(gate))
    if isinstance(gate, cirq.ControlledGate):
        return _translated(gate.sub_gate).control(gate.num_controls(), annotated=False)
    if isinstance(gate, cirq.DepolarizingChannel):
        return noise.depolarizing_error(gate.p * 4 / 3, 1)
    if isinstance(gate, cirq.AmplitudeDampingChannel):
        return noise.amplitude_damping_error(gate.gamma)
    return library.UnitaryGate(Operator(cirq.unitary(gate)).reverse_qargs())


def _radians(gate: cirq.EigenGate) -> Any:
    radians = sympy.N(gate.exponent * sympy.pi)
    if not (symbols := list(radians.free_symbols)):
        return float(radians)
    return sympy.lambdify(symbols, radians, "math")(*(_parameter(s.name) for s in symbols))
