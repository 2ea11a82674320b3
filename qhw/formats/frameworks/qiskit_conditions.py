"""Qiskit's classical conditions as values of recorded bits."""

import itertools
import operator
from collections.abc import Callable, Mapping
from typing import Any

from qiskit.circuit import ClassicalRegister, Clbit
from qiskit.circuit.classical import expr, types

from qhw.circuit.conditions import Cases
from qhw.core import limits
from qhw.core.errors import InputError, LimitError

Readings = Mapping[Clbit, int]
"""The number of the measurement that last wrote each bit. A bit is 0 until it is written."""

_OPERATORS: dict[str, Callable[..., Any]] = {
    **{"BIT_AND": operator.and_, "BIT_OR": operator.or_, "BIT_XOR": operator.xor},
    **{"LOGIC_AND": operator.and_, "LOGIC_OR": operator.or_},
    "BIT_NOT": operator.invert,
    "LOGIC_NOT": operator.not_,
    **{"EQUAL": operator.eq, "NOT_EQUAL": operator.ne, "LESS": operator.lt, "GREATER": operator.gt},
    **{"LESS_EQUAL": operator.le, "GREATER_EQUAL": operator.ge, "SHIFT_RIGHT": operator.rshift},
    **{"ADD": operator.add, "SUB": operator.sub, "MUL": operator.mul},
}


def cases_of(condition: Any, readings: Readings) -> Cases:
    """Of an expression, or of a bit or a register with its value."""
    if isinstance(condition, tuple):
        return equal(condition[0], condition[1], readings)
    return _tabulated(condition, readings, bool)


def equal(tested: Any, value: int, readings: Readings) -> Cases:
    """A register's first bit is its lowest."""
    if isinstance(tested, expr.Expr):
        return _tabulated(tested, readings, lambda found: found == value)
    wanted = {bit: bool(value >> at & 1) for at, bit in enumerate(_bits(tested))}
    if value >> len(wanted) or any(one and bit not in readings for bit, one in wanted.items()):
        return []
    return [tuple(sorted((readings[bit], one) for bit, one in wanted.items() if bit in readings))]


def _bits(tested: Any) -> list[Clbit]:
    if not isinstance(tested, Clbit | ClassicalRegister):
        raise InputError("It has a condition on a variable. Test the measured bits themselves.")
    return [tested] if isinstance(tested, Clbit) else list(tested)


def _tabulated(node: expr.Expr, readings: Readings, holds: Callable[[int], bool]) -> Cases:
    read = {bit for one in expr.iter_vars(node) for bit in _bits(one.var) if bit in readings}
    if len(read) > limits.CONDITION_BITS:
        raise LimitError(
            f"A condition reads {len(read)} bits; the limit is {limits.CONDITION_BITS}. Compare a "
            "register with a number, as in if_test((register, 5)), which has no limit."
        )
    bits = sorted(read, key=readings.__getitem__)
    return [
        tuple(zip(map(readings.__getitem__, bits), values, strict=True))
        for values in itertools.product((False, True), repeat=len(bits))
        if holds(_value(node, dict(zip(bits, values, strict=True))))
    ]


def _value(node: Any, bits: Mapping[Clbit, bool]) -> int:
    is_whole = node.type.kind in (types.Bool, types.Uint)
    if isinstance(node, expr.Var):
        return sum(bits.get(bit, False) << at for at, bit in enumerate(_bits(node.var)))
    if isinstance(node, expr.Index):
        return _value(node.target, bits) >> _value(node.index, bits) & 1
    if is_whole and isinstance(node, expr.Value):
        found = node.value
    elif is_whole and isinstance(node, expr.Cast):
        found = _value(node.operand, bits)
        found = bool(found) if node.type.kind is types.Bool else found
    elif is_whole and isinstance(node, expr.Unary | expr.Binary) and node.op.name in _OPERATORS:
        operands = [node.operand] if isinstance(node, expr.Unary) else [node.left, node.right]
        found = _OPERATORS[node.op.name](*(_value(one, bits) for one in operands))
    else:
        raise InputError(f"It has a condition that qhw cannot work out: {node!r:.80}.")
    return int(found) % 2 ** getattr(node.type, "width", 1)
