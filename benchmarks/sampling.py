"""`qhw.sample` on wide circuits beside the fastest method of Aer, in CPU time on one thread."""

import itertools
import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

os.environ["OMP_NUM_THREADS"] = "1"

import cirq
import numpy as np
from qiskit_aer import AerSimulator

import qhw
from benchmarks.circuits import DEEP, SHALLOW, fourier_transform, ghz, layered, random_values
from benchmarks.qiskit_peer import for_qiskit
from benchmarks.timing import Call, Timing, beside, in_a_fork, run_tables, shown, table
from qhw.core.errors import LimitError

METHODS = {
    "MPS": "matrix_product_state",
    "vector": "statevector",
    "density": "density_matrix",
    "stabilizer": "stabilizer",
}
MOST_DEVIATIONS = 5.5
PEER_SECONDS = 5


def line(qubits: int, layers: int = SHALLOW, *, noisy: bool = False) -> cirq.Circuit:
    circuit = layered(qubits, layers, noisy=noisy)
    return cirq.resolve_parameters(circuit, random_values(cirq.parameter_names(circuit), None))


def grid(side: int, *, noisy: bool = False) -> cirq.Circuit:
    """A CZ on each edge, in four rounds, with random turns between them."""
    rng, qubits, circuit = np.random.default_rng(0), cirq.GridQubit.square(side), cirq.Circuit()
    for (down, right), parity in itertools.product([(0, 1), (1, 0)], (0, 1)):
        circuit.append(turn(rng.uniform(-3, 3))(q) for q in qubits for turn in (cirq.ry, cirq.rz))
        for q in qubits:
            pair = q, cirq.GridQubit(q.row + down, q.col + right)
            if (down * q.row + right * q.col) % 2 == parity and pair[1] in qubits:
                circuit.append([cirq.CZ(*pair), cirq.depolarize(0.005).on_each(pair * noisy)])
    return circuit + [cirq.ry(rng.uniform(-3, 3))(q) for q in qubits]


def noisy_ghz(qubits: int) -> cirq.Circuit:
    return cirq.Circuit(
        [op, cirq.depolarize(0.005)(op.qubits[-1])] for op in ghz(qubits).all_operations()
    )


def clifford(qubits: int, layers: int) -> cirq.Circuit:
    """H on some qubits, and CNOT on random pairs."""
    rng, row, circuit = np.random.default_rng(0), cirq.LineQubit.range(qubits), cirq.Circuit()
    for _ in range(layers):
        circuit.append(cirq.H(q) for q in row if rng.random() < 0.5)
        circuit.append(cirq.CNOT(row[a], row[b]) for a, b in rng.permutation(qubits).reshape(-1, 2))
    return circuit


def on_aer(circuit: cirq.Circuit, shots: int, method: str) -> Call:
    source = for_qiskit(circuit)
    source.measure_all()
    precision = "double" if method == "MPS" else "single"
    simulator = AerSimulator(method=METHODS[method], precision=precision, max_parallel_threads=1)

    def run() -> dict[str, int]:
        return simulator.run(source, shots=shots, seed_simulator=0).result().get_counts()

    return run


def require_same_correlations(ours: np.ndarray, counts: dict[str, int]) -> None:
    """Each bit's mean, and that of each pair's parity, must agree within the shots' scatter."""
    theirs = np.repeat([list(map(int, bits)) for bits in counts], list(counts.values()), axis=0)
    signs = [np.c_[np.ones(len(bits)), 1 - 2.0 * bits] for bits in (ours, theirs)]
    first, second = (each.T @ each / len(each) for each in signs)
    scatter = np.sqrt((2 - (first + second) ** 2 / 2 + 10 / len(ours)) / len(ours))
    assert (np.abs(first - second) <= MOST_DEVIATIONS * scatter).all(), "The shots disagree."


def cpu_timed(call: Call, limit: float = 0) -> tuple[float, Any]:
    """The seconds and the result. Past a limit the process ends, so this belongs in a fork."""
    signal.setitimer(signal.ITIMER_PROF, limit)
    start = time.process_time()
    result = call()
    signal.setitimer(signal.ITIMER_PROF, 0)
    return time.process_time() - start, result


def on_qhw(target: Any, shots: int) -> tuple[float, np.ndarray | None]:
    """A first call, with its translation and its choice of an engine. None if it is refused."""

    def run() -> np.ndarray | None:
        with suppress(LimitError):
            return np.asarray(qhw.sample(target, shots, seed=0))
        return None

    return in_a_fork(partial(cpu_timed, run))


def best_of_aer(circuit: cirq.Circuit, shots: int, methods: list[str]) -> Timing:
    """The faster of two calls, if they are short. The circuit is translated beforehand."""

    def measure(method: str, limit: float) -> tuple[float, Any]:
        call = on_aer(circuit, shots, method)
        seconds, counts = cpu_timed(call, limit)
        return (min(seconds, cpu_timed(call)[0]) if seconds < 0.5 else seconds), counts

    best = Timing(PEER_SECONDS, "", None)
    for method in methods:
        try:
            found = in_a_fork(partial(measure, method, best.seconds + 0.1))
        except RuntimeError as error:
            if str(error).endswith(f"{-signal.SIGPROF}."):  # its time ran out
                continue
            raise
        if found[0] < best.seconds:
            best = Timing(found[0], method, found[1])
    return best


def compare(
    title: str, cases: list[tuple[str, Callable[[], cirq.Circuit], int, list[str]]]
) -> None:
    """A case is a name, its circuit, the shots, and the methods of Aer that stand a chance."""

    def rows() -> Iterator[list[Any]]:
        for name, build, shots, methods in cases:
            circuit = build()
            (ours, bits), aer = on_qhw(circuit, shots), best_of_aer(circuit, shots, methods)
            if bits is not None and aer.result:
                require_same_correlations(bits, aer.result)
            cells = [shown(ours), beside(aer, ours)]
            if bits is None:
                theirs = shown(aer.seconds) if aer.result else f"over {shown(aer.seconds)}"
                cells = [f"**refused** in {shown(ours)}", theirs]
            yield [name, len(circuit.all_qubits()), shots, *cells]

    table(title, ["Circuit", "Qubits", "Shots", "qhw, first call", "Aer"], rows())


def ideal() -> None:
    compare(
        "Without noise",
        [
            ("line, 4 layers", partial(line, 20), 1000, ["MPS", "vector"]),
            ("line, 4 layers", partial(line, 24), 1000, ["MPS", "vector"]),
            ("line, 4 layers", partial(line, 28), 1000, ["MPS"]),
            ("line, 4 layers", partial(line, 24), 100_000, ["MPS", "vector"]),
            ("line, 6 layers", partial(line, 100, 6), 1000, ["MPS"]),
            ("line, 30 layers", partial(line, 16, DEEP), 1000, ["vector", "MPS"]),
            ("grid, 4 rounds", partial(grid, 5), 1000, ["MPS", "vector"]),
            ("grid, 4 rounds", partial(grid, 8), 100, ["MPS"]),
            ("line, 30 layers", partial(line, 50, DEEP), 1000, ["MPS"]),
            ("Fourier transform", partial(fourier_transform, 28), 1000, ["MPS"]),
        ],
    )


def noisy() -> None:
    compare(
        "With noise",
        [
            ("line, 4 layers", partial(line, 20, noisy=True), 20, ["MPS"]),
            ("line, 4 layers", partial(line, 28, noisy=True), 1000, ["MPS"]),
            ("line, 30 layers", partial(line, 8, DEEP, noisy=True), 1000, ["density", "vector"]),
            ("grid, 4 rounds", partial(grid, 5, noisy=True), 100, ["MPS"]),
        ],
    )


def cliffords() -> None:
    compare(
        "Clifford circuits",
        [
            ("GHZ", partial(ghz, 24), 1000, ["MPS", "stabilizer"]),
            ("GHZ", partial(ghz, 100), 1000, ["MPS", "stabilizer"]),
            ("GHZ, noisy", partial(noisy_ghz, 100), 1000, ["stabilizer", "MPS"]),
            ("random, 12 layers", partial(clifford, 24, 12), 1000, ["stabilizer"]),
            ("random, 12 layers", partial(clifford, 50, 12), 1000, ["stabilizer"]),
        ],
    )


def on_a_chip() -> None:
    def row(name: str, circuit: cirq.Circuit, shots: int) -> list[Any]:
        seconds, bits = on_qhw(qhw.compile(circuit, "ibm-kingston"), shots)
        return [
            name,
            len(circuit.all_qubits()),
            shots,
            "refused in " * (bits is None) + shown(seconds),
        ]

    cases = [
        ("GHZ", ghz(100), 1000),
        ("line, 2 layers", line(100, 2), 100),
        ("line, 4 layers", line(100), 5),
    ]
    title = "Under all of ibm-kingston's noise"
    table(title, ["Circuit", "Qubits", "Shots", "qhw, first call"], itertools.starmap(row, cases))


if __name__ == "__main__":
    # Loads Numba's kernels once for all the forks.
    for engine in None, "qsim", "matrix-product-state":
        for small in line(2), line(2, noisy=True):
            qhw.sample(small, 1, engine=engine)
    run_tables(ideal=ideal, noisy=noisy, cliffords=cliffords, chip=on_a_chip)
