"""Qiskit's and PennyLane's observables as Cirq's."""

from collections.abc import Callable, Collection, Iterable
from numbers import Integral
from typing import Any

import cirq

from qhw.core.errors import InputError
from qhw.formats.frameworks import comes_from
from qhw.formats.paulis import numbered

Term = tuple[Iterable[tuple[Any, str]], Any]
"""A Pauli string's wires with their letters, and its weight."""

_PAULIS = {"X": cirq.X, "Y": cirq.Y, "Z": cirq.Z}
_NO_PAULIS = str.maketrans("", "", "XYZ")
_MOST_EXPANDED = 4**7  # Pauli strings from a matrix or from projectors


def qubit_of(wire: Any) -> cirq.Qid:
    return cirq.LineQubit(int(wire)) if isinstance(wire, Integral) else cirq.NamedQubit(str(wire))


def as_observables(observables: Any, qubits: Collection[cirq.Qid], width: int | None = None) -> Any:
    """One observable or a list of them, in Cirq's terms. What is not foreign stays as it is.

    Args:
        qubits: The circuit's. The result may name others, which the caller adds or refuses.
        width: How many qubits the circuit had in Qiskit, if that is known.
    """
    if observables is None or isinstance(observables, cirq.PauliSum | cirq.Operation | str):
        return observables
    if comes_from("qiskit", observables) and type(observables).__name__ != "PauliList":
        return _summed(_qiskit_terms(observables, qubits, width), _placing(qubits))
    # PennyLane's arrays are its own, and may hold observables.
    if comes_from("pennylane", observables) and hasattr(observables, "wires"):
        return _summed(_pennylane_terms(observables), _placing(qubits))
    if isinstance(observables, Iterable) or comes_from("qiskit", observables):
        return [
            as_observables(one, qubits, width) if _is_foreign(one) else one for one in observables
        ]
    return observables


def _is_foreign(observable: Any) -> bool:
    return comes_from("qiskit", observable) or comes_from("pennylane", observable)


def _placing(qubits: Collection[cirq.Qid]) -> Callable[[Any], cirq.Qid]:
    """Numbers count the sorted qubits only where those have neither numbers nor labels."""
    if any(isinstance(qubit, cirq.LineQubit | cirq.NamedQubit) for qubit in qubits):
        return qubit_of
    counted = numbered(qubits)
    return lambda wire: counted.get(wire) or qubit_of(wire)


def _summed(terms: Iterable[Term], place: Callable[[Any], cirq.Qid]) -> cirq.PauliSum:
    strings = []
    for factors, weight in terms:
        try:
            number = complex(weight)
        except (TypeError, RuntimeError) as error:
            raise InputError(f"An observable's weight, {weight}, must be a number.") from error
        paulis = {place(wire): _PAULIS[letter] for wire, letter in factors if letter != "I"}
        strings.append(cirq.PauliString(qubit_pauli_map=paulis, coefficient=number))
    return cirq.PauliSum.from_pauli_strings(strings)


def _qiskit_terms(observable: Any, qubits: Collection[cirq.Qid], width: int | None) -> list[Term]:
    from qiskit.quantum_info import Pauli, SparseObservable, SparsePauliOp

    if not isinstance(observable, Pauli | SparsePauliOp | SparseObservable):
        raise InputError(
            f"Qiskit's {type(observable).__name__} is not a Pauli observable. Give a SparsePauliOp, "
            "a Pauli or a SparseObservable."
        )
    needed = width or max(numbered(qubits), default=0) + 1
    if observable.num_qubits < needed or observable.num_qubits > (width or observable.num_qubits):
        raise InputError(
            f"The observable has {observable.num_qubits} qubits, and the circuit {needed}. For a "
            "transpiled circuit, give observable.apply_layout(circuit.layout)."
        )
    if isinstance(observable, SparseObservable):
        projectors = [len(word.translate(_NO_PAULIS)) for word, *_ in observable.to_sparse_list()]
        _require_few(sum(2**count for count in projectors if count))
        listed = observable.as_paulis().to_sparse_list()
    else:
        listed = SparsePauliOp(observable).to_sparse_list()
    return [(zip(on, word, strict=True), weight) for word, on, weight in listed]


def _pennylane_terms(observable: Any) -> list[Term]:
    import pennylane as qml

    if isinstance(observable, qml.measurements.ExpectationMP) and observable.obs is not None:
        observable = observable.obs
    is_pauli = isinstance(observable, qml.pauli.PauliWord | qml.pauli.PauliSentence)
    if not (is_pauli or isinstance(observable, qml.operation.Operator)):
        raise InputError(f"{observable!r:.60} is not an observable. Give one such as qml.Z(0).")
    return [(word.items(), weight) for word, weight in _sentence(observable).items()]


def _sentence(observable: Any) -> Any:
    """Sums and products go by their parts, so that only a small factor needs its matrix."""
    import pennylane as qml

    if (sentence := observable.pauli_rep) is not None:
        return sentence
    if isinstance(observable, qml.ops.SProd):
        return _sentence(observable.base) * observable.scalar
    if isinstance(observable, qml.ops.Sum | qml.ops.Prod):
        sentence, *rest = map(_sentence, observable.operands)
        for part in rest:
            sentence = sentence + part if isinstance(observable, qml.ops.Sum) else sentence @ part
        return sentence
    wires = list(observable.wires)
    _require_few(4 ** len(wires))
    try:
        matrix = qml.matrix(observable, wire_order=wires)
        return qml.pauli_decompose(matrix, wire_order=wires, pauli=True)
    except (ValueError, TypeError, qml.operation.MatrixUndefinedError) as error:
        raise InputError(f"{observable.name} is not a sum of Pauli strings: {error}") from error


def _require_few(strings: int) -> None:
    if strings > _MOST_EXPANDED:
        raise InputError(
            "An observable has a matrix or a projector on too many qubits to expand into Pauli "
            "strings. Write it in Paulis, or ask for the probabilities."
        )
