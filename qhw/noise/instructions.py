"""The typed steps that a program is made of."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from qhw.circuit.angles import Angle
from qhw.circuit.ops import Channel, Gate, Wait
from qhw.noise.fading import Growth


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
    """A step whose angle, if it has one, has no column yet.

    Attributes:
        op: An `Instruction`, `Wait`, `Rotation`, `Drawn` or `Fading`, or one for `bit_wires`.
    """

    op: Any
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
