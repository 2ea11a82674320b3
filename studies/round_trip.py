"""To a chip and back: export a job, run it, read it back, fit the device, and assess again.

IBM's emulator of Manila stands in for the chip, with its readout worse than the calibration says.
It needs qiskit-aer, qiskit-ibm-runtime and qiskit-qasm3-import.
"""

import tempfile
from pathlib import Path

import cirq
import numpy as np
import sympy
from qiskit import qasm3
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel
from qiskit_ibm_runtime import SamplerV2
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

import qhw
from qhw import hardware
from qhw.simulate import Request

SHOTS = 4000

calibrated = FakeManilaV2()
drifted = NoiseModel.from_backend(calibrated, readout_error=False)
drifted.add_all_qubit_readout_error([[0.9, 0.1], [0.2, 0.8]])
chip = SamplerV2(AerSimulator.from_backend(calibrated, noise_model=drifted, seed_simulator=0))

a, b = cirq.LineQubit.range(2)
circuit = cirq.Circuit(cirq.ry(sympy.Symbol("w"))(a), cirq.CNOT(a, b), cirq.X(b))
observables = [cirq.Z(a), -cirq.Z(b), -cirq.Z(a) * cirq.Z(b)]
params = {"w": np.linspace(0, 1, 4)}
device = qhw.load_device("ibm-manila")
compiled = qhw.compile(circuit, device, layout=[0, 1])

with tempfile.TemporaryDirectory() as scratch:
    folder = hardware.export_request(Request(compiled, observables, params, SHOTS), Path(scratch))
    results = [
        chip.run([(qasm3.loads(part.text), part.values, part.shots) for part in job]).result()
        for job in hardware.jobs_to_submit(folder)
    ]
    measured = hardware.measured_values(folder, results).value

probes = qhw.probe_circuits(device, compiled)
seen = chip.run([qasm3.loads(probe.export("ibm")) for probe in probes], shots=SHOTS).result()
refitted = compiled.with_device(qhw.fit_device(device, list(zip(probes, seen, strict=True))))

before, after = (qhw.expectations(one, observables, params).value for one in (compiled, refitted))
for name, target, predicted in (("calibrated", compiled, before), ("fitted", refitted, after)):
    [verdict] = qhw.assess(target, [target.device], observables, params, shots=SHOTS, seed=0)
    print(
        f"The {name} device is {abs(predicted - measured).mean():.3f} from the measured values. "
        f"By it the circuit keeps {verdict.kept:.0%} of its signal: {verdict.verdict}."
    )
