"""Other tools' circuit files, in and out."""

from qhw.formats.cirq_json import from_cirq_json, to_cirq_json
from qhw.formats.frameworks.observables import as_observables
from qhw.formats.given import CircuitLike, Given, as_circuit, given, is_circuit
from qhw.formats.paulis import parse_pauli_sum
from qhw.formats.qasm_out import write_qasm
from qhw.formats.reading import CircuitFile, read_circuit, read_circuit_file

__all__ = [
    "CircuitFile",
    "CircuitLike",
    "Given",
    "as_circuit",
    "as_observables",
    "from_cirq_json",
    "given",
    "is_circuit",
    "parse_pauli_sum",
    "read_circuit",
    "read_circuit_file",
    "to_cirq_json",
    "write_qasm",
]
