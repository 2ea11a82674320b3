"""What is read from a circuit, and how much each of its errors therefore matters."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import cirq

from qhw.circuit.lowering import Lowered
from qhw.circuit.ops import OnQubits
from qhw.compiler.compiled import Compiled
from qhw.compiler.timing import Usage
from qhw.core.errors import InputError

# An error that nothing observes still counts a little, so that it decides between equals.
_UNSEEN = 1e-3
# A bit misread with the chance p takes 2p from a parity, where a gate's error takes about p.
_PARITY_READOUT = 2.0


class Observed(NamedTuple):
    """Groups of logical qubits that are each read as one result: a Pauli string, or a bit string.

    Attributes:
        readout: What a readout error in a group costs, against a gate's error that reaches it.
    """

    groups: tuple[frozenset[int], ...]
    readout: float

    @staticmethod
    def of(lowered: Lowered, observables: Any) -> "Observed":
        if observables is None:
            read = frozenset(qubit for m in lowered.measurements for qubit in m.qubits)
            return Observed((read or frozenset(range(len(lowered.qubits))),), 1.0)
        index = {qubit: at for at, qubit in enumerate(lowered.qubits)}
        supports = supports_of(observables)
        for qubit in sorted({qubit for support in supports for qubit in support} - index.keys()):
            raise InputError(
                f"An observable acts on {qubit!r}, which is not in the circuit. Name its logical "
                f"qubits, such as {lowered.qubits[0]!r}."
            )
        groups = tuple(frozenset(index[qubit] for qubit in support) for support in supports)
        return Observed(groups, _PARITY_READOUT) if groups else Observed.of(lowered, None)

    def readout_weights(self, places: Sequence[int]) -> dict[int, float]:
        """How much the readout counts at the place where each observed qubit ends."""
        scale = self.readout / len(self.groups)
        return {at: scale * mask.bit_count() for at, mask in self._masks(places).items()}

    def shares(self, ops: Sequence[OnQubits], places: Sequence[int]) -> list[tuple[float, ...]]:
        """For each qubit of each operation, the share of the groups that an error after it reaches.

        Args:
            places: The qubit of `ops` on which each logical qubit ends.
        """
        reach, found = self._masks(places), []
        scale = 1 / len(self.groups)
        for op in reversed(ops):
            masks = [reach[qubit] for qubit in op.qubits]
            found.append(tuple([mask.bit_count() * scale or _UNSEEN for mask in masks]))
            if len(masks) > 1 and not hasattr(op, "duration_ns"):  # a wait spreads no error
                joint = 0
                for mask in masks:
                    joint |= mask
                reach.update(dict.fromkeys(op.qubits, joint))
        return found[::-1]

    def usage(self, compiled: Compiled) -> Usage:
        """With each gate, wait and readout counted by how much it matters."""
        is_all_read = self == Observed((frozenset(range(len(compiled.qubits))),), 1.0)
        if is_all_read or compiled.is_dynamic:  # whose errors also travel through its bits
            return compiled.usage
        shares = self.shares(compiled.ops, compiled.end)
        usage = Usage.of(compiled.ops, compiled.schedule, (), compiled.device, shares)
        return replace(usage, measured=self.readout_weights(compiled.end))

    def _masks(self, places: Sequence[int]) -> dict[int, int]:
        """By place, one bit for each group that reads it."""
        masks: dict[int, int] = defaultdict(int)
        for bit, group in enumerate(self.groups):
            for qubit in group:
                masks[places[qubit]] |= 1 << bit
        return masks


def supports_of(observables: Any) -> list[tuple[cirq.Qid, ...]]:
    """The qubits of each Pauli string in one observable or several."""
    single = isinstance(observables, cirq.PauliSum | cirq.Operation | str)
    listed = (
        list(observables) if isinstance(observables, Iterable) and not single else [observables]
    )
    if not listed:
        raise InputError("Give at least one observable, such as cirq.Z(qubit).")
    supports = []
    for observable in listed:
        if isinstance(getattr(observable, "gate", None), cirq.IdentityGate):
            continue
        if not isinstance(observable, cirq.PauliSum | cirq.PauliString):
            raise InputError(
                f"{observable!r:.60} is not a Pauli observable. Write it as in "
                "cirq.Z(a) * cirq.Z(b) + 0.5 * cirq.X(a)."
            )
        strings = observable if isinstance(observable, cirq.PauliSum) else [observable]
        supports += [tuple(sorted(string.qubits)) for string in strings if string.qubits]
    return supports
