"""Symbolic angles in the forms that vendors take: as plain inputs, or as numbers."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import sympy

from qhw.circuit.angles import Angle, AngleTable
from qhw.circuit.dynamic import unconditioned, with_gates_changed
from qhw.circuit.native import DeviceOp, NativeOp
from qhw.formats.routes.route import Native

_HIGHEST_POWER = 8


def beyond_arithmetic(native: Native) -> Iterator[str]:
    terms = {term for op in native.gates for angle in op.angles for term, _ in angle.terms}
    for term in sorted((term for term in terms if not _is_arithmetic(term)), key=str)[:1]:
        yield f"it only adds and multiplies symbols, so {term!s:.40} needs values for them"


def _is_arithmetic(term: Any) -> bool:
    if term.is_Pow and not term.is_number:
        is_small = term.exp.is_Integer and abs(term.exp) <= _HIGHEST_POWER
        return bool(is_small and _is_arithmetic(term.base))
    is_operator = term.is_Add or term.is_Mul
    return all(map(_is_arithmetic, term.args)) if is_operator else term.is_Symbol or term.is_number


def with_plain_inputs(
    ops: Sequence[DeviceOp], symbols: Sequence[str]
) -> tuple[list[DeviceOp], tuple[str, ...], AngleTable]:
    """Each distinct symbolic angle as an input of its own; their names; and their values' table.

    Qiskit binds a row by position, with the names sorted as text, so their numbers are padded.
    """
    distinct = _symbolic_angles(ops)
    names = tuple(f"a{at:0{len(str(len(distinct) - 1))}}" for at in range(len(distinct)))
    inputs = dict(zip(distinct, map(input_named, names), strict=True))
    return _replaced(ops, inputs.__getitem__), names, AngleTable(distinct, symbols)


def input_named(name: str) -> Angle:
    return Angle(0.0, ((sympy.Symbol(name), 1.0),))


def with_values(ops: Sequence[DeviceOp], symbols: Sequence[str], row: np.ndarray) -> list[DeviceOp]:
    distinct = _symbolic_angles(ops)
    values = AngleTable(distinct, symbols)(row[None])[0].tolist()
    return _replaced(ops, dict(zip(distinct, map(Angle, values), strict=True)).__getitem__)


def _symbolic_angles(ops: Sequence[DeviceOp]) -> list[Angle]:
    gates = (op for op in map(unconditioned, ops) if isinstance(op, NativeOp))
    return list(dict.fromkeys(angle for op in gates for angle in op.angles if angle.terms))


def _replaced(ops: Sequence[DeviceOp], new: Callable[[Angle], Angle]) -> list[DeviceOp]:
    def changed(op: Any) -> Any:
        if not isinstance(op, NativeOp):
            return op
        return op._replace(angles=tuple(new(a) if a.terms else a for a in op.angles))

    return with_gates_changed(ops, changed)
