"""`qhw.probabilities`, `sample` and `expectations` beside the fastest method of Aer and of qsimcirq."""

import os
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import cirq
import numpy as np
import qsimcirq
from qiskit import QuantumCircuit
from qiskit.quantum_info import Operator, SparsePauliOp, SuperOp
from qiskit_aer import AerSimulator

import qhw
from benchmarks.agreement import require_distribution
from benchmarks.circuits import DEEP, SHALLOW, layered, random_values
from benchmarks.qiskit_peer import for_qiskit, fused, steps_of
from benchmarks.timing import (
    Call,
    Timing,
    beside,
    fastest,
    in_a_fork,
    ratio,
    run_tables,
    shown,
    table,
)

FRESH = 8
EXACT_NOISE_QUBITS = 12
AER_METHODS = {"density": "density_matrix", "vector": "statevector", "MPS": "matrix_product_state"}


@dataclass
class Case:
    """The layered circuit, which each tool gets in its own form before the clock starts.

    Attributes:
        numeric: The angles are numbers in the circuit, not symbols that each call binds.
        fresh: Each call gets a circuit that the tool has not seen.
    """

    layers: int
    noisy: bool
    qubits: int
    batch: int = 1
    shots: int = 1000
    numeric: bool = False
    fresh: bool = False

    def __post_init__(self) -> None:
        self.line = cirq.LineQubit.range(self.qubits)
        self.circuit = layered(self.qubits, self.layers, noisy=self.noisy)
        rows = self.batch if self.batch > 1 else None
        self.values = random_values(cirq.parameter_names(self.circuit), rows)
        if self.numeric:
            self.circuit, self.values = cirq.resolve_parameters(self.circuit, self.values), {}
        self.columns = {n: np.broadcast_to(v, self.batch).tolist() for n, v in self.values.items()}
        self.has_exact = not self.noisy or self.qubits <= EXACT_NOISE_QUBITS
        self.name = f"{'noisy' if self.noisy else 'ideal'}, {self.layers} layers"

    def on_qhw(self, run: Callable[[Any], Any], *, measured: bool = False) -> Timing:
        return self._fastest({"qhw": partial(self._call, run, self._cirq_circuits(measured))}, 600)

    def on_qsimcirq(self, run: Callable[..., Any], *, measured: bool = False) -> Timing:
        sweep = cirq.Zip(*map(cirq.Points, self.columns, self.columns.values())) or cirq.UnitSweep

        def build(remembered: int) -> Call:
            options = qsimcirq.QSimOptions(
                cpu_threads=os.cpu_count() if self.qubits >= 15 else 1,
                max_fused_gate_size=4 if self.qubits >= 18 else 2,
            )
            simulator = qsimcirq.QSimSimulator(options, seed=0, circuit_memoization_size=remembered)
            return self._call(partial(run, simulator, sweep), self._cirq_circuits(measured))

        plain, memo = {"plain": partial(build, 0)}, {"memo": partial(build, self.batch)}
        # Trajectories take seconds, beside which translation is too little to try both ways.
        return self._fastest(plain if self.fresh else memo if self.noisy else plain | memo)

    def on_aer(
        self, finish: Callable[[QuantumCircuit], Any], methods: Sequence[str], shots: int = 1
    ) -> Timing:
        """A method is a key of AER_METHODS, with "fused " before it for gates fused by hand."""

        def build(method: str) -> Call:
            source = self._fused() if method.startswith("fused") else for_qiskit(self.circuit)
            finish(source)
            binds = (
                [{p: self.columns[p.name] for p in source.parameters}]
                if source.parameters
                else None
            )
            simulator = AerSimulator(
                method=AER_METHODS[method.removeprefix("fused ")],
                precision="double" if method.endswith("MPS") else "single",
                max_parallel_experiments=0 if self.batch > 1 else 1,
                seed_simulator=0,
            )

            def run(circuit: QuantumCircuit) -> list[dict[str, Any]]:
                result = simulator.run(circuit, parameter_binds=binds, shots=shots).result()
                assert result.success, result.status
                return [result.data(row) for row in range(self.batch)]

            return self._call(run, lambda _: source.copy())

        return self._fastest({method: partial(build, method) for method in methods})

    def aer_methods(self, *, exact: bool) -> list[str]:
        """The likely winner comes first, since its time limits that of the others."""
        pure = (
            ["MPS", "vector"] if self.layers == SHALLOW and self.qubits > 12 else ["vector", "MPS"]
        )
        if self.noisy:
            methods = ["fused density", "density"] * self.has_exact + pure * (not exact)
        else:
            methods = [f"{how}{method}" for method in pure for how in ("fused ", "")]
        # Translating a new circuit is what is timed then, and fusing by hand is part of that.
        return [method for method in methods if not (self.fresh and method.startswith("fused"))]

    def _fused(self) -> QuantumCircuit:
        shared = {name: value for name, value in self.values.items() if np.ndim(value) == 0}
        steps = steps_of(cirq.resolve_parameters(self.circuit, shared))
        return fused(steps, self.qubits, SuperOp if self.noisy else Operator)

    def _cirq_circuits(self, measured: bool) -> Callable[[int], cirq.Circuit]:
        """A last Z turn changes no result, and makes each fresh circuit unlike the others."""
        reading = [cirq.Moment(cirq.measure(*self.line, key="m"))] * measured
        return lambda k: cirq.Circuit(
            *self.circuit, [cirq.rz(0.1 * (k + 1))(self.line[0])] * self.fresh, reading
        )

    def _call(self, run: Callable[[Any], Any], make: Callable[[int], Any]) -> Call:
        if not self.fresh:
            return partial(run, make(0))
        circuits = iter([make(k) for k in range(FRESH + 1)])
        return lambda: run(next(circuits))

    def _fastest(self, methods: dict[str, Callable[[], Call]], *limit: float) -> Timing:
        return fastest(methods, *limit, most=FRESH if self.fresh else 200)


def samples(case: Case) -> list[Timing]:
    """Of qhw, Aer and qsimcirq. Each tool's shots are tested where the exact distribution is in reach."""
    ours = case.on_qhw(lambda c: qhw.sample(c, case.shots, case.values, seed=0), measured=True)
    aer = case.on_aer(QuantumCircuit.measure_all, case.aer_methods(exact=False), case.shots)
    plain = case.on_qsimcirq(
        lambda qsim, sweep, c: [r.measurements["m"] for r in qsim.run_sweep(c, sweep, case.shots)],
        measured=True,
    )

    def check() -> None:
        places = 2 ** np.arange(case.qubits)[::-1]
        tools = [
            np.reshape(tool.result, (case.batch, case.shots, -1)) @ places
            for tool in (ours, plain)
            if tool.result is not None
        ]
        if aer.result:
            counts = [row["counts"] for row in aer.result]
            tools.append([np.repeat([int(k, 16) for k in c], list(c.values())) for c in counts])
        exact = qhw.probabilities(case.circuit, case.values).value.reshape(case.batch, -1)
        for row, probabilities in enumerate(exact):
            require_distribution([outcomes[row] for outcomes in tools], probabilities)

    if case.has_exact:
        in_a_fork(check)
    return [ours, aer, plain]


def expectations(case: Case) -> list[Timing]:
    """Of qhw, Aer and, unless there is noise, for which it has no exact method, qsimcirq."""
    observables = [cirq.Z(qubit) for qubit in case.line]

    def save(source: QuantumCircuit) -> None:
        for at in range(case.qubits):
            source.save_expectation_value(SparsePauliOp("Z"), [case.qubits - 1 - at], label=str(at))

    ours = case.on_qhw(lambda c: qhw.expectations(c, observables, case.values).value)
    found = ours.result.reshape(case.batch, -1)
    aer = case.on_aer(save, case.aer_methods(exact=True))
    if aer.result:
        wanted = [[row[str(at)] for at in range(case.qubits)] for row in aer.result]
        np.testing.assert_allclose(found, wanted, atol=1e-4)
    if case.noisy:
        return [ours, aer]
    plain = case.on_qsimcirq(
        lambda qsim, sweep, c: qsim.simulate_expectation_values_sweep(c, observables, sweep)
    )
    if plain.result:
        np.testing.assert_allclose(found, np.real(plain.result), atol=1e-4)
    return [ours, aer, plain]


def compare(title: str, labels: Sequence[str], cases: Sequence[tuple[list[Any], Case]]) -> None:
    """A table of both calls, and its summary."""
    ratios: list[float] = []

    def cells(ours: Timing, *peers: Timing) -> list[str]:
        ratios.append(min(peer.seconds for peer in peers) / ours.seconds)
        return [shown(ours.seconds), *(beside(peer, ours.seconds) for peer in peers)]

    def rows() -> Iterator[list[Any]]:
        for label, case in cases:
            row = cells(*samples(case)) + (cells(*expectations(case)) if case.has_exact else [])
            yield [*label, *row, *[""] * (6 - len(row))]

    peers = ["Aer", "qsimcirq"]
    table(title, [*labels, "`sample`", *peers, "`expectations`", *peers], rows())
    print(
        f"\nAgainst the faster peer the median is {ratio(statistics.median(ratios), 1)}, from "
        f"{ratio(min(ratios), 1)} to {ratio(max(ratios), 1)}. "
        f"qhw is slower in {sum(r < 1 for r in ratios)} of {len(ratios)}."
    )


def exact_noise() -> None:
    def row(layers: int, qubits: int) -> list[Any]:
        case = Case(layers, True, qubits, numeric=True, fresh=True)
        ours = case.on_qhw(lambda c: qhw.probabilities(c).value)
        aer = case.on_aer(lambda c: c.save_probabilities(), ["fused density", "density"])
        if aer.result:
            wanted = aer.result[0]["probabilities"]
            assert np.abs(ours.result - wanted).sum() < 1e-3
        return [layers, qubits, shown(ours.seconds), beside(aer, ours.seconds)]

    sizes = [(SHALLOW, 10), (SHALLOW, 12), (DEEP, 8), (DEEP, 10)]
    headings = ["Layers", "Qubits", "qhw", "Aer"]
    table("Exact noisy probabilities of a new circuit", headings, (row(*size) for size in sizes))


def calls() -> None:
    cases = [
        *(Case(SHALLOW, False, *size) for size in [(2,), (8,), (16,), (24,), (8, 32)]),
        *(Case(DEEP, False, *size) for size in [(8,), (16,), (20,)]),
        *(Case(SHALLOW, True, *size) for size in [(2,), (10,), (4, 32), (16, 1, 50), (24, 1, 4)]),
        *(Case(DEEP, True, *size) for size in [(8,), (16, 1, 10)]),
    ]
    labelled = [([c.name, c.qubits, c.batch, c.shots], c) for c in cases]
    compare("Repeated calls", ["Circuit", "Qubits", "Batch", "Shots"], labelled)


def first_calls() -> None:
    cases = [
        Case(SHALLOW, noisy, qubits, numeric=numeric, fresh=True)
        for noisy, qubits in [(False, 2), (False, 8), (False, 16), (True, 6)]
        for numeric in (True, False)
    ]
    labelled = [([c.name, "numbers" if c.numeric else "symbols", c.qubits], c) for c in cases]
    compare("First calls", ["Circuit", "Angles", "Qubits"], labelled)


if __name__ == "__main__":
    # Loads Numba's kernels once for all the forks. Two qubits start none of OpenMP's threads.
    for small in Case(SHALLOW, False, 2), Case(SHALLOW, True, 2):
        qhw.sample(small.circuit, 1, small.values)
    run_tables(exact=exact_noise, calls=calls, first=first_calls)
