"""The matrices of a program's steps, in the forms that engines need."""

import itertools
import math
from functools import cache, lru_cache

import cirq
import numpy as np

from qhw.circuit.matrices import Z, dagger, pauli_word
from qhw.circuit.ops import Channel, Gate
from qhw.device import Qubit, decay_exponents
from qhw.noise.instructions import Depolarize, Relax

PREPARE = np.zeros((4, 4))
"""Takes a wire whose only component is the first to |0⟩⟨0| = (I + Z) / 2."""
PREPARE[[0, 3], 0] = 1


def depolarising(on: tuple[int, ...], decay: float) -> list[Depolarize]:
    """The channel that multiplies every Pauli's expectation by `decay`; none for 1."""
    return [Depolarize.losing(on, 1 - decay)] if decay < 1 else []


def relaxation(qubit: Qubit, duration_ns: float) -> list[Relax]:
    """By its T1 and T2; none if it has neither."""
    population, coherence = decay_exponents(qubit, duration_ns)
    return [Relax((qubit.id,), population, coherence)] if coherence else []


@lru_cache(maxsize=2**12)
def fsim(theta: float, phi: float) -> np.ndarray:
    return cirq.unitary(cirq.FSimGate(theta, phi))


def transfer_matrix(op: Gate | Depolarize | Relax | Channel) -> np.ndarray:
    """The Pauli transfer matrix of a step with no angle: its action on ⟨I⟩, ⟨X⟩, ⟨Y⟩ and ⟨Z⟩."""
    if isinstance(op, Depolarize):
        size = 4 ** len(op.qubits)
        matrix = np.eye(size) * (1 - op.pauli_error * size / (size - 1))
        matrix[0, 0] = 1
        return matrix
    if isinstance(op, Relax):
        kept, coherence = math.exp(-op.population), math.exp(-op.coherence)
        return np.array(
            [[1, 0, 0, 0], [0, coherence, 0, 0], [0, 0, coherence, 0], [1 - kept, 0, 0, kept]]
        )
    data = op.matrix.tobytes() if isinstance(op, Gate) else np.array(op.kraus).tobytes()
    return _from_kraus(data, len(op.qubits))


@cache
def turn_transfer(word: str) -> np.ndarray:
    """A, B and C such that a rotation by θ has the transfer matrix A + B cos θ + C sin θ."""
    identity, pauli = pauli_word("I" * len(word)), pauli_word(word)
    none, quarter, half = (
        _from_kraus(unitary.tobytes(), len(word))
        for unitary in (identity, (identity - 1j * pauli) / math.sqrt(2), pauli)
    )
    return np.array([(none + half) / 2, (none - half) / 2, quarter - (none + half) / 2]).round()


@cache
def fade_transfer(qubits: int) -> np.ndarray:
    """A, B and C such that depolarising with a loss of sin φ is A + B cos φ + C sin φ."""
    identity = np.eye(4**qubits)
    return np.array([identity, 0 * identity, np.diag(identity[0]) - identity])


def kraus_operators(op: Depolarize | Relax | Channel) -> list[np.ndarray]:
    if isinstance(op, Channel):
        return list(op.kraus)
    if isinstance(op, Depolarize):
        identity, *paulis = _paulis(len(op.qubits))
        each = math.sqrt(op.pauli_error / len(paulis))
        return [math.sqrt(1 - op.pauli_error) * identity, *(each * pauli for pauli in paulis)]
    decay, flip = damping(op)
    keep = np.diag([1, math.sqrt(1 - decay)]).astype(complex)
    fall = np.array([[0, math.sqrt(decay)], [0, 0]], dtype=complex)
    return [math.sqrt(1 - flip) * keep, fall, math.sqrt(flip) * Z @ keep]


def damping(op: Relax) -> tuple[float, float]:
    """Relaxation as amplitude damping and then a phase flip: the probability of each."""
    return -math.expm1(-op.population), max(0.0, -math.expm1(op.population / 2 - op.coherence) / 2)


@cache
def _paulis(qubits: int) -> np.ndarray:
    return np.array([pauli_word("".join(w)) for w in itertools.product("IXYZ", repeat=qubits)])


@lru_cache(maxsize=2**12)
def _from_kraus(data: bytes, qubits: int) -> np.ndarray:
    paulis = _paulis(qubits)
    kraus = np.frombuffer(data, dtype=complex).reshape(-1, 1, 2**qubits, 2**qubits)
    images = (kraus @ paulis @ dagger(kraus)).sum(axis=0).reshape(len(paulis), -1)
    return (paulis.reshape(len(paulis), -1).conj() @ images.T).real / 2**qubits
