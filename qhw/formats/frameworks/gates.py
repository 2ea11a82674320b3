"""What the readers of Qiskit's and PennyLane's circuits share."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import cirq
import numpy as np
import scipy.linalg
import sympy

from qhw.circuit.angles import Angle, natural_key
from qhw.circuit.symbol_order import declaring
from qhw.circuit.ticks import DT
from qhw.core import limits
from qhw.core.errors import InputError, LimitError
from qhw.formats.qasm.library import GATES, Expansion

_SINGLE_PRECISION = 1e-5


def angle(value: Any) -> Any:
    """A finite real number as a float, or an expression with symbols as it is."""
    if isinstance(value, sympy.Basic) and value.free_symbols:
        return value
    if np.iscomplexobj(value):
        value = value.real if abs(value.imag) < 1e-12 else complex(value)
    return Angle.of(value).constant


def library_gate(name: str, angles: Iterable[Any]) -> Expansion:
    """By its name in OpenQASM. An `Angle` turns to half turns far faster than sympy's expression."""
    return GATES[name].at([one if type(one) is float else Angle.of(one) for one in angles])


def of_matrix(name: str, width: int, matrix: Callable[[], np.ndarray]) -> Expansion:
    """The nearest unitary, since PyTorch and JAX round theirs to single precision."""
    if width > limits.MATRIX_GATE_QUBITS:
        raise LimitError(
            f"{name} is a matrix on {width} qubits, past the limit of {limits.MATRIX_GATE_QUBITS}. "
            "Decompose it first."
        )
    given = np.asarray(matrix(), dtype=complex)
    nearest = scipy.linalg.polar(given)[0] if np.isfinite(given).all() else 0
    if not np.abs(nearest - given).max() < _SINGLE_PRECISION:
        raise InputError(f"The matrix of {name} is not unitary.")
    return Expansion.of_matrix(nearest, name)


def declared(circuit: cirq.Circuit, symbols: Sequence[str]) -> cirq.Circuit:
    """With its symbols in that order, and those among them that no angle uses."""
    if not symbols or not (qubits := circuit.all_qubits()):
        return circuit
    gates = {id(operation.gate): operation for operation in circuit.all_operations()}
    used = set[str]().union(*map(cirq.parameter_names, gates.values())) - {DT.name}
    if list(symbols) == sorted(used, key=natural_key):
        return circuit
    return cirq.Circuit.from_moments(cirq.Moment(declaring(symbols, min(qubits))), *circuit.moments)
