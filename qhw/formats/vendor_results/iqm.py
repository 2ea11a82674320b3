"""IQM's results: each key's shots, or a histogram with the order of its keys."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from qhw.formats.frameworks import comes_from
from qhw.formats.vendor_results.shots import (
    Shots,
    bits_of_rows,
    bits_of_strings,
    gathered,
    weights_of,
)

ORIGIN = "IQM's result"
# How IQM's adapter for Qiskit names a bit: its register, with its size and place, and its index.
_QISKIT_KEY = re.compile(r"(.+)_\d+_\d+_(\d+)")


def read(data: Any) -> list[Shots] | None:
    if comes_from("iqm", data) and hasattr(data, "model_dump"):
        data = data.model_dump()
    if not isinstance(data, Mapping) or not data:
        return None
    if "measurement_keys" in data:
        return [_of_histogram(data["measurement_keys"], data["counts"])]
    if "status" in data and isinstance(
        batch := data.get("measurements") or data.get("counts_batch"), list
    ):
        return [shots for circuit in batch for shots in read(circuit) or ()]
    if not all(map(_is_table, data.values())):
        return None
    keys = {key: bits_of_rows(rows, ORIGIN) for key, rows in data.items()}
    return [_in_registers(Shots.by_register(ORIGIN, "cirq", keys))]


def _is_table(rows: Any) -> bool:
    has_rows = isinstance(rows, list | np.ndarray) and len(rows) > 0
    return has_rows and isinstance(rows[0], list | np.ndarray)


def _of_histogram(keys: list[str], counts: Mapping[str, int]) -> Shots:
    bits = bits_of_strings(counts, ORIGIN)
    size = bits.shape[1] if len(keys) == 1 else int(len(keys) == bits.shape[1])
    sizes = dict.fromkeys(keys, size)
    return _in_registers(Shots(ORIGIN, "cirq", bits, weights_of(counts, ORIGIN), sizes))


def _in_registers(shots: Shots) -> Shots:
    keys = shots.registers or {}
    matches = [found for key in keys if keys[key] == 1 and (found := _QISKIT_KEY.fullmatch(key))]
    if len(matches) < len(keys):
        return shots
    bits, sizes = gathered(shots.bits, [(found[1], int(found[2])) for found in matches], ORIGIN)
    return replace(shots, bits=bits, registers=sizes)
