"""Pauli observables as the circuits that a chip would run to measure them."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Number
from typing import Any

import cirq
import numpy as np

from qhw.compiler import Bases
from qhw.core.errors import InputError
from qhw.formats import as_observables

Observable = cirq.PauliSum | cirq.PauliString | cirq.Operation
"""Where a user gives one, it may also be Qiskit's or PennyLane's."""

Terms = tuple[tuple[tuple[Bases, float], ...], ...]
"""For each observable, its Pauli strings with their weights."""


@dataclass(frozen=True, eq=False)
class Setting:
    """One choice of measurement bases, and what its bits add to each observable.

    Attributes:
        strings: [strings, bits], which of the measured bits each parity covers.
        weights: [strings, observables].
    """

    bases: Bases
    strings: np.ndarray
    weights: np.ndarray


def terms_of(observables: Any, qubits: Sequence[cirq.Qid]) -> tuple[Terms, bool]:
    """The observables on positions in `qubits`, and whether one was given rather than a list."""
    observables = as_observables([] if observables is None else observables, qubits)
    single = isinstance(observables, cirq.PauliSum | cirq.Operation | str | Number)
    try:
        listed = [observables] if single else list(observables)
    except TypeError:
        listed, single = [observables], True
    if not listed:
        raise InputError("Give at least one observable, such as cirq.Z(qubit).")
    index = {qubit: position for position, qubit in enumerate(qubits)}
    return tuple(_terms(observable, index) for observable in listed), single


def observables_of(terms: Terms, qubits: Sequence[cirq.Qid]) -> list[cirq.PauliSum]:
    """The inverse of `terms_of`."""
    return [
        cirq.PauliSum.from_pauli_strings(
            [
                cirq.PauliString({qubits[at]: pauli for at, pauli in string}, coefficient=weight)
                for string, weight in strings
            ]
        )
        for strings in terms
    ]


def settings_of(terms: Terms) -> tuple[list[Setting], np.ndarray]:
    """Groups the strings that can be measured together. Also returns the identities' weights."""
    constants = np.zeros(len(terms))
    weights: dict[Bases, np.ndarray] = {}
    for observable, strings in enumerate(terms):
        for string, weight in strings:
            row = weights.setdefault(string, np.zeros(len(terms))) if string else constants
            row[observable] += weight
    groups: list[tuple[dict[int, str], list[Bases]]] = []
    for string in sorted(weights, key=len, reverse=True):
        for bases, members in groups:
            if all(bases.get(qubit, pauli) == pauli for qubit, pauli in string):
                bases.update(string)
                members.append(string)
                break
        else:
            groups.append((dict(string), [string]))
    settings = []
    for bases, members in groups:
        ordered = tuple(sorted(bases.items()))
        covered = np.array([[factor in string for factor in ordered] for string in members])
        settings.append(Setting(ordered, covered, np.array([weights[s] for s in members])))
    return settings, constants


def _terms(observable: Any, index: dict[cirq.Qid, int]) -> tuple[tuple[Bases, float], ...]:
    if isinstance(observable, cirq.Operation) and isinstance(observable.gate, cirq.IdentityGate):
        observable = cirq.PauliString()
    if not isinstance(observable, cirq.PauliSum | cirq.PauliString):
        raise InputError(
            f"{observable!r:.60} is not a Pauli observable. Write it as in "
            "cirq.Z(a) * cirq.Z(b) + 0.5 * cirq.X(a)."
        )
    terms = []
    for string in observable if isinstance(observable, cirq.PauliSum) else [observable]:
        weight = complex("nan" if cirq.is_parameterized(string) else string.coefficient)
        if not np.isfinite(weight) or abs(weight.imag) > 1e-12:
            raise InputError(f"The observable {observable} must have finite real coefficients.")
        for qubit in string:
            if qubit not in index:
                raise InputError(
                    f"The observable {observable} acts on {qubit!r}, which is not in the circuit. "
                    f"Name its logical qubits, such as {next(iter(index))!r}."
                )
        factors = sorted((index[qubit], str(pauli)) for qubit, pauli in string.items())
        terms.append((tuple(factors), float(weight.real)))
    return tuple(terms)
