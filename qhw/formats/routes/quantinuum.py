"""Quantinuum: OpenQASM 2 in the native gates of hqslib1.inc."""

from collections.abc import Iterator

from qhw.circuit.dynamic import unconditioned
from qhw.circuit.native import NativeOp
from qhw.circuit.ops import Condition, Conditioned, Record, Reset
from qhw.device import Device
from qhw.formats.qasm_out import Printer
from qhw.formats.routes.route import (
    Native,
    Route,
    has_gates,
    lacking_delays,
    lacking_invert_masks,
)

_CALLS = {"phased_x": "U1q", "id": "U1q(0.0, 0.0)", "rz": "Rz", "zz": "RZZ"}
_WIDEST_REGISTER = 63


def _serves(device: Device) -> bool:
    return has_gates(device, "phased_x", "zz") and device.is_all_to_all


def _obstacles(native: Native) -> Iterator[str]:
    yield from lacking_invert_masks(native)
    yield from lacking_delays(native)
    if len(native.measured) > _WIDEST_REGISTER:
        yield f"its register of results holds at most {_WIDEST_REGISTER} bits"


def _text(native: Native) -> str:
    places = {bit: f"c[{at}]" for at, bit in enumerate(native.recorded) if bit is not None}
    recorded = (bit for op in native.ops if isinstance(op, Record) for bit in op.bits)
    others = {bit: f"mid{bit}" for bit in recorded if bit not in places}
    places |= {bit: f"{register}[0]" for bit, register in others.items()}
    registers = [*others.values()]
    if any(isinstance(op, Conditioned) and len(op.condition) > 1 for op in native.ops):
        registers.append("test")
    lines = ["OPENQASM 2.0;", 'include "hqslib1.inc";', f"qreg q[{native.touched[-1] + 1}];"]
    lines += [f"creg c[{len(native.measured)}];", *(f"creg {name}[1];" for name in registers)]
    lines += _statements(native, places)
    last = {at: native.measured[at] for at, bit in enumerate(native.recorded) if bit is None}
    lines += [f"measure q[{qubit}] -> c[{at}];" for at, qubit in last.items()]
    return "\n".join(lines) + "\n"


def _statements(native: Native, places: dict[int, str]) -> Iterator[str]:
    printer = Printer({})
    tested: Condition = ()
    for op in native.ops:
        on, gate = ", ".join(f"q[{qubit}]" for qubit in op.qubits), unconditioned(op)
        prefix = ""
        if isinstance(op, Conditioned) and len(op.condition) == 1:
            [(bit, value)] = op.condition
            prefix = f"if ({places[bit]} == {value:d}) "
        elif isinstance(op, Conditioned):
            if op.condition != tested:
                tested = op.condition
                terms = (places[bit] if one else f"({places[bit]} ^ 1)" for bit, one in tested)
                yield f"test[0] = {' & '.join(terms)};"
            prefix = "if (test[0] == 1) "
        if isinstance(gate, NativeOp):
            yield f"{prefix}{printer.call(_CALLS[gate.name], gate.angles)} {on};"
        elif isinstance(op, Record):
            for qubit, bit in zip(op.qubits, op.bits, strict=True):
                yield f"measure q[{qubit}] -> {places[bit]};"
        else:
            yield f"{'reset' if isinstance(op, Reset) else 'barrier'} {on};"


QUANTINUUM = Route(".qasm", _serves, _obstacles, lambda native: native, _text, has_symbols=False)
