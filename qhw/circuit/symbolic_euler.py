"""A run of symbolic rotations on one qubit as three, whose angles are functions of the symbols."""

import math
from typing import Any

import numpy as np
import sympy

from qhw.circuit.angles import Angle
from qhw.circuit.matrices import I2, X, Y, Z, dagger, flips
from qhw.circuit.one_qubit import OneQubitRun
from qhw.circuit.ops import Gate, PlainGate, Rotation

_LONGEST = 9  # rotations in one product, whose expression grows with their cube

_Quaternion = tuple[Any, Any, Any, Any]
"""(w, x, y, z) for the gate w − i (x X + y Y + z Z)."""


def in_euler_angles(run: OneQubitRun) -> OneQubitRun:
    """The same gate, with each stretch of rotations as a turn about X between two about Z."""
    merged, steps = OneQubitRun(), list(run.steps)
    outer = (0,)
    if steps and steps[0][0] is I2:  # a phase at either end is free as it is
        merged.add(Rotation(outer, "Z", steps.pop(0)[1]))
    last, closing = run.last, list[PlainGate]()
    if steps and flips(last) is False:
        closing = [Rotation(outer, "Z", steps[-1][1]), Gate(outer, last)]
        last = steps.pop()[0]
    if len(steps) < 2:
        return run
    for start in range(0, len(steps), _LONGEST):
        fixed, turns = I2, []
        for matrix, angle in steps[start : start + _LONGEST]:
            fixed = matrix @ fixed
            turns.append(_turn(dagger(fixed) @ Z @ fixed, angle))
        fixed = last @ fixed if start + _LONGEST >= len(steps) else fixed
        w, x, y, z = _product([_product(turns), _constant(fixed)])
        mean, half_gap = Angle.of(sympy.atan2(z, w)), Angle.of(sympy.atan2(y, x))
        tilt = Angle.of(sympy.atan2(sympy.sqrt(x**2 + y**2), sympy.sqrt(w**2 + z**2))) * 2
        for axis, angle in ("Z", mean + -half_gap), ("X", tilt), ("Z", mean + half_gap):
            merged.add(Rotation(outer, axis, angle))
    for op in closing:
        merged.add(op)
    return merged


def _turn(axis: np.ndarray, angle: Angle) -> _Quaternion:
    half = (angle * 0.5).expression()
    x, y, z = (_tidy(np.vdot(pauli, axis).real / 2) * sympy.sin(half) for pauli in (X, Y, Z))
    return sympy.cos(half), x, y, z


def _constant(matrix: np.ndarray) -> _Quaternion:
    special = matrix / np.sqrt(np.linalg.det(matrix))
    w, x, y, z = (_tidy(np.vdot(p, special).real / 2) for p in (I2, -1j * X, -1j * Y, -1j * Z))
    return w, x, y, z


def _tidy(number: float) -> float:
    """Whole if it nearly is, so that sympy drops the factor or the term."""
    return round(number) if math.isclose(number, round(number), abs_tol=1e-13) else float(number)


def _product(factors: list[_Quaternion]) -> _Quaternion:
    """The first acts first. By halves, since one by one the expression would double each time."""
    if len(factors) == 1:
        return factors[0]
    middle = len(factors) // 2
    (a, b, c, d), (w, x, y, z) = _product(factors[middle:]), _product(factors[:middle])
    return (
        a * w - b * x - c * y - d * z,
        a * x + b * w + c * z - d * y,
        a * y - b * z + c * w + d * x,
        a * z + b * y - c * x + d * w,
    )
