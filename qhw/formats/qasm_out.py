"""Native gates on physical qubits as OpenQASM."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from qhw.circuit.angles import Angle
from qhw.circuit.native import DeviceOp, NativeOp
from qhw.circuit.ops import Conditioned, Record, Reset, Wait
from qhw.core.errors import InputError
from qhw.device import Device
from qhw.formats.qasm_bits import Bits

_CALLS = {
    "rx90": "rx(pi/2)",
    "rx270": "rx(-pi/2)",
    "rx180": "rx(pi)",
    "zz": "rzz",
    "phased_x": "prx",
}


def _exchange(angle: str) -> str:
    """exp(−i angle (XX + YY) / 2) on a and b."""
    turn = f"cx a, b; rx({angle}) a; rz({angle}) b; cx a, b;"
    return f"rx(pi/2) a; rx(pi/2) b; {turn} rx(-pi/2) a; rx(-pi/2) b;"


# The gates that neither standard library has, each up to a global phase. The parameters are in
# alphabetical order, which is the order in which Qiskit's reader of version 3 binds them.
_DEFINITIONS = {
    "gpi2": "gpi2(axis) a { rz(-axis) a; rx(pi/2) a; rz(axis) a; }",
    "gpi": "gpi(axis) a { rz(-axis) a; rx(pi) a; rz(axis) a; }",
    "phased_x": "prx(amount, axis) a { rz(-axis) a; rx(amount) a; rz(axis) a; }",
    "phased_xz": "phased_xz(amount, axis, shift) a { rz(-axis) a; rx(amount) a; rz(axis + shift) a; }",
    "ecr": "ecr a, b { s a; rx(pi/2) b; cx a, b; x a; }",
    "zz": "rzz(amount) a, b { cx a, b; rz(amount) b; cx a, b; }",
    "iswap": f"iswap a, b {{ {_exchange('-pi/2')} }}",
    "sqrt_iswap": f"sqrt_iswap a, b {{ {_exchange('-pi/4')} }}",
    "sqrt_iswap_inv": f"sqrt_iswap_inv a, b {{ {_exchange('pi/4')} }}",
    "syc": f"syc a, b {{ {_exchange('pi/2')} crz(-pi/6) a, b; rz(-pi/12) a; }}",
}

_TAKEN = {*_DEFINITIONS, "prx", "rzz", "c", "mid"} | set(
    re.findall(
        r"\w+",
        """p x y z h s sdg t tdg sx rx ry rz cx cy cz cp crx cry crz ch swap ccx cswap cu CX phase
        cphase id u1 u2 u3 U pi tau euler im dt ns us ms angle array barrier bit bool box break cal
        case complex const continue creg ctrl def default defcal delay duration else end extern
        false float for gate gphase if in include input int inv let measure mutable negctrl output
        pow qreg qubit readonly reset return stretch switch true uint void while sin cos tan arcsin
        arccos arctan exp log sqrt floor ceiling mod""",
    )
)
_NUDGE = 1e-100  # OpenQASM has no atan2, and the arctan that stands for it must not divide by 0
_FUNCTIONS = {name: name for name in ("sin", "cos", "tan", "exp", "log", "floor", "ceiling")}
_FUNCTIONS |= {"asin": "arcsin", "acos": "arccos", "atan": "arctan"}


def write_qasm(
    ops: Sequence[DeviceOp],
    measured: Sequence[int],
    symbols: Sequence[str],
    device: Device,
    version: int,
    recorded: Sequence[int | None],
) -> str:
    """`recorded` has, for each measured qubit, the number of its bit if it is read before the end."""
    if version not in (2, 3):
        raise InputError(f"The OpenQASM version must be 2 or 3, not {version!r}.")
    if version == 2 and symbols:
        raise InputError(f"OpenQASM 2 has no symbols, such as {symbols[0]}. Write version 3.")
    printer = _Printer(symbols)
    name = "${}".format if version == 3 else "q[{}]".format
    used = {op.name for op in ops if not isinstance(op, Wait)}
    lines = [
        f"OPENQASM {version}.0;",
        f'include "{"stdgates" if version == 3 else "qelib1"}.inc";',
        f"// Native gates on the physical qubits of {device.name!a}.",
        "// qhw's predictions assume that gates run as late as possible, and one final measurement.",
        *(f"gate {text}" for gate, text in _DEFINITIONS.items() if gate in used),
        *(
            f"input float[64] {new};" + (f"  // the symbol {old!a}" if new != old else "")
            for old, new in printer.names.items()
        ),
    ]
    bits = Bits(ops, recorded, version)
    lines += [f"qreg q[{max(device.qubit) + 1}];"] if version == 2 else []
    lines += bits.declarations()

    def statements(op: NativeOp | Wait | Record | Reset) -> list[str]:
        on = ", ".join(map(name, op.qubits))
        if isinstance(op, NativeOp):
            angles = f"({', '.join(map(printer.angle, op.angles))})" if op.angles else ""
            return [f"{_CALLS.get(op.name, op.name)}{angles} {on};"]
        if isinstance(op, Record):
            return list(map(bits.recording, map(name, op.qubits), op.bits))
        if isinstance(op, Reset):
            return [f"reset {on};"]
        if op.duration_ns and version == 2:
            raise InputError("OpenQASM 2 has no delays. Write version 3.")
        delays = [f"delay[{op.duration_ns!r}ns] {name(q)};" for q in op.qubits if op.duration_ns]
        return [f"barrier {on};", *delays]

    for condition, group in groupby(ops, lambda op: getattr(op, "condition", ())):
        gates = (op.gate if isinstance(op, Conditioned) else op for op in group)
        block = [line for gate in gates for line in statements(gate)]
        lines += bits.conditioned(condition, block) if condition else block
    last = {at: name(measured[at]) for at, bit in enumerate(recorded) if bit is None}
    lines += [f"barrier {', '.join(last.values())};"] if last else []
    lines += [bits.measuring(qubit, "c", at) for at, qubit in last.items()]
    return "\n".join(lines) + "\n"


class _Printer:
    """Expressions in OpenQASM 3, with each symbol renamed if it is not a free identifier."""

    def __init__(self, symbols: Sequence[str]) -> None:
        self.names: dict[str, str] = {}
        for symbol in symbols:
            new = re.sub(r"\W|^(?=\d)", "_", symbol, flags=re.ASCII)
            while new in _TAKEN or new in self.names.values() or (new != symbol and new in symbols):
                new += "_"
            self.names[symbol] = new

    def angle(self, angle: Angle) -> str:
        terms = [f"{float(weight)!r}*({self._print(term)})" for term, weight in angle.terms]
        return " + ".join(
            [*terms, repr(float(angle.constant))] if angle.constant or not terms else terms
        )

    def _print(self, expression: Any) -> str:
        if expression.is_number:
            return repr(float(expression))
        if expression.is_Symbol:
            return self.names[expression.name]
        parts = [
            f"({self._print(part)})" if part.args else self._print(part) for part in expression.args
        ]
        if expression.is_Add or expression.is_Mul:
            return (" + " if expression.is_Add else "*").join(parts)
        if expression.is_Pow and expression.exp.is_Integer and abs(expression.exp) <= 8:
            product = "*".join(parts[:1] * abs(int(expression.exp)))  # Qiskit cannot read **
            return product if expression.exp > 0 else f"1/({product})"
        if expression.is_Pow and expression.exp == 0.5:
            return f"sqrt({parts[0]})"
        if type(expression).__name__ == "atan2":
            y, x = (f"({part} + {_NUDGE!r})" for part in parts)
            half_turns = f"(1 - {x}/sqrt({x}*{x}))*{y}/sqrt({y}*{y})"
            return f"(arctan({y}/{x}) + pi/2*{half_turns})"
        if expression.is_Pow:
            return "**".join(parts)
        if type(expression).__name__ not in _FUNCTIONS:
            raise InputError(
                f"OpenQASM has no {type(expression).__name__}. Give its symbols values."
            )
        return f"{_FUNCTIONS[type(expression).__name__]}({parts[0]})"
