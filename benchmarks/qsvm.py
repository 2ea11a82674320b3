"""Kernel matrices beside Aer, which gets qhw's linear-time algorithm and its light cones too."""

import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import cirq
import numpy as np
from qiskit import QuantumCircuit, qasm3
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import zz_feature_map
from qiskit.quantum_info import SuperOp
from qiskit_aer import AerSimulator
from qiskit_aer.noise import depolarizing_error
from qiskit_aer.noise.device import basic_device_gate_errors
from qiskit_ibm_runtime.fake_provider import FakeManilaV2
from qiskit_machine_learning.kernels import FidelityStatevectorKernel

import qhw
from benchmarks.qiskit_peer import Step, fused
from benchmarks.timing import once, ratio, run_tables, shown, table, timed
from qhw.qsvm import ProjectedKernel, QuantumKernel

FEATURES = 4
POINTS = np.random.default_rng(0).uniform(2.5, 3.8, (10_000, FEATURES))
X = POINTS[:200]
WIDE = np.random.default_rng(0).uniform(2.5, 3.8, (len(X), 32))
ERROR = 0.003  # of each CZ, of which a ZZ rotation takes two


def noisy_halves(compiled: qhw.Compiled) -> tuple[list[Step], list[Step]]:
    """The gates before and after the barrier, each with the error that Aer gives it."""
    assert len(compiled.touched) == FEATURES, "Every qubit must be measured."
    source = qasm3.loads(compiled.to_qasm())
    found = basic_device_gate_errors(target=FakeManilaV2().target)
    errors = {(name, tuple(qubits)): SuperOp(error) for name, qubits, error in found}
    halves: list[list[Step]] = [[]]
    for item in source.data:
        physical = tuple(source.find_bit(qubit).index for qubit in item.qubits)
        on = [compiled.touched.index(qubit) for qubit in physical]
        if item.name == "barrier":
            halves.append([])
        elif item.name != "measure":
            halves[-1].append((item.operation, on))
            if (item.name, physical) in errors:
                halves[-1].append((errors[item.name, physical], on))
    return halves[0], [step for half in halves[1:] for step in half]


def backwards(steps: list[Step]) -> list[Step]:
    """The adjoint, which turns the projector on all zeros into the observable before these steps."""
    return [
        (op.adjoint() if isinstance(op, SuperOp) else op.inverse(), on) for op, on in steps[::-1]
    ]


def rows_of(aer: AerSimulator, circuit: QuantumCircuit, **points: np.ndarray) -> np.ndarray:
    """What the circuit saves, flat, for each point. The parameter x2 or x[2] is column 2 of `x`."""
    binds = {
        p: points[p.name[0]][:, int(p.name[1:].strip("[]"))].tolist() for p in circuit.parameters
    }
    result = aer.run(circuit, parameter_binds=[binds], shots=1).result()
    return np.array([np.ravel(result.data(row)["saved"]) for row in range(len(X))])


def on_aer(method: str, job: Callable[[AerSimulator], np.ndarray]) -> tuple[float, np.ndarray]:
    """The faster of Aer's two ways to bind parameters."""
    simulators = [
        AerSimulator(method=method, max_parallel_experiments=0, runtime_parameter_bind_enable=late)
        for late in (False, True)
    ]
    return min((timed(partial(job, aer)) for aer in simulators), key=lambda found: found[0])


def noisy() -> Iterator[list[Any]]:
    only_gates = qhw.Noise(without=("idle", "readout", "zz", "layer", "detuning"))
    kernel = QuantumKernel("ibm-manila", noise=only_gates)
    ours, found = timed(lambda: kernel(X))
    first, second = noisy_halves(kernel.compiled(FEATURES))
    states, observables, whole = (
        fused(steps, FEATURES, SuperOp) for steps in (first, backwards(second), first + second)
    )
    states.save_density_matrix(label="saved")
    observables.save_density_matrix(label="saved")
    whole.save_probabilities(label="saved")

    linear, wanted = on_aer(
        "density_matrix",
        lambda aer: (rows_of(aer, states, x=X) @ rows_of(aer, observables, y=X).conj().T).real,
    )
    np.testing.assert_allclose(found, wanted, atol=1e-3)
    yield ["Noisy", shown(ours), "Aer, same algorithm", shown(linear), ratio(linear, ours)]

    some, wanted = on_aer("density_matrix", lambda aer: rows_of(aer, whole, x=X, y=X[::-1]))
    np.testing.assert_allclose(np.fliplr(found).diagonal(), wanted[:, 0], atol=1e-3)
    pairs = some * (len(X) + 1) / 2  # from len(X) pairs to one triangle of the matrix
    shares = f"{ratio(pairs, ours)}, of which the algorithm is {ratio(pairs, linear)}"
    yield ["Noisy", shown(ours), "Aer, a circuit for each pair", shown(pairs), shares]


def ideal() -> Iterator[list[Any]]:
    ours, found = timed(lambda: QuantumKernel()(X))
    circuit = zz_feature_map(FEATURES)
    circuit.save_statevector(label="saved")

    def overlaps(aer: AerSimulator) -> np.ndarray:
        states = rows_of(aer, circuit, x=X)
        return np.abs(states @ states.conj().T) ** 2

    library = FidelityStatevectorKernel(feature_map=zz_feature_map(FEATURES), enforce_psd=False)
    peers = {
        "Aer, same algorithm": on_aer("statevector", overlaps),
        "Qiskit Machine Learning": timed(lambda: library.evaluate(X)),
    }
    for name, (theirs, wanted) in peers.items():
        np.testing.assert_allclose(found, wanted, atol=1e-5)
        yield ["Ideal", shown(ours), name, shown(theirs), ratio(theirs, ours)]


def bloch_vectors_on_aer(aer: AerSimulator, window: int, reach: int, error: float) -> np.ndarray:
    """From stretches of the line that are so wide, each for the qubits whose light cone it holds."""
    qubits, found = WIDE.shape[1], []
    step = qubits if window == qubits else window - 2 * reach
    for start in range(0, qubits, step):
        low, high = max(0, start - reach), min(qubits, start + step + reach)
        x, circuit = ParameterVector("x", high - low), QuantumCircuit(high - low)
        for _ in range(2):
            for k in range(len(x)):
                circuit.u(np.pi / 2, -2 * x[k], np.pi, k)  # H and then RZ
            for k in sorted(range(len(x) - 1), key=lambda k: (low + k) % 2):
                circuit.rzz(-2 * (np.pi - x[k]) * (np.pi - x[k + 1]), k, k + 1)
                if error:
                    circuit.append(
                        depolarizing_error(1 - (1 - 16 / 15 * error) ** 2, 2), [k, k + 1]
                    )
        wanted = range(start - low, min(start + step, qubits) - low)
        for k in wanted:
            circuit.save_density_matrix([k], label=str(k))
        binds = dict(zip(x, WIDE[:, low:high].T.tolist(), strict=True))
        result = aer.run(circuit, parameter_binds=[binds], shots=1).result()
        rows = [result.data(row) for row in range(len(WIDE))]
        found += [[row[str(k)].data for row in rows] for k in wanted]
    paulis = [cirq.unitary(pauli) for pauli in (cirq.X, cirq.Y, cirq.Z)]
    return np.einsum("qrij,pji->rqp", found, paulis).real


def projected() -> Iterator[list[Any]]:
    chip = qhw.what_if_device("line", 32, one_qubit_error=0, two_qubit_error=ERROR, readout_error=0)
    cases = {
        "Ideal": (ProjectedKernel(), 0, {"statevector": (8, 10), "matrix_product_state": (32,)}),
        "Noisy": (ProjectedKernel(chip), ERROR, {"density_matrix": (5, 6)}),
    }
    for name, (kernel, error, methods) in cases.items():
        ours, _ = timed(partial(kernel.bloch_vectors, WIDE))
        times = {}
        for method, windows in methods.items():
            for window in windows:
                job = partial(bloch_vectors_on_aer, window=window, reach=2, error=error)
                seconds, vectors = on_aer(method, job)
                np.testing.assert_allclose(kernel.bloch_vectors(WIDE), vectors, atol=1e-3)
                times[f"Aer, {method} of {window} qubits"] = seconds
        best = min(times, key=times.__getitem__)
        yield [name, shown(ours), best, shown(times[best]), ratio(times[best], ours)]


def growth() -> Iterator[list[Any]]:
    kernel = QuantumKernel("ibm-manila")
    for count in (200, 2000, 10_000):
        one, _ = timed(lambda n=count: (kernel(POINTS[:n], X[:1]), kernel(X[:1], POINTS[:n])))
        tracemalloc.start()
        whole, matrix = once(lambda n=count: kernel(POINTS[:n]))
        extra = tracemalloc.get_traced_memory()[1] - matrix.nbytes
        tracemalloc.stop()
        yield [f"{count:,}", shown(one), shown(whole), f"{extra / 2**20:.0f} MiB"]


if __name__ == "__main__":
    run_tables(
        peers=lambda: table(
            "200 points", ["Kernel", "qhw", "Peer", "Its time", "Ratio"], [*noisy(), *ideal()]
        ),
        projected=lambda: table(
            "The projected kernel's Bloch vectors: 200 points on 32 qubits",
            ["Kernel", "qhw", "Fastest peer", "Its time", "Ratio"],
            projected(),
        ),
        growth=lambda: table(
            "The noisy kernel",
            ["Points", "Simulation", "Whole matrix", "Memory besides it"],
            growth(),
        ),
    )
