"""Finding a circuit's bits among the columns of a vendor's result."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import cirq
import numpy as np

from qhw.circuit.bit_order import noted_registers
from qhw.circuit.ops import Record
from qhw.compiler import Compiled
from qhw.core.errors import InputError
from qhw.formats import Shots

Masks = Mapping[str, str]
"""Registers in order. A 1 is a bit of the result, a 0 is never written, and an x only conditions."""

_INDEX = re.compile(r"\[\d+\]$")
_PYTKET_SCRATCH = "tk_SCRATCH_BIT"
_MOST_MISREAD = 0.25  # an idle qubit that reads 1 more often than this was not idle


class Numbering(NamedTuple):
    """The number of the qubit behind each bit of the result, and of all that the circuit uses."""

    measured: tuple[int, ...]
    used: frozenset[int]


@dataclass(frozen=True)
class Layout:
    """The ways in which a circuit's result can have been written down.

    Attributes:
        forms: Its registers as its source declares them, as Cirq's keys, and as qhw exports them.
        numberings: Its qubits on the chip and, if the user gave a logical circuit, in that.
    """

    width: int
    forms: tuple[Masks, ...]
    numberings: tuple[Numbering, ...]
    is_dynamic: bool

    @staticmethod
    def of(compiled: Compiled, source: cirq.AbstractCircuit | None = None) -> "Layout":
        """`source` is the circuit that the user gave, if that was no `Compiled`."""
        width, written = len(compiled.measured), source or compiled.given
        keys = {read.key: "1" * len(read.qubits) for read in compiled.measurements}
        recorded = {bit for op in compiled.ops if isinstance(op, Record) for bit in op.bits}
        forms = [
            noted_registers(written) if written else {},
            _joined(keys),
            keys,
            {"c": "1" * width, "mid": "x" * len(recorded - set(compiled.recorded))},
            {f"c{bit}": "1" for bit in range(width)},
            {f"m_{key}": mask for key, mask in keys.items()},  # as Cirq writes OpenQASM
        ]
        numberings = [Numbering(compiled.measured, frozenset(compiled.touched))]
        numbers = [qubit.x for qubit in compiled.qubits if isinstance(qubit, cirq.LineQubit)]
        if source and not compiled.given and len(numbers) == len(compiled.qubits):
            read = tuple(numbers[qubit] for one in compiled.measurements for qubit in one.qubits)
            numberings.append(Numbering(read or tuple(numbers), frozenset(numbers)))
        fitting = (form for form in forms if "".join(form.values()).count("1") == width)
        return Layout(width, tuple(fitting), tuple(numberings), compiled.is_dynamic)

    @property
    def lengths(self) -> list[int]:
        """Those that a string of all its classical bits may have."""
        return list(dict.fromkeys(sum(map(len, form.values())) for form in self.forms))

    def bits(self, shots: Shots, name: str) -> np.ndarray:
        """[outcomes, width], the first measured bit first."""
        if shots.qubits is not None:
            return self._by_qubit(shots, name)
        if shots.registers is not None:
            return self._by_register(shots.bits, shots.registers, name)
        return self._as_declared(shots.bits, shots.is_open_ended, name)

    def _as_declared(self, bits: np.ndarray, is_open_ended: bool, name: str) -> np.ndarray:
        for form in self.forms:
            mask = "".join(form.values())
            if len(mask) == bits.shape[1] or (is_open_ended and len(mask) > bits.shape[1]):
                return _masked(bits, mask, name)
        raise InputError(f"{name} measures {self.width} bits, and its result has {bits.shape[1]}.")

    def _by_register(self, bits: np.ndarray, sizes: Mapping[str, int], name: str) -> np.ndarray:
        for form in self.forms:
            known = {key: size or len(form.get(key, "")) for key, size in sizes.items()}
            if sum(known.values()) != bits.shape[1] or not self._agrees(form, known):
                continue
            parts = np.split(bits, np.cumsum(list(known.values()))[:-1], axis=1)
            found = dict(zip(known, parts, strict=True))
            return np.hstack([_masked(found[key], form[key], name) for key in form if key in found])
        own = {key: len(mask) for key, mask in self.forms[0].items() if mask}
        if len(sizes) == 1 and bits.shape[1] in self.lengths and len(own) == 1:
            return self._as_declared(bits, False, name)  # a lone key may have any name
        raise InputError(
            f"{name} has the measurement keys and widths {own}, but the result {dict(sizes)}."
        )

    def _agrees(self, form: Masks, sizes: Mapping[str, int]) -> bool:
        """A register may lack bits at its end that are never written."""
        foreign = [key for key in sizes if key not in form and not key.startswith(_PYTKET_SCRATCH)]
        return (self.is_dynamic or not foreign) and all(
            mask.rfind("1") < sizes.get(key, 0) <= len(mask) for key, mask in form.items()
        )

    def _by_qubit(self, shots: Shots, name: str) -> np.ndarray:
        found = [_selected(shots, numbering) for numbering in self.numberings]
        fitting = [bits for bits in found if bits is not None]
        own = list(self.numberings[0].measured)
        if not fitting:
            theirs = "other qubits that read 1" if shots.is_open_ended else list(shots.qubits or ())
            raise InputError(
                f"{name} measures the qubits {own}, and {shots.origin} has {theirs}. Give the "
                "circuit as it ran, with each qubit measured once."
            )
        if not np.array_equal(fitting[0], fitting[-1]):
            raise InputError(
                f"{shots.origin} may number the qubits as the circuit does, or as the chip's {own} "
                "that qhw compiles it to. Give the native circuit that ran."
            )
        return fitting[0]


def _joined(keys: Masks) -> Masks:
    """A dynamic circuit has a key for each bit, such as c[0]."""
    runs = groupby(keys, lambda key: _INDEX.sub("", key))
    return {name: "".join(keys[key] for key in run) for name, run in runs}


def _masked(bits: np.ndarray, mask: str, name: str) -> np.ndarray:
    if len(mask) > bits.shape[1]:
        bits = np.pad(bits, ((0, 0), (0, len(mask) - bits.shape[1])))
    if "0" not in mask and "x" not in mask:
        return bits
    marks = np.array(list(mask))
    if bits[:, marks == "0"].any():
        raise InputError(
            f"{name} has a 1 in a classical bit that it never writes. The bit order is wrong, or "
            "the counts are of another circuit."
        )
    return bits[:, marks == "1"]


def _selected(shots: Shots, numbering: Numbering) -> np.ndarray | None:
    """None if the result cannot be of a circuit on those qubits."""
    column = {qubit: at for at, qubit in enumerate(shots.qubits or ())}
    wanted = set(numbering.measured)
    if len(wanted) < len(numbering.measured) or not (shots.is_open_ended or wanted <= {*column}):
        return None
    idle = shots.bits[:, [at for qubit, at in column.items() if qubit not in numbering.used]]
    if (shots.weights @ idle > _MOST_MISREAD * shots.weights.sum()).any():
        return None
    with_zero = np.pad(shots.bits, ((0, 0), (0, 1)))
    return with_zero[:, [column.get(qubit, -1) for qubit in numbering.measured]]
