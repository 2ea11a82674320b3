"""`qhw.read_circuit`."""

from pathlib import Path
from typing import NamedTuple

import cirq

from qhw.circuit.dynamic import from_cirq
from qhw.circuit.lowering import circuit_qubits, split_measurements
from qhw.core.errors import DynamicError, InputError, LimitError
from qhw.core.files import PathLike, read_text
from qhw.core.records import parse_json, refusing_malformed
from qhw.formats.cirq_json import from_cirq_json
from qhw.formats.frameworks.qpy import is_qpy, read_qpy
from qhw.formats.qasm.reader import read_qasm


class CircuitFile(NamedTuple):
    """
    Attributes:
        includes: The other files that were read for it.
        physical: Whether it names a chip's own qubits, as OpenQASM's $0 does.
    """

    circuit: cirq.Circuit
    includes: tuple[Path, ...] = ()
    physical: bool = False


def read_circuit(path: PathLike) -> cirq.Circuit:
    """Reads OpenQASM 2 or 3, Cirq's JSON or Qiskit's QPY, told apart by their contents.

    QASM's qubits become `cirq.LineQubit`s in declared order, and its inputs become symbols. Each
    classical register becomes one measurement under its name, and results follow the order in which
    the bits are declared. If the file measures anything, or names physical qubits such as $5,
    qubits that it never uses are left out. In a dynamic circuit, each bit is a measurement of its
    own, with a key such as "c[0]".

    Raises:
        InputError: It names the line, and says whether that is invalid or only unsupported.
    """
    return read_circuit_file(path).circuit


def read_circuit_file(path: PathLike) -> CircuitFile:
    if is_qpy(path):
        return CircuitFile(*read_qpy(path))
    return _read(read_text(path), path, Path(path).parent)


def read_circuit_text(text: str) -> CircuitFile:
    """As `read_circuit_file`. The text's own includes are looked for in the working directory."""
    return _read(text.removeprefix("\ufeff"), "The circuit's text", Path())


def _read(text: str, source: PathLike, folder: Path) -> CircuitFile:
    data = parse_json(text, source) if text.lstrip().startswith(("{", "[")) else None
    try:
        with refusing_malformed("It holds no valid circuit"):
            is_qasm = data is None
            found = (
                CircuitFile(*read_qasm(text, folder)) if is_qasm else CircuitFile(_from_json(data))
            )
            circuit_qubits(found.circuit)
    except (InputError, LimitError) as error:
        raise type(error)(f"{source}: {error}") from error
    return found


def _from_json(data: object) -> cirq.Circuit:
    circuit = from_cirq_json(data)
    if not isinstance(circuit, cirq.AbstractCircuit):
        raise InputError("It is JSON, but not a circuit from cirq.to_json.")
    qubits = circuit_qubits(circuit)
    try:
        split_measurements(circuit, {q: at for at, q in enumerate(qubits)})
    except DynamicError:
        from_cirq(circuit, qubits, lambda *_: ())
    return circuit.unfreeze(copy=False)
