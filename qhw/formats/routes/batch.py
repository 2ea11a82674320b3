"""A circuit's files for many rows of values."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from qhw.circuit.native import DeviceOp, NativeOp
from qhw.formats.routes.inputs import input_named, with_plain_inputs
from qhw.formats.routes.phases import folded
from qhw.formats.routes.route import Native, Route, is_ionq

_INPUT = re.compile(r"\b(a\d+)\b")


class Batch(NamedTuple):
    """One program with inputs to bind; or no inputs, and a program for each row.

    Attributes:
        programs: Each with its row, in any order; with None, the one for all rows.
        values: [rows, inputs], in radians.
        size: How many programs there are.
    """

    programs: Iterator[tuple[int | None, str]]
    inputs: Sequence[str]
    values: np.ndarray
    size: int


def batch(route: Route, native: Native, values: np.ndarray) -> Batch:
    """`native` has plain inputs, and `values` is [rows, inputs]."""
    by_sign = is_ionq(native.device) and any(map(_is_symbolic_zz, native.ops))
    if native.symbols and (by_sign or not route.has_symbols):
        groups = _by_signs(native, values) if by_sign else [(native, values, range(len(values)))]
        programs = (program for group in groups for program in _bound(route, *group))
        return Batch(programs, (), values[:, :0], len(values))
    plain, inputs = _plain(route, native, values)
    return Batch(iter([(None, route.text(plain))]), plain.symbols, inputs, 1)


def _plain(route: Route, native: Native, values: np.ndarray) -> tuple[Native, np.ndarray]:
    native = route.rewritten(native)
    ops, names, table = with_plain_inputs(native.ops, native.symbols)
    angles = table(values)
    angles -= 2 * math.pi * np.round(angles / (2 * math.pi))
    return native._replace(ops=ops, symbols=names), angles


def _bound(
    route: Route, native: Native, values: np.ndarray, rows: Sequence[int]
) -> Iterator[tuple[int, str]]:
    """Writes the text once, and fills each row's numbers into it."""
    plain, angles = _plain(route, native, values)
    pieces = _INPUT.split(route.text(plain._replace(symbols=())))
    columns = [int(name[1:]) for name in pieces[1::2]]
    for row, numbers in zip(rows, angles / route.radians_per_unit, strict=True):
        pieces[1::2] = map(repr, numbers[columns].tolist())
        yield row, "".join(pieces)


def _is_symbolic_zz(op: DeviceOp) -> bool:
    return isinstance(op, NativeOp) and op.name == "zz" and bool(op.angles[0].terms)


def _by_signs(
    native: Native, values: np.ndarray
) -> Iterator[tuple[Native, np.ndarray, Sequence[int]]]:
    """The rows whose folded ZZ angles have the same signs, each group with its own circuit."""
    places = [at for at, op in enumerate(native.ops) if _is_symbolic_zz(op)]
    gates = [op for op in native.gates if _is_symbolic_zz(op)]
    column = {name: at for at, name in enumerate(native.symbols)}
    rests, phases = folded(values[:, [column[op.angles[0].terms[0][0].name] for op in gates]])
    added = [f"{kind}{at}" for kind in ("size", "phase") for at in places]
    values, symbols = np.hstack([values, abs(rests), phases]), (*native.symbols, *added)
    patterns, pattern_of = np.unique(rests < 0, axis=0, return_inverse=True)
    members = np.split(np.argsort(pattern_of, kind="stable"), np.bincount(pattern_of).cumsum()[:-1])
    for pattern, rows in zip(patterns.tolist(), members, strict=True):
        is_negative = dict(zip(places, pattern, strict=True))
        ops: list[DeviceOp] = []
        for at, op in enumerate(native.ops):
            if at in is_negative:
                ops += [NativeOp((q,), "rz", (input_named(f"phase{at}"),)) for q in op.qubits]
                size = input_named(f"size{at}")
                op = NativeOp(op.qubits, "zz", (-size if is_negative[at] else size,))
            ops.append(op)
        yield native._replace(ops=ops, symbols=symbols), values[rows], rows.tolist()
