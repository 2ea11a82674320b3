"""IonQ's histograms. A key is a decimal number, whose least significant bit is qubit 0."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from qhw.core.errors import InputError
from qhw.formats.frameworks import comes_from
from qhw.formats.vendor_results.shots import Shots, bits_of_numbers, weights_of

ORIGIN = "IonQ's result"
_DECIMAL = re.compile(r"0|[1-9][0-9]{0,99}")
_JOB_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def read(data: Any) -> list[Shots] | None:
    """A bare histogram is left to `of_histogram`, since only the circuit tells it from bit strings."""
    if comes_from("cirq_ionq", data) and hasattr(data, "measurement_dict"):
        return [_of_cirqs(data)]
    if not isinstance(data, Mapping) or not data:
        return None
    if all(_JOB_ID.fullmatch(str(key)) for key in data):  # a job of several circuits
        return list(map(of_histogram, data.values()))
    holder = data["data"] if isinstance(data.get("data"), Mapping) else data
    histogram = holder.get("histogram", holder.get("probabilities"))
    if not isinstance(histogram, Mapping):
        return None
    return [replace(of_histogram(histogram), shots=data.get("shots"))]


def has_decimal_keys(histogram: Mapping[Any, Any]) -> bool:
    return all(isinstance(key, str) and _DECIMAL.fullmatch(key) for key in histogram)


def of_histogram(histogram: Mapping[Any, Any]) -> Shots:
    if not all(_DECIMAL.fullmatch(str(key)) for key in histogram):
        raise InputError(
            f'{ORIGIN} needs decimal keys, as in {{"0": 0.5, "3": 0.5}}. Of its formats, fetch '
            "ionq.result.probabilities.json.v1."
        )
    bits = bits_of_numbers(list(map(int, histogram)), ORIGIN)
    weights = weights_of(histogram, ORIGIN)
    return Shots(
        ORIGIN,
        "ionq",
        bits,
        weights,
        qubits=tuple(range(bits.shape[1])),
        is_open_ended=True,
        are_probabilities=weights.sum() < 1.5,
    )


def _of_cirqs(result: Any) -> Shots:
    """cirq-ionq turns the numbers round, so that qubit 0 is the most significant bit."""
    is_simulated, width = hasattr(result, "probabilities"), result.num_qubits()
    histogram = result.probabilities() if is_simulated else result.counts()
    return Shots(
        ORIGIN,
        "cirq",
        bits_of_numbers(list(map(int, histogram)), ORIGIN, width)[:, ::-1],
        weights_of(histogram, ORIGIN),
        qubits=tuple(range(width)),
        are_probabilities=is_simulated,
        shots=result.repetitions(),
    )
