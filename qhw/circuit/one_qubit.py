"""A run of gates on one qubit, kept in a merged form as gates are added."""

import numpy as np

from qhw.circuit.angles import Angle
from qhw.circuit.matrices import I2, TO_Z, dagger, flips, rotation
from qhw.circuit.ops import Gate, PlainGate, Rotation


class OneQubitRun:
    """Fixed gates with symbolic Z rotations between them.

    Attributes:
        steps: Pairs of a fixed gate and the angle of the Z rotation that follows it.
        last: The fixed gate at the end.
    """

    __slots__ = ("last", "steps")

    def __init__(self, last: np.ndarray = I2) -> None:
        self.steps: list[tuple[np.ndarray, Angle]] = []
        self.last = last

    def add(self, op: PlainGate) -> None:
        if isinstance(op, Gate):
            self.last = op.matrix if self.last is I2 else op.matrix @ self.last
        elif not op.angle.terms:
            self.last = rotation(op.word, op.angle.constant) @ self.last
        else:
            self.last = TO_Z[op.word] @ self.last
            self._turn(op.angle)
            self.last = dagger(TO_Z[op.word]) @ self.last

    def flips(self) -> bool | None:
        """Whether the whole run flips the bit; None if it can create superposition."""
        if len(self.steps) > 1 or (self.steps and self.steps[0][0] is not I2):
            return None
        return flips(self.last)

    def ops(self, qubit: int) -> list[PlainGate]:
        ops: list[PlainGate] = []
        for matrix, angle in self.steps:
            ops += [] if matrix is I2 else [Gate((qubit,), matrix)]
            ops.append(Rotation((qubit,), "Z", angle))
        return ops if self.last is I2 else [*ops, Gate((qubit,), self.last)]

    def _turn(self, angle: Angle) -> None:
        flipped = flips(self.last)
        if flipped is None:
            self.steps.append((self.last, angle))
            self.last = I2
            return
        # The rotation passes back through `last` and joins the one before.
        before, earlier = self.steps.pop() if self.steps else (I2, Angle())
        total = earlier + (-angle if flipped else angle)
        if total.terms:
            self.steps.append((before, total))
        else:
            self.last = self.last @ rotation("Z", total.constant) @ before
