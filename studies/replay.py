"""Replays real runs in qhw and in Qiskit Aer, with nothing fitted: python replay.py RUNS [OUTPUT]

RUNS has a folder for each set of runs, with calibration.json and cases.json. That is a list of
{"qasm": a native circuit, "counts": {bits: count}, "bit_order": "qiskit" or "cirq"}, or with
"z": [⟨Z⟩ of each bit] in place of counts. A case may name another "calibration" file.
It needs qiskit-aer, and writes replay.csv and replay.png.
"""

import json
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from rich.progress import track

import qhw
from qhw.core.files import write_atomically
from qhw.device.chart import save_figure

SCALES = np.array([0, 0.3, 0.55, 0.8, 1, 1.3, 1.7, 2.3, 3.2, 4.5, 6])
LEAST_SIGNAL = (
    0.1  # a run whose ideal result is nearly uniform, or that has lost all, tells no scale
)


class Run(NamedTuple):
    """`measured` is a distribution, the first bit highest, or each bit's ⟨Z⟩."""

    compiled: qhw.Compiled
    measured: np.ndarray
    case: dict[str, Any]


def load_runs(folder: Path) -> list[Run]:
    device_of, runs = cache(qhw.load_device), []
    with tempfile.TemporaryDirectory() as scratch:
        for case in json.loads((folder / "cases.json").read_text(encoding="utf-8")):
            (file := Path(scratch, "circuit.qasm")).write_text(case["qasm"], encoding="utf-8")
            device = device_of(folder / case.get("calibration", "calibration.json"))
            compiled = qhw.compile(qhw.read_circuit(file), device, as_is=True)
            runs.append(Run(compiled, _measured(case, len(compiled.measured)), case))
    return runs


def _measured(case: dict[str, Any], bits: int) -> np.ndarray:
    if "z" in case:
        return np.array(case["z"])
    counts, step = np.zeros(2**bits), {"qiskit": -1, "cirq": 1}[case["bit_order"]]
    for outcome, count in case["counts"].items():
        counts[int(outcome[::step], 2)] = count
    return counts / counts.sum()


def as_measured(run: Run, distribution: np.ndarray) -> np.ndarray:
    if "z" not in run.case:
        return distribution
    bits = np.arange(len(distribution))[:, None] >> np.arange(len(run.measured))[::-1] & 1
    return distribution @ (1 - 2 * bits)


def distance(run: Run, predicted: np.ndarray) -> float:
    """The total variation distance, or the mean error of ⟨Z⟩."""
    errors = np.abs(predicted - run.measured)
    return float(errors.mean() if "z" in run.case else errors.sum() / 2)


def by_qhw(run: Run, scale: float = 1) -> np.ndarray:
    return as_measured(run, qhw.probabilities(run.compiled, noise=qhw.Noise(scale)).value)


def by_aer(run: Run) -> np.ndarray:
    """Aer's model of a backend with the same figures, scheduled as late as possible."""
    from qiskit import QuantumCircuit
    from qiskit.transpiler import PassManager
    from qiskit.transpiler.passes import ALAPScheduleAnalysis, PadDelay

    compiled = run.compiled
    wire = {qubit: at for at, qubit in enumerate(compiled.touched)}
    whole = QuantumCircuit.from_qasm_str(run.case["qasm"])
    circuit = QuantumCircuit(len(wire))
    for item in whole.data:
        on = [wire[at] for qubit in item.qubits if (at := whole.find_bit(qubit).index) in wire]
        if item.name == "barrier":
            circuit.barrier(on)
        elif item.name != "measure":
            circuit.append(_gates()[item.name](*item.params), on)
    simulator, target = _aer(compiled.device, compiled.touched)
    timing = [ALAPScheduleAnalysis(target=target), PadDelay(target=target)]
    timed = PassManager(timing).run(circuit)
    timed.save_probabilities([wire[qubit] for qubit in compiled.measured[::-1]])
    found = (
        simulator.run(timed).result().data()["probabilities"].reshape([2] * len(compiled.measured))
    )
    for axis, id_ in enumerate(compiled.measured):
        qubit = compiled.device.qubit[id_]
        up, down = qubit.readout_0_to_1, qubit.readout_1_to_0
        found = np.moveaxis(
            np.tensordot([[1 - up, down], [up, 1 - down]], found, (1, axis)), 0, axis
        )
    return as_measured(run, found.ravel())


@cache
def _gates() -> dict[str, Any]:
    from qiskit.circuit import library as gates

    return {
        **{"rz": gates.RZGate, "sx": gates.SXGate, "x": gates.XGate, "r": gates.RGate},
        **{"cx": gates.CXGate, "cz": gates.CZGate, "ecr": gates.ECRGate},
    }


@cache
def _aer(device: qhw.Device, ids: tuple[int, ...]) -> tuple[Any, Any]:
    from qiskit.circuit import Delay, Parameter
    from qiskit.providers import QubitProperties
    from qiskit.providers.fake_provider import GenericBackendV2
    from qiskit.transpiler import InstructionProperties, Target
    from qiskit_aer import AerSimulator
    from qiskit_aer.noise import NoiseModel

    def calibrated(record: Any, levels: int) -> InstructionProperties:
        average_error = record.pauli_error * levels / (levels + 1)
        return InstructionProperties(1e-9 * round(record.duration_ns), average_error)

    qubits, (a, b) = [device.qubit[id_] for id_ in ids], map(Parameter, "ab")
    times = [QubitProperties(1e-6 * qubit.t1_us, 1e-6 * qubit.t2_us) for qubit in qubits]
    target = Target(num_qubits=len(ids), dt=1e-9, qubit_properties=times)
    for gate in (_gates()["sx"](), _gates()["x"](), _gates()["r"](a, b)):
        target.add_instruction(gate, {(at,): calibrated(q, 2) for at, q in enumerate(qubits)})
    for gate in (_gates()["rz"](a), Delay(a)):
        target.add_instruction(gate, {(at,): InstructionProperties(0, 0) for at in range(len(ids))})
    for name in device.two_qubit_gates:
        couplers = {
            (i, j): calibrated(coupler, 4)
            for i, j in np.ndindex(len(ids), len(ids))
            if (coupler := device.coupler(name, (ids[i], ids[j])))
        }
        target.add_instruction(_gates()[name](), couplers)
    backend = GenericBackendV2(max(2, len(ids)))
    backend._target = target
    noise = NoiseModel.from_backend(backend, readout_error=False)
    return AerSimulator(method="density_matrix", noise_model=noise), target


def scale_of(run: Run, predictions: np.ndarray) -> float:
    """The least noise scale at which qhw keeps as little of the ideal signal as the chip did."""
    signal = predictions[0] - as_measured(run, uniform(run))
    kept = (np.vstack([predictions, run.measured]) - as_measured(run, uniform(run))) @ signal
    if np.linalg.norm(signal) < LEAST_SIGNAL:
        return np.nan
    *curve, measured = kept / (signal @ signal)
    if curve[list(SCALES).index(1)] < LEAST_SIGNAL:
        return np.nan
    return float(np.interp(-measured, -np.minimum.accumulate(curve), SCALES))


def uniform(run: Run) -> np.ndarray:
    return np.full(2 ** len(run.compiled.measured), 0.5 ** len(run.compiled.measured))


def replay(runs: list[Run]) -> tuple[dict[str, float], np.ndarray]:
    """A row of the table, and [measured, qhw's, Aer's] for every value."""
    rows, points = [], []
    for run in runs:
        predictions = np.array([by_qhw(run, scale) for scale in SCALES])
        ours, theirs = predictions[list(SCALES).index(1)], by_aer(run)
        guesses = {"no noise": predictions[0], "uniform": as_measured(run, uniform(run))}
        guesses |= {"Aer": theirs, "qhw": ours}
        row = {name: distance(run, guess) for name, guess in guesses.items()}
        rows.append(row | {"scale": scale_of(run, predictions)})
        points.append([run.measured, ours, theirs])
    table = pd.DataFrame(rows)
    low, middle, high = table.pop("scale").quantile([0.1, 0.5, 0.9])
    scales = {"scale, 10%": low, "scale, median": middle, "scale, 90%": high}
    return {"runs": len(runs), **table.mean(), **scales}, np.hstack(points)


def plot(points: dict[str, np.ndarray]) -> Figure:
    figure = Figure(figsize=(2.5 * len(points) + 0.5, 5.2), layout="constrained")
    grid = figure.subplots(2, len(points), squeeze=False, sharex="col", sharey="col")
    for column, (name, (measured, *predicted)) in zip(grid.T, points.items(), strict=True):
        column[0].set_title(name, fontsize=10)
        for axes, values, colour in zip(column, predicted, ("C0", "C1"), strict=True):
            axes.axline((0, 0), slope=1, color="0.6", linewidth=0.8)
            axes.plot(measured, values, ".", color=colour, markersize=2.5, alpha=0.4)
            axes.set_box_aspect(1)
        column[1].set_xlabel("Measured ⟨Z⟩" if measured.min() < 0 else "Measured probability")
    grid[0, 0].set_ylabel("Predicted by qhw")
    grid[1, 0].set_ylabel("Predicted by Aer")
    return figure


if __name__ == "__main__":
    sets = sorted(file.parent for file in Path(*sys.argv[1:2]).glob("*/cases.json"))
    if len(sys.argv) not in (2, 3) or not sets:
        sys.exit(__doc__)
    output = Path(sys.argv[2] if sys.argv[2:] else "results/replay")
    found = {folder.name: replay(load_runs(folder)) for folder in track(sets, "Replaying")}
    summary = pd.DataFrame({name: row for name, (row, _) in found.items()}).T.astype({"runs": int})
    print(summary.round(3).to_string())
    write_atomically(output / "replay.csv", summary.to_csv(index_label="set"))
    save_figure(plot({name: points for name, (_, points) in found.items()}), output / "replay.png")
