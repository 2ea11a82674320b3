"""qsim's own binding, without the Cirq objects that qsimcirq builds for every gate.

The binding is undocumented. pyproject.toml bounds its version, and the tests check it.
Here, bit k of a state's index is qsim's qubit k, and a matrix lists its highest bit first.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from qsimcirq import qsim

from qhw.core import limits
from qhw.core.threads import openmp_cores

MatrixOn = tuple[Sequence[int], np.ndarray]
"""Bits and a matrix on them, which need not be unitary. In a `NoisyCircuit`, a stack is a channel."""


_THREADS_FROM_BITS = 17


def work_on(bits: int) -> float:
    """The entries that each of two cores goes through for one gate."""
    return 2.0 ** min(bits, limits.STATE_BITS) / (2 if bits >= _THREADS_FROM_BITS else 1)


def bytes_for(bits: int) -> float:
    """A vector, the one that it starts from, and its probabilities."""
    return 20 * 2.0 ** min(bits, limits.STATE_BITS)


def evolve(bits: int, gates: Iterable[MatrixOn], initial: np.ndarray | None = None) -> np.ndarray:
    """The complex64 vector after the gates, from `initial` or from |0...0⟩."""
    circuit = qsim.Circuit()
    circuit.num_qubits = bits
    for time, (on, matrix) in enumerate(gates):
        qsim.add_matrix_gate(time, on, _floats(matrix), circuit)
    start = 0 if initial is None else initial.view(np.float32)
    return qsim.qsim_simulate_fullstate(_options(circuit, bits), start).view(np.complex64)


class NoisyCircuit:
    """A noisy circuit, translated once and run once for each seed.

    Args:
        measure: If given, the bits that `outcome` reads; without it, use `state`.
    """

    def __init__(self, bits: int, gates: Iterable[MatrixOn], measure: Sequence[int] = ()) -> None:
        circuit = qsim.NoisyCircuit()
        circuit.num_qubits = bits
        time = 0
        for time, (on, matrix) in enumerate(gates):
            if matrix.ndim == 2:
                qsim.add_matrix_gate_channel(time, on, _floats(matrix), circuit)
            else:
                qsim.add_channel(time, on, _branches(matrix), circuit)
        if measure:
            qsim.add_gate_channel(qsim.kMeasurement, time + 1, measure, {}, circuit)
        self._options = _options(circuit, bits)

    def state(self, seed: int) -> np.ndarray:
        """The final state of one trajectory, not always normalised."""
        self._options["s"] = seed
        return qsim.qtrajectory_simulate_fullstate(self._options, 0).view(np.complex64)

    def outcome(self, seed: int) -> list[int]:
        self._options["s"] = seed
        return qsim.qtrajectory_sample(self._options)


def _branches(kraus: np.ndarray) -> list[tuple[float, list[float], bool]]:
    """For each operator, the least probability it can have and whether it is a scaled unitary.

    qsim looks at the state only when its draw falls outside those least probabilities.
    """
    values = np.linalg.svd(kraus, compute_uv=False)
    branches = []
    for operator, most, least in zip(kraus, values[:, 0], values[:, -1], strict=True):
        if most > 0:
            unitary = bool(most - least < 1e-9 * most)
            branches.append((least**2, _floats(operator / most if unitary else operator), unitary))
    return branches


def _floats(matrix: np.ndarray) -> list[float]:
    return np.ascontiguousarray(matrix, dtype=complex).view(float).ravel().tolist()


def _options(circuit: Any, bits: int) -> dict[str, Any]:
    return {
        "c": circuit,
        "t": openmp_cores() if bits >= _THREADS_FROM_BITS else 1,
        "f": 4 if bits >= 18 else 3 if bits >= 11 else 2,  # the widest fused gate
        "z": False,  # flushing denormals would stay on for NumPy too
        "s": 0,
        "r": 1,
        "v": 0,
        "g": False,
        "gmode": 0,
        "gsst": 512,
        "gdb": 16,
    }
