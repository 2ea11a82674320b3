"""The small matrices that gates are made of. Qubits are big-endian, as in Cirq."""

import cmath
import math
from collections.abc import Sequence
from functools import lru_cache, reduce

import numpy as np

I2 = np.eye(2, dtype=complex)
X = np.array([[0, 1], [1, 0]], dtype=complex)
Y = np.array([[0, -1j], [1j, 0]])
Z = np.diag([1, -1]).astype(complex)
H = (X + Z) / math.sqrt(2)
PAULIS = {"I": I2, "X": X, "Y": Y, "Z": Z}
WALSH = np.array([[1.0, 1.0], [1.0, -1.0]])

CZ = np.diag([1, 1, 1, -1]).astype(complex)
CNOT = np.eye(4, dtype=complex)[[0, 1, 3, 2]]
SWAP = np.eye(4, dtype=complex)[[0, 2, 1, 3]]
TOFFOLI = np.eye(8, dtype=complex)[[0, 1, 2, 3, 4, 5, 7, 6]]

TOLERANCE = 3e-8
"""Entries below this count as zero. Decompositions leave the square root of rounding error."""


def kron(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """`np.kron` of the last two axes, with any leading axes broadcast."""
    product = a[..., :, None, :, None] * b[..., None, :, None, :]
    return product.reshape(*product.shape[:-4], a.shape[-2] * b.shape[-2], -1)


@lru_cache(maxsize=512)
def pauli_word(word: str) -> np.ndarray:
    return reduce(kron, (PAULIS[letter] for letter in word), np.ones((1, 1), dtype=complex))


def rotation(word: str, angle: float | np.ndarray) -> np.ndarray:
    """exp(−i angle P / 2); an array of angles gives a stack of matrices."""
    half = angle[..., None, None] / 2 if isinstance(angle, np.ndarray) else angle / 2
    return np.cos(half) * pauli_word("I" * len(word)) - 1j * np.sin(half) * pauli_word(word)


def dagger(matrix: np.ndarray) -> np.ndarray:
    return matrix.conj().swapaxes(-1, -2)


def widen(matrix: np.ndarray, on: Sequence[int], wires: Sequence[int]) -> np.ndarray:
    """A matrix (or a stack) that acts on the wires `on`, as one on all of `wires`, in that order.

    A wire has two levels for a unitary and four for a channel.
    """
    if tuple(on) == tuple(wires):
        return matrix
    places, kept = _widening(matrix.shape[-1], tuple(map(wires.index, on)), len(wires))
    return matrix.reshape(*matrix.shape[:-2], -1).take(places, axis=-1) * kept


@lru_cache(maxsize=128)
def _widening(size: int, on: tuple[int, ...], wires: int) -> tuple[np.ndarray, np.ndarray]:
    """For each entry of the wide matrix, its place in the narrow one, and 1 unless it is zero."""
    levels = round(size ** (1 / len(on))) if on else 2
    order = [*on, *(wire for wire in range(wires) if wire not in on)]
    index = np.arange(levels**wires).reshape((levels,) * wires).transpose(np.argsort(order)).ravel()
    inner, rest = np.divmod(index, len(index) // size)
    return inner[:, None] * size + inner, 1.0 * (rest[:, None] == rest)


def equal_up_to_phase(a: np.ndarray, b: np.ndarray) -> bool:
    if a.shape != b.shape:
        return False
    overlap = np.vdot(a, b)
    return bool(abs(overlap) > 0.5 and np.abs(a * (overlap / abs(overlap)) - b).max() < 1e-7)


def as_key(matrix: np.ndarray, digits: int) -> bytes:
    """Rounded, and without −0.0, so that matrices that differ only by rounding share a key."""
    return (matrix.round(digits) + 0.0).tobytes()


def is_diagonal(matrix: np.ndarray, tolerance: float = TOLERANCE) -> bool:
    return bool(np.abs(matrix - np.diag(np.diag(matrix))).max() < tolerance)


def flips(matrix: np.ndarray) -> bool | None:
    """False for a diagonal one-qubit gate, True for an antidiagonal one, None for any other."""
    if abs(matrix.item(1)) < TOLERANCE:
        return False
    return True if abs(matrix.item(0)) < TOLERANCE else None


def frame(z_axis: np.ndarray, x_axis: np.ndarray | None = None) -> np.ndarray:
    """A unitary V with V† Z V = z_axis and, if given, V† X V = x_axis."""
    projector = I2 + z_axis
    up = projector[:, int(z_axis[0, 0].real < -0.5)]
    up = up / np.linalg.norm(up)
    down = np.array([-up[1].conjugate(), up[0].conjugate()]) if x_axis is None else x_axis @ up
    return np.array([up, down]).conj()


TO_Z = {"X": H, "Y": rotation("X", math.pi / 2), "Z": I2}
"""For each Pauli P, a V with V† Z V = P."""


def euler_angles(matrix: np.ndarray) -> tuple[float, float, float]:
    """(a, θ, b), with θ in [0, π], such that the gate is Rz(a), then Rx(θ), then Rz(b)."""
    m00, m01, m10, m11 = matrix.ravel().tolist()
    if abs(m10) < TOLERANCE:
        return 0.0, 0.0, cmath.phase(m11 / m00)
    if abs(m00) < TOLERANCE:
        return 0.0, math.pi, cmath.phase(m10 / m01)
    # Each phase comes from its own entry, so a tiny entry's rounding cannot spoil the other.
    root = cmath.sqrt(m00 * m11 - m01 * m10)
    mean, half_gap = cmath.phase(m11 / root), cmath.phase(1j * m10 / root)
    return mean - half_gap, 2 * math.atan2(abs(m10), abs(m00)), mean + half_gap


def on_each_bit(values: np.ndarray, maps: Sequence[np.ndarray]) -> np.ndarray:
    """Applies a 2×2 matrix to each bit of the last axis's index, the first to the highest bit."""
    shape, inner = values.shape, 1
    for stop in range(len(maps), 0, -4):
        group = reduce(kron, maps[max(0, stop - 4) : stop]).astype(values.dtype)
        if inner == 1:
            values = values.reshape(-1, len(group)) @ group.T
        else:
            values = group @ values.reshape(-1, len(group), inner)
        inner *= len(group)
    return values.reshape(shape)


def walsh(values: np.ndarray) -> np.ndarray:
    """Σ_j (−1)^popcount(j & k) values[j] along the last axis: from bits to Z strings, or back."""
    return on_each_bit(values, [WALSH] * (values.shape[-1].bit_length() - 1))
