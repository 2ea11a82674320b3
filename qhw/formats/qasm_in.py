"""OpenQASM 2 and 3 as a Cirq circuit. Qiskit parses; nothing else here depends on it."""

import contextlib
import io
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import cirq
import sympy
from qiskit import QuantumCircuit, qasm2
from qiskit.circuit import ControlledGate, Delay, ForLoopOp, Gate, ParameterExpression
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.quantum_info import Operator

from qhw.circuit.angles import Angle
from qhw.circuit.bit_order import keeping_order
from qhw.circuit.lowering import UNUSED, barrier, idling_on
from qhw.circuit.native import ECR
from qhw.circuit.ops import require_size
from qhw.core.errors import InputError, QhwError
from qhw.core.files import read_text
from qhw.formats.qasm3_parse import parse_qasm3, require_width
from qhw.formats.qasm_dynamic import dynamic_operations

_STANDARD = get_standard_gate_name_mapping()


def _u(theta: Any, phi: Any, lam: Any) -> cirq.Gate:
    return cirq.PhasedXZGate(x_exponent=theta, z_exponent=phi + lam, axis_phase_exponent=0.5 - lam)


def _power(kind: type[cirq.EigenGate], shift: float = 0.0) -> Callable[[Any], cirq.Gate]:
    return lambda turns: kind(exponent=turns, global_shift=shift)


# Qiskit's gates by name. Angles arrive in half turns. The rest go by their definitions.
_FIXED = {
    **{"id": cirq.I, "x": cirq.X, "y": cirq.Y, "z": cirq.Z, "h": cirq.H, "s": cirq.S, "t": cirq.T},
    **{"sdg": cirq.S**-1, "tdg": cirq.T**-1, "sx": cirq.X**0.5, "sxdg": cirq.X**-0.5},
    **{"cx": cirq.CNOT, "cz": cirq.CZ, "swap": cirq.SWAP, "iswap": cirq.ISWAP, "ecr": ECR},
    **{"ccx": cirq.TOFFOLI, "ccz": cirq.CCZ, "cswap": cirq.CSWAP},
}
_WITH_ANGLES: dict[str, Callable[..., cirq.Gate]] = {
    "rx": _power(cirq.XPowGate, -0.5),
    "ry": _power(cirq.YPowGate, -0.5),
    "rz": _power(cirq.ZPowGate, -0.5),
    "rxx": _power(cirq.XXPowGate, -0.5),
    "ryy": _power(cirq.YYPowGate, -0.5),
    "rzz": _power(cirq.ZZPowGate, -0.5),
    **dict.fromkeys(("p", "u1"), _power(cirq.ZPowGate)),
    **dict.fromkeys(("cp", "cu1"), _power(cirq.CZPowGate)),
    **dict.fromkeys(("u", "u3"), _u),
    "u2": lambda phi, lam: _u(0.5, phi, lam),
}
_PHASE_EXACT = {*_FIXED, *_WITH_ANGLES} - {"u", "u2", "u3"}


def read_qasm(text: str, folder: Path) -> tuple[cirq.Circuit, tuple[Path, ...], bool]:
    """The circuit, the files that it includes from `folder`, and whether its qubits are physical."""
    includes = _included(_code(text), folder, {}, ())
    source = _parse(text, folder, includes.values())
    physical = source.layout is not None
    return _circuit(source, physical), tuple(includes), physical


def _circuit(source: QuantumCircuit, physical: bool) -> cirq.Circuit:
    require_size(len(source.data))
    require_size(_size(source, {}))
    qubits = cirq.LineQubit.range(source.num_qubits)
    operations: list[cirq.Operation] = []
    written: dict[Any, cirq.Qid] = {}
    measured: set[cirq.Qid] = set()
    for instruction, on, bits in _flattened(source, qubits, source.clbits):
        if instruction.name == "barrier":
            operations += idling_on(barrier(*on), [qubit for qubit in on if qubit not in measured])
        elif isinstance(instruction, Delay) and on[0] in measured:
            continue
        elif (
            (not isinstance(instruction, Gate) and instruction.name not in ("measure", "delay"))
            or measured.intersection(on)
            or (bits and bits[0] in written)
        ):
            return _dynamic_circuit(source, physical)
        elif instruction.name == "measure":
            written[bits[0]] = on[0]
            measured.add(on[0])
        else:
            operations.append(_gate(instruction).on(*on))
    operations = list(_on_used(operations, measured))
    if written:
        readings = keeping_order(list(_measurements(source, written)))
        return cirq.Circuit(operations) + cirq.Moment(readings)
    return _with_unused(operations, [] if physical else qubits)


def _dynamic_circuit(source: QuantumCircuit, physical: bool) -> cirq.Circuit:
    operations = list(_on_used(dynamic_operations(source, _flattened, _gate), set()))
    is_whole = physical or any(map(cirq.is_measurement, operations))
    return _with_unused(operations, [] if is_whole else cirq.LineQubit.range(source.num_qubits))


def _with_unused(operations: list[cirq.Operation], declared: Sequence[cirq.Qid]) -> cirq.Circuit:
    used = {qubit for op in operations for qubit in op.qubits}
    unused = [cirq.I(qubit).with_tags(UNUSED) for qubit in declared if qubit not in used]
    return cirq.Circuit(unused, operations)


def _code(text: str) -> str:
    """Without its comments."""
    return re.sub(r'("[^"\n]*")|//[^\n]*|/\*.*?\*/', r"\1", text, flags=re.DOTALL)


def _included(
    code: str, folder: Path, found: dict[Path, str], within: tuple[Path, ...]
) -> dict[Path, str]:
    """Adds the code of each of the user's files that is included, directly or through another."""
    for _, name in re.findall(r"""\binclude\s*(["'])(.*?)\1""", code):
        path = (folder / name).resolve()
        if path in within:
            raise InputError(f"{name} includes itself.")
        if path not in found and path.is_file():
            # The parsers have their own copies of the standard libraries.
            is_read = name not in ("qelib1.inc", "stdgates.inc") and path.stat().st_size
            found[path] = _code(read_text(path)) if is_read else ""
            _included(found[path], folder, found, (*within, path))
    return found


def _parse(text: str, folder: Path, included: Iterable[str]) -> QuantumCircuit:
    code = "\n".join([_code(text), *included])
    require_size(code.count(";"))
    for declaration in (r"\bqreg\s+\w+\s*\[", r"\bcreg\s+\w+\s*\["):
        require_width(sum(map(int, re.findall(declaration + r"\s*(\d{1,30})", code))))
    require_width(max(map(int, re.findall(r"\$0*(\d{1,30})", code)), default=0))
    version = re.match(r"\s*OPENQASM\s+(\d)", code)
    if version is None and not re.search(r"\b(qreg|qubit)\b|\$\d", code):
        raise InputError("It is neither OpenQASM nor Cirq's JSON.")
    complaints = io.StringIO()
    try:
        if version[1] == "2" if version else "qelib1" in code:
            # Qiskit's parser aborts, with no exception to catch, on a version or index past 64 bits.
            if huge := re.search(r"(?:\[|OPENQASM\s[\s\d]*?\.?)\s*(\d{19,})", code):
                raise InputError(f"It is not valid OpenQASM: {huge[1]:.30} is too large.")
            own = set(re.findall(r"\bgate\s+(\w+)", code))
            known = [gate for gate in qasm2.LEGACY_CUSTOM_INSTRUCTIONS if gate.name not in own]
            functions = qasm2.LEGACY_CUSTOM_CLASSICAL
            return qasm2.loads(
                text, include_path=[folder], custom_instructions=known, custom_classical=functions
            )
        with contextlib.redirect_stderr(complaints):
            return parse_qasm3(text)
    except QhwError:
        raise
    except Exception as error:  # the two parsers raise errors of many unrelated classes
        cause = getattr(error, "message", str(error)) or complaints.getvalue().strip()
        if token := _offending_token(error):
            cause = f"line {token.line}: unexpected {token.text!r}"
        raise InputError(f"It is not valid OpenQASM: {cause.removeprefix('<input>:')}") from error


def _offending_token(error: BaseException) -> Any:
    cause = error.__cause__
    return getattr(cause.args[0], "offendingToken", None) if cause and cause.args else None


def _is_standard(instruction: Any) -> bool:
    known = _STANDARD.get(instruction.name)
    return known is not None and instruction.base_class is known.base_class


def _is_leaf(instruction: Any) -> bool:
    """Whether it becomes one Cirq operation."""
    if isinstance(instruction, ForLoopOp):
        return False
    if not isinstance(instruction, Gate) or _is_controlled(instruction):
        return True
    if _is_standard(instruction) and instruction.name in (*_FIXED, *_WITH_ANGLES):
        return True
    if instruction.definition is None:
        raise InputError(f"Its gate {instruction.name} is opaque. Give it a definition.")
    # As one matrix, a vendor's own gate stays recognisable as native.
    is_small = 0 < instruction.num_qubits <= 2 and not instruction.is_parameterized()
    return is_small and not _holds_a_wait(instruction)


def _holds_a_wait(instruction: Any) -> bool:
    if instruction.name in ("barrier", "delay"):
        return True
    if _is_standard(instruction) or not instruction.definition:
        return False
    return any(_holds_a_wait(item.operation) for item in instruction.definition.data)


def _is_controlled(instruction: Any) -> bool:
    if not isinstance(instruction, ControlledGate) or instruction.name == "cu":
        return False
    return _is_standard(instruction.base_gate) and instruction.base_gate.name in _PHASE_EXACT


def _size(circuit: QuantumCircuit, known: dict[str, int]) -> int:
    """Gates after expansion, without expanding any definition twice."""
    total = 0
    for item in circuit.data:
        instruction = item.operation
        if isinstance(instruction, ForLoopOp):
            total += len(instruction.params[0]) * max(1, _size(instruction.params[2], known))
        elif instruction.name == "if_else":
            total += sum(_size(block, known) for block in instruction.blocks)
        elif _is_standard(instruction) or _is_controlled(instruction) or not instruction.definition:
            total += 1
        else:
            if instruction.name not in known:
                known[instruction.name] = _size(instruction.definition, known)
            total += known[instruction.name]
    return total


def _flattened(
    circuit: QuantumCircuit, qubits: Sequence[Any], bits: Sequence[Any]
) -> Iterator[Any]:
    """Each leaf instruction, with its qubits and classical bits."""
    outer = dict(zip([*circuit.qubits, *circuit.clbits], [*qubits, *bits], strict=True))
    for item in circuit.data:
        instruction = item.operation
        on, into = [outer[q] for q in item.qubits], [outer[bit] for bit in item.clbits]
        if not on:
            continue
        if _is_leaf(instruction):
            yield instruction, on, into
        elif isinstance(instruction, ForLoopOp):
            values, variable, body = instruction.params
            for value in values:
                bound = (
                    body.assign_parameters({variable: value})
                    if variable in body.parameters
                    else body
                )
                yield from _flattened(bound, on, into)
        else:
            yield from _flattened(instruction.definition, on, into)


def _gate(instruction: Any) -> cirq.Gate:
    name = instruction.name
    if isinstance(instruction, Delay):
        if instruction.unit == "dt":
            raise InputError("It has a delay in dt, whose length is unknown. Give it in ns.")
        nanos = (
            float(instruction.duration)
            * {"s": 1e9, "ms": 1e6, "us": 1e3, "ns": 1}[instruction.unit]
        )
        return cirq.WaitGate(cirq.Duration(nanos=nanos))
    if _is_standard(instruction) and name in _FIXED:
        return _FIXED[name]
    if _is_standard(instruction) and name in _WITH_ANGLES:
        return _WITH_ANGLES[name](*(_number(value) / math.pi for value in instruction.params))
    if _is_controlled(instruction):
        values = [instruction.ctrl_state >> k & 1 for k in range(instruction.num_ctrl_qubits)]
        return cirq.ControlledGate(_gate(instruction.base_gate), control_values=values)
    return cirq.MatrixGate(Operator(instruction).reverse_qargs().data, name=name)


def _number(value: Any) -> Any:
    if not isinstance(value, ParameterExpression) or not value.parameters:
        return Angle.of(float(value)).constant  # which refuses one that is not finite
    expression = value.sympify()
    return expression.xreplace({s: sympy.Symbol(s.name) for s in expression.free_symbols})


def _on_used(operations: list[cirq.Operation], measured: set[cirq.Qid]) -> Iterator[cirq.Operation]:
    """A barrier across a whole register does not make its qubits part of the circuit."""
    waits = [isinstance(op.gate, cirq.WaitGate) for op in operations]
    used = measured.union(
        *(op.qubits for op, wait in zip(operations, waits, strict=True) if not wait)
    )
    for op in operations:
        if used.issuperset(op.qubits):
            yield op
        else:
            yield from idling_on(op, [qubit for qubit in op.qubits if qubit in used])


def _measurements(source: QuantumCircuit, written: dict[Any, cirq.Qid]) -> Iterator[cirq.Operation]:
    by_key: dict[str, list[cirq.Qid]] = {}
    for index, bit in enumerate(source.clbits):
        if bit in written:
            registers = source.find_bit(bit).registers
            by_key.setdefault(registers[0][0].name if registers else f"bit{index}", []).append(
                written[bit]
            )
    return (cirq.measure(*qubits, key=key) for key, qubits in by_key.items())
