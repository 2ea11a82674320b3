"""Qiskit's binary files."""

import io
import struct
from pathlib import Path
from typing import Any

import cirq

from qhw.circuit.ops import require_size
from qhw.core import limits
from qhw.core.errors import InputError, LimitError, PlatformError, QhwError
from qhw.core.files import PathLike

_MAGIC = b"QISKIT"
# Before this, an angle is sympy's source text or symengine's memory, for which Qiskit has parsers
# that no stranger's file should reach.
_OLDEST = 13
_FIRST_WITH_OFFSETS = 16
_FILE_HEADER = struct.Struct("!6xB3xQ2xQ")  # the version, the count of circuits, the first's offset
_CIRCUIT_HEADER = struct.Struct("!5xII12xQ")  # its qubits, bits and instructions


def is_qpy(path: PathLike) -> bool:
    try:
        if not Path(path).is_file():  # a pipe can be read only once
            return False
        with Path(path).open("rb") as file:
            return file.read(len(_MAGIC)) == _MAGIC
    except OSError:  # the reader of text says why
        return False


def read_qpy(path: PathLike) -> tuple[cirq.Circuit, tuple[Path, ...], bool]:
    """The file's one circuit, no includes, and whether its qubits are physical."""
    if Path(path).stat().st_size > limits.FILE_BYTES:
        raise LimitError(f"{path} is larger than the limit of {limits.FILE_BYTES >> 20} MiB.")
    try:
        source = _loaded(Path(path).read_bytes())
        from qhw.formats.frameworks.qiskit_circuits import from_qiskit

        return from_qiskit(source), (), source.layout is not None
    except QhwError as error:
        raise type(error)(f"{path}: {error}") from error


def _loaded(data: bytes) -> Any:
    _check_headers(data)
    try:
        from qiskit import qpy
    except ImportError as error:
        raise PlatformError("It is QPY, which needs: pip install qiskit") from error
    try:
        return qpy.load(io.BytesIO(data))[0]
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in Qiskit's Rust is no Exception
        raise InputError(f"Qiskit cannot load it ({error}). Save it again.") from error


def _check_headers(data: bytes) -> None:
    """Before Qiskit makes as many qubits as a few bytes ask for."""
    try:
        version, circuits, offset = _FILE_HEADER.unpack_from(data)
        if version < _OLDEST:
            raise InputError(
                f"It is QPY of version {version}, and those before {_OLDEST} are not safe to load. "
                "If you trust it, load it with qiskit.qpy.load and save it again."
            )
        if circuits != 1:
            raise InputError(f"It holds {circuits} circuits. Save one to a file.")
        start = offset if version >= _FIRST_WITH_OFFSETS else _FILE_HEADER.size - 8
        qubits, bits, instructions = _CIRCUIT_HEADER.unpack_from(data, start)
    except (struct.error, OverflowError) as error:
        raise InputError("It is QPY, but cut short or damaged. Save it again.") from error
    if max(qubits, bits) > limits.DEVICE_QUBITS:
        raise LimitError(f"It has more qubits or bits than the limit of {limits.DEVICE_QUBITS:,}.")
    require_size(instructions)
