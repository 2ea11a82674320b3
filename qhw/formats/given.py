"""Whatever a user gives as a circuit, with its observables and parameters, in Cirq's terms."""

import os
import re
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import cirq

from qhw.circuit.parameters import ParamsLike
from qhw.core.errors import InputError
from qhw.formats import reading
from qhw.formats.frameworks import comes_from
from qhw.formats.frameworks.observables import as_observables

CircuitLike = Any
"""A circuit of Cirq or Qiskit, a QNode or tape of PennyLane, OpenQASM's text, or a file."""


class Given(NamedTuple):
    """
    Attributes:
        observables: Those given or, if none were, those whose expectations a QNode returns.
        params: Without the arguments of a QNode that went into its circuit as numbers.
        physical: Whether its qubits are a chip's, by their ids, as after transpiling.
    """

    circuit: cirq.AbstractCircuit
    observables: Any = None
    params: ParamsLike | None = None
    physical: bool = False


def as_circuit(circuit: CircuitLike) -> cirq.AbstractCircuit:
    """The Cirq circuit that qhw works on, from anything that it takes as a circuit.

    That is a circuit of Cirq or Qiskit, a QNode or tape of PennyLane, OpenQASM's text, or the path
    of OpenQASM, QPY or Cirq's JSON. Qubit or wire k becomes `cirq.LineQubit(k)`, any other wire a
    `cirq.NamedQubit`, and a parameter a symbol of the same name.
    """
    return given(circuit).circuit


def is_circuit(thing: object) -> bool:
    return (
        isinstance(thing, cirq.AbstractCircuit | str | os.PathLike)
        or _is_qiskits(thing)
        or _is_pennylanes(thing)
    )


def is_path(thing: object) -> bool:
    """Whether it names a file, rather than being a file's text."""
    if not isinstance(thing, str):
        return isinstance(thing, os.PathLike)
    return not re.search(r"[;{\n]", thing) or os.path.isfile(thing)  # noqa: PTH113 - of any length


def given(circuit: CircuitLike, observables: Any = None, params: ParamsLike | None = None) -> Given:
    """Converts once, at a front door. An idle qubit joins the circuit if an observable names it."""
    if isinstance(circuit, cirq.AbstractCircuit):
        qubits = () if isinstance(observables, str | None) else circuit.all_qubits()
        return Given(circuit, as_observables(observables, qubits), params)
    own, width, physical = None, None, False
    declared: Sequence[cirq.Qid]
    if isinstance(circuit, str | os.PathLike):
        read = reading.read_circuit_file if is_path(circuit) else reading.read_circuit_text
        source = read(os.fspath(circuit))
        found, physical = source.circuit, source.physical
        declared = cirq.LineQubit.range(_width(found))
    elif _is_qiskits(circuit):
        from qhw.formats.frameworks.qiskit_circuits import from_qiskit

        found, width, physical = from_qiskit(circuit), circuit.num_qubits, bool(circuit.layout)
        declared = cirq.LineQubit.range(0 if observables is None else width)
    elif _is_pennylanes(circuit):
        from qhw.formats.frameworks.pennylane_circuits import from_pennylane

        found, own, params, declared = from_pennylane(circuit, params)
    else:
        raise InputError(
            "Expected a cirq.Circuit, a Qiskit circuit, a PennyLane QNode or tape, OpenQASM or a "
            f"file, not a {type(circuit).__name__}."
        )
    qubits = found.all_qubits()
    observables = as_observables(own if observables is None else observables, qubits, width)
    if idle := _qubits_of(observables).intersection(declared) - qubits:
        # A turn through no angle keeps the qubit, and costs nothing even with as_is=True.
        found = cirq.Circuit((cirq.Z**0).on_each(sorted(idle))) + found.unfreeze()
    return Given(found, observables, params, physical)


def _width(circuit: cirq.AbstractCircuit) -> int:
    """A file has at least the qubits up to the last that it uses."""
    return 1 + max((q.x for q in circuit.all_qubits() if isinstance(q, cirq.LineQubit)), default=-1)


def _qubits_of(observables: Any) -> set[cirq.Qid]:
    listed = observables if isinstance(observables, list) else [observables]
    paulis = (one for one in listed if isinstance(one, cirq.PauliSum | cirq.PauliString))
    return {qubit for one in paulis for qubit in one.qubits}


def _is_qiskits(thing: object) -> bool:
    return comes_from("qiskit", thing) and hasattr(thing, "qregs")


def _is_pennylanes(thing: object) -> bool:
    while isinstance(thing, partial):
        thing = thing.func
    is_circuit = hasattr(thing, "func") or hasattr(thing, "measurements")
    return is_circuit and comes_from("pennylane", thing)
