"""The order of a result's bits: by measurement key, unless the circuit's source fixed another."""

import re
from collections.abc import Iterable, Sequence

import cirq

from qhw.circuit.angles import natural_key

# A plain string, so that Cirq's JSON and Google's engine take it.
_PLACE = "qhw:measurement-{}"
_PLACE_PATTERN = re.compile(_PLACE.format(r"(\d{1,9})"))


def in_order(measurements: Iterable[cirq.Operation]) -> list[cirq.Operation]:
    """By key, m2 before m10, and within one key by qubit. Those from `keeping_order` go first."""
    return sorted(measurements, key=_rank)


def keeping_order(measurements: Sequence[cirq.Operation]) -> list[cirq.Operation]:
    """Tags each with its place, if their keys alone would give another order.

    A QASM file's bits follow its declarations, and a saved model's the order it was saved with.
    """
    if in_order(measurements) == list(measurements):
        return list(measurements)
    return [op.with_tags(_PLACE.format(place)) for place, op in enumerate(measurements)]


def _rank(measurement: cirq.Operation) -> tuple:
    tags = (_PLACE_PATTERN.fullmatch(tag) for tag in measurement.tags if isinstance(tag, str))
    place = next((int(tag[1]) for tag in tags if tag), float("inf"))
    return place, natural_key(cirq.measurement_key_name(measurement.gate)), measurement.qubits
