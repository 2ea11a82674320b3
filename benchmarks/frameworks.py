"""How long other frameworks' circuits take to convert: `python -m benchmarks.frameworks`."""

import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pennylane as qml
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector

import qhw
from benchmarks.timing import run_tables, shown, table

QUBITS, GATES = 20, 10_000


def qiskit_circuit(angles: Any) -> QuantumCircuit:
    circuit = QuantumCircuit(QUBITS)
    for at, angle in enumerate(angles):
        circuit.ry(angle, at % QUBITS)
        circuit.cx(at % QUBITS, (at + 1) % QUBITS)
    return circuit


@qml.qnode(qml.device("default.qubit"))
def qnode(angles: Any) -> Any:
    for at, angle in enumerate(angles):
        qml.RY(angle, at % QUBITS)
        qml.CNOT([at % QUBITS, (at + 1) % QUBITS])
    return qml.expval(qml.Z(0))


def numbers(count: int) -> np.ndarray:
    return np.random.default_rng(count).normal(size=count)


SOURCES: dict[str, Callable[[int], Any]] = {
    "Qiskit, numbers": lambda count: qiskit_circuit(numbers(count)),
    "Qiskit, parameters": lambda count: qiskit_circuit(ParameterVector("θ", count)),
    "PennyLane tape": lambda count: qml.workflow.construct_tape(qnode)(numbers(count)),
    "QNode, symbols": lambda count: qhw.with_shapes(qnode, angles=count),
}


def cpu_time(source: Any) -> str:
    start = time.process_time()
    qhw.as_circuit(source)
    return shown(time.process_time() - start)


def rows() -> Iterator[list[str]]:
    for name, build in SOURCES.items():
        qhw.as_circuit(build(2))  # which loads the reader
        source = build(GATES // 2)
        yield [name, cpu_time(source), cpu_time(source)]


if __name__ == "__main__":
    title = f"CPU time of qhw.as_circuit for {GATES:,} gates"
    run_tables(converting=lambda: table(title, ["source", "first", "again"], rows()))
