"""Two-qubit gates, depth and estimated error beside Qiskit's level 3, the best of five seeds."""

import math
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any, NamedTuple

import cirq
import networkx as nx
import numpy as np
from qiskit import QuantumCircuit, qasm3, transpile
from qiskit.transpiler import CouplingMap, Target
from qiskit_ibm_runtime.fake_provider import FakeKingston, FakeMiami

import qhw
from benchmarks import circuits
from benchmarks.agreement import require_equivalent
from benchmarks.qiskit_peer import bound, for_qiskit
from benchmarks.timing import once, run_tables, shown, table
from qhw.gan import generator_circuit
from qhw.qsvm import zz_feature_map

QASMBENCH = Path(__file__).resolve().parents[2] / "shared" / "data" / "qasmbench"
BACKENDS = {"ibm-kingston": FakeKingston, "ibm-miami": FakeMiami}
SEEDS = 5
CHECKED_QUBITS = 16
"""Results for wider circuits are not checked for equivalence."""


class Result(NamedTuple):
    gates: int
    depth: int
    seconds: float


def by_qiskit(source: QuantumCircuit, **where: Any) -> list[QuantumCircuit]:
    return [
        transpile(source, optimization_level=3, seed_transpiler=seed, **where)
        for seed in range(SEEDS)
    ]


def live_couplers(device: qhw.Device) -> CouplingMap:
    """The largest connected part of the chip: Qiskit's own targets include dead couplers."""
    chip = nx.Graph(device.live_pairs)
    part = chip.subgraph(max(nx.connected_components(chip), key=len))
    return CouplingMap(list(nx.convert_node_labels_to_integers(part).to_directed().edges))


def size(circuit: QuantumCircuit) -> tuple[int, int]:
    """The number of two-qubit gates, and the depth in them."""
    return circuit.num_nonlocal_gates(), circuit.depth(lambda item: len(item.qubits) == 2)


def compared(circuit: cirq.Circuit, device: qhw.Device) -> tuple[Result, Result]:
    """qhw's result and Qiskit's. Both must keep the whole unitary."""
    source = for_qiskit(circuit)
    where = {"coupling_map": live_couplers(device), "basis_gates": ["cz", "rz", "sx", "x"]}
    their_time, tries = once(lambda: by_qiskit(source, qubits_initially_zero=False, **where))
    theirs = min(tries, key=size)
    our_time, compiled = once(lambda: qhw.compile(circuit, device))

    values = circuits.random_values(cirq.parameter_names(circuit), None)
    native = cirq.resolve_parameters(compiled.circuit, values)
    ours = for_qiskit(native)
    if source.num_qubits <= CHECKED_QUBITS:
        wanted, physical = bound(source, values), sorted(native.all_qubits(), reverse=True)
        places = [
            [physical.index(layout[qubit]) for qubit in sorted(layout, reverse=True)]
            for layout in (compiled.initial_layout, compiled.final_layout)
        ]
        require_equivalent(wanted, ours, *places)
        places = theirs.layout.initial_index_layout(True), theirs.layout.final_index_layout()
        require_equivalent(wanted, bound(theirs, values), *places)
    return Result(*size(ours), our_time), Result(*size(theirs), their_time / SEEDS)


def ordinary() -> None:
    """Circuits that are not those of qhw's own models."""
    families = {
        "Fourier transform, 16 qubits": circuits.fourier_transform(16),
        "QAOA, 16 qubits": circuits.max_cut(16),
        "Quantum volume, 12 qubits": circuits.quantum_volume(12),
        "Heisenberg model, 4 × 4": circuits.heisenberg(4),
        "Ring ansatz, 12 qubits": circuits.ring_ansatz(12),
        "40 Pauli rotations, 10 qubits": circuits.pauli_rotations(10, 40),
        "X with 8 controls": circuits.controlled_x(8),
        "Bernstein–Vazirani, 16 qubits": circuits.bernstein_vazirani(16),
        "Fourier transform, 40 qubits": circuits.fourier_transform(40),
        "QAOA, 60 qubits": circuits.max_cut(60),
        "Ring ansatz, 100 qubits": circuits.ring_ansatz(100),
        "GHZ, 100 qubits": circuits.ghz(100),
    }
    device, ratios = qhw.load_device("ibm-kingston"), []

    def rows() -> Iterator[list[Any]]:
        for name, circuit in families.items():
            ours, theirs = compared(circuit, device)
            ratios.append(np.divide(ours, theirs))
            yield [name, versus(ours.gates, theirs.gates), versus(ours.depth, theirs.depth)]
        yield ["Mean ratio", *(f"{geometric_mean(r):.2f}" for r in np.transpose(ratios)[:2])]

    table("Ordinary circuits", ["qhw / Qiskit, on ibm-kingston", "Gates", "Depth"], rows())
    slower = median(seconds for *_, seconds in ratios)
    print(f"\nAt the median qhw takes {slower:.1f}x the time of one of Qiskit's seeds.")


def models() -> None:
    """The three families for which qhw has special passes."""
    families = {f"GAN generator, {n} qubits": generator_circuit(n) for n in (5, 9)}
    families |= {f"ZZ map, {n} qubits": zz_feature_map(n) for n in (4, 8)}
    families |= {f"{n}-bit adder": circuits.cuccaro_adder(n) for n in (2, 4)}
    devices = {
        name: qhw.what_if_device(shape, 16, one_qubit_gates=("sx", "x"))
        for name, shape in (("Line", "line"), ("4 × 4 grid", "grid"))
    }
    devices |= {name: qhw.load_device(name) for name in BACKENDS}

    def rows() -> Iterator[list[Any]]:
        ratios = []
        for name, circuit in families.items():
            found = [compared(circuit, device) for device in devices.values()]
            ratios.append([ours.gates / theirs.gates for ours, theirs in found])
            yield [name, *(versus(ours.gates, theirs.gates) for ours, theirs in found)]
        yield ["Mean ratio", *(f"{geometric_mean(r):.2f}" for r in np.transpose(ratios))]

    table("The models' circuits", ["Gates, qhw / Qiskit", *devices], rows())


def versus(ours: int, theirs: int) -> str:
    """A loss for qhw is in bold."""
    both = f"{ours:,} / {theirs:,}"
    return f"**{both}**" if ours > theirs else both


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


def estimated_errors() -> None:
    if not QASMBENCH.is_dir():
        print(
            "\nThe estimated errors are left out: they need QASMBench in ../shared/data/qasmbench."
        )
        return
    for name in BACKENDS:
        headings = ["Circuit", "Qiskit", "qhw", "Ratio"]
        table(f"Estimated error of QASMBench on {name}", headings, errors(name))


if __name__ == "__main__":
    qhw.compile(zz_feature_map(3), "ibm-manila")  # loads the Numba kernels
    run_tables(
        ordinary=ordinary,
        models=models,
        errors=estimated_errors,
        growth=lambda: table(
            "Random gates on 150 qubits of ibm-kingston", ["Gates", "CZ out", "Time"], growth()
        ),
    )
