"""Circuits as plain JSON data, for saved models. Reading it back never runs code from it.

Cirq's own JSON cannot serve: it holds neither users' own gates nor angles such as sin(x).
"""

import json
import math
from collections.abc import Mapping
from typing import Any

import cirq
import numpy as np
import sympy

from qhw.compiler.cirq_json import from_cirq_json
from qhw.compiler.compiled import Compiled
from qhw.compiler.lower import lower
from qhw.compiler.native import NativeOp, cirq_gate, power_gate
from qhw.compiler.ops import Gate, Measurement, Op, Rotation, Wait
from qhw.core.angles import Angle
from qhw.core.errors import InputError
from qhw.device.file import device_from_dict, device_to_dict


def circuit_to_data(
    circuit: cirq.AbstractCircuit, renamed: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """`renamed` gives new symbols by the names of old ones, all replaced at once."""
    lowered = lower(circuit, channels=True)
    ops = [
        _renamed(op, renamed) if renamed and isinstance(op, Rotation) else op for op in lowered.ops
    ]
    return {
        "qubits": json.loads(cirq.to_json(list(lowered.qubits))),
        "ops": [_op_to_data(op) for op in ops],
        "measurements": lowered.measurements,
    }


def circuit_from_data(data: dict[str, Any]) -> cirq.Circuit:
    """A circuit that does the same on the same qubits, in matrices and Pauli rotations."""
    qubits = from_cirq_json(data["qubits"])
    circuit = cirq.Circuit(cirq.I.on_each(qubits))
    circuit.append(
        _gate(kind, on, *rest).on(*(qubits[q] for q in on)) for kind, on, *rest in data["ops"]
    )
    circuit.append(cirq.Moment(m.on(qubits) for m in _measurements(data)))
    return circuit


def compiled_to_data(compiled: Compiled) -> dict[str, Any]:
    """Its gates and its calibration, so that it runs the same under any later compiler."""
    return {
        "device": device_to_dict(compiled.device),
        "qubits": json.loads(cirq.to_json(list(compiled.qubits))),
        "ops": [_op_to_data(op) for op in compiled.ops],
        "start": compiled.start,
        "end": compiled.end,
        "measurements": compiled.measurements,
        "symbols": compiled.symbols,
        "swaps": compiled.swaps,
    }


def compiled_from_data(data: dict[str, Any]) -> Compiled:
    ops = [
        Wait(tuple(on), *rest)
        if kind == "wait"
        else NativeOp(tuple(on), kind, tuple(map(_angle, rest)))
        for kind, on, *rest in data["ops"]
    ]
    return Compiled(
        device_from_dict(data["device"], "The saved device"),
        tuple(ops),
        tuple(from_cirq_json(data["qubits"])),
        tuple(data["start"]),
        tuple(data["end"]),
        _measurements(data),
        tuple(data["symbols"]),
        data["swaps"],
    )


def _renamed(op: Rotation, new: Mapping[str, Any]) -> Rotation:
    terms = ((t.xreplace({s: new[s.name] for s in t.free_symbols}), w) for t, w in op.angle.terms)
    return op._replace(angle=Angle(op.angle.constant, tuple(terms)))


def _measurements(data: dict[str, Any]) -> tuple[Measurement, ...]:
    return tuple(
        Measurement(tuple(on), key, tuple(flips)) for on, key, flips in data["measurements"]
    )


def _op_to_data(op: Op) -> list[Any]:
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
    matrices = np.array(first, dtype=float).view(complex)
    return cirq.MatrixGate(matrices) if kind == "matrix" else cirq.KrausChannel(list(matrices))


def _angle_to_data(angle: Angle) -> list[Any]:
    return [angle.constant, *([_tree(term), weight] for term, weight in angle.terms)]


def _angle(data: list[Any]) -> Angle:
    return Angle(
        float(data[0]), tuple((_expression(tree), float(weight)) for tree, weight in data[1:])
    )


def _tree(expression: Any) -> Any:
    """A symbol is its name, a constant a number, and anything else [class name, *arguments]."""
    if expression.is_Symbol:
        return expression.name
    if expression is sympy.true:
        return True
    if expression.is_number:
        return int(expression) if expression.is_Integer else float(expression)
    return [_known(type(expression).__name__).__name__, *map(_tree, expression.args)]


def _expression(tree: Any) -> Any:
    if isinstance(tree, str):
        return sympy.Symbol(tree)
    if isinstance(tree, list):
        return _known(tree[0])(*map(_expression, tree[1:]))
    return sympy.sympify(tree, strict=True)


def _known(name: str) -> Any:
    kind = sympy.Tuple if name == "ExprCondPair" else getattr(sympy, name, None)
    allowed = (
        sympy.Add,
        sympy.Mul,
        sympy.Pow,
        sympy.Tuple,
        sympy.Rel,
        sympy.core.function.Application,
    )
    if not (isinstance(kind, type) and issubclass(kind, allowed)):
        raise InputError(f"An angle uses {name!r}, which a saved model cannot hold.")
    return kind
