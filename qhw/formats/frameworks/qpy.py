"""Qiskit's binary files."""

import io
from pathlib import Path

import cirq

from qhw.core import limits
from qhw.core.errors import InputError, LimitError, PlatformError, QhwError
from qhw.core.files import PathLike

_MAGIC = b"QISKIT"
# Before this, an angle is sympy's text or symengine's memory, and Qiskit has run code from the
# first and crashed on the second.
_OLDEST = 13


def is_qpy(path: PathLike) -> bool:
    if not Path(path).is_file():  # a pipe can be read only once
        return False
    try:
        with Path(path).open("rb") as file:
            return file.read(len(_MAGIC)) == _MAGIC
    except OSError:  # the reader of text says why
        return False


def read_qpy(path: PathLike) -> tuple[cirq.Circuit, tuple[Path, ...], bool]:
    """The file's one circuit, no includes, and whether its qubits are physical."""
    if Path(path).stat().st_size > limits.FILE_BYTES:
        raise LimitError(f"{path} is larger than the limit of {limits.FILE_BYTES >> 20} MiB.")
    data = Path(path).read_bytes()
    if (version := int.from_bytes(data[len(_MAGIC) :][:1])) < _OLDEST:
        raise InputError(
            f"{path} is QPY of version {version}, and those before {_OLDEST} are not safe to load. "
            "If you trust it, load it with qiskit.qpy.load and save it again."
        )
    try:
        from qiskit import qpy
    except ImportError as error:
        raise PlatformError(f"{path} is QPY, which needs: pip install 'qhw[qiskit]'") from error
    from qhw.formats.frameworks.qiskit_circuits import from_qiskit

    try:
        circuits = qpy.load(io.BytesIO(data))
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in Qiskit's Rust is no Exception
        raise InputError(f"{path}: Qiskit cannot load it ({error}). Save it again.") from error
    if len(circuits) != 1:
        raise InputError(f"{path} holds {len(circuits)} circuits. Save one to a file.")
    try:
        return from_qiskit(circuits[0]), (), circuits[0].layout is not None
    except QhwError as error:
        raise type(error)(f"{path}: {error}") from error
