"""Qiskit's results, as objects and as `RuntimeEncoder` or `Result.to_dict` saves them."""

import base64
import io
import zlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from qhw.core import limits
from qhw.core.errors import InputError, LimitError
from qhw.formats.frameworks import comes_from
from qhw.formats.vendor_results.shots import Shots, bits_of_numbers, bits_of_strings, weights_of

ORIGIN = "Qiskit's result"


def read(data: Any) -> list[Shots] | None:
    if comes_from("qiskit", data):
        return _of_object(data)
    if not isinstance(data, Mapping):
        return None
    if "__type__" in data:
        return _of_encoded(data["__type__"], data["__value__"])
    if isinstance(data.get("results"), list) and "backend_name" in data:
        return list(map(_of_experiment, data["results"]))
    return [of_counts(data)] if data and all(map(_is_hex, data)) else None


def of_counts(counts: Mapping[str, Any], width: int | None = None) -> Shots:
    weights = weights_of(counts, ORIGIN)
    if not all(map(_is_hex, counts)):
        return Shots(ORIGIN, "qiskit", bits_of_strings(counts, ORIGIN)[:, ::-1], weights)
    bits = bits_of_numbers([int(key, 16) for key in counts], ORIGIN, width)
    return Shots(ORIGIN, "qiskit", bits, weights, is_open_ended=width is None)


def _is_hex(key: object) -> bool:
    return isinstance(key, str) and key.startswith("0x")


def _of_object(data: Any) -> list[Shots] | None:
    if hasattr(data, "hex_raw"):  # the Counts of a Result
        return [of_counts(data)]
    if hasattr(data, "num_bits"):
        return _of_lone_array(data.array, data.num_bits)
    if hasattr(data, "backend_name"):
        return read(data.to_dict())
    if hasattr(data, "_pub_results"):
        return [shots for pub in data for shots in _of_fields(pub.data)]
    fields = getattr(data, "data", data)
    return _of_fields(fields) if hasattr(fields, "shape") and hasattr(fields, "items") else None


def _of_fields(fields: Any) -> list[Shots]:
    arrays = {name: one for name, one in fields.items() if hasattr(one, "num_bits")}
    return _of_arrays({name: (one.array, one.num_bits) for name, one in arrays.items()})


def _of_encoded(kind: str, value: Any) -> list[Shots] | None:
    def inner(part: Any) -> list[Shots]:
        return _of_encoded(part["__type__"], part["__value__"]) or []

    if kind == "PrimitiveResult":
        return [shots for pub in value["pub_results"] for shots in inner(pub)]
    if kind.endswith("PubResult"):
        return inner(value["data"])
    if kind == "DataBin":
        fields = {name: value["fields"][name] for name in value["field_names"]}
        return _of_arrays(
            {
                name: _decoded(field["__value__"])
                for name, field in fields.items()
                if isinstance(field, Mapping) and field.get("__type__") == "BitArray"
            }
        )
    if kind == "BitArray":
        return _of_lone_array(*_decoded(value))
    return read(value) if kind == "Result" else None


def _decoded(bit_array: Mapping[str, Any]) -> tuple[np.ndarray, int]:
    """Its array is NumPy's file format, compressed. Only plain bytes are taken from it."""
    stream = zlib.decompressobj()
    packed = base64.b64decode(bit_array["array"]["__value__"])
    file = io.BytesIO(stream.decompress(packed, limits.FILE_BYTES))
    if stream.unconsumed_tail:
        raise LimitError(f"{ORIGIN} unpacks to more than {limits.FILE_BYTES >> 20} MiB.")
    np.lib.format.read_magic(file)
    shape, is_fortran, kind = np.lib.format.read_array_header_1_0(file)
    if kind != np.uint8:
        raise InputError(f"{ORIGIN} has a BitArray of {kind}, not of bytes.")
    array = np.frombuffer(file.read(), np.uint8).reshape(shape, order="F" if is_fortran else "C")
    return array, bit_array["num_bits"]


def _of_lone_array(array: np.ndarray, size: int) -> list[Shots]:
    return [replace(shots, registers=None) for shots in _of_arrays({"": (array, size)})]


def _of_arrays(registers: Mapping[str, tuple[np.ndarray, int]]) -> list[Shots]:
    """One for each row of parameters. An array is [..., shots, bytes], with bit 0 last."""
    if not registers:
        raise InputError(
            f"{ORIGIN} has no measured bits. Give a sampler's; of an estimator's, give the values."
        )
    unpacked = {}
    for name, (array, size) in registers.items():
        if (size + 7) // 8 != array.shape[-1]:
            raise InputError(f"{ORIGIN} has a BitArray that is not {size} bits wide.")
        rows = array.reshape(-1, *array.shape[-2:])[..., ::-1]
        unpacked[name] = np.unpackbits(rows, axis=-1, count=size, bitorder="little")
    return [
        Shots.by_register(ORIGIN, "qiskit", dict(zip(unpacked, row, strict=True)))
        for row in zip(*unpacked.values(), strict=True)
    ]


def _of_experiment(experiment: Mapping[str, Any]) -> Shots:
    header, data = experiment.get("header") or {}, experiment.get("data") or {}
    if experiment.get("success") is False:
        raise InputError(f"{ORIGIN} has a circuit that failed: {experiment.get('status')!s:.200}")
    counts = data.get("counts") or Counter(data.get("memory") or ())
    shots = of_counts(counts, header.get("memory_slots")) if counts else None
    if shots is None:
        raise InputError(f"{ORIGIN} has a circuit with no counts. Measure it, and run it again.")
    sizes = dict(header.get("creg_sizes") or ())
    return replace(shots, registers=sizes) if sum(sizes.values()) == shots.bits.shape[1] else shots
