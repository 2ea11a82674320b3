"""The one lowered form: a flat list of typed steps on numbered wires."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Final, NamedTuple

import cirq
import numpy as np

from qhw.circuit.angles import Angle, AngleTable
from qhw.circuit.matrices import rotation
from qhw.circuit.ops import Channel, Gate, Rotation, Wait
from qhw.core.recent import Recent
from qhw.noise.draws import Draws
from qhw.noise.fading import FadingTable, Growth


class Turn(NamedTuple):
    """A Pauli rotation whose angle is a column of the program's angle table."""

    qubits: tuple[int, ...]
    word: str
    column: int


class Drawn(NamedTuple):
    """A Pauli rotation by `spread` radians times a standard normal variable.

    The variable is drawn once for each shot, and all rotations that name it share its value.
    """

    qubits: tuple[int, ...]
    word: str
    spread: float
    variable: Hashable


class Fading(NamedTuple):
    """Depolarising whose loss grows with an angle."""

    qubits: tuple[int, ...]
    angle: Angle
    growth: Growth


class Fade(NamedTuple):
    """Depolarising whose loss is the sine of a column of the program's angle table."""

    qubits: tuple[int, ...]
    column: int


class Depolarize(NamedTuple):
    """Each of the 4^n − 1 Pauli errors, with a total probability of `pauli_error`."""

    qubits: tuple[int, ...]
    pauli_error: float

    @staticmethod
    def losing(qubits: tuple[int, ...], loss: float) -> "Depolarize":
        """The channel that takes that share from every Pauli's expectation."""
        return Depolarize(qubits, loss * (1 - 4.0 ** -len(qubits)))


class Relax(NamedTuple):
    """Thermal relaxation to |0⟩ over a time t, given as t / T1 and t / T2."""

    qubits: tuple[int, ...]
    population: float
    coherence: float


Instruction = Gate | Turn | Depolarize | Fade | Relax | Channel
"""All that an engine must be able to apply."""


_WITH_ANGLE: Final = Rotation, Drawn, Fading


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
    """A step whose angle, if it has one, has no column yet."""

    op: Instruction | Wait | Rotation | Drawn | Fading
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
        drawn: For each column that is drawn for each shot, its variable and its spread.
        derived: Keeps what engines work out from the program.
    """

    wires: tuple[cirq.Qid, ...]
    steps: tuple[Step, ...]
    angles: AngleTable
    readout: tuple[Readout, ...]
    drawn: Mapping[int, tuple[Hashable, float]] = field(default_factory=dict)
    derived: Recent = field(default_factory=Recent, init=False, repr=False)

    @staticmethod
    def of(
        wires: Sequence[cirq.Qid],
        drafts: Iterable[Draft],
        symbols: Sequence[str],
        readout: Iterable[Readout],
    ) -> "Program":
        """Each angle becomes a column or, if it is a known number, part of a fixed step."""
        angles: list[Angle] = []
        drawn: dict[int, tuple[Hashable, float]] = {}
        growths: dict[int, Growth] = {}

        def column(angle: Angle) -> int:
            angles.append(angle)
            return len(angles) - 1

        steps = []
        for op, source, site, block in drafts:
            if not isinstance(op, _WITH_ANGLE):
                pass
            elif isinstance(op, Rotation) and op.angle.terms:
                op = Turn(op.qubits, op.word, column(op.angle))
            elif isinstance(op, Rotation):
                op = Gate(op.qubits, rotation(op.word, op.angle.constant))
            elif isinstance(op, Drawn):
                drawn[len(angles)] = op.variable, op.spread
                op = Turn(op.qubits, op.word, column(Angle()))
            elif op.angle.terms:
                growths[len(angles)] = op.growth
                op = Fade(op.qubits, column(op.angle))
            else:
                op = Depolarize.losing(op.qubits, float(op.growth.loss(op.angle.constant)))
            steps.append(Step(op, source, site, block))
        table = FadingTable(angles, symbols, growths) if growths else AngleTable(angles, symbols)
        return Program(tuple(wires), tuple(steps), table, tuple(readout), drawn)

    @cached_property
    def ops(self) -> list[Instruction]:
        """The steps' operations, without the markers."""
        return [step.op for step in self.steps if not isinstance(step.op, Wait)]

    @cached_property
    def is_unitary(self) -> bool:
        return {Depolarize, Fade, Relax, Channel}.isdisjoint(map(type, self.ops))

    @property
    def measured(self) -> tuple[int, ...]:
        return tuple(bit.wire for bit in self.readout)

    @cached_property
    def columns(self) -> list[int]:
        """The angles that its steps use."""
        return [op.column for op in self.ops if isinstance(op, Turn | Fade)]

    @cached_property
    def draws(self) -> Draws | None:
        """What to average over for the steps that are drawn for each shot; None if it has none."""
        used = [column for column in self.columns if column in self.drawn] if self.drawn else []
        rows = {v: row for row, v in enumerate(dict.fromkeys(self.drawn[c][0] for c in used))}
        spreads = np.zeros((len(rows), len(self.angles.angles)))
        for column in used:
            variable, spread = self.drawn[column]
            spreads[rows[variable], column] = spread
        return Draws.of(spreads) if used else None

    @cached_property
    def fused_size(self) -> int:
        """About how many matrices are left once the gates on each pair of wires are fused."""
        latest: dict[int, tuple[int, ...]] = {}
        count = 0
        for on in (op.qubits for op in self.ops if len(op.qubits) > 1):
            if latest.get(on[0]) is None or latest[on[0]] is not latest.get(on[-1]):
                latest.update(dict.fromkeys(on, (*on, count)))
                count += 1
        return count + len(self.wires) - len(latest)

    def growth_of(self, fade: Fade) -> Growth:
        assert isinstance(self.angles, FadingTable)
        return self.angles.growths[fade.column]

    def at_its_worst(self, fade: Fade) -> Depolarize:
        return Depolarize.losing(fade.qubits, float(self.growth_of(fade).loss(np.pi / 2)))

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
            self.drawn,
        )
