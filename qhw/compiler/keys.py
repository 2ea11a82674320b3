"""Circuits as keys of caches. Cirq's own comparison simplifies each symbolic angle, which is slow."""

from dataclasses import dataclass, field
from functools import lru_cache

import cirq
import numpy as np

from qhw.compiler.lower import lower
from qhw.core.errors import InputError


class Snapshot:
    """A circuit as it is now, equal to a later snapshot only if the circuit has not changed.

    Moments cannot change, so their identities tell; comparing circuits takes as long as lowering.
    """

    def __init__(self, circuit: cirq.AbstractCircuit) -> None:
        if not isinstance(circuit, cirq.AbstractCircuit):
            raise InputError(
                f"Expected a cirq.Circuit or a qhw.Compiled, not a {type(circuit).__name__}."
            )
        self.moments = tuple(circuit.moments)
        self._key = tuple(map(id, self.moments))

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Snapshot) and self._key == other._key


@dataclass(frozen=True)
class Content:
    """A unitary circuit, equal to any other with the same gates on the same qubits."""

    circuit: cirq.FrozenCircuit = field(compare=False)
    gates: frozenset  # of one item, since a frozenset keeps its hash


def content_of(circuit: cirq.AbstractCircuit) -> Content:
    return _content(Snapshot(circuit))


@lru_cache(maxsize=16)
def _content(snapshot: Snapshot) -> Content:
    circuit = cirq.FrozenCircuit.from_moments(*snapshot.moments)
    lowered = lower(circuit)
    ops = (
        tuple(part.tobytes() if isinstance(part, np.ndarray) else part for part in op)
        for op in lowered.ops
    )
    return Content(circuit, frozenset([(lowered.qubits, lowered.measurements, *ops)]))
