"""A compiled circuit that is measured in other bases."""

from dataclasses import replace

from qhw.circuit.matrices import TO_Z
from qhw.circuit.ops import Gate, Measurement
from qhw.circuit.pulses import native_gate
from qhw.compiler.compiled import Compiled

Bases = tuple[tuple[int, str], ...]
"""The logical qubits to measure, by position, each with its Pauli."""


def in_bases(compiled: Compiled, bases: Bases) -> Compiled:
    """The circuit, native pulses that turn each Pauli into Z, and a measurement of those qubits."""
    gates = compiled.device.one_qubit_gates
    turns = [op for q, p in bases for op in native_gate(Gate((compiled.end[q],), TO_Z[p]), gates)]
    read = Measurement(tuple(qubit for qubit, _ in bases), "m", (False,) * len(bases))
    ops = (*compiled.ops, *turns)
    return replace(compiled, ops=ops, measurements=(read,), blocks=None, given=None)
