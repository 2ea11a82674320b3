"""Other tools' circuit files, in and out."""

from qhw.formats.cirq_json import from_cirq_json, to_cirq_json
from qhw.formats.frameworks.observables import as_observables
from qhw.formats.frameworks.tracing import with_shapes
from qhw.formats.given import CircuitLike, Given, as_circuit, given, is_circuit, is_path
from qhw.formats.on_device import for_device
from qhw.formats.paulis import parse_pauli_sum
from qhw.formats.qasm_out import write_qasm
from qhw.formats.reading import CircuitFile, read_circuit, read_circuit_file, read_circuit_text
from qhw.formats.vendor_results import Shots, read_plain_counts, read_results

__all__ = [
    "CircuitFile",
    "CircuitLike",
    "Given",
    "Shots",
    "as_circuit",
    "as_observables",
    "for_device",
    "from_cirq_json",
    "given",
    "is_circuit",
    "is_path",
    "parse_pauli_sum",
    "read_circuit",
    "read_circuit_file",
    "read_circuit_text",
    "read_plain_counts",
    "read_results",
    "to_cirq_json",
    "with_shapes",
    "write_qasm",
]
