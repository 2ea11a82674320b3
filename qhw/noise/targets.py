"""From what a user simulates, a plain circuit or a compiled one, to its program."""

from functools import lru_cache

import cirq

from qhw.compiler import Compiled
from qhw.compiler.keys import Snapshot
from qhw.compiler.lower import Lowered, lower
from qhw.compiler.matrices import TO_Z
from qhw.compiler.narrow import ladder
from qhw.compiler.ops import Channel, Gate, Rotation
from qhw.compiler.variants import Bases, folded, in_bases
from qhw.core.errors import InputError
from qhw.noise.calibrated import noisy_program
from qhw.noise.program import Program, Readout, Step
from qhw.noise.settings import CALIBRATED, Noise, noise_or_default

Target = cirq.AbstractCircuit | Compiled


Fixed = Snapshot | Compiled


def fixed(target: Target | Fixed) -> Fixed:
    """The target in a form that can key a cache."""
    return target if isinstance(target, Snapshot | Compiled) else Snapshot(target)


def logical_qubits(target: Target | Fixed) -> tuple[cirq.Qid, ...]:
    target = fixed(target)
    return (target if isinstance(target, Compiled) else _lowered(target)).qubits


def measured_qubits(target: Target | Fixed) -> tuple[cirq.Qid, ...]:
    """The logical qubit behind each bit of a result."""
    target = fixed(target)
    form = target if isinstance(target, Compiled) else _lowered(target)
    return tuple(form.qubits[at] for m in form.measurements for at in m.qubits) or form.qubits


def program_of(
    target: Target | Fixed, noise: Noise | None = None, bases: Bases | None = None, fold: int = 1
) -> Program:
    """The whole program, kept for the next call on the same target.

    Args:
        bases: Measure these instead of what the circuit measures.
        fold: Repeat each gate of a compiled circuit this many times, as G G† G.
    """
    return _program(fixed(target), noise_or_default(noise), bases, fold)


@lru_cache(maxsize=32)
def _program(target: Fixed, noise: Noise, bases: Bases | None, fold: int) -> Program:
    if isinstance(target, Compiled):
        compiled = target if bases is None else in_bases(target, bases)
        return noisy_program(compiled if fold == 1 else folded(compiled, fold), noise)
    if noise != CALIBRATED:
        raise InputError(
            "noise= changes a device's noise, and a plain circuit has no device. "
            "Pass qhw.compile(circuit, device) instead of the circuit."
        )
    lowered = _lowered(target)
    steps = [
        Step(part, "channel", part.qubits) if isinstance(part, Channel) else Step(part)
        for op in lowered.ops
        for part in (ladder(op) if isinstance(op, Rotation) and len(op.qubits) > 2 else [op])
    ]
    if bases is not None:
        steps += [Step(Gate((qubit,), TO_Z[pauli])) for qubit, pauli in bases if pauli != "Z"]
        readout = [Readout(qubit) for qubit, _ in bases]
    else:
        readout = [
            Readout(qubit, inverted=inverted)
            for m in lowered.measurements
            for qubit, inverted in zip(m.qubits, m.inverted, strict=True)
        ] or [Readout(qubit) for qubit in range(len(lowered.qubits))]
    return Program.of(lowered.qubits, steps, lowered.symbols, readout)


@lru_cache(maxsize=8)
def _lowered(snapshot: Snapshot) -> Lowered:
    return lower(cirq.Circuit.from_moments(*snapshot.moments), channels=True)
