"""Depolarising that grows with a gate's angle, which may differ from row to row."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import sympy

from qhw.circuit.angles import Angle, AngleTable

_QUARTER_TURN = math.pi / 2


class Growth(NamedTuple):
    """The share of the state that is lost: none at no angle, and linear up to a quarter turn.

    A longer turn is a shorter one and free Z rotations.

    Attributes:
        most: The share at a quarter turn.
        strength: The noise's scale.
    """

    most: float
    strength: float

    def loss(self, angle: Any) -> Any:
        return 1 - (1 - self.most * np.abs(_shortest(angle)) / _QUARTER_TURN) ** self.strength

    def slope(self, angle: np.ndarray) -> np.ndarray:
        shortest = _shortest(angle)
        kept = 1 - self.most * np.abs(shortest) / _QUARTER_TURN
        per_radian = self.most * np.sign(shortest) / _QUARTER_TURN
        return self.strength * kept ** (self.strength - 1) * per_radian

    def expression(self, angle: Angle) -> Any:
        """`loss`, in sympy."""
        shortest = sympy.Abs(sympy.Mod(angle.expression() + _QUARTER_TURN, math.pi) - _QUARTER_TURN)
        return 1 - (1 - self.most * shortest / _QUARTER_TURN) ** self.strength


class FadingTable(AngleTable):
    """A table in which some columns hold not their angle, but the arcsine of the loss that it causes.

    An engine then treats such a channel as it does a rotation: as A + B cos φ + C sin φ.
    """

    def __init__(
        self, angles: Sequence[Angle], symbols: Sequence[str], growths: Mapping[int, Growth]
    ) -> None:
        super().__init__(angles, symbols)
        self.growths = dict(growths)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        angles = super().__call__(values)
        for column, growth in self.growths.items():
            angles[:, column] = np.arcsin(growth.loss(angles[:, column]))
        return angles

    def gradient(self, values: np.ndarray, d_angles: np.ndarray) -> np.ndarray:
        angles, back = super().__call__(values), d_angles.copy()
        for column, growth in self.growths.items():
            angle = angles[:, column]
            cosine = np.sqrt(np.maximum(1 - growth.loss(angle) ** 2, np.finfo(float).eps))
            back[:, column] *= growth.slope(angle) / cosine
        return super().gradient(values, back)

    def __reduce__(self) -> tuple[Any, ...]:
        return FadingTable, (self.angles, self.symbols, self.growths)


def _shortest(angle: Any) -> Any:
    return np.remainder(angle + _QUARTER_TURN, math.pi) - _QUARTER_TURN
