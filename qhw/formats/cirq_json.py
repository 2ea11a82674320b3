"""Cirq's JSON, built from a list of what a circuit or a result may hold.

`cirq.read_json` builds any of Cirq's classes from any values, and Cirq hands some strings to sympy,
which evaluates them as Python. Here text reaches only the fields that hold names.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any

import cirq
import sympy

from qhw.core import limits
from qhw.core.errors import InputError, LimitError
from qhw.core.records import refusing_malformed
from qhw.formats import expressions

_CLASSES = """
    Circuit FrozenCircuit Moment MeasurementKey Duration ProductOfSums SumOfProducts VirtualTag
    RoutingSwapTag Result ResultDict TrialResult
    GridQid GridQubit LineQid LineQubit NamedQid NamedQubit _QubitAsQid
    CircuitOperation ControlledOperation GateOperation TaggedOperation PauliString
    PauliStringPhasor SingleQubitPauliStringGateOperation
    _PauliX _PauliY _PauliZ XPowGate YPowGate ZPowGate HPowGate Rx Ry Rz PhasedXPowGate
    PhasedXZGate QasmUGate IdentityGate GlobalPhaseGate WaitGate MatrixGate MeasurementGate
    CNotPowGate CXPowGate CYPowGate CZPowGate XXPowGate YYPowGate ZZPowGate cirq.MSGate SwapPowGate
    ISwapPowGate PhasedISwapPowGate FSimGate PhasedFSimGate PauliInteractionGate
    CCNotPowGate CCXPowGate CCYPowGate CCZPowGate CSwapGate ControlledGate ParallelGate
    DiagonalGate TwoQubitDiagonalGate ThreeQubitDiagonalGate CliffordGate SingleQubitCliffordGate
    DensePauliString MutableDensePauliString PauliStringPhasorGate PauliMeasurementGate
    PhaseGradientGate QuantumFourierTransformGate QubitPermutationGate UniformSuperpositionGate
    _InverseCompositeGate
    ClassicallyControlledOperation KeyCondition BitMaskKeyCondition SympyCondition
    AmplitudeDampingChannel AsymmetricDepolarizingChannel BitFlipChannel DepolarizingChannel
    GeneralizedAmplitudeDampingChannel KrausChannel MixedUnitaryChannel PhaseDampingChannel
    PhaseFlipChannel RandomGateChannel ResetChannel StatePreparationChannel
"""
_ALLOWED = frozenset(_CLASSES.split())

# What a field may hold, by its name. Any other field holds only numbers and expressions.
_NAMES = {"name", "key", "_key", "path", "parent_path", "repetition_ids", "measurement_key_map"}
_NAMES |= {"tags", "error_probabilities", "measurements", "records"}
_OBJECTS = {"moments", "operations", "circuit", "sub_operation", "gate", "sub_gate", "original"}
_OBJECTS |= {"qubit", "qubits", "controls", "control_values", "qubit_map", "qubit_pauli_map"}
_OBJECTS |= {"pauli", "pauli0", "pauli1", "pauli_string", "dense_pauli_string", "observable"}
_OBJECTS |= {"duration", "param_resolver", "params", "conditions"}
_NUMBER = (int, float, complex, sympy.Basic, type(None))

# Cirq allocates by these as soon as it builds the object.
_SIZES = dict.fromkeys(("num_qubits", "n_qubits", "num_copies", "n"), limits.DEVICE_QUBITS)
_SIZES |= {"dimension": limits.DEVICE_QUBITS, "repetitions": limits.GATES}
_WIDEST_DEPOLARISING = 6  # Cirq lists its 4^n errors


def _resolver(param_dict: list[Any]) -> cirq.ParamResolver:
    resolved = {}
    for key, value in param_dict:
        number = expressions.operand(value)
        name = key if isinstance(key, sympy.Symbol) else expressions.symbol(key)
        resolved[name] = float(number) if number.is_number else number
    return cirq.ParamResolver(resolved)


def _operator(name: str) -> Callable[..., Any]:
    return lambda args: expressions.applied(name, args)


_RELATIONS = "Equality Unequality LessThan StrictLessThan GreaterThan StrictGreaterThan And Or Xor"
_BUILDERS: dict[str, Callable[..., Any]] = {
    "ParamResolver": _resolver,
    "complex": lambda real, imag: complex(real, imag),
    "sympy.Symbol": expressions.symbol,
    "sympy.Float": lambda approx: expressions.operand(approx) * 1.0,
    "sympy.Integer": lambda i: expressions.operand(i),
    "sympy.Rational": lambda p, q: expressions.operand(p) / expressions.operand(q),
    "sympy.pi": lambda: sympy.pi,
    "sympy.E": lambda: sympy.E,
    **{f"sympy.{name}": _operator(name) for name in ("Add", "Mul", "Pow")},
    **{f"sympy.{name}": _operator(name) for name in _RELATIONS.split()},
    # Google's own gate and tag, so that its files load without cirq-google.
    "SycamoreGate": lambda: cirq.FSimGate(math.pi / 2, math.pi / 6),
    "PhysicalZTag": lambda: "PhysicalZTag",
}


def from_cirq_json(data: Any) -> Any:
    """Builds circuits, gates, qubits and results from parsed JSON, and refuses any other object."""
    with refusing_malformed("Cirq cannot read it"):
        return _built(data, {})


def to_cirq_json(circuit: cirq.AbstractCircuit) -> str:
    try:
        return cirq.to_json(circuit)
    except TypeError as error:
        raise InputError(
            f"Cirq's JSON cannot hold this circuit's angles ({error}). Give its symbols values "
            "before compiling, or write OpenQASM 3."
        ) from error


def _built(data: Any, subcircuits: dict[int, cirq.FrozenCircuit]) -> Any:
    if isinstance(data, list):
        return [_built(item, subcircuits) for item in data]
    if not isinstance(data, dict):
        return data
    if "cirq_type" not in data:
        return {key: _built(value, subcircuits) for key, value in data.items()}
    name = data["cirq_type"]
    if data.get("repeat_until"):
        raise InputError(f"It holds a {name} with repeat_until, and qhw takes no unbounded loop.")
    if name not in _ALLOWED and name not in _BUILDERS and name not in ("VAL", "REF"):
        raise InputError(f"It holds a {name!s:.60}, which qhw does not load from a file.")
    fields = {key: _built(value, subcircuits) for key, value in data.items() if key != "cirq_type"}
    if name == "VAL":  # a subcircuit, which a REF may use again
        subcircuits[fields["key"]] = fields["val"].freeze()
    if name in ("VAL", "REF"):
        return subcircuits[fields["key"]]
    if name in _BUILDERS:
        return _BUILDERS[name](**fields)
    for field, value in fields.items():
        _require_fitting(name, field, value)
    kind: Any = cirq.protocols.json_serialization.factory_from_json(name)
    if hasattr(kind, "_from_json_dict_"):
        return kind._from_json_dict_(cirq_type=name, **fields)
    return kind(**fields)


def _require_fitting(name: str, field: str, value: Any) -> None:
    if field in _NAMES:
        if field == "name" and not isinstance(value, str | None):
            raise InputError(f"The name of a {name} in it is not text.")
        return
    for leaf in _leaves(value):
        is_text = isinstance(leaf, str | dict) and leaf != {}  # a mapping's keys are text too
        if is_text or not (field in _OBJECTS or isinstance(leaf, _NUMBER)):
            raise InputError(f"A {name} in it holds text or another wrong value as its {field}.")
    if field == "param_resolver" and value and not isinstance(value, cirq.ParamResolver):
        raise InputError(f"The param_resolver of a {name} in it is no ParamResolver.")
    most = _WIDEST_DEPOLARISING if name == "DepolarizingChannel" else _SIZES.get(field, 0)
    if field in _SIZES and isinstance(value, int | float | sympy.Number) and abs(value) > most:
        raise LimitError(f"A {name} in it has {field} past the limit of {most:,}.")


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, list):
        for item in value:
            yield from _leaves(item)
    else:
        yield value
