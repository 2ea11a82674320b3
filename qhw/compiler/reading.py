"""`qhw.read_circuit`."""

from pathlib import Path

import cirq

from qhw.compiler.cirq_json import from_cirq_json
from qhw.compiler.lower import circuit_qubits, split_measurements
from qhw.core.errors import InputError, LimitError
from qhw.core.files import PathLike, read_text
from qhw.core.records import parse_json


def read_circuit(path: PathLike) -> cirq.Circuit:
    """Reads OpenQASM 2, OpenQASM 3 or Cirq's JSON, told apart by their contents.

    QASM's qubits become `cirq.LineQubit`s in declared order, and its inputs become symbols. Each
    classical register becomes one measurement under its name, in the order of its bits. If the file
    measures anything, qubits that it never uses are left out.

    Raises:
        InputError: Also for mid-circuit measurement, reset and classical control.
    """
    text = read_text(path)
    data = parse_json(text, path) if text.lstrip()[0] in "{[" else None
    try:
        if data is None:
            from qhw.compiler.qasm_in import read_qasm  # loads Qiskit

            circuit = read_qasm(text, Path(path).parent)
        else:
            circuit = from_cirq_json(data)
            if not isinstance(circuit, cirq.AbstractCircuit):
                raise InputError("It is JSON, but not a circuit from cirq.to_json.")
            split_measurements(circuit, {q: at for at, q in enumerate(circuit_qubits(circuit))})
        circuit_qubits(circuit)
    except (InputError, LimitError) as error:
        raise type(error)(f"{path}: {error}") from error
    return circuit.unfreeze(copy=False)
