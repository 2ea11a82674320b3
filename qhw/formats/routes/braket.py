"""Amazon Braket, for IQM, Rigetti and IonQ: OpenQASM 3 with the gates in a verbatim box."""

from collections.abc import Iterator
from itertools import count

from qhw.circuit.dynamic import is_dynamic, unconditioned
from qhw.circuit.native import NativeOp
from qhw.circuit.ops import Conditioned, Record, Reset, Wait
from qhw.device import Device
from qhw.formats.qasm_out import CALLS, Printer, input_names
from qhw.formats.routes import ionq
from qhw.formats.routes.feedback import beyond_feedback, in_iqm_pulses
from qhw.formats.routes.inputs import beyond_arithmetic
from qhw.formats.routes.route import (
    Native,
    Route,
    has_gates,
    is_ionq,
    is_iqm,
    lacking_delays,
    lacking_identity,
    lacking_invert_masks,
)

_CALLS = CALLS | {"zz": "zz"}
_RESERVED = {"b", "q", "cal", "defcalgrammar", "pragma", "durationof", "sizeof", "port", "frame"}
_RESERVED |= {"waveform", "zz", "cc_prx", "measure_ff"}


def _serves(device: Device) -> bool:
    return is_iqm(device) or is_ionq(device) or has_gates(device, "rx90", "iswap", "cz")


def _obstacles(native: Native) -> Iterator[str]:
    yield from beyond_arithmetic(native)
    if is_ionq(native.device):
        yield from ionq.obstacles(native)
        return
    yield from lacking_invert_masks(native)
    yield from lacking_delays(native)
    if is_iqm(native.device):
        yield from beyond_feedback(native)
        if _overwrites_a_result(native):
            yield "it returns only what the qubits hold at the end, and a measured qubit is used again"
    else:
        yield from lacking_identity(native)
        if is_dynamic(native.ops):
            yield "it has mid-circuit measurements only on IQM's chips"


def _overwrites_a_result(native: Native) -> bool:
    wanted, holding = set(native.recorded), set[int]()
    for op in native.ops:
        if not isinstance(op, Wait) and op.name not in ("rz", "cz") and holding & set(op.qubits):
            return True
        if isinstance(op, Record):
            holding.update(q for q, bit in zip(op.qubits, op.bits, strict=True) if bit in wanted)
    return len(set(native.measured)) < len(native.measured)


def _rewritten(native: Native) -> Native:
    if is_ionq(native.device):
        return ionq.rewritten(native)
    ops = in_iqm_pulses(native.ops) if is_iqm(native.device) else native.ops
    return native._replace(ops=[*ops, Wait(tuple(native.touched), 0.0)])


def _text(native: Native) -> str:
    printer = Printer(input_names(native.symbols, reserved=_RESERVED, pad=True))
    lines = ["OPENQASM 3.0;", *printer.declarations("float"), f"bit[{len(native.measured)}] c;"]
    lines += ["#pragma braket verbatim", "box{", *_statements(native, printer), "}"]
    lines += [f"c[{at}] = measure ${qubit};" for at, qubit in enumerate(native.measured)]
    return "\n".join(lines) + "\n"


def _statements(native: Native, printer: Printer) -> Iterator[str]:
    numbers, keys = count(), dict[int, int]()
    for op in native.ops:
        on, gate = ", ".join(f"${qubit}" for qubit in op.qubits), unconditioned(op)
        if isinstance(op, Conditioned):
            [(bit, _)] = op.condition
            yield f"cc_prx({', '.join(map(printer.angle, gate.angles))}, {keys[bit]}) {on};"
        elif isinstance(op, NativeOp):
            yield f"{printer.call(_CALLS.get(op.name, op.name), op.angles)} {on};"
        elif isinstance(op, Record):
            for qubit, bit in zip(op.qubits, op.bits, strict=True):
                keys[bit] = next(numbers)
                yield f"measure_ff({keys[bit]}) ${qubit};"
        elif isinstance(op, Reset):
            key = next(numbers)
            yield from (f"measure_ff({key}) {on};", f"cc_prx(pi, 0.0, {key}) {on};")
        else:
            yield f"barrier {on};"


def _scheduling(device: Device) -> str | None:
    return None if is_ionq(device) else "early"


BRAKET = Route(".qasm", _serves, _obstacles, _rewritten, _text, scheduling=_scheduling)
