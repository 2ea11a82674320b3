"""Fitting a device. No other tool does this, so the times stand alone."""

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import cirq
import networkx as nx
import numpy as np

import qhw
from benchmarks.timing import run_tables, shown, table

SHOTS = 2000
WIDEST_COUNTS = 8  # past this the chip is slow to simulate, and gives expectation values


def patch(device: qhw.Device, size: int) -> list[int]:
    return list(nx.bfs_tree(nx.Graph(device.live_pairs), device.live_pairs[0][0]))[:size]


def layers(device: qhw.Device, ids: list[int], rng: np.random.Generator) -> qhw.Compiled:
    """Ten layers on a line, after which every result depends on every qubit."""
    line, circuit = cirq.LineQubit.range(len(ids)), cirq.Circuit()
    for layer in range(10):
        circuit.append(cirq.ry(rng.uniform(0, np.pi))(qubit) for qubit in line)
        circuit.append(map(cirq.CZ, line[layer % 2 :: 2], line[layer % 2 + 1 :: 2]))
    return qhw.compile(circuit, device, layout=ids)


def result(circuit: qhw.Compiled, rng: np.random.Generator) -> Any:
    read = circuit.measured
    if len(read) <= WIDEST_COUNTS:
        return qhw.sample(circuit, SHOTS, seed=rng)
    name = dict(zip(circuit.end, circuit.qubits, strict=True))
    groups = [*((id_,) for id_ in read), *circuit.device.pairs_among(read)]
    strings = [cirq.PauliString(cirq.Z(name[id_]) for id_ in on) for on in groups]
    words = ["".join("IZ"[id_ in on] for id_ in read) for on in groups]
    return dict(zip(words, qhw.expectations(circuit, strings).value, strict=True))


def rows() -> Iterator[list[Any]]:
    rng = np.random.default_rng(0)
    for name, size, kind in (
        ("ibm-kingston", 6, "probes"),
        ("iqm-garnet", 6, "probes"),
        ("ibm-kingston", 20, "probes"),
        ("ibm-kingston", 6, "ten layers"),
    ):
        device = qhw.load_device(name)
        ids = patch(device, size) if kind == "probes" else list(range(size))
        detuned = tuple(replace(qubit, detuning_khz=rng.normal(0, 40)) for qubit in device.qubits)
        chip = replace(device, qubits=detuned)
        circuits = (
            qhw.probe_circuits(device, ids)
            if kind == "probes"
            else [layers(device, ids, rng) for _ in range(20)]
        )
        runs = [(circuit, result(circuit.with_device(chip), rng)) for circuit in circuits]
        start = time.process_time()
        fitted = qhw.fit_device(device, runs, "cirq")
        seconds = time.process_time() - start
        error = max(abs(fitted.qubit[q].detuning_khz - chip.qubit[q].detuning_khz) for q in ids)
        on_chip = qhw.bill(circuits, SHOTS).seconds
        yield [
            name,
            size,
            f"{len(runs)}, {kind}",
            shown(on_chip),
            shown(seconds),
            f"{error:.1f} kHz",
        ]


def fits() -> None:
    headings = ["Device", "Qubits", "Circuits", "Chip time", "Fit, CPU", "Worst detuning error"]
    table("Fitting a simulated chip with hidden detuning", headings, rows())


if __name__ == "__main__":
    run_tables(fits=fits)
