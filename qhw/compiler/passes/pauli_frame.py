"""A circuit as rotations about Pauli strings, followed by one Clifford gate."""

import itertools
import math
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from qhw.circuit.angles import Angle
from qhw.circuit.cirq_gates import z_rotations
from qhw.circuit.matrices import as_key, dagger, euler_angles, is_diagonal, pauli_word
from qhw.circuit.ops import Gate, PlainGate, Rotation, moved, plain_gates, unitary
from qhw.circuit.two_qubit import from_matrix

Pauli = tuple[int, int, int]
"""(x, z, k) for i^k X^x Z^z, where x and z have a bit for each wire."""

_Images = list[tuple[str, bool]]
"""What X and Z of each qubit become under U† · U: a word, and whether it is negated."""


class PauliFrame:
    """Moves every Clifford gate to the end, which turns the axes of the rotations that it passes.

    Attributes:
        axes, angles: Of the rotations, in order.
        images: For each wire, C† X C and C† Z C for the Clifford gate C at the end.
        entangling: How many two-qubit gates went into C.
    """

    def __init__(self, ops: Iterable[PlainGate], wires: int) -> None:
        self.axes: list[Pauli] = []
        self.angles: list[Angle] = []
        self.images: list[list[Pauli]] = [[(1 << q, 0, 0), (0, 1 << q, 0)] for q in range(wires)]
        self.entangling = 0
        for op in ops:
            self._add(op)

    def _add(self, op: PlainGate) -> None:
        if isinstance(op, Rotation) and not op.angle.is_multiple_of(math.pi / 2):
            self.axes.append(self._image(op.qubits, op.word, False))
            self.angles.append(op.angle)
            return
        matrix = op.matrix if isinstance(op, Gate) else unitary([op], op.qubits)
        images, parts = _understood(as_key(matrix, 12), len(op.qubits))
        for part in moved(parts, op.qubits):
            self._add(part)
        if images:
            found = [self._image(op.qubits, *image) for image in images]
            for at, qubit in enumerate(op.qubits):
                self.images[qubit] = found[2 * at : 2 * at + 2]
            self.entangling += len(op.qubits) == 2

    def _image(self, qubits: tuple[int, ...], word: str, negated: bool) -> Pauli:
        x, z, k = 0, 0, 2 * negated + word.count("Y")  # Y = i X Z
        for qubit, letter in zip(qubits, word, strict=True):
            for factor in _FACTORS[letter]:
                x2, z2, k2 = self.images[qubit][factor]
                x, z, k = x ^ x2, z ^ z2, k + k2 + 2 * (z & x2).bit_count()
        return x, z, k % 4


_FACTORS = {"I": (), "X": (0,), "Z": (1,), "Y": (0, 1)}


@lru_cache(maxsize=2**12)
def _understood(data: bytes, qubits: int) -> tuple[_Images, list[PlainGate]]:
    """A Clifford gate's images, or else the rotations and simpler gates that it is made of."""
    matrix = np.frombuffer(data, dtype=complex).reshape(2**qubits, -1)
    words = ["".join(letters) for letters in itertools.product("IXYZ", repeat=qubits)]
    paulis, images = np.array([pauli_word(word) for word in words]), []
    for qubit, letter in itertools.product(range(qubits), "XZ"):
        turned = dagger(matrix) @ pauli_word(("I" * qubit + letter).ljust(qubits, "I")) @ matrix
        weights = (paulis.conj() * turned).sum(axis=(1, 2)).real
        if np.count_nonzero(np.abs(weights) > 1e-8) > 1:
            return [], _parts(matrix)
        largest = int(np.abs(weights).argmax())
        images.append((words[largest], bool(weights[largest] < 0)))
    return images, []


def _parts(matrix: np.ndarray) -> list[PlainGate]:
    if len(matrix) == 2:
        turns = zip("ZXZ", euler_angles(matrix), strict=True)
        return [Rotation((0,), axis, _snapped(angle)) for axis, angle in turns if angle]
    if is_diagonal(matrix, 1e-12):
        turns_ = z_rotations((0, 1), np.angle(np.diag(matrix)), Angle(1.0))
        return [op for op in turns_ if op.qubits]
    return plain_gates(from_matrix(matrix))


def _snapped(angle: float) -> Angle:
    """Exactly a quarter turn if nearly, so that taking a gate apart comes to an end."""
    nearest = round(angle / (math.pi / 2)) * math.pi / 2
    return Angle(nearest if abs(angle - nearest) < 1e-8 else angle)
