"""Two-qubit gates, depth, estimated error and time beside Qiskit's level 3, the best of five seeds.

For fair times, set OMP_NUM_THREADS=1 and RAYON_NUM_THREADS=1.
"""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any, NamedTuple

import cirq
import numpy as np
import sympy
from qiskit import QuantumCircuit, qasm2, transpile

import qhw
from benchmarks import circuits
from benchmarks.agreement import require_equivalent, require_same_clifford
from benchmarks.qiskit_peer import as_compiled, bound, for_qiskit, live_target, native_for_qiskit
from benchmarks.timing import once, run_tables, shown, table
from qhw.gan import generator_circuit
from qhw.qsvm import zz_feature_map

QASMBENCH = Path(__file__).resolve().parents[2] / "shared" / "data" / "qasmbench"
CHIPS = "ibm-kingston", "ibm-miami"
SEEDS = 5
STATE_QUBITS = 20
"""Up to this width a result is checked on a state, and beyond it at Clifford angles."""


class Result(NamedTuple):
    gates: int
    depth: int
    error: float
    seconds: float


def depth_of(pairs: Iterable[Sequence[Any]]) -> int:
    depth: Counter[Any] = Counter()
    for a, b in pairs:
        depth[a] = depth[b] = 1 + max(depth[a], depth[b])
    return max(depth.values(), default=0)


def result_of(compiled: qhw.Compiled, seconds: float) -> Result:
    pairs = [op.qubits for op in compiled.ops if len(op.qubits) == 2 and hasattr(op, "name")]
    return Result(len(pairs), depth_of(pairs), compiled.loss, seconds)


def by_qiskit(source: QuantumCircuit, device: qhw.Device, fractional: bool = False) -> Result:
    """The best of the seeds in each figure, and the time of them all. It must keep the unitary."""
    target, ids = live_target(device, fractional)
    options = dict(target=target, optimization_level=3, qubits_initially_zero=False)
    start = time.process_time()
    found = [transpile(source, seed_transpiler=seed, **options) for seed in range(SEEDS)]
    seconds = time.process_time() - start
    results = [result_of(as_compiled(circuit, device, ids), seconds) for circuit in found]
    return Result(*map(min, zip(*results, strict=True)))


def by_qhw(circuit: cirq.Circuit, device: qhw.Device, **options: Any) -> Result:
    start = time.process_time()
    compiled = qhw.compile(circuit, device, **options)
    result = result_of(compiled, time.process_time() - start)
    if len(compiled.qubits) <= STATE_QUBITS:
        values = circuits.random_values(compiled.symbols, None)
        require_equivalent(bound(for_qiskit(circuit), values), *native_for_qiskit(compiled, values))
    else:
        symbolic, values = with_clifford_symbols(circuit)
        native = native_for_qiskit(qhw.compile(symbolic, device, **options), values)
        require_same_clifford(for_qiskit(cirq.resolve_parameters(symbolic, values)), *native)
    return result


def with_clifford_symbols(circuit: cirq.Circuit) -> tuple[cirq.Circuit, dict[str, float]]:
    """A symbol for each angle that is not Clifford, and values that are.

    With the values in place from the start, the compiler would see an easier circuit.
    """
    rng, values = np.random.default_rng(0), {}

    def symbolic(op: cirq.Operation) -> cirq.Operation:
        gate = op.gate
        if gate in (cirq.H, cirq.X, cirq.CZ, cirq.CNOT):
            return op
        name, step = f"t{rng.integers(40)}", 2 if isinstance(gate, cirq.CZPowGate) else 1
        values.setdefault(name, rng.integers(1, 4) / 2)
        if isinstance(gate, cirq.Rx | cirq.Ry | cirq.Rz):
            return type(gate)(rads=sympy.pi * sympy.Symbol(name)).on(*op.qubits)
        return type(gate)(exponent=step * sympy.Symbol(name)).on(*op.qubits)

    return cirq.Circuit(map(symbolic, circuit.all_operations())), values


def compared(circuit: cirq.Circuit, device: qhw.Device, fractional: bool = False) -> list[Result]:
    """qhw's result and Qiskit's, with all qubits measured."""
    source = for_qiskit(circuit).measure_all(inplace=False)
    return [by_qhw(circuit, device, fractional=fractional), by_qiskit(source, device, fractional)]


def by_pytket(circuit: cirq.Circuit, device: qhw.Device) -> str:
    """Gates and depth after the passes that make up level 2 of its IBM backend."""
    from pytket import OpType, architecture, passes, placement, qasm

    basis = ["u3", "cx", "ccx"]
    plain = transpile(for_qiskit(circuit), basis_gates=basis, optimization_level=0)
    theirs = qasm.circuit_from_qasm_str(qasm2.dumps(plain))
    chip = architecture.Architecture(list(device.pairs_among(live_target(device)[1])))
    for step in (
        passes.FullPeepholeOptimise(),
        passes.PlacementPass(placement.GraphPlacement(chip, timeout=300)),
        passes.RoutingPass(chip),
        passes.DecomposeSwapsToCXs(chip),
        passes.KAKDecomposition(allow_swaps=False),
        passes.CliffordSimp(False),
        passes.AutoRebase({OpType.CZ, OpType.SX, OpType.X, OpType.Rz}),
        passes.RemoveRedundancies(),
    ):
        step.apply(theirs)
    return f"{theirs.n_2qb_gates():,} / {theirs.depth_2q():,}"


def families() -> dict[str, cirq.Circuit]:
    """Circuits that are not those of qhw's own models."""
    return {
        "Fourier transform, 24": circuits.fourier_transform(24),
        "QAOA, 60": circuits.max_cut(60),
        "Quantum volume, 12": circuits.quantum_volume(12),
        "Heisenberg model, 4 × 4": circuits.heisenberg(4),
        "Ring ansatz, 20": circuits.ring_ansatz(20),
        "60 Pauli rotations, 14": circuits.pauli_rotations(14, 60),
        "X with 8 controls": circuits.controlled_x(8),
        "Bernstein–Vazirani, 16": circuits.bernstein_vazirani(16),
        "GHZ, 60": circuits.ghz(60),
        "Phase estimation, 12": circuits.phase_estimation(11),
        "Draper's adder, 12": circuits.draper_adder(6),
        "Grover's search, 7": circuits.grover(7),
        "Swap test, 13": circuits.swap_test(6),
        "Ising chain, 40": circuits.ising_chain(40),
        "Convolutional network, 16": circuits.convolutional(16),
        "200 random CNOTs, 20": circuits.random_cnots(20, 200),
        "Ansatz on all pairs, 10": circuits.full_ansatz(10),
    }


def ratios(name: str, chosen: dict[str, cirq.Circuit], fractional: bool = False) -> None:
    device, found = qhw.load_device(name), []

    def rows() -> Iterator[list[Any]]:
        for title, circuit in chosen.items():
            ours, theirs = compared(circuit, device, fractional)
            found.append(np.divide(ours, theirs))
            sizes = versus(ours.gates, theirs.gates), versus(ours.depth, theirs.depth)
            yield [title, *sizes, *(f"{ratio:.2f}" for ratio in found[-1][2:])]
        *others, seconds = np.transpose(found)
        means = (f"{geometric_mean(column):.2f}" for column in others)
        yield ["Mean ratio (time: median)", *means, f"{median(seconds):.2f}"]

    title = f"On {name}" + ", with fractional gates" * fractional
    table(title, ["qhw / Qiskit", "Gates", "Depth", "Error", "Time"], rows())


def with_fractional_gates() -> None:
    names = "QAOA", "Ising", "Phase", "Draper", "Heisenberg"
    ratios(CHIPS[0], {k: c for k, c in families().items() if k.startswith(names)}, True)


def beside_pytket() -> None:
    if not find_spec("pytket"):
        print("\npytket is left out: it is not installed.")
        return
    device = qhw.load_device(CHIPS[0])
    rows = ([title, by_pytket(circuit, device)] for title, circuit in families().items())
    table(f"pytket on {device.name}", ["Circuit", "Gates / depth"], rows)


def models() -> None:
    """The three families for which qhw has special passes."""
    families = {f"GAN generator, {n} qubits": generator_circuit(n) for n in (5, 9)}
    families |= {f"ZZ map, {n} qubits": zz_feature_map(n) for n in (4, 8)}
    families |= {f"{n}-bit adder": circuits.cuccaro_adder(n) for n in (2, 4)}
    devices = {
        name: qhw.what_if_device(shape, 16, one_qubit_gates=("sx", "x"))
        for name, shape in (("Line", "line"), ("4 × 4 grid", "grid"))
    }
    devices |= {name: qhw.load_device(name) for name in CHIPS}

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


def qasmbench(name: str) -> Iterator[list[Any]]:
    """Equivalence is not checked here."""
    device, found = qhw.load_device(name), []
    for path in sorted(QASMBENCH.glob("*.qasm")):
        try:
            compiled = qhw.compile(qhw.read_circuit(path), device)
        except qhw.QhwError:
            continue
        source = QuantumCircuit.from_qasm_file(path)
        if {"reset", "if_else"} & source.count_ops().keys():
            continue
        theirs = by_qiskit(source, device).error
        found.append(compiled.loss / theirs)
        yield [path.stem, f"{theirs:.3f}", f"{compiled.loss:.3f}", f"{found[-1]:.2f}"]
    yield ["geometric mean", "", "", f"{geometric_mean(found):.2f}"]


def growth() -> Iterator[list[Any]]:
    for gates in (1_000, 2_500, 10_000):
        circuit = circuits.random_cnots(150, gates)
        seconds, compiled = once(lambda circuit=circuit: qhw.compile(circuit, "ibm-kingston"))
        yield [f"{gates:,}", f"{compiled.two_qubit_count:,}", shown(seconds)]


def estimated_errors() -> None:
    if not QASMBENCH.is_dir():
        print(
            "\nThe estimated errors are left out: they need QASMBench in ../shared/data/qasmbench."
        )
        return
    for name in CHIPS:
        headings = ["Circuit", "Qiskit", "qhw", "Ratio"]
        table(f"Estimated error of QASMBench on {name}", headings, qasmbench(name))


if __name__ == "__main__":
    for warming in (circuits.quantum_volume(6), circuits.pauli_rotations(5, 9)):
        qhw.compile(warming, CHIPS[0])  # loads the Numba kernels
    run_tables(
        kingston=lambda: ratios(CHIPS[0], families()),
        miami=lambda: ratios(CHIPS[1], families()),
        fractional=with_fractional_gates,
        pytket=beside_pytket,
        models=models,
        errors=estimated_errors,
        growth=lambda: table(
            "Random gates on 150 qubits of ibm-kingston", ["CNOTs", "CZ out", "Time"], growth()
        ),
    )
