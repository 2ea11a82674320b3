"""The order of a result's bits: by measurement key, unless the circuit's source fixed another."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence

import cirq

from qhw.circuit.angles import natural_key

# A plain string, so that Cirq's JSON and Google's engine take it.
_PLACE = "qhw:measurement-{}"
_PLACE_PATTERN = re.compile(_PLACE.format(r"(\d{1,9})"))
_REGISTERS = "qhw:registers "
_REGISTERS_PATTERN = re.compile(r'"((?:[^"\\]|\\.)*)": "([01]*)"')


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


def noting_registers(
    measurements: Sequence[cirq.Operation], registers: Mapping[str, Sequence[bool]]
) -> list[cirq.Operation]:
    """Tags the first with the classical registers, if some of their bits are never written.

    A chip's counts hold those bits too.

    Args:
        registers: In declared order, and for each of their bits whether it is written.
    """
    if not measurements or all(map(all, registers.values())):
        return list(measurements)
    masks = {name: "".join("01"[bit] for bit in bits) for name, bits in registers.items()}
    tag = _REGISTERS + json.dumps(masks, ensure_ascii=False)
    return [measurements[0].with_tags(tag), *measurements[1:]]


def noted_registers(circuit: cirq.AbstractCircuit) -> dict[str, str]:
    """Those of `noting_registers`, each with a 1 for a bit that is written and a 0 for the others."""
    tags = (tag for op in circuit.all_operations() for tag in op.tags if isinstance(tag, str))
    noted = next((tag for tag in tags if tag.startswith(_REGISTERS)), "")
    return dict(_REGISTERS_PATTERN.findall(noted))


def _rank(measurement: cirq.Operation) -> tuple:
    tags = (_PLACE_PATTERN.fullmatch(tag) for tag in measurement.tags if isinstance(tag, str))
    place = next((int(tag[1]) for tag in tags if tag), float("inf"))
    return place, natural_key(cirq.measurement_key_name(measurement.gate)), measurement.qubits
