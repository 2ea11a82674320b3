"""Qiskit's reader of OpenQASM 3, mended where it would give another circuit or pass a limit."""

from collections.abc import Iterator
from typing import Any

import openqasm3
from openqasm3 import ast
from qiskit import QuantumCircuit
from qiskit.circuit.library import IGate
from qiskit_qasm3_import.converter import ConvertVisitor

from qhw.circuit.ops import require_size
from qhw.core import limits
from qhw.core.errors import LimitError


def parse_qasm3(text: str) -> QuantumCircuit:
    program: Any = openqasm3.parse(text)
    sizes: dict[str, int] = {}
    for gate in program.statements:  # first, since Qiskit copies each definition into its callers
        if isinstance(gate, ast.QuantumGateDefinition):
            calls = (call.name.name for call in gate.body if isinstance(call, ast.QuantumGate))
            sizes[gate.name.name] = sum(sizes.get(name, 1) for name in calls) or 1
            require_size(sizes[gate.name.name])
    return _Converter().convert(program).circuit


def require_width(count: int) -> None:
    if count > limits.DEVICE_QUBITS:
        raise LimitError(
            f"It declares more than the limit of {limits.DEVICE_QUBITS:,} qubits or bits."
        )


class _Converter(ConvertVisitor):
    def visit(self, node: Any, context: Any = None) -> Any:
        result = super().visit(node, context)
        require_width(max(context.circuit.num_qubits, context.circuit.num_clbits))
        return result

    def visit_QuantumGateDefinition(self, node: Any, context: Any) -> Any:
        """Qiskit binds arguments in the order of their names, so they are named by position."""
        new = {
            argument.name: f"{node.name.name}.{position:09}"
            for position, argument in enumerate(node.arguments)
        }
        for identifier in _identifiers([node.arguments, node.body]):
            identifier.name = new.get(identifier.name, identifier.name)
        return super().visit_QuantumGateDefinition(node, context)

    def visit_Include(self, node: Any, context: Any) -> Any:
        """Qiskit reads id as U(0, 0, 0), which is no chip's own gate."""
        context = super().visit_Include(node, context)
        context.symbol_table.get("id").data = lambda: IGate()
        return context

    def visit_ForInLoop(self, node: Any, context: Any) -> Any:
        """Qiskit lists a range that is too long for a machine's integers."""
        values, _ = self._resolve_generic(node.set_declaration, context, strict=True)
        if isinstance(values, slice) and None not in (values.start, values.stop):
            require_size((values.stop - values.start) // (values.step or 1))
        return super().visit_ForInLoop(node, context)

    def _resolve_constant_int(self, node: Any, context: Any) -> int:
        """The size of a register or a number of controls, however it is written."""
        value = super()._resolve_constant_int(node, context)
        require_width(value)
        return value


def _identifiers(node: Any) -> Iterator[Any]:
    """All but the names of the gates and functions that are called."""
    if isinstance(node, ast.Identifier):
        yield node
    elif isinstance(node, list):
        for item in node:
            yield from _identifiers(item)
    elif isinstance(node, ast.QASMNode):
        yield from _identifiers([value for key, value in vars(node).items() if key != "name"])
