"""A compiled circuit that is measured in other bases."""

from dataclasses import replace

from qhw.circuit.matrices import TO_Z
from qhw.circuit.ops import Gate, Measurement
from qhw.circuit.pulses import native_gate
from qhw.compiler.compiled import Compiled
from qhw.core.errors import InputError

Bases = tuple[tuple[int, str], ...]
"""The logical qubits to measure, by position, each with its Pauli."""


def in_bases(compiled: Compiled, bases: Bases) -> Compiled:
    """The circuit, native pulses that turn each Pauli into Z, and a measurement of those qubits."""
    for qubit, pauli in sorted(set(bases).intersection(compiled.lost)):
        raise InputError(
            f"{pauli} on {compiled.qubits[qubit]} cannot be observed, since compiling moved a "
            "measurement past the gates that follow it. Compile with observables=."
        )
    gates = compiled.device.one_qubit_gates
    turns = [op for q, p in bases for op in native_gate(Gate((compiled.end[q],), TO_Z[p]), gates)]
    read = Measurement(tuple(qubit for qubit, _ in bases), "m", (False,) * len(bases))
    ops = (*compiled.ops, *turns)
    return replace(compiled, ops=ops, measurements=(read,), blocks=None, given=None)


def plainly_read(compiled: Compiled) -> Compiled:
    """With its own result, but no invert mask and, if all is read at the end, under one key."""
    if any(read.bits for read in compiled.measurements):
        plain = (m._replace(inverted=(False,) * len(m.qubits)) for m in compiled.measurements)
        return replace(compiled, measurements=tuple(plain), given=None)
    read = tuple((compiled.end.index(qubit), "Z") for qubit in compiled.measured)
    return in_bases(replace(compiled, lost=()), read)
