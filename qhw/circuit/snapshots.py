"""Circuits as keys of caches. Cirq's own comparison simplifies each symbolic angle, which is slow."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import cirq

from qhw.circuit.dynamic import lower_any
from qhw.circuit.lowering import lower_operation, unrolled
from qhw.circuit.ops import Channel, Conditioned, DynamicOp, Gate, LoweredOp
from qhw.core.errors import InputError, QhwError

# Cirq's gates that keep none of the caller's arrays, lists or dictionaries.
_UNCHANGING = (
    *(cirq.EigenGate, cirq.PhasedXZGate, cirq.PhasedXPowGate, cirq.FSimGate, cirq.PhasedFSimGate),
    *(cirq.IdentityGate, cirq.WaitGate, cirq.GlobalPhaseGate, cirq.CSwapGate),
    *(cirq.QuantumFourierTransformGate, cirq.PhaseGradientGate, cirq.QubitPermutationGate),
    *(cirq.DiagonalGate, cirq.TwoQubitDiagonalGate, cirq.ThreeQubitDiagonalGate),
    *(cirq.PauliStringPhasorGate, cirq.DensePauliString, cirq.UniformSuperpositionGate),
    *(cirq.DepolarizingChannel, cirq.BitFlipChannel, cirq.PhaseFlipChannel, cirq.ResetChannel),
    *(cirq.AmplitudeDampingChannel, cirq.GeneralizedAmplitudeDampingChannel),
    *(cirq.PhaseDampingChannel, cirq.SingleQubitCliffordGate),
)
_WRAPPERS = (cirq.ControlledGate, cirq.ParallelGate, cirq.RandomGateChannel)


class _SameMoments:
    """Equal only to the very same moments, which it keeps alive so that their ids stay theirs."""

    def __init__(self, moments: Iterable[cirq.Moment]) -> None:
        self.moments = tuple(moments)
        self.ids = tuple(map(id, self.moments))
        self._hash = hash(self.ids)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _SameMoments) and self.ids == other.ids


class Snapshot:
    """A circuit as it is now, equal to a later snapshot only if the circuit has not changed.

    A moment keeps its operations, so its identity tells; comparing circuits takes as long as
    lowering. Only gates that can change, such as a matrix or a user's own, are read each time.
    """

    def __init__(self, circuit: cirq.AbstractCircuit) -> None:
        if not isinstance(circuit, cirq.AbstractCircuit):
            raise InputError(
                f"Expected a cirq.Circuit or a qhw.Compiled, not a {type(circuit).__name__}."
            )
        same, changeable = _survey(_SameMoments(circuit.moments))
        self.moments = same.moments
        self._key = same, tuple(map(_state, changeable))

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Snapshot) and self._key == other._key


@dataclass(frozen=True)
class Content:
    """A circuit without noise, equal to any other with the same gates on the same qubits."""

    circuit: cirq.FrozenCircuit = field(compare=False)
    gates: frozenset  # of one item, since a frozenset keeps its hash


def content_of(circuit: cirq.AbstractCircuit) -> Content:
    return _content(Snapshot(circuit))


@lru_cache(maxsize=16)
def _content(snapshot: Snapshot) -> Content:
    circuit = cirq.FrozenCircuit.from_moments(*snapshot.moments)
    lowered = lower_any(circuit)
    ops = map(_hashable, lowered.ops)
    return Content(
        circuit, frozenset([(lowered.qubits, lowered.measurements, lowered.symbols, *ops)])
    )


def _hashable(op: LoweredOp | DynamicOp) -> Hashable:
    if isinstance(op, Conditioned):
        return op.condition, _hashable(op.gate)
    if isinstance(op, Channel):
        return op.qubits, tuple(operator.tobytes() for operator in op.kraus)
    return (op.qubits, op.matrix.tobytes()) if isinstance(op, Gate) else op


@lru_cache(maxsize=32)
def _survey(same: _SameMoments) -> tuple[_SameMoments, tuple[cirq.Operation, ...]]:
    """The first such moments, so that later keys match by identity, and what in them can change."""
    return same, tuple(_changeable(same.moments, set()))


def _changeable(moments: Iterable[cirq.Moment], seen: set[int]) -> Iterator[cirq.Operation]:
    for moment in moments:
        for operation in moment.operations:
            inner: Any = operation.untagged
            if type(inner) is cirq.ClassicallyControlledOperation:
                inner = inner.without_classical_controls().untagged
            while type(inner) is cirq.ControlledOperation:
                inner = inner.sub_operation.untagged
            if isinstance(inner, cirq.CircuitOperation):
                if id(inner.circuit) not in seen:
                    seen.add(id(inner.circuit))
                    yield from _changeable(inner.circuit.moments, seen)
                continue
            gate = inner.gate
            if _can_change(gate):
                owner = gate if type(inner) is cirq.GateOperation else inner
                if id(owner) not in seen:
                    seen.add(id(owner))
                    yield inner


def _can_change(gate: Any) -> bool:
    while type(gate) in _WRAPPERS:
        gate = gate.sub_gate
    return not _is_unchanging(type(gate))  # type: ignore[arg-type]


@lru_cache(maxsize=256)
def _is_unchanging(kind: type) -> bool:
    package = kind.__module__.partition(".")[0]
    is_cirqs = package in ("cirq", "cirq_google") and issubclass(kind, _UNCHANGING)
    return is_cirqs or package == "qhw" or issubclass(kind, cirq.MeasurementGate)


def _state(operation: cirq.Operation) -> Hashable:
    """What the operation does now."""
    gate = operation.gate
    if type(gate) is cirq.MatrixGate:
        return gate._unitary_().tobytes()
    try:
        return tuple(
            (part.qubits, *map(_hashable, lower_operation(part, channels=True)))
            for part in unrolled([operation])
        )
    except QhwError:  # it may be valid in its circuit, and lowering that says why if not
        return object()
