"""Qiskit Aer playing an IBM chip from an exported folder alone."""

import json

import cirq
import pandas as pd
from qiskit import qasm3
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

a, b, c = cirq.LineQubit.range(3)


LOPSIDED = cirq.Circuit(
    cirq.ry(0.8)(a),
    cirq.CNOT(a, b),
    cirq.X(c),
    cirq.CNOT(b, c),
    cirq.CNOT(a, c),
    cirq.measure(b, c, a),
)


def run_on_aer(folder, backend=FakeManilaV2, **options):
    noise = backend and NoiseModel.from_backend(backend())
    simulator = AerSimulator(noise_model=noise, seed_simulator=0, **options)
    counts = {}
    for entry in json.loads((folder / "job.json").read_text())["circuits"]:
        circuit, angles = qasm3.load(folder / entry["qasm"]), pd.read_csv(folder / entry["angles"])
        binds = [{parameter: angles[parameter.name].tolist() for parameter in circuit.parameters}]
        result = simulator.run(circuit, parameter_binds=binds, shots=entry["shots"]).result()
        counts |= {f"{entry['name']}-{row}": dict(result.get_counts(row)) for row in angles["row"]}
    return counts
