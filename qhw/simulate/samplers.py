"""Running a circuit on someone else's `cirq.Sampler`, which is the way to real hardware."""

import cirq
import numpy as np

from qhw.compiler import Compiled
from qhw.core.angles import Params, bind
from qhw.core.errors import InputError
from qhw.noise import Target, program_of
from qhw.noise.targets import logical_qubits


def run_on_sampler(
    target: Target,
    shots: int,
    params: Params | None,
    sampler: cirq.Sampler,
    rng: np.random.Generator,
) -> np.ndarray:
    """The same array as a simulation would give."""
    if not isinstance(sampler, cirq.Sampler):
        raise InputError(f"sampler must be a cirq.Sampler, not a {type(sampler).__name__}.")
    if isinstance(target, Compiled):
        circuit, symbols = target.circuit, target.symbols
        qubits = list(target.final_layout.values())
    else:
        circuit, symbols = target.unfreeze(), program_of(target).angles.symbols
        qubits = list(logical_qubits(target))
    if not circuit.has_measurements():
        circuit.append(cirq.Moment(cirq.measure(*qubits, key="m")))
    keys = [
        cirq.measurement_key_name(op) for op in circuit.all_operations() if cirq.is_measurement(op)
    ]
    if len(set(keys)) < len(keys):
        raise InputError("Two measurements share a key. Give each its own.")
    values, batched = bind(symbols, params)
    # Resolved here, because Google's engine takes only some expressions as angles.
    circuits = [
        cirq.resolve_parameters(circuit, dict(zip(symbols, row, strict=True)))
        for row in values.tolist()
    ]
    results = sampler.run_batch(circuits, repetitions=shots)
    bits = np.array([np.hstack([r.measurements[key] for key in keys]) for (r,) in results], np.int8)
    bits = bits[:, rng.permutation(shots)]  # some samplers return their shots sorted
    return bits if batched else bits[0]
