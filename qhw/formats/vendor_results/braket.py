"""Amazon Braket's results of tasks and program sets, as objects and as the JSON that it stores."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from qhw.core.errors import InputError
from qhw.formats.frameworks import comes_from
from qhw.formats.vendor_results.shots import Shots, bits_of_rows, bits_of_strings, weights_of

ORIGIN = "Braket's result"
_FAILED = f"{ORIGIN} has a circuit that failed. Run it again, and give each circuit's by name."


def read(data: Any) -> list[Shots] | None:
    if comes_from("braket", data):
        return _of_object(data)
    is_brakets = isinstance(data, Mapping) and {"braketSchemaHeader", "measuredQubits"} & {*data}
    return _of_document(data) if is_brakets else None


def _of_object(data: Any) -> list[Shots] | None:
    if hasattr(data, "braketSchemaHeader"):
        return _of_document(data.dict())
    if hasattr(data, "entries"):  # a program set, or one of its programs
        return [shots for entry in data.entries for shots in _of_object(entry) or ()]
    if not hasattr(data, "measured_qubits"):
        return None
    return _of_document({"measurements": data.measurements, "measuredQubits": data.measured_qubits})


def _of_document(data: Mapping[str, Any]) -> list[Shots]:
    """Stored, a program set is a folder, whose other files only list the results or their source."""
    if "failureMetadata" in data:
        raise InputError(_FAILED)
    inner = data.get("programResults") or data.get("executableResults")
    if inner or not {"measuredQubits", "measurements", "resultTypes"} & {*data}:
        whole = (one for one in inner or () if isinstance(one, Mapping))
        return [shots for one in whole for shots in _of_document(one)]
    rows, chances = data.get("measurements"), data.get("measurementProbabilities") or {}
    if rows is None and not chances:
        raise InputError(f"{ORIGIN} has no measurements. Run the task with shots.")
    if data.get("measuredQubits") is None:
        raise InputError(f"{ORIGIN} lacks measuredQubits, which says what each bit is.")
    qubits = tuple(map(int, data["measuredQubits"]))
    if rows is not None and (len(rows) or not chances):
        bits = bits_of_rows(np.asarray(rows, float), ORIGIN)  # its simulator writes them as text
        return [Shots.listed(ORIGIN, "cirq", bits, qubits=qubits)]
    bits, weights = bits_of_strings(chances, ORIGIN), weights_of(chances, ORIGIN)
    shots = (data.get("taskMetadata") or {}).get("shots")
    return [
        Shots(ORIGIN, "cirq", bits, weights, qubits=qubits, are_probabilities=True, shots=shots)
    ]
