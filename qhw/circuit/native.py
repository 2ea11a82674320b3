"""The gates that chips run: what each does, and how Cirq writes it."""

import inspect
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import cirq
import numpy as np

from qhw.circuit.angles import Angle, symbols_of
from qhw.circuit.matrices import CNOT, CZ, X, pauli_word, rotation
from qhw.circuit.ops import (
    HALF_TURN,
    QUARTER_TURN,
    ZERO,
    Conditioned,
    DynamicOp,
    Gate,
    PlainGate,
    Record,
    Reset,
    Rotation,
    Wait,
)


class NativeOp(NamedTuple):
    """A gate from `NATIVE_GATES` on physical qubits, named by their ids."""

    qubits: tuple[int, ...]
    name: str
    angles: tuple[Angle, ...] = ()


DeviceOp = NativeOp | Wait | DynamicOp
"""What a compiled circuit holds."""


class NativeGate(NamedTuple):
    """
    Attributes:
        to_cirq: From its angles, in half turns, to a Cirq gate.
        matrix: Its unitary, if it takes no angles.
        turns: Otherwise, from its angles to the Pauli rotations that it is made of.
    """

    to_cirq: Callable[..., cirq.Gate]
    matrix: np.ndarray | None = None
    turns: Callable[..., list[tuple[str, Angle]]] | None = None


def _fixed(gate: cirq.Gate, matrix: np.ndarray | None = None) -> NativeGate:
    return NativeGate(lambda: gate, cirq.unitary(gate) if matrix is None else matrix)


def _pulse(angle: Angle, axis: Angle, z: Angle = ZERO) -> list[tuple[str, Angle]]:
    return [("Z", -axis), ("X", angle), ("Z", axis + z)]


def _phased_x(angle: Any, axis: Any) -> cirq.Gate:
    return cirq.PhasedXPowGate(exponent=angle, phase_exponent=axis)


def _phased_xz(angle: Any, axis: Any, z: Any) -> cirq.Gate:
    return cirq.PhasedXZGate(x_exponent=angle, axis_phase_exponent=axis, z_exponent=z)


ECR = cirq.MatrixGate((pauli_word("XI") - pauli_word("YX")) / math.sqrt(2), name="ECR")

NATIVE_GATES = {
    "rz": NativeGate(lambda t: cirq.ZPowGate(exponent=t), turns=lambda a: [("Z", a)]),
    "id": NativeGate(lambda: cirq.I, turns=lambda: _pulse(ZERO, ZERO)),  # as long as any pulse
    "sx": _fixed(cirq.X**0.5),
    "x": _fixed(cirq.X, X),
    "rx90": _fixed(cirq.rx(math.pi / 2)),
    "rx270": _fixed(cirq.rx(-math.pi / 2), rotation("X", -math.pi / 2)),
    "rx180": _fixed(cirq.rx(math.pi)),
    "rx": NativeGate(lambda t: cirq.XPowGate(exponent=t), turns=lambda a: _pulse(a, ZERO)),
    "gpi2": NativeGate(lambda t: _phased_x(0.5, t), turns=lambda a: _pulse(QUARTER_TURN, a)),
    "gpi": NativeGate(lambda t: _phased_x(1, t), turns=lambda a: _pulse(HALF_TURN, a)),
    "phased_x": NativeGate(_phased_x, turns=_pulse),
    "phased_xz": NativeGate(_phased_xz, turns=_pulse),
    "cz": _fixed(cirq.CZ, CZ),
    "cx": _fixed(cirq.CNOT, CNOT),
    "ecr": _fixed(ECR),
    "iswap": _fixed(cirq.ISWAP),
    "sqrt_iswap": _fixed(cirq.SQRT_ISWAP),
    "sqrt_iswap_inv": _fixed(cirq.SQRT_ISWAP_INV),
    "syc": _fixed(cirq.FSimGate(math.pi / 2, math.pi / 6)),
    "zz": NativeGate(lambda t: cirq.ZZPowGate(exponent=t), turns=lambda a: [("ZZ", a)]),
}

PULSE_TURNS = {"sx": 0.5, "rx90": 0.5, "rx270": -0.5, "x": 1.0, "rx180": 1.0}
"""The pulses that take no angle, in half turns about X."""

CALIBRATED_AS = {"rx270": "rx90", "sqrt_iswap_inv": "sqrt_iswap"}
"""Gates that differ from a calibrated one only by free Z rotations."""


def _shape(gate: NativeGate) -> tuple[int, int]:
    """How many qubits and angles it takes."""
    angles = len(inspect.signature(gate.to_cirq).parameters)
    return gate.to_cirq(*[0] * angles).num_qubits(), angles


_SHAPES = {name: _shape(gate) for name, gate in NATIVE_GATES.items()}


def flaw(op: DeviceOp) -> str | None:
    """Why an operation from a file or a user's pass makes no sense on any device; None if it does."""
    if not 0 < len(set(op.qubits)) == len(op.qubits):
        return "an operation needs distinct qubits"
    if isinstance(op, Wait):
        return None if 0 <= op.duration_ns < math.inf else "a wait is negative or not finite"
    if isinstance(op, Record | Reset):
        return None
    if isinstance(op, Conditioned):
        return flaw(op.gate)
    if op.name not in _SHAPES:
        return f"{op.name!r:.60} is no native gate"
    if (len(op.qubits), len(op.angles)) != _SHAPES[op.name]:
        return "a {} takes {} qubit(s) and {} angle(s)".format(op.name, *_SHAPES[op.name])
    if not all(isinstance(angle, Angle) and math.isfinite(angle.constant) for angle in op.angles):
        return f"the angles of a {op.name} must be finite Angles, as from Angle.of(radians)"
    return None


def symbols_in(ops: Iterable[DeviceOp]) -> tuple[str, ...]:
    ops = (op.body if isinstance(op, Conditioned) else op for op in ops)
    return symbols_of(angle for op in ops if isinstance(op, NativeOp) for angle in op.angles)


def ideal_ops(op: NativeOp) -> list[PlainGate]:
    """What a native gate does without noise, up to a global phase."""
    gate = NATIVE_GATES[op.name]
    if gate.turns is None:
        assert gate.matrix is not None
        return [Gate(op.qubits, gate.matrix)]
    turns = gate.turns(*op.angles)
    return [Rotation(op.qubits, w, a) for w, a in turns if not a.is_multiple_of(2 * math.pi)]


POWER_GATES: dict[str, Any] = {"X": cirq.XPowGate, "Y": cirq.YPowGate, "Z": cirq.ZPowGate}
POWER_GATES |= {"XX": cirq.XXPowGate, "YY": cirq.YYPowGate, "ZZ": cirq.ZZPowGate}


def power_gate(word: str, half_turns: cirq.TParamVal) -> cirq.Gate:
    """The rotation about a Pauli word, up to a global phase."""
    if word in POWER_GATES:
        return POWER_GATES[word](exponent=half_turns)
    return cirq.PauliStringPhasorGate(cirq.DensePauliString(word), exponent_neg=half_turns)


def cirq_gate(op: NativeOp | Wait) -> cirq.Gate:
    if isinstance(op, Wait):
        return cirq.WaitGate(cirq.Duration(nanos=op.duration_ns), num_qubits=len(op.qubits))
    return NATIVE_GATES[op.name].to_cirq(*((a * (1 / math.pi)).expression() for a in op.angles))


class Wiring(Protocol):
    """What decides whether a device can run a gate. A `qhw.Device` has all of it."""

    @property
    def name(self) -> str: ...
    @property
    def qubit_type(self) -> str: ...
    @property
    def qubit(self) -> Mapping[int, Any]: ...
    @property
    def one_qubit_gates(self) -> tuple[str, ...]: ...
    @property
    def two_qubit_gates(self) -> tuple[str, ...]: ...
    @property
    def has_fractional_gates(self) -> bool: ...
    @property
    def live_pairs(self) -> Sequence[tuple[int, int]]: ...
    @property
    def reset_ns(self) -> float | None: ...
    @property
    def feedback_ns(self) -> float | None: ...
    def is_live(self, *qubits: int) -> bool: ...
    def coupler(self, gate: str, pair: tuple[int, ...]) -> object | None: ...
    def label(self, qubit: int) -> str: ...


def physical_qubits(device: Wiring, ids: Iterable[int] | None = None) -> dict[int, cirq.Qid]:
    """How circuits name each qubit of the device, or each of these."""
    qubits = device.qubit.values() if ids is None else [device.qubit[id_] for id_ in ids]
    if device.qubit_type == "grid":
        return {q.id: cirq.GridQubit(*q.position) for q in qubits if q.position}
    return {q.id: cirq.LineQubit(q.id) for q in qubits}


def offence(op: DeviceOp, device: Wiring) -> str | None:
    """Why the device cannot run the operation; None if it can."""
    for qubit in op.qubits:
        if not device.is_live(qubit):
            if qubit in device.qubit:
                return f"qubit {device.label(qubit)} is dead"
            return f"there is no qubit {qubit}"
    if isinstance(op, Conditioned):
        return offence(op.gate, device)
    if isinstance(op, Wait | Record | Reset) or op.name in ("rz", "id"):
        return None
    name = CALIBRATED_AS.get(op.name, op.name)
    if name in ("rx", "zz") and device.has_fractional_gates:
        if name == "zz" and op.angles[0].terms:
            return "an rzz needs a fixed angle, since the chip takes only those from 0 to π/2"
        if name == "zz" and not 0 <= op.angles[0].constant <= math.pi / 2 + 1e-12:
            return f"an rzz takes angles from 0 to π/2, not {op.angles[0].constant:.4g}"
    elif name not in (device.one_qubit_gates if len(op.qubits) == 1 else device.two_qubit_gates):
        return f"{name} is not a native gate"
    if len(op.qubits) == 1 or device.coupler(name, op.qubits):
        return None
    first, second = map(device.label, op.qubits)
    if device.coupler(name, op.qubits[::-1]):
        return f"{name} runs only from qubit {second} to qubit {first}"
    return f"qubits {first} and {second} have no live {name} coupler"
