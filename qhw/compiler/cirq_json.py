"""Cirq's JSON, without the parts of it that can run code."""

import json
import math
from typing import Any

import cirq

from qhw.core.errors import InputError

_PARTS = (
    *(cirq.AbstractCircuit, cirq.Moment, cirq.Operation, cirq.Gate, cirq.Qid, cirq.MeasurementKey),
    *(
        cirq.ProductOfSums,
        cirq.SumOfProducts,
        cirq.Duration,
        cirq.ParamResolver,
        cirq.VirtualTag,
        cirq.ResultDict,
    ),
)
_PLAIN = {"VAL", "REF", "complex", "sympy.Symbol", "sympy.Float", "sympy.Integer", "sympy.Rational"}
_PLAIN |= {"sympy.pi", "sympy.E", "sympy.Add", "sympy.Mul", "sympy.Pow"}
# Google's own gate and tag, so that its files load without cirq-google.
_GOOGLE: dict[str, Any] = {
    "SycamoreGate": lambda: cirq.FSimGate(math.pi / 2, math.pi / 6),
    "PhysicalZTag": lambda: "PhysicalZTag",
}


def from_cirq_json(data: Any) -> Any:
    """Builds circuits, gates and qubits from parsed JSON, and refuses any other kind of object.

    `cirq.read_json` alone would hand some strings to sympy, which evaluates them as Python.
    """
    try:
        _require_inert(data)
        resolvers: list[Any] = [_GOOGLE.get, *cirq.DEFAULT_RESOLVERS]
        return cirq.read_json(json_text=json.dumps(data), resolvers=resolvers)
    except InputError:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise InputError(f"Cirq cannot read it: {error}") from error


def to_cirq_json(circuit: cirq.AbstractCircuit) -> str:
    try:
        return cirq.to_json(circuit)
    except TypeError as error:
        raise InputError(
            f"Cirq's JSON cannot hold this circuit's angles ({error}). Give its symbols values "
            "before compiling, or write OpenQASM 3."
        ) from error


def _require_inert(data: Any) -> None:
    if isinstance(data, dict) and "cirq_type" in data:
        name = data["cirq_type"]
        if name == "ClassicallyControlledOperation":
            raise InputError(f"It holds a {name}, and qhw does not support classical control.")
        if name not in _PLAIN and name not in _GOOGLE:
            kind = cirq.protocols.json_serialization.factory_from_json(name)
            is_part = isinstance(kind, type) and issubclass(kind, _PARTS)
            if not is_part or kind is cirq.BooleanHamiltonianGate:
                raise InputError(f"It holds a {name}, which qhw does not load from a file.")
        values = [*data.get("args", ()), *(value for _, value in data.get("param_dict", ()))]
        if name != "sympy.Symbol" and name.startswith("sympy."):
            values += [value for key, value in data.items() if key not in ("cirq_type", "args")]
        if any(isinstance(value, str | list) for value in values):
            raise InputError(f"A {name} in it holds text where a number or a symbol belongs.")
    for child in (
        data.values() if isinstance(data, dict) else data if isinstance(data, list) else ()
    ):
        _require_inert(child)
