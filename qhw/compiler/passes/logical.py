"""The circuit that the compiler's passes rewrite before routing."""

from typing import NamedTuple

from qhw.circuit.ops import LogicalOp, moved
from qhw.circuit.wide_gates import classical_name
from qhw.compiler.compiled import Approximation


class Logical(NamedTuple):
    """Operations on wires. Logical qubit k starts on wire k, and ends on wire `ends[k]`.

    A wire beyond the circuit's qubits starts and ends in |0⟩.
    """

    ops: list[LogicalOp]
    ends: list[int]
    approximations: tuple[Approximation, ...] = ()


def without_swaps(circuit: Logical) -> Logical:
    """Replaces the circuit's own SWAPs by renaming."""
    wire_of = list(range(len(circuit.ends)))
    ops: list[LogicalOp] = []
    for op in circuit.ops:
        if len(op.qubits) == 2 and classical_name(op) == "swap":
            a, b = op.qubits
            wire_of[a], wire_of[b] = wire_of[b], wire_of[a]
        else:
            ops += moved([op], wire_of)
    return Logical(ops, [wire_of[wire] for wire in circuit.ends])
