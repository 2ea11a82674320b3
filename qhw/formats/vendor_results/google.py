"""`cirq.Result` and Quantum Engine's, as objects and from `cirq.to_json`."""

from collections.abc import Mapping
from typing import Any

import cirq
import numpy as np

from qhw.core.errors import InputError
from qhw.formats.cirq_json import from_cirq_json
from qhw.formats.vendor_results.shots import Shots, bits_of_rows

ORIGIN = "A cirq.Result"


def read(data: Any) -> list[Shots] | None:
    if isinstance(data, Mapping) and "cirq_type" in data:
        if data["cirq_type"] == "cirq.google.EngineResult":  # which only adds its job's id and time
            data = {"cirq_type": "ResultDict", "params": data["params"], "records": data["records"]}
        data = from_cirq_json(data)
        if not isinstance(data, cirq.Result):
            raise InputError("It is Cirq's JSON, but not of a cirq.Result.")
    if not isinstance(data, cirq.Result):
        return None
    registers = {}
    for key, given in data.records.items():
        record = np.asarray(given)
        if record.ndim != 3 or record.dtype.kind not in "biuf":
            raise InputError(f"{ORIGIN} has no measured bits under {key!r}.")
        if record.shape[1] != 1:
            raise InputError(
                f"{ORIGIN} has the measurement key {key!r} {record.shape[1]} times, so its bits "
                "cannot be told apart. Give each measurement its own key."
            )
        registers[key] = bits_of_rows(record[:, 0], ORIGIN)
    return [Shots.by_register(ORIGIN, "cirq", registers)]
