"""Native gates on physical qubits as OpenQASM."""

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from qhw.circuit.angles import Angle
from qhw.circuit.native import DeviceOp, NativeOp
from qhw.circuit.ops import Conditioned, Record, Reset, Wait
from qhw.core.errors import InputError
from qhw.device import Device
from qhw.formats.qasm_bits import Bits

CALLS = {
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


_SCHEDULES = {
    "late": "as late as possible",
    "early": "as early as possible",
    "moments": "in moments, each as late as possible",
}


class Dialect(NamedTuple):
    """How a vendor's file differs from the one that any tool reads.

    Attributes:
        notes: Comments for its head.
        inputs: The name of each symbol.
        pulse: The name of the gate phased_x.
        dt_ns: The unit of delays, if that is the chip's tick.
    """

    notes: Sequence[str]
    inputs: Mapping[str, str]
    pulse: str = "prx"
    dt_ns: float | None = None


def write_qasm(
    ops: Sequence[DeviceOp],
    measured: Sequence[int],
    symbols: Sequence[str],
    device: Device,
    version: int,
    recorded: Sequence[int | None],
    dialect: Dialect | None = None,
) -> str:
    """`recorded` has, for each measured qubit, the number of its bit if it is read before the end."""
    if version not in (2, 3):
        raise InputError(f"The OpenQASM version must be 2 or 3, not {version!r}.")
    if version == 2 and symbols:
        raise InputError(f"OpenQASM 2 has no symbols, such as {symbols[0]}. Write version 3.")
    assumed = f"qhw's predictions assume that gates run {_SCHEDULES[device.scheduling]}"
    dialect = dialect or Dialect([f"{assumed}, and one final measurement."], input_names(symbols))
    printer, calls = Printer(dialect.inputs), CALLS | {"phased_x": dialect.pulse}
    used = {op.name for op in ops if not isinstance(op, Wait)}
    definitions = (text for gate, text in _DEFINITIONS.items() if gate in used)
    name = "${}".format if version == 3 else "q[{}]".format
    lines = [
        f"OPENQASM {version}.0;",
        f'include "{"stdgates" if version == 3 else "qelib1"}.inc";',
        f"// Native gates on the physical qubits of {device.name!a}.",
        *(f"// {note}" for note in dialect.notes),
        *(f"gate {text.replace('prx', dialect.pulse)}" for text in definitions),
        *printer.declarations("float[64]"),
    ]
    bits = Bits(ops, recorded, version)
    lines += [f"qreg q[{max(device.qubit) + 1}];"] if version == 2 else []
    lines += bits.declarations()

    def statements(op: NativeOp | Wait | Record | Reset) -> list[str]:
        on = ", ".join(map(name, op.qubits))
        if isinstance(op, NativeOp):
            return [f"{printer.call(calls.get(op.name, op.name), op.angles)} {on};"]
        if isinstance(op, Record):
            return list(map(bits.recording, map(name, op.qubits), op.bits))
        if isinstance(op, Reset):
            return [f"reset {on};"]
        if op.duration_ns and version == 2:
            raise InputError("OpenQASM 2 has no delays. Write version 3.")
        tick = dialect.dt_ns
        time = f"{round(op.duration_ns / tick)}dt" if tick else f"{op.duration_ns!r}ns"
        delays = [f"delay[{time}] {name(q)};" for q in op.qubits if op.duration_ns]
        return delays if len(delays) == 1 else [f"barrier {on};", *delays]

    for condition, group in groupby(ops, lambda op: getattr(op, "condition", ())):
        gates = (op.gate if isinstance(op, Conditioned) else op for op in group)
        block = [line for gate in gates for line in statements(gate)]
        lines += bits.conditioned(condition, block) if condition else block
    last = {at: name(measured[at]) for at, bit in enumerate(recorded) if bit is None}
    lines += [f"barrier {', '.join(last.values())};"] if last else []
    lines += [bits.measuring(qubit, "c", at) for at, qubit in last.items()]
    return "\n".join(lines) + "\n"


def input_names(
    symbols: Sequence[str], *, reserved: Collection[str] = (), pad: bool = False
) -> dict[str, str]:
    """Each symbol's own name if that is a free identifier, and otherwise one like it.

    Args:
        pad: The numbers in new names get one width. Qiskit, which sorts names as text, then keeps
            w[2] before w[10].
    """
    names: dict[str, str] = {}
    own, taken = set(symbols), {*_TAKEN, *reserved}
    width = max(map(len, re.findall(r"[0-9]+", " ".join(symbols))), default=0) if pad else 0
    for symbol in symbols:
        new = re.sub(r"^(\w+)\[([0-9]+)\]$", r"_\1_\2_", symbol)  # as Qiskit spells it
        new = "".join(c if c.isalpha() or c in "0123456789" else "_" for c in new)
        new = re.sub(r"^(?=[0-9])", "_", new)
        if new != symbol:
            new = re.sub(r"[0-9]+", lambda digits: digits[0].zfill(width), new)
        while new in taken or (new != symbol and new in own):
            new += "_"
        names[symbol] = new
        taken.add(new)
    return names


class Printer:
    """Expressions in OpenQASM 3. A symbol that is not in `names` keeps its own."""

    def __init__(self, names: Mapping[str, str]) -> None:
        self.names = names

    def declarations(self, kind: str) -> list[str]:
        return [
            f"input {kind} {new};" + (f"  // the symbol {old!a}" if new != old else "")
            for old, new in self.names.items()
        ]

    def call(self, gate: str, angles: Sequence[Angle]) -> str:
        return f"{gate}({', '.join(map(self.angle, angles))})" if angles else gate

    def angle(self, angle: Angle) -> str:
        terms = [
            self._print(term) if weight == 1 else f"{float(weight)!r}*({self._print(term)})"
            for term, weight in angle.terms
        ]
        return " + ".join(
            [*terms, repr(float(angle.constant))] if angle.constant or not terms else terms
        )

    def _print(self, expression: Any) -> str:
        if expression.is_number:
            return repr(float(expression))
        if expression.is_Symbol:
            return self.names.get(expression.name, expression.name)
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
