"""Circuits that are data, as rows of angles for a template that many of them share.

A template keeps a circuit's gates on several qubits, and leaves their angles open. Around them it
has room for any one-qubit gate: on every qubit at the start, after each qubit's last such gate, and
in between wherever the circuit has one. So it depends on that circuit alone, never on its batch.
"""

import hashlib
import itertools
import math
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any, NamedTuple

import cirq
import numpy as np
import sympy

from qhw.circuit.lowering import unrolled
from qhw.circuit.matrices import I2, euler_angles
from qhw.core.errors import InputError

# A chip runs these in fewer gates than their powers, so at the power 1 they are left as they are.
_WHOLE = cirq.CZ, cirq.CNOT, cirq.SWAP, cirq.ISWAP, cirq.CCZ, cirq.CCX, cirq.X, cirq.Y, cirq.Z
_ANGLES = {"start": 2, "turn": 3, "power": 1, "fsim": 2, "fixed": 0}


class Slot(NamedTuple):
    """A place for one gate. With all its angles zero, any but a fixed one does nothing.

    Attributes:
        qubits: Positions among the model's.
        kind: A key of `_ANGLES`. A "start" is a "turn" that acts on |0⟩.
        gate: The fixed gate, or the one that is raised to a power.
    """

    qubits: tuple[int, ...]
    kind: str
    gate: cirq.Gate | None = None

    def gates(self, angles: Sequence[Any]) -> list[cirq.Gate]:
        if self.kind in ("start", "turn"):
            turns = (cirq.rz, cirq.rx, cirq.rz)[-len(angles) :]
            return [turn(angle) for turn, angle in zip(turns, angles, strict=True)]
        if self.kind == "fsim":
            return [cirq.FSimGate(*angles)]
        assert self.gate is not None
        return [self.gate ** angles[0] if angles else self.gate]


Template = tuple[Slot, ...]
Filled = list[tuple[Slot, tuple[float, ...]]]


def as_row(
    circuit: cirq.AbstractCircuit, qubits: Sequence[cirq.Qid]
) -> tuple[Template, np.ndarray]:
    """Its template on the model's qubits, and its angles."""
    filled = _filled(circuit, qubits)
    return tuple(slot for slot, _ in filled), np.array([a for _, some in filled for a in some])


def circuit_of(
    template: Template, qubits: Sequence[cirq.Qid], angles: Sequence[Any]
) -> cirq.Circuit:
    """With these numbers or symbols, one for each of its angles."""
    left = iter(angles)
    return cirq.Circuit(
        gate.on(*(qubits[at] for at in slot.qubits))
        for slot in template
        for gate in slot.gates(list(itertools.islice(left, _ANGLES[slot.kind])))
    )


def symbols_for(template: Template, taken: Sequence[str]) -> list[sympy.Symbol]:
    """One for each angle, and none among the names that are taken."""
    prefix = "data"
    while any(name.startswith(prefix) for name in taken):
        prefix += "_"
    count = sum(_ANGLES[slot.kind] for slot in template)
    return [sympy.Symbol(f"{prefix}{at}") for at in range(count)]


def digest_of(template: Template) -> str:
    """A name for saved files, which depends on what its gates do and not on how Cirq writes them."""
    found = hashlib.sha256()
    for slot in template:
        found.update(repr((slot.qubits, slot.kind)).encode())
        for gate in slot.gates([0.3] * _ANGLES[slot.kind]) if slot.gate else ():
            numbers = (
                gate.duration.total_nanos() if isinstance(gate, cirq.WaitGate) else cirq.kraus(gate)
            )
            found.update((np.round(np.array(numbers, complex), 6) + 0.0).tobytes())
    return found.hexdigest()


def merged(rows: Sequence[tuple[Template, np.ndarray]]) -> tuple[Template, np.ndarray]:
    """One template for all, and [rows, angles]. A gate that a row lacks runs at the power 0."""
    distinct = list(dict.fromkeys(template for template, _ in rows))
    whole = list(distinct[0])
    for template in distinct[1:]:
        edits = SequenceMatcher(None, whole, template, autojunk=False).get_opcodes()
        whole = [
            slot
            for how, a, b, c, d in edits
            for slot in (*whole[a:b], *(() if how == "equal" else template[c:d]))
        ]
    places = {template: list(_places(template, whole)) for template in distinct}
    in_all = set.intersection(*map(set, places.values()))
    opened = [slot if at in in_all else _optional(slot) for at, slot in enumerate(whole)]
    starts = np.cumsum([0, *(_ANGLES[slot.kind] for slot in opened)])
    table = np.zeros((len(rows), starts[-1]))
    for row, (template, angles) in zip(table, rows, strict=True):
        left = iter(angles)
        for slot, at in zip(template, places[template], strict=True):
            own = list(itertools.islice(left, _ANGLES[slot.kind]))
            row[starts[at] : starts[at + 1]] = own or 1
    return tuple(opened), table


def _places(template: Template, whole: list[Slot]) -> Iterator[int]:
    at = -1
    for slot in template:
        yield (at := whole.index(slot, at + 1))


def _optional(slot: Slot) -> Slot:
    if slot.kind != "fixed":
        return slot
    if _exponent(slot.gate) is None:
        raise InputError(
            f"Only some of the data's circuits have the gate {slot.gate}, which has no angle to turn "
            "it off. A verdict is for one circuit, so judge those rows apart."
        )
    return slot._replace(kind="power")


def _filled(circuit: cirq.AbstractCircuit, qubits: Sequence[cirq.Qid]) -> Filled:
    place = {qubit: at for at, qubit in enumerate(qubits)}
    held: dict[int, np.ndarray] = {}
    starts: dict[int, np.ndarray] = {}
    depths, steps = [0] * len(qubits), list[tuple[tuple[int, tuple[int, ...]], Filled]]()
    for operation in unrolled(circuit.all_operations()):
        gate = _checked_gate(operation, place)
        on = tuple(place[qubit] for qubit in operation.qubits)
        if not on or isinstance(gate, cirq.IdentityGate):
            continue
        is_turn = len(on) == 1 and not isinstance(gate, cirq.WaitGate)
        if is_turn and (matrix := cirq.unitary(gate, None)) is not None:
            held[on[0]] = matrix @ held.get(on[0], I2)
            continue
        starts |= {at: held.pop(at, I2) for at in on if at not in starts}
        before: Filled = [
            (Slot((at,), "turn"), euler_angles(held.pop(at))) for at in on if at in held
        ]
        depth = 1 + max(depths[at] for at in on)
        for at in on:
            depths[at] = depth
        steps.append(((depth, on), [*before, _opened(gate, on)]))
    ends = sorted(starts)
    starts |= {at: held.pop(at, I2) for at in range(len(qubits)) if at not in starts}
    return [
        *((Slot((at,), "start"), euler_angles(starts[at])[1:]) for at in sorted(starts)),
        # Sorted, since one-qubit gates move the others from moment to moment.
        *(part for _, parts in sorted(steps, key=lambda step: step[0]) for part in parts),
        *((Slot((at,), "turn"), euler_angles(held.get(at, I2))) for at in ends),
    ]


def _checked_gate(operation: cirq.Operation, place: dict[cirq.Qid, int]) -> cirq.Gate:
    for qubit in (qubit for qubit in operation.qubits if qubit not in place):
        raise InputError(
            f"A circuit of the data acts on {qubit!r}, which the layer's circuit does not have. Use "
            f"the same qubits in both, or add cirq.I({qubit!r}) to the layer's."
        )
    if cirq.is_measurement(operation):
        raise InputError(f"A circuit of the data has the measurement {operation}. Remove it.")
    if cirq.is_parameterized(operation):
        raise InputError(f"A circuit of the data has a symbol in {operation}. Give it a value.")
    assert operation.gate is not None
    return operation.gate


def _opened(gate: cirq.Gate, on: tuple[int, ...]) -> tuple[Slot, tuple[float, ...]]:
    if type(gate) is cirq.FSimGate:
        return Slot(on, "fsim"), (float(gate.theta), float(gate.phi))
    exponent, inner = _exponent(gate), getattr(gate, "sub_gate", gate)
    if exponent is None or (inner in _WHOLE and not getattr(inner, "global_shift", 0)):
        return Slot(on, "fixed", gate), ()
    if not math.isfinite(exponent):
        raise InputError(f"A circuit of the data has {gate}, whose angle is not finite.")
    assert isinstance(inner, cirq.EigenGate)
    base: cirq.Gate = inner._with_exponent(1.0)
    if isinstance(gate, cirq.ControlledGate):
        base = cirq.ControlledGate(base, control_values=gate.control_values)
    return Slot(on, "power", base), (exponent,)


def _exponent(gate: cirq.Gate | None) -> float | None:
    inner = gate.sub_gate if isinstance(gate, cirq.ControlledGate) else gate
    return float(inner.exponent) if isinstance(inner, cirq.EigenGate) else None
