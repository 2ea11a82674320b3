"""From text to a circuit: tokens, the parser, unrolling, and building."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cirq

from qhw.circuit.ops import require_size
from qhw.core.errors import InputError
from qhw.formats.qasm import vendors
from qhw.formats.qasm.includes import Includes
from qhw.formats.qasm.parser import parse
from qhw.formats.qasm.tokens import Source
from qhw.formats.qasm.unrolling import Unroller


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Nearly all that reading allocates lives on, and searching it for garbage is a third of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_without_collecting()
def read_qasm(text: str, folder: Path) -> tuple[cirq.Circuit, tuple[Path, ...], bool]:
    """The circuit, the files that it includes from `folder`, and whether its qubits are physical."""
    source = Source(text)
    require_size(source.tokens.count(";"))
    version = _version(source.tokens)
    includes = Includes(folder, version)
    unroller = Unroller(includes, first_id=int(vendors.COUNTED_FROM_ONE in text))
    circuit = unroller.circuit(parse(source, version))
    return circuit, tuple(includes.paths), unroller.is_physical


def _version(tokens: list[str]) -> int:
    if tokens[0] == "OPENQASM":
        return 2 if tokens[1].startswith("2") else 3
    words = set(tokens)
    if words.isdisjoint(("OPENQASM", "qreg", "qubit", "gate", "include")) and not any(
        word[0] == "$" and word[1:] for word in words
    ):
        raise InputError("It is neither OpenQASM nor Cirq's JSON.")
    return 3 if words.isdisjoint(('"qelib1.inc"', '"hqslib1.inc"')) else 2
