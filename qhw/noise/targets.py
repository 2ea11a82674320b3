"""From what a user simulates, a plain circuit or a compiled one, to its program."""

from functools import lru_cache
from typing import Any

import cirq

from qhw.circuit.deferral import deferred
from qhw.circuit.dynamic import is_dynamic, lower_any, result_bits, unconditioned
from qhw.circuit.lowering import Lowered
from qhw.circuit.ops import Channel, Rotation
from qhw.circuit.parameters import ParamsLike
from qhw.circuit.snapshots import Snapshot
from qhw.circuit.ticks import DT, is_in_ticks
from qhw.circuit.wide_gates import ladder
from qhw.compiler import Compiled
from qhw.core.errors import InputError
from qhw.core.recent import cannot_change
from qhw.formats import CircuitLike, as_circuit, as_observables, given
from qhw.noise.attach import noisy_program
from qhw.noise.bit_wires import program_with_bits
from qhw.noise.instructions import Draft, Readout
from qhw.noise.program import Program
from qhw.noise.settings import CALIBRATED, Noise, noise_or_default

Target = cirq.AbstractCircuit | Compiled
"""What is simulated."""

TargetLike = CircuitLike
"""What a user may give for it: a `Compiled`, or any circuit."""

Runnable = Lowered | Compiled
"""A target in qhw's own operations. It cannot change, so its identity can key a cache."""


def accepted(
    target: TargetLike, observables: Any = None, params: ParamsLike | None = None
) -> tuple[Target, Any, ParamsLike | None]:
    """`formats.given`, also for a `Compiled`."""
    if isinstance(target, Compiled):
        return target, as_observables(observables, target.qubits), params
    return given(target, observables, params)[:3]


def runnable(target: TargetLike | Runnable) -> Runnable:
    """The same object for as long as the circuit stays the same."""
    return target if isinstance(target, Runnable) else _lowered(Snapshot(as_circuit(target)))


def measured_qubits(circuit: Runnable) -> tuple[cirq.Qid, ...]:
    """The logical qubit behind each bit of a result."""
    read = tuple(circuit.qubits[at] for m in circuit.measurements for at in m.qubits)
    return read or circuit.qubits


def program_of(target: Target | Runnable, noise: Noise | None = None) -> Program:
    """The whole program, kept for the next call on the same target."""
    noise = noise_or_default(noise)
    build = _program if all(map(cannot_change, noise.extra)) else _program.__wrapped__
    return build(runnable(target), noise)


@lru_cache(maxsize=32)
def _program(circuit: Runnable, noise: Noise) -> Program:
    if isinstance(circuit, Compiled):
        return noisy_program(circuit, noise)
    if noise != CALIBRATED:
        raise InputError(
            "noise= changes a device's noise, and a plain circuit has no device. "
            "Pass qhw.compile(circuit, device) instead of the circuit."
        )
    if dynamic := is_dynamic(circuit.ops):
        circuit, _ = deferred(circuit)
    steps = [
        Draft(part, "channel", part.qubits)
        if isinstance(unconditioned(part) if dynamic else part, Channel)
        else Draft(part)
        for op in circuit.ops
        for part in (ladder(op) if isinstance(op, Rotation) and len(op.qubits) > 2 else [op])
    ]
    readout = [
        Readout(qubit, inverted=inverted)
        for m in circuit.measurements
        for qubit, inverted in zip(m.qubits, m.inverted, strict=True)
    ] or [Readout(qubit) for qubit in range(len(circuit.qubits))]
    if dynamic:
        recorded = result_bits(circuit.measurements) or [None] * len(readout)
        return program_with_bits(circuit.qubits, steps, circuit.symbols, readout, recorded)
    return Program.of(circuit.qubits, steps, circuit.symbols, readout)


@lru_cache(maxsize=8)
def _lowered(snapshot: Snapshot) -> Lowered:
    circuit = cirq.Circuit.from_moments(*snapshot.moments)
    if any(is_in_ticks(operation.gate) for operation in circuit.all_operations()):
        circuit = cirq.resolve_parameters(circuit, {DT: 0})  # without a device, a wait does nothing
    return lower_any(circuit, channels=True)
