"""The one lowered form: a flat list of typed steps on numbered wires."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import cirq
import numpy as np

from qhw.circuit.angles import Angle, AngleTable
from qhw.circuit.matrices import rotation
from qhw.circuit.ops import Channel, Gate, Rotation, Wait
from qhw.core.recent import Recent


class Turn(NamedTuple):
    """A Pauli rotation whose angle is a column of the program's angle table."""

    qubits: tuple[int, ...]
    word: str
    column: int


class Depolarize(NamedTuple):
    """Each of the 4^n − 1 Pauli errors, with a total probability of `pauli_error`."""

    qubits: tuple[int, ...]
    pauli_error: float


class Relax(NamedTuple):
    """Thermal relaxation to |0⟩ over a time t, given as t / T1 and t / T2."""

    qubits: tuple[int, ...]
    population: float
    coherence: float


Instruction = Gate | Turn | Depolarize | Relax | Channel
"""All that an engine must be able to apply."""


class Step(NamedTuple):
    """
    Attributes:
        op: A `Wait` is only a marker, which a light cone drops.
        source: The name of its `Source`, "channel" for a user's own, or None if it is no error.
        site: The wires of the gate or the wait that it belongs to.
        block: In block mode, the position of its block; None for a wait between blocks.
    """

    op: Instruction | Wait
    source: str | None = None
    site: tuple[int, ...] = ()
    block: int | None = None


class Draft(NamedTuple):
    """A step that may still hold a `Rotation`, whose angle has no column yet."""

    op: Instruction | Wait | Rotation
    source: str | None = None
    site: tuple[int, ...] = ()
    block: int | None = None


class Readout(NamedTuple):
    """The reading of one wire, which gives one bit of the result."""

    wire: int
    zero_to_one: float = 0.0
    one_to_zero: float = 0.0
    inverted: bool = False

    @property
    def is_faithful(self) -> bool:
        """Whether the reported bit is always the true one."""
        return not (self.zero_to_one or self.one_to_zero or self.inverted)

    @property
    def confusion(self) -> np.ndarray:
        """P(reported bit | true bit), as [reported, true]."""
        up, down = self.zero_to_one, self.one_to_zero
        return np.array([[1 - up, down], [up, 1 - down]])[:: -1 if self.inverted else 1]

    @property
    def correction(self) -> np.ndarray:
        """Takes the distribution of the reported bit to what it would be without readout error."""
        return self.without_error().confusion @ np.linalg.inv(self.confusion)

    def without_error(self) -> "Readout":
        return Readout(self.wire, inverted=self.inverted)


@dataclass(frozen=True, eq=False)
class Program:
    """What an engine runs, from all zeros.

    Attributes:
        wires: The physical qubit (for a plain circuit, the circuit's own) behind each wire.
        readout: The bits of the result, in order.
        derived: Keeps what engines work out from the program.
    """

    wires: tuple[cirq.Qid, ...]
    steps: tuple[Step, ...]
    angles: AngleTable
    readout: tuple[Readout, ...]
    derived: Recent = field(default_factory=Recent, init=False, repr=False)

    @staticmethod
    def of(
        wires: Sequence[cirq.Qid],
        drafts: Iterable[Draft],
        symbols: Sequence[str],
        readout: Iterable[Readout],
    ) -> "Program":
        """The angle of each `Rotation` becomes a column or a matrix."""
        angles: list[Angle] = []
        typed = []
        for op, source, site, block in drafts:
            if isinstance(op, Rotation) and op.angle.terms:
                angles.append(op.angle)
                op = Turn(op.qubits, op.word, len(angles) - 1)
            elif isinstance(op, Rotation):
                op = Gate(op.qubits, rotation(op.word, op.angle.constant))
            typed.append(Step(op, source, site, block))
        return Program(tuple(wires), tuple(typed), AngleTable(angles, symbols), tuple(readout))

    @cached_property
    def ops(self) -> list[Instruction]:
        """The steps' operations, without the markers."""
        return [step.op for step in self.steps if not isinstance(step.op, Wait)]

    @cached_property
    def is_unitary(self) -> bool:
        return {Depolarize, Relax, Channel}.isdisjoint(map(type, self.ops))

    @property
    def measured(self) -> tuple[int, ...]:
        return tuple(bit.wire for bit in self.readout)

    @cached_property
    def columns(self) -> list[int]:
        """The angles that its steps use."""
        return [op.column for op in self.ops if isinstance(op, Turn)]

    @cached_property
    def blocks(self) -> int:
        """About how many matrices are left once the gates on each pair of wires are fused."""
        latest: dict[int, tuple[int, ...]] = {}
        count = 0
        for on in (op.qubits for op in self.ops if len(op.qubits) > 1):
            if latest.get(on[0]) is None or latest[on[0]] is not latest.get(on[-1]):
                latest.update(dict.fromkeys(on, (*on, count)))
                count += 1
        return count + len(self.wires) - len(latest)

    def reaching(self, wires: Iterable[int]) -> tuple[list[Step], set[int]]:
        """The steps, and the wires, that can affect the final state of these wires."""
        needed, steps = set(wires), []
        for step in reversed(self.steps):
            op = step.op
            if not needed.isdisjoint(op.qubits) and type(op) is not Wait:
                needed.update(op.qubits)
                steps.append(step)
        return steps[::-1], needed

    def light_cone(self, bits: Iterable[int] | None = None) -> "Program":
        """Only the steps and wires that can affect the given bits of the result (by default all)."""
        if bits is None:
            return self.derived("light cone", lambda: self.light_cone(range(len(self.readout))))
        readout = tuple(self.readout[bit] for bit in bits)
        steps, needed = self.reaching(bit.wire for bit in readout)
        if len(needed) == len(self.wires):
            return replace(self, steps=tuple(steps), readout=readout)
        new = {wire: index for index, wire in enumerate(sorted(needed))}
        renumbered = (
            step._replace(
                op=step.op._replace(qubits=tuple(new[wire] for wire in step.op.qubits)),
                site=tuple(new[wire] for wire in step.site if wire in new),
            )
            for step in steps
        )
        return Program(
            tuple(self.wires[wire] for wire in new),
            tuple(renumbered),
            self.angles,
            tuple(bit._replace(wire=new[bit.wire]) for bit in readout),
        )
