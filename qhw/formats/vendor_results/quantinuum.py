"""Quantinuum's shots by register, and pytket's `BackendResult` with its `to_dict`."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from qhw.core.errors import InputError
from qhw.formats.frameworks import comes_from
from qhw.formats.vendor_results.shots import Shots, bits_of_rows, bits_of_strings, gathered

ORIGIN, PYTKET = "Quantinuum's result", "pytket's result"


def read(data: Any) -> list[Shots] | None:
    if comes_from("pytket", data) and hasattr(data, "get_bitlist"):
        named = data.get_bitlist()
        counts = data.get_counts(named)  # unlike to_dict, with any post-processing
        bits = bits_of_rows(list(counts), PYTKET)
        return [_of_pytket(bits, list(counts.values()), (bit.to_list() for bit in named))]
    if not isinstance(data, Mapping) or not data:
        return None
    if {"qubits", "bits"} <= data.keys():
        return [_of_dictionary(data)]
    registers = data["results"] if isinstance(data.get("results"), Mapping) else data
    if not all(isinstance(v, list) and v and isinstance(v[0], str) for v in registers.values()):
        return None
    columns = {name: bits_of_strings(shots, ORIGIN)[:, ::-1] for name, shots in registers.items()}
    return [Shots.by_register(ORIGIN, "qiskit", columns)]


def _of_dictionary(data: Mapping[str, Any]) -> Shots:
    if "shots" in data:
        bits = _unpacked(data["shots"])
        return _of_pytket(bits, [1] * len(bits), data["bits"])
    if not data.get("counts"):
        raise InputError(f"{PYTKET} has no measured bits.")
    bits = np.vstack([_unpacked(entry["outcome"]) for entry in data["counts"]])
    return _of_pytket(bits, [entry["count"] for entry in data["counts"]], data["bits"])


def _unpacked(outcomes: Mapping[str, Any]) -> np.ndarray:
    return np.unpackbits(np.array(outcomes["array"], np.uint8), axis=1)[:, : outcomes["width"]]


def _of_pytket(columns: np.ndarray, counts: list[int], named: Iterable[Any]) -> Shots:
    places = [(name, index) for name, [index] in named]
    bits, sizes = gathered(columns, places, PYTKET)
    return Shots(PYTKET, "cirq", bits, np.array(counts, float), sizes)
