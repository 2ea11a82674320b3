"""Running a circuit on someone else's `cirq.Sampler`, which is the way to real hardware."""

import cirq
import numpy as np

from qhw.circuit.dynamic import lower_any
from qhw.compiler import Compiled
from qhw.core.errors import InputError
from qhw.noise import Target


def run_on_sampler(
    target: Target,
    shots: int,
    values: np.ndarray,
    sampler: cirq.Sampler,
    rng: np.random.Generator,
) -> np.ndarray:
    """The same [rows, shots, bits] as a simulation of [rows, symbols] would give."""
    if not isinstance(sampler, cirq.Sampler):
        raise InputError(f"sampler must be a cirq.Sampler, not a {type(sampler).__name__}.")
    if isinstance(target, Compiled):
        circuit, symbols, measurements = target.circuit, target.symbols, target.measurements
        qubits = tuple(target.final_layout.values())
    else:
        lowered = lower_any(target, channels=True)
        circuit, symbols, measurements = target.unfreeze(), lowered.symbols, lowered.measurements
        qubits = lowered.qubits
    if not measurements:
        circuit.append(cirq.Moment(cirq.measure(*qubits, key="m")))
    keys = [measurement.key for measurement in measurements] or ["m"]
    if len(set(keys)) < len(keys):
        raise InputError("Two measurements share a key. Give each its own.")
    # Resolved here, because Google's engine takes only some expressions as angles.
    circuits = [
        cirq.resolve_parameters(circuit, dict(zip(symbols, row, strict=True)))
        for row in values.tolist()
    ]
    results = sampler.run_batch(circuits, repetitions=shots)
    bits = np.array([np.hstack([r.measurements[key] for key in keys]) for (r,) in results], np.int8)
    return bits[:, rng.permutation(shots)]  # some samplers return their shots sorted
