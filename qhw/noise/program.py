"""The one lowered form: a flat list of typed steps on numbered wires."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from typing import Final

import cirq
import numpy as np

from qhw.circuit.angles import Angle, AngleTable
from qhw.circuit.matrices import rotation
from qhw.circuit.ops import Channel, Gate, Rotation, Wait
from qhw.core.recent import Recent
from qhw.noise.cones import affecting, connected
from qhw.noise.draws import Draws
from qhw.noise.fading import FadingTable, Growth
from qhw.noise.instructions import (
    Depolarize,
    Draft,
    Drawn,
    Fade,
    Fading,
    Instruction,
    Readout,
    Relax,
    Step,
    Turn,
)

_WITH_ANGLE: Final = Rotation, Drawn, Fading


_TOO_FEW_TO_NARROW = 6  # wires, on which a run costs less than asking what commutes


@dataclass(frozen=True, eq=False)
class Program:
    """What an engine runs, from all zeros.

    Attributes:
        wires: The physical qubit (for a plain circuit, the circuit's own) behind each wire.
        readout: The bits of the result, in order.
        drawn: For each column that is drawn for each shot, its variable and its spread.
        beside: The qubits outside a light cone that its steps' sites name, numbered after `wires`.
        derived: Keeps what engines work out from the program.
    """

    wires: tuple[cirq.Qid, ...]
    steps: tuple[Step, ...]
    angles: AngleTable
    readout: tuple[Readout, ...]
    drawn: Mapping[int, tuple[Hashable, float]] = field(default_factory=dict)
    beside: tuple[cirq.Qid, ...] = ()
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

        @cache
        def fixed(op: Rotation) -> Gate:
            return Gate(op.qubits, rotation(op.word, op.angle.constant))

        steps = []
        for op, source, site, block in drafts:
            if not isinstance(op, _WITH_ANGLE):
                pass
            elif isinstance(op, Rotation) and op.angle.terms:
                op = Turn(op.qubits, op.word, column(op.angle))
            elif isinstance(op, Rotation):
                op = fixed(op)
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
    def sites(self) -> tuple[cirq.Qid, ...]:
        """The qubit behind each number in a step's site."""
        return self.wires + self.beside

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

    def reaching(
        self, wires: Iterable[int], *, commuting: bool = False
    ) -> tuple[list[Step], set[int]]:
        """The steps, and the wires, that can affect the bits that these wires give.

        Args:
            commuting: Leave out what commutes too. The cone then depends on the steps' values.
        """
        asked = set(wires)
        can_narrow = commuting and len(self.wires) > max(len(asked), _TOO_FEW_TO_NARROW)
        return (affecting if can_narrow else connected)(self.steps, asked)

    def light_cone(
        self, bits: Iterable[int] | None = None, *, commuting: bool = False
    ) -> "Program":
        """Only what is `reaching` the given bits of the result (by default all)."""
        if bits is None:
            whole = partial(self.light_cone, range(len(self.readout)), commuting=commuting)
            return self.derived(("light cone", commuting), whole)
        readout = tuple(self.readout[bit] for bit in bits)
        steps, needed = self.reaching((bit.wire for bit in readout), commuting=commuting)
        if len(needed) == len(self.wires):
            return replace(self, steps=tuple(steps), readout=readout)
        beside = {wire for step in steps for wire in step.site} - needed
        new = {wire: index for index, wire in enumerate([*sorted(needed), *sorted(beside)])}
        renumbered = (
            step._replace(
                op=step.op._replace(qubits=tuple(new[wire] for wire in step.op.qubits)),
                site=tuple(new[wire] for wire in step.site),
            )
            for step in steps
        )
        qubits = tuple(self.sites[wire] for wire in new)
        return Program(
            qubits[: len(needed)],
            tuple(renumbered),
            self.angles,
            tuple(bit._replace(wire=new[bit.wire]) for bit in readout),
            self.drawn,
            qubits[len(needed) :],
        )
