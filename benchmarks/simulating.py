"""`qhw.probabilities`, `expectations` and `sample` beside Qiskit Aer and plain qsimcirq."""

import math
from collections.abc import Callable, Iterator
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

TRAJECTORIES = 100  # for qsimcirq's noisy expectations, which are then good to only about 0.03


class Workload:
    """The layered circuit in each tool's own form, built before the clock starts."""

    def __init__(self, qubits: int, batch: int, noisy: bool) -> None:
        self.circuit, self.noisy = layered(qubits, noisy=noisy), noisy
        self.line = cirq.LineQubit.range(qubits)
        self.values = random_values(cirq.parameter_names(self.circuit), batch)
        columns = {
            name: np.broadcast_to(value, batch).tolist() for name, value in self.values.items()
        }
        self.source, parameters = for_qiskit(self.circuit)
        self.binds = [{parameters[name]: column for name, column in columns.items()}]
        self.sweep = cirq.Zip(*(cirq.Points(name, column) for name, column in columns.items()))
        options = qsimcirq.QSimOptions(
            cpu_threads=cores() if qubits >= 15 else 1,
            max_fused_gate_size=4 if qubits >= 18 else 2,
            ev_noisy_repetitions=TRAJECTORIES,
        )
        self.qsim = qsimcirq.QSimSimulator(options, seed=0)

    def on_aer(
        self, finish: Callable[[Any], Any], method: str, shots: int = 1
    ) -> Callable[[], Any]:
        source, simulator = self.source.copy(), AerSimulator(method=method, precision="single")
        finish(source)
        return lambda: simulator.run(source, parameter_binds=self.binds, shots=shots).result()


def exact_noise() -> Iterator[list[Any]]:
    for qubits in (10, 12):
        work = Workload(qubits, 1, noisy=True)
        # A new circuit each time, so nothing is kept from the call before.
        fresh = iter([layered(qubits) for _ in range(40)])
        ours, found = timed(lambda w=work, f=fresh: qhw.probabilities(next(f), w.values), most=39)
        theirs, result = timed(work.on_aer(lambda c: c.save_probabilities(), "density_matrix"))
        np.testing.assert_allclose(found.value[0], result.data()["probabilities"], atol=1e-5)
        yield [qubits, shown(ours), shown(theirs), ratio(theirs, ours)]


def expectations(work: Workload) -> list[float]:
    observables, count = [cirq.Z(qubit) for qubit in work.line], len(work.line)

    def save(source: Any) -> None:
        for at in range(count):
            source.save_expectation_value(SparsePauliOp("Z"), [count - 1 - at], label=str(at))

    ours, found = timed(lambda: qhw.expectations(work.circuit, observables, work.values))
    aer, result = timed(work.on_aer(save, "density_matrix" if work.noisy else "statevector"))
    plain, values = timed(
        lambda: work.qsim.simulate_expectation_values_sweep(work.circuit, observables, work.sweep)
    )
    np.testing.assert_allclose(
        found.value[0], [result.data(0)[str(at)] for at in range(count)], atol=1e-3
    )
    np.testing.assert_allclose(found.value, np.real(values), atol=0.25 if work.noisy else 1e-3)
    return [ours, aer, plain]


def samples(work: Workload, shots: int) -> list[float]:
    measured = work.circuit + cirq.Moment(cirq.measure(*work.line, key="m"))
    ours, bits = timed(lambda: qhw.sample(measured, shots, work.values, seed=0))
    plain, runs = timed(lambda: work.qsim.run_sweep(measured, work.sweep, shots))
    aer, others = math.nan, [runs[0].measurements["m"].mean(axis=0)]
    if not work.noisy or len(work.line) <= 20:  # beyond that Aer takes a minute a shot
        aer, result = timed(work.on_aer(lambda c: c.measure_all(), "automatic", shots))
        counts = result.get_counts(0)
        others.append(np.average([list(map(int, key)) for key in counts], 0, list(counts.values())))
    for means in others:
        np.testing.assert_allclose(bits[0].mean(axis=0), means, atol=3 / np.sqrt(shots))
    return [ours, aer, plain]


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
