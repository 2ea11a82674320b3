"""`qhw.probabilities`, `expectations` and `sample` beside Qiskit Aer and plain qsimcirq."""

import itertools
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import cirq
import numpy as np
import qsimcirq
from qiskit.quantum_info import SparsePauliOp
from qiskit_aer import AerSimulator

import qhw
from benchmarks.circuits import for_qiskit, layered, random_values
from benchmarks.timing import ratio, shown, table, timed
from qhw.core.threads import cores

FRESH = 30
TRAJECTORIES = 100  # for qsimcirq's noisy expectations, which are then good to only about 0.03


class Workload:
    """The layered circuit in each tool's own form, built before the clock starts."""

    def __init__(
        self, qubits: int, batch: int, noisy: bool, *, numeric: bool = False, fresh: bool = False
    ) -> None:
        self.line, self.noisy, self.fresh = cirq.LineQubit.range(qubits), noisy, fresh
        symbolic = layered(qubits, noisy=noisy)
        values = random_values(cirq.parameter_names(symbolic), batch if batch > 1 else None)
        self.values, self._resolved = ({}, values) if numeric else (values, {})
        columns = {name: np.broadcast_to(value, batch).tolist() for name, value in values.items()}
        self.source, parameters = for_qiskit(symbolic)
        self.binds = [{parameters[name]: column for name, column in columns.items()}]
        self.sweep = cirq.Zip(*(cirq.Points(name, column) for name, column in columns.items()))
        if numeric:
            self.source.assign_parameters(values, inplace=True)
            self.binds, self.sweep = None, cirq.UnitSweep
        options = qsimcirq.QSimOptions(
            cpu_threads=cores() if qubits >= 15 else 1,
            max_fused_gate_size=4 if qubits >= 18 else 2,
            ev_noisy_repetitions=TRAJECTORIES,
        )
        self.qsim = qsimcirq.QSimSimulator(options, seed=0)

    def timed(self, build: Callable[[], Any], run: Callable[[Any], Any]) -> tuple[float, Any]:
        """Of `run` on one circuit again and again or, if `fresh`, on a new one each time."""
        if not self.fresh:
            return timed(partial(run, build()))
        circuits = iter([build() for _ in range(FRESH + 1)])
        return timed(lambda: run(next(circuits)), most=FRESH)

    def circuit(self, *, measured: bool = False) -> cirq.Circuit:
        circuit = cirq.resolve_parameters(layered(len(self.line), noisy=self.noisy), self._resolved)
        return circuit + cirq.Moment(cirq.measure(*self.line, key="m")) if measured else circuit

    def on_aer(
        self, finish: Callable[[Any], Any], method: str, shots: int = 1
    ) -> tuple[float, Any]:
        source, simulator = self.source.copy(), AerSimulator(method=method, precision="single")
        finish(source)
        return self.timed(
            source.copy,
            lambda c: simulator.run(c, parameter_binds=self.binds, shots=shots).result(),
        )


def exact_noise() -> Iterator[list[Any]]:
    for qubits in (10, 12):
        work = Workload(qubits, 1, noisy=True, fresh=True)
        ours, found = work.timed(work.circuit, partial(qhw.probabilities, params=work.values))
        theirs, result = work.on_aer(lambda c: c.save_probabilities(), "density_matrix")
        np.testing.assert_allclose(found.value, result.data()["probabilities"], atol=1e-5)
        yield [qubits, shown(ours), shown(theirs), ratio(theirs, ours)]


def expectations(work: Workload) -> list[float]:
    observables, count = [cirq.Z(qubit) for qubit in work.line], len(work.line)

    def save(source: Any) -> None:
        for at in range(count):
            source.save_expectation_value(SparsePauliOp("Z"), [count - 1 - at], label=str(at))

    ours, found = work.timed(work.circuit, lambda c: qhw.expectations(c, observables, work.values))
    aer, result = work.on_aer(save, "density_matrix" if work.noisy else "statevector")
    plain, values = work.timed(
        work.circuit,
        lambda c: work.qsim.simulate_expectation_values_sweep(c, observables, work.sweep),
    )
    rows = found.value.reshape(-1, count)
    np.testing.assert_allclose(rows[0], [result.data(0)[str(at)] for at in range(count)], atol=1e-3)
    np.testing.assert_allclose(rows, np.real(values), atol=0.25 if work.noisy else 1e-3)
    return [ours, aer, plain]


def samples(work: Workload, shots: int) -> list[float]:
    measured = partial(work.circuit, measured=True)
    ours, bits = work.timed(measured, lambda c: qhw.sample(c, shots, work.values, seed=0))
    plain, runs = work.timed(measured, lambda c: work.qsim.run_sweep(c, work.sweep, shots))
    aer, others = math.nan, [runs[0].measurements["m"].mean(axis=0)]
    if not work.noisy or len(work.line) <= 20:  # beyond that Aer takes a minute a shot
        aer, result = work.on_aer(lambda c: c.measure_all(), "automatic", shots)
        counts = result.get_counts(0)
        others.append(np.average([list(map(int, key)) for key in counts], 0, list(counts.values())))
    first_row = bits.reshape(-1, shots, len(work.line))[0]
    for means in others:
        np.testing.assert_allclose(first_row.mean(axis=0), means, atol=3 / np.sqrt(shots))
    return [ours, aer, plain]


def first_calls() -> Iterator[list[Any]]:
    """Each tool gets a circuit that it has not seen, built in its own form before the clock starts."""
    cases = [(qubits, False) for qubits in (2, 4, 8, 12, 16, 20)] + [(2, True), (6, True)]
    for (qubits, noisy), numeric in itertools.product(cases, (True, False)):
        work = Workload(qubits, 1, noisy, numeric=numeric, fresh=True)
        cells = ["noisy" if noisy else "ideal", "numbers" if numeric else "symbols", qubits]
        for ours, *theirs in samples(work, 1000), expectations(work):
            cells += [shown(ours), *(ratio(t, ours) for t in theirs)]
        yield cells


def grid() -> Iterator[list[Any]]:
    ideal = [(2, 1), (8, 1), (16, 1), (20, 1), (24, 1), (2, 32), (8, 32), (12, 32), (16, 32)]
    cases = [(*case, False, 1000) for case in ideal]
    cases += [
        (2, 1, True, 1000),
        (6, 1, True, 1000),
        (10, 1, True, 1000),
        (4, 32, True, 200),
        (8, 8, True, 200),
    ]
    cases += [(14, 4, True, 50), (16, 4, True, 20), (20, 1, True, 10), (24, 1, True, 4)]
    for qubits, batch, noisy, shots in cases:
        work = Workload(qubits, batch, noisy)
        found = {f"sample, {shots} shots": samples(work, shots)}
        if not noisy or qubits <= 10:
            found["expectations"] = expectations(work)
        for call, (ours, *theirs) in found.items():
            yield [
                call,
                "noisy" if noisy else "ideal",
                qubits,
                batch,
                shown(ours),
                *(ratio(t, ours) for t in theirs),
            ]


if __name__ == "__main__":
    table("Exact noisy probabilities", ["qubits", "qhw", "Aer", "ratio"], exact_noise())
    table(
        "Calls",
        ["call", "circuit", "qubits", "batch", "qhw", "Aer / qhw", "qsimcirq / qhw"],
        grid(),
    )
    peers = ["Aer / qhw", "qsimcirq / qhw"]
    headings = ["circuit", "angles", "qubits", "sample", *peers, "expectations", *peers]
    table("First calls", headings, first_calls())
