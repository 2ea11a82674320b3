"""Circuits as plain JSON data, for saved models. Reading it back never runs code from it.

Cirq's own JSON cannot serve: it holds neither users' own gates nor angles such as sin(x).
"""

import json
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import cirq
import numpy as np
import sympy

from qhw.circuit.angles import Angle, symbols_of
from qhw.circuit.bit_order import keeping_order
from qhw.circuit.dynamic import (
    Dynamic,
    flaw_in_bits,
    is_dynamic,
    lower_any,
    to_cirq,
    unconditioned,
    with_gates_changed,
)
from qhw.circuit.native import DeviceOp, NativeOp, cirq_gate, flaw, power_gate, symbols_in
from qhw.circuit.ops import (
    Conditioned,
    DynamicOp,
    Gate,
    LoweredOp,
    Measurement,
    Record,
    Reset,
    Rotation,
    Wait,
)
from qhw.circuit.symbol_order import declaring
from qhw.compiler.compiled import Approximation, Compiled
from qhw.core.errors import InputError
from qhw.core.records import refusing_malformed
from qhw.device import device_from_dict, device_to_dict
from qhw.formats import expressions, from_cirq_json


class _CirqGate(NamedTuple):
    qubits: tuple[int, ...]
    gate: cirq.Gate


def circuit_to_data(
    circuit: cirq.AbstractCircuit, renamed: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """`renamed` gives new symbols by the names of old ones, all replaced at once."""
    lowered = lower_any(circuit, channels=True)
    ops = with_gates_changed(
        lowered.ops,
        lambda op: _renamed(op, renamed) if renamed and isinstance(op, Rotation) else op,
    )
    symbols = tuple(renamed[name].name if renamed else name for name in lowered.symbols)
    angles = (op.angle for op in map(unconditioned, ops) if isinstance(op, Rotation))
    return {
        "qubits": json.loads(cirq.to_json(list(lowered.qubits))),
        "ops": [_op_to_data(op) for op in ops],
        "measurements": _measurements_to_data(lowered.measurements),
    } | ({} if symbols == symbols_of(angles) else {"symbols": symbols})


@refusing_malformed("The saved circuit is damaged")
def circuit_from_data(data: dict[str, Any]) -> cirq.Circuit:
    """A circuit that does the same on the same qubits, in matrices and Pauli rotations.

    Its bits and its symbols keep the order that they were saved in, whatever their names.
    """
    qubits = _qubits(data)
    circuit = cirq.Circuit(cirq.I.on_each(qubits))
    if "symbols" in data:
        circuit.append(declaring([expressions.symbol(s).name for s in data["symbols"]], qubits[0]))

    def plain(kind: str, on: list[int], *rest: Any) -> _CirqGate:
        return _CirqGate(_positions(on, len(qubits)), _gate(kind, on, *rest))

    read = Dynamic([_op(plain, len(qubits), *op) for op in data["ops"]], _measurements(data))
    _require(not (fault := flaw_in_bits(read)), str(fault))
    if is_dynamic(read.ops):
        return circuit + to_cirq(read, qubits, qubits, lambda op: op.gate)
    circuit.append(op.gate.on(*(qubits[q] for q in op.qubits)) for op in read.ops)
    circuit.append(cirq.Moment(keeping_order([m.on(qubits) for m in read.measurements])))
    return circuit


def compiled_to_data(compiled: Compiled) -> dict[str, Any]:
    """Its gates and its calibration, so that it runs the same under any later compiler."""
    return {
        "device": device_to_dict(compiled.device),
        "qubits": json.loads(cirq.to_json(list(compiled.qubits))),
        "ops": [_op_to_data(op) for op in compiled.ops],
        "start": compiled.start,
        "end": compiled.end,
        "measurements": _measurements_to_data(compiled.measurements),
        "symbols": compiled.symbols,
        "swaps": compiled.swaps,
        **({"lost": compiled.lost} if compiled.lost else {}),
    } | ({"approximations": compiled.approximations} if compiled.approximations else {})


@refusing_malformed("The saved circuit is damaged")
def compiled_from_data(data: dict[str, Any]) -> Compiled:
    ops = tuple(_op(_native, math.inf, *op) for op in data["ops"])
    qubits, symbols = _qubits(data), tuple(expressions.symbol(s).name for s in data["symbols"])
    start, end = _positions(data["start"]), _positions(data["end"])
    _require(set(symbols_in(ops)) <= set(symbols), "an angle has a symbol that is not listed")
    _require(len(start) == len(end) == len(qubits), "its layout does not match its qubits")
    device = device_from_dict(data["device"], "The saved device")
    changes = tuple(
        Approximation(
            _positions(on),
            tuple(map(_finite, old)),
            tuple(map(_finite, new)),
            int(saved),
            _finite(error),
        )
        for on, old, new, saved, error in data.get("approximations", ())
    )
    read, swaps = _measurements(data), int(data["swaps"])
    lost = tuple((int(qubit), str(pauli)) for qubit, pauli in data.get("lost", ()))
    compiled = Compiled(
        device, ops, qubits, start, end, read, symbols, swaps, approximations=changes, lost=lost
    )
    _require(set(end) <= set(compiled.touched), "a qubit ends where no gate leads")
    return compiled


def _require(sound: bool, fault: str) -> None:
    if not sound:
        raise InputError(f"The saved circuit is damaged: {fault}.")


def _qubits(data: dict[str, Any]) -> tuple[cirq.Qid, ...]:
    qubits = tuple(from_cirq_json(data["qubits"]))
    are_qubits = bool(qubits) and all(isinstance(qubit, cirq.Qid) for qubit in qubits)
    _require(are_qubits and list(qubits) == sorted(set(qubits)), "its qubits are not valid")
    return qubits


def _positions(on: list[Any], count: float = math.inf) -> tuple[int, ...]:
    in_range = all(type(at) is int and 0 <= at < count for at in on)
    _require(in_range and 0 < len(set(on)) == len(on), f"{on!r:.60} are not distinct qubits of it")
    return tuple(on)


def _finite(value: Any) -> float:
    _require(math.isfinite(value), "a number is not finite")
    return float(value)


def _op(gate: Callable[..., Any], width: float, kind: str, on: list[int], *rest: Any) -> Any:
    """`gate` reads those that are not dynamic."""
    if kind == "measure":
        return Record(_positions(on, width), *map(tuple, rest))
    if kind == "reset":
        return Reset(_positions(on, width), *rest)
    if kind != "if":
        return gate(kind, on, *rest)
    condition, inner, *arguments = rest
    tests = tuple((bit, bool(value)) for bit, value in condition)
    return Conditioned.of(tests, gate(inner, on, *arguments))


def _native(kind: str, on: list[int], *rest: Any) -> DeviceOp:
    op: DeviceOp
    if kind == "wait":
        op = Wait(_positions(on), *map(_finite, rest))
    else:
        op = NativeOp(_positions(on), kind, tuple(map(_angle, rest)))
    _require(not (fault := flaw(op)), str(fault))
    return op


def _renamed(op: Rotation, new: Mapping[str, Any]) -> Rotation:
    terms = ((t.xreplace({s: new[s.name] for s in t.free_symbols}), w) for t, w in op.angle.terms)
    return op._replace(angle=Angle(op.angle.constant, tuple(terms)))


def _measurements(data: dict[str, Any]) -> tuple[Measurement, ...]:
    found = tuple(
        Measurement(
            _positions(on, len(data["qubits"])), key, tuple(map(bool, flips)), *map(tuple, bits)
        )
        for on, key, flips, *bits in data["measurements"]
    )
    if at_the_end := [qubit for m in found if not m.bits for qubit in m.qubits]:
        _positions(at_the_end)
    whole = all(isinstance(m.key, str) and 0 < len(m.inverted) == len(m.qubits) for m in found)
    _require(whole, "a measurement lacks its key or its invert mask")
    return found


def _measurements_to_data(measurements: Iterable[Measurement]) -> tuple[tuple, ...]:
    return tuple(read if read.bits else read[:3] for read in measurements)


def _op_to_data(op: LoweredOp | NativeOp | DynamicOp) -> list[Any]:
    if isinstance(op, Conditioned):
        kind, _, *arguments = _op_to_data(op.body)
        return ["if", op.qubits, op.condition, kind, *arguments]
    if isinstance(op, Record | Reset):
        return [op.name, *op]
    if isinstance(op, NativeOp):
        return [op.name, op.qubits, *map(_angle_to_data, op.angles)]
    if isinstance(op, Wait):
        return ["wait", op.qubits, op.duration_ns]
    if isinstance(op, Rotation):
        return ["rotation", op.qubits, op.word, _angle_to_data(op.angle)]
    kind, matrices = ("matrix", op.matrix) if isinstance(op, Gate) else ("kraus", op.kraus)
    return [kind, op.qubits, np.ascontiguousarray(matrices).view(float).tolist()]


def _gate(kind: str, on: list[int], first: Any, second: Any = None) -> cirq.Gate:
    if kind == "wait":
        return cirq_gate(Wait(tuple(on), first))
    if kind == "rotation":
        half_turns = (_angle(second) * (1 / math.pi)).expression()
        return power_gate(first, half_turns)
    _require(kind in ("matrix", "kraus"), f"{kind!r:.60} is no kind of gate")
    matrices = np.array(first, dtype=float).view(complex)
    if np.array_equal(matrices, cirq.kraus(cirq.ResetChannel())):  # which can be compiled
        return cirq.ResetChannel()
    return cirq.MatrixGate(matrices) if kind == "matrix" else cirq.KrausChannel(list(matrices))


def _angle_to_data(angle: Angle) -> list[Any]:
    return [angle.constant, *([_tree(term), weight] for term, weight in angle.terms)]


def _angle(data: list[Any]) -> Angle:
    terms = tuple((_expression(tree), _finite(weight)) for tree, weight in data[1:])
    are_symbolic = all(isinstance(term, sympy.Expr) and term.free_symbols for term, _ in terms)
    _require(are_symbolic, "a term of an angle has no symbol")
    return Angle(_finite(data[0]), terms)


def _tree(expression: Any) -> Any:
    """A symbol is its name, a constant a number, and anything else [class name, *arguments]."""
    if expression.is_Symbol:
        return expression.name
    if expression is sympy.true:
        return True
    if expression.is_number:
        return int(expression) if expression.is_Integer else float(expression)
    kind = expressions.known_kind(type(expression).__name__)
    return [kind.__name__, *map(_tree, expression.args)]


def _expression(tree: Any) -> Any:
    if isinstance(tree, str):
        return expressions.symbol(tree)
    if isinstance(tree, list):
        return expressions.applied(tree[0], [_expression(part) for part in tree[1:]])
    return expressions.operand(tree)
