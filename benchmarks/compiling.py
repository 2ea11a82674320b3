"""Two-qubit gates and estimated error beside Qiskit's level 3, the best of five seeds."""

import math
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import cirq
import numpy as np
from qiskit import QuantumCircuit, qasm3, transpile
from qiskit.transpiler import CouplingMap, Target
from qiskit_ibm_runtime.fake_provider import FakeKingston, FakeMiami

import qhw
from benchmarks.circuits import cuccaro_adder, for_qiskit
from benchmarks.timing import once, shown, table
from qhw.gan import generator_circuit
from qhw.qsvm import zz_feature_map

QASMBENCH = Path(__file__).resolve().parents[2] / "shared" / "data" / "qasmbench"
BACKENDS = {"ibm-kingston": FakeKingston, "ibm-miami": FakeMiami}


def by_qiskit(source: QuantumCircuit, **where: Any) -> list[QuantumCircuit]:
    return [transpile(source, optimization_level=3, seed_transpiler=s, **where) for s in range(5)]


def counts(circuits: dict[str, cirq.Circuit], device: Any, **where: Any) -> Iterator[list[Any]]:
    ratios = []
    for name, circuit in circuits.items():
        theirs = min(c.num_nonlocal_gates() for c in by_qiskit(for_qiskit(circuit)[0], **where))
        seconds, compiled = once(lambda circuit=circuit: qhw.compile(circuit, device))
        ratios.append(compiled.two_qubit_count / theirs)
        yield [name, theirs, compiled.two_qubit_count, f"{ratios[-1]:.2f}", shown(seconds)]
    yield ["geometric mean", "", "", f"{geometric_mean(ratios):.2f}", ""]


def error(circuit: QuantumCircuit, target: Target) -> float:
    """−log of the product of gate and readout fidelities, from Qiskit's own calibration."""
    return -sum(
        math.log1p(-target[item.name][tuple(circuit.find_bit(q).index for q in item.qubits)].error)
        for item in circuit.data
        if item.name not in ("barrier", "rz")
    )


def errors(name: str) -> Iterator[list[Any]]:
    target, ratios = BACKENDS[name]().target, []
    for path in sorted(QASMBENCH.glob("*.qasm")):
        try:
            circuit = qhw.read_circuit(path)
        except qhw.QhwError:
            continue
        source = QuantumCircuit.from_qasm_file(path)
        theirs = min(error(found, target) for found in by_qiskit(source, target=target))
        ours = error(qasm3.loads(qhw.compile(circuit, name).to_qasm()), target)
        ratios.append(ours / theirs)
        yield [path.stem, f"{theirs:.3f}", f"{ours:.3f}", f"{ratios[-1]:.2f}"]
    yield ["geometric mean", "", "", f"{geometric_mean(ratios):.2f}"]


def growth() -> Iterator[list[Any]]:
    rng, line = np.random.default_rng(0), cirq.LineQubit.range(150)
    for gates in (5_000, 20_000, 40_000):
        pairs = (rng.choice(150, 2, replace=False) for _ in range(gates // 2))
        circuit = cirq.Circuit(
            [cirq.ry(rng.random())(line[a]), cirq.CNOT(line[a], line[b])] for a, b in pairs
        )
        seconds, compiled = once(lambda circuit=circuit: qhw.compile(circuit, "ibm-kingston"))
        yield [f"{gates:,}", f"{compiled.two_qubit_count:,}", shown(seconds)]


def main() -> None:
    qhw.compile(zz_feature_map(3), "ibm-manila")  # loads the Numba kernels
    headings = ["circuit", "Qiskit", "qhw", "ratio", "qhw's time"]
    models = {"QCGAN 5": generator_circuit(5), "adder 4": cuccaro_adder(4)}
    models |= {f"ZZ map {n}": zz_feature_map(n) for n in (4, 6, 8)}
    maps = {"line": CouplingMap.from_line(16), "grid": CouplingMap.from_grid(4, 4)}
    for shape, coupling in maps.items():
        where = {"coupling_map": coupling, "basis_gates": ["cz", "rz", "sx", "x"]}
        device = qhw.what_if_device(shape, 16, one_qubit_gates=("sx", "x"))
        table(f"Two-qubit gates on a {shape}", headings, counts(models, device, **where))
    families = {f"QCGAN {n}": generator_circuit(n) for n in range(5, 10)}
    families |= {f"ZZ map {n}": zz_feature_map(n) for n in range(5, 10)}
    families |= {f"adder {n}": cuccaro_adder(n) for n in (2, 3)}
    for name, backend in BACKENDS.items():
        table(
            f"Two-qubit gates on {name}", headings, counts(families, name, target=backend().target)
        )
        if QASMBENCH.is_dir():
            table(f"Estimated error of QASMBench on {name}", headings[:4], errors(name))
    table("Random gates on 150 qubits of ibm-kingston", ["gates", "CZ out", "time"], growth())


if __name__ == "__main__":
    main()
