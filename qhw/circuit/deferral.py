"""Moving measurements to the end, where they cost no wait and every device can make them."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from qhw.circuit.dynamic import bits_tested, is_dynamic, unconditioned
from qhw.circuit.lowering import Lowered
from qhw.circuit.matrices import TOLERANCE
from qhw.circuit.ops import Gate, Record, Rotation, Wait
from qhw.circuit.wide_gates import classical_name

Lost = tuple[tuple[int, str], ...]
"""Qubits, each with a Pauli whose final expectation is no longer the circuit's own."""


def deferred(circuit: Lowered, observed: Iterable[int] = ()) -> tuple[Lowered, Lost]:
    """A circuit with the same result, and with the same final state on the `observed` qubits.

    What follows a qubit's measurement and reaches no result is dropped, if that leaves nothing
    dynamic.
    """
    if not is_dynamic(circuit.ops):
        return circuit, ()
    final = {qubit for read in circuit.measurements if not read.bits for qubit in read.qubits}
    taken = final.union(observed)
    live, dropped = _without_leftovers(circuit.ops, taken)
    shorter, lost = _moved_to_the_end(replace(circuit, ops=live), taken)
    if is_dynamic(shorter.ops):
        return _moved_to_the_end(circuit, taken)
    return shorter, tuple(sorted({*lost, *((q, pauli) for q in dropped for pauli in "XYZ")}))


def _without_leftovers(ops: list[Any], read_at_the_end: set[int]) -> tuple[list[Any], set[int]]:
    """Also returns the qubits that lost an operation."""
    first_measured: dict[int, int] = {}
    for at, op in enumerate(ops):
        for qubit in op.qubits if isinstance(op, Record) else ():
            first_measured.setdefault(qubit, at)
    needed, kept, dropped = set(read_at_the_end), [], set[int]()
    for at, op in reversed(list(enumerate(ops))):
        is_late = all(first_measured.get(qubit, at) < at for qubit in op.qubits)
        if is_late and needed.isdisjoint(op.qubits) and not isinstance(op, Record):
            dropped.update(op.qubits)
            continue
        kept.append(op)
        needed.update(() if isinstance(op, Wait) else op.qubits)
    return kept[::-1], dropped


def _moved_to_the_end(circuit: Lowered, taken: set[int]) -> tuple[Lowered, Lost]:
    tested, results = bits_tested(circuit.ops), {read.bits for read in circuit.measurements}
    # Going backwards: for a qubit whose bit would survive from here on, where that bit ends.
    ends = {qubit: qubit for qubit in range(len(circuit.qubits)) if qubit not in taken}
    kept, places = [], dict[tuple[int, ...], tuple[int, ...]]()
    for op in reversed(circuit.ops):
        is_free = isinstance(op, Record) and op.bits in results and tested.isdisjoint(op.bits)
        if isinstance(op, Record) and is_free and ends.keys() >= set(op.qubits):
            places[op.bits] = tuple(map(ends.pop, op.qubits))
            continue
        kept.append(op)
        if len(op.qubits) == 2 and classical_name(op) == "swap":
            crossed = zip(op.qubits, op.qubits[::-1], strict=True)
            ends |= {other: ends.pop(qubit) for qubit, other in crossed if qubit in ends}
            continue
        for at, qubit in enumerate(op.qubits):
            if qubit in ends and not _keeps_bit(unconditioned(op), at):
                del ends[qubit]
    measurements = tuple(
        read._replace(qubits=places[read.bits], bits=()) if read.bits in places else read
        for read in circuit.measurements
    )
    lost = tuple((qubit, pauli) for on in places.values() for qubit in on for pauli in "XY")
    return replace(circuit, ops=kept[::-1], measurements=measurements), lost


def _keeps_bit(op: Any, at: int) -> bool:
    """Whether it commutes with a measurement of its qubit at that position."""
    if isinstance(op, Rotation):
        return op.word[at] == "Z"
    if not isinstance(op, Gate):
        return isinstance(op, Wait | Record)
    bit = np.arange(len(op.matrix)) >> (len(op.qubits) - 1 - at) & 1
    return bool(np.abs(op.matrix[bit[:, None] != bit]).max() < TOLERANCE)
