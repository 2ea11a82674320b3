"""The gates that a file may call without defining them, as Cirq's, with their global phases.

They are those of Qiskit, Braket and Quantinuum. No name means two things among these, so all are
known whatever a file includes.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import cirq

from qhw.circuit.angles import Angle
from qhw.circuit.cirq_gates import lower_gate
from qhw.circuit.native import ECR
from qhw.circuit.ops import moved, unitary

Part = tuple[cirq.Gate, tuple[int, ...]]
"""A gate, and the positions of its qubits among those of the call."""


class Expansion(NamedTuple):
    """What a call does: its parts in order, times exp(i π phase), which shows under a control."""

    parts: Sequence[Part]
    phase: Any = 0.0

    @property
    def is_numeric(self) -> bool:
        """Whether it has a matrix that says all about it: no symbol, and no wait."""
        return isinstance(self.phase, float) and all(_is_numeric(gate) for gate, _ in self.parts)

    def matrix(self, width: int) -> Any:
        everywhere, ops = tuple(range(width)), []
        for gate, on in self.parts:
            ops += lower_gate(gate) if on == everywhere else moved(lower_gate(gate), on)
        return unitary(ops, everywhere) * 1j ** (2 * self.phase)

    def fused(self, width: int, name: str) -> "Expansion":
        """As one matrix if it is small, so that a vendor's own gate is recognised as native."""
        if len(self.parts) == 1 or not 0 < width <= 2 or not self.is_numeric:
            return self
        return Expansion.of_matrix(self.matrix(width), name)

    @staticmethod
    def of_matrix(matrix: Any, name: str) -> "Expansion":
        width = len(matrix).bit_length() - 1
        gate = cirq.MatrixGate(matrix, name=name, qid_shape=(2,) * width, unitary_check=False)
        return Expansion([(gate, tuple(range(width)))])


def _is_numeric(gate: cirq.Gate) -> bool:
    if isinstance(gate, cirq.XPowGate | cirq.YPowGate | cirq.ZPowGate | cirq.CXPowGate):
        return isinstance(gate.exponent, float | int)  # ten times as fast as the protocol
    return not (isinstance(gate, cirq.WaitGate) or cirq.is_parameterized(gate))


class Known(NamedTuple):
    """
    Attributes:
        build: From its angles, in half turns.
    """

    angles: int
    qubits: int
    build: Callable[..., Expansion]

    def at(self, radians: Sequence[Any]) -> Expansion:
        """Each angle is a float, an `Angle` or a sympy expression."""
        return self.build(*map(_half_turns, radians))


def _half_turns(angle: Any) -> Any:
    return (angle * (1 / math.pi)).expression() if type(angle) is Angle else angle / math.pi


def _fixed(gate: cirq.Gate) -> Known:
    expansion = Expansion([(gate, tuple(range(gate.num_qubits())))])
    return Known(0, gate.num_qubits(), lambda: expansion)


def _single(angles: int, qubits: int, gate: Callable[..., cirq.Gate]) -> Known:
    on = tuple(range(qubits))
    return Known(angles, qubits, lambda *turns: Expansion([(gate(*turns), on)]))


def _composite(name: str, angles: int, qubits: int, parts: Callable[..., list[Part]]) -> Known:
    return Known(angles, qubits, lambda *turns: Expansion(parts(*turns)).fused(qubits, name))


def _turn(kind: type[cirq.EigenGate]) -> Callable[[Any], cirq.Gate]:
    """exp(−i π turns P / 2)."""
    return lambda turns: kind(exponent=turns, global_shift=-0.5)


_rx, _ry, _rz = _turn(cirq.XPowGate), _turn(cirq.YPowGate), _turn(cirq.ZPowGate)
_rxx, _ryy, _rzz = _turn(cirq.XXPowGate), _turn(cirq.YYPowGate), _turn(cirq.ZZPowGate)
_FIRST, _SECOND, _BOTH = (0,), (1,), (0, 1)


def _p(turns: Any) -> cirq.Gate:
    return cirq.ZPowGate(exponent=turns)


def _p_on_zero(turns: Any) -> cirq.Gate:
    return cirq.ZPowGate(exponent=-turns, global_shift=-1)


def _r(turns: Any, axis: Any) -> cirq.Gate:
    return cirq.PhasedXPowGate(exponent=turns, phase_exponent=axis, global_shift=-0.5)


def _phased_xz(turns: Any, axis: Any, z: Any) -> cirq.Gate:
    return cirq.PhasedXZGate(x_exponent=turns, axis_phase_exponent=axis, z_exponent=z)


def _u(theta: Any, phi: Any, lam: Any) -> Expansion:
    """With a real first entry, as Qiskit and Braket have it."""
    return Expansion([(_phased_xz(theta, 0.5 - lam, phi + lam), _FIRST)], theta * -0.5)


def _cu(theta: Any, phi: Any, lam: Any, gamma: Any = 0.0) -> list[Part]:
    [(gate, _)], phase = _u(theta, phi, lam)
    return [(cirq.ControlledGate(gate), _BOTH), (_p(gamma + phase), _FIRST)]


def _controlled(gate: Callable[[Any], cirq.Gate], value: int = 1) -> Known:
    values = cirq.ProductOfSums([value])
    return _single(1, 2, lambda turns: cirq.ControlledGate(gate(turns), control_values=values))


def _xx_plus_yy(theta: Any, beta: Any) -> list[Part]:
    return [(_p(beta), _FIRST), (cirq.ISwapPowGate(exponent=-theta), _BOTH), (_p(-beta), _FIRST)]


def _xx_minus_yy(theta: Any, beta: Any) -> list[Part]:
    turns = [(_rxx(theta / 2), _BOTH), (_ryy(-theta / 2), _BOTH)]
    return [(_p(-beta), _SECOND), *turns, (_p(beta), _SECOND)]


def _ms(first: Any, second: Any, theta: Any) -> list[Part]:
    before = [(_p(-first), _FIRST), (_p(-second), _SECOND)]
    return [*before, (_rxx(theta), _BOTH), (_p(first), _FIRST), (_p(second), _SECOND)]


def _xxyyzz(x: Any, y: Any, z: Any) -> list[Part]:
    return [(_rxx(x), _BOTH), (_ryy(y), _BOTH), (_rzz(z), _BOTH)]


def _relative_toffoli(width: int, steps: str) -> Known:
    """Each step acts on the last qubit. A digit is a CNOT from that qubit, and d is T's inverse."""
    last, gates = width - 1, {"h": cirq.H, "t": cirq.T, "d": cirq.T**-1}
    parts = [(gates[s], (last,)) if s in gates else (cirq.CNOT, (int(s), last)) for s in steps]
    return Known(0, width, lambda: Expansion(parts))


_SX = cirq.X**0.5
_BY_NAMES = {
    "id i": _fixed(cirq.I),
    "x": _fixed(cirq.X),
    "y": _fixed(cirq.Y),
    "z": _fixed(cirq.Z),
    "h": _fixed(cirq.H),
    "s": _fixed(cirq.S),
    "t": _fixed(cirq.T),
    "sdg si": _fixed(cirq.S**-1),
    "tdg ti": _fixed(cirq.T**-1),
    "sx v": _fixed(_SX),
    "sxdg vi": _fixed(_SX**-1),
    "rx": _single(1, 1, _rx),
    "ry": _single(1, 1, _ry),
    "rz Rz": _single(1, 1, _rz),
    "p u1 phase phaseshift": _single(1, 1, _p),
    "r prx U1q": _single(2, 1, _r),
    "gpi": _single(1, 1, lambda axis: cirq.PhasedXPowGate(phase_exponent=axis)),
    "gpi2": _single(1, 1, lambda axis: _r(0.5, axis)),
    "phased_xz": _single(3, 1, _phased_xz),
    "U u u3": Known(3, 1, _u),
    "u2": Known(2, 1, lambda phi, lam: _u(0.5, phi, lam)),
    "u0": _single(1, 1, lambda _: cirq.I),
    "gphase": Known(1, 0, lambda turns: Expansion([], turns)),
    "cx CX cnot": _fixed(cirq.CNOT),
    "cy": _fixed(cirq.ControlledGate(cirq.Y)),
    "cz": _fixed(cirq.CZ),
    "ch": _fixed(cirq.ControlledGate(cirq.H)),
    "cs": _fixed(cirq.CZ**0.5),
    "csdg": _fixed(cirq.CZ**-0.5),
    "csx cv": _fixed(cirq.ControlledGate(_SX)),
    "swap": _fixed(cirq.SWAP),
    "iswap": _fixed(cirq.ISWAP),
    "ecr": _fixed(ECR),
    "ZZ": _fixed(_rzz(0.5)),
    "dcx": _composite("dcx", 0, 2, lambda: [(cirq.CNOT, _BOTH), (cirq.CNOT, (1, 0))]),
    "crx": _controlled(_rx),
    "cry": _controlled(_ry),
    "crz": _controlled(_rz),
    "cp cu1 cphase cphaseshift": _single(1, 2, lambda turns: cirq.CZPowGate(exponent=turns)),
    "cphaseshift00": _controlled(_p_on_zero, 0),
    "cphaseshift01": _controlled(_p, 0),
    "cphaseshift10": _controlled(_p_on_zero),
    "cu3": _composite("cu3", 3, 2, _cu),
    "cu": _composite("cu", 4, 2, _cu),
    "rxx xx": _single(1, 2, _rxx),
    "ryy yy": _single(1, 2, _ryy),
    "rzz zz RZZ": _single(1, 2, _rzz),
    "rzx": _composite(
        "rzx", 1, 2, lambda turns: [(cirq.H, _SECOND), (_rzz(turns), _BOTH), (cirq.H, _SECOND)]
    ),
    "xy": _single(1, 2, lambda turns: cirq.ISwapPowGate(exponent=turns)),
    "pswap": _composite(
        "pswap", 1, 2, lambda turns: [(cirq.SWAP, _BOTH), (cirq.ZZPowGate(exponent=turns), _BOTH)]
    ),
    "xx_plus_yy": _composite("xx_plus_yy", 2, 2, _xx_plus_yy),
    "xx_minus_yy": _composite("xx_minus_yy", 2, 2, _xx_minus_yy),
    "ms": _composite("ms", 3, 2, _ms),
    "Rxxyyzz": _composite("Rxxyyzz", 3, 2, _xxyyzz),
    "ccx ccnot": _fixed(cirq.TOFFOLI),
    "ccz": _fixed(cirq.CCZ),
    "cswap": _fixed(cirq.CSWAP),
    "rccx": _relative_toffoli(3, "ht1d0t1dh"),
    "rc3x rcccx": _relative_toffoli(4, "ht2dh0t1d0t1dht2dh"),
    "c3x": _fixed(cirq.ControlledGate(cirq.X, 3)),
    "c4x": _fixed(cirq.ControlledGate(cirq.X, 4)),
    "c3sqrtx c3sx": _fixed(cirq.ControlledGate(_SX, 3)),
}

GATES = {name: known for names, known in _BY_NAMES.items() for name in names.split()}
