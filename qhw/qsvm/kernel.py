"""The kernel K(x, y) = |⟨φ(x)|φ(y)⟩|², as a chip would estimate it."""

from dataclasses import KW_ONLY, dataclass
from functools import lru_cache

import cirq
import numpy as np
import sympy

from qhw.compiler import Compiled, barrier, compile
from qhw.core import limits
from qhw.core.errors import InputError, require_count
from qhw.device import Device, DeviceLike, load_device
from qhw.noise import Noise
from qhw.qsvm.feature_map import zz_feature_map
from qhw.simulate.api import Seed, random_generator
from qhw.simulate.overlap import state_overlaps, zero_probabilities

_feature_map = lru_cache(maxsize=16)(zz_feature_map)


@dataclass(frozen=True)
class QuantumKernel:
    """The chance of reading all zeros after the feature map for x and the inverse map for y.

    Features are angles and are not scaled; there is one qubit for each. On a device the matrix is
    neither symmetric nor positive semidefinite, and K(x, x) is below 1.

    Attributes:
        shots: For each pair. By default the probabilities are exact.
        repetitions: Of the ZZ feature map.
        symmetric: Run each pair in either order at random from shot to shot, which averages
            K(x, y) and K(y, x). Without Y, each pair is then measured only once.
        noise, engine, seed: As in `qhw.probabilities`.
    """

    device: DeviceLike | None = None
    shots: int | None = None
    _: KW_ONLY
    repetitions: int = 2
    symmetric: bool = False
    noise: Noise | None = None
    engine: str | None = None
    seed: Seed = None

    def __call__(self, X: np.ndarray, Y: np.ndarray | None = None) -> np.ndarray:
        """The matrix [rows of X, rows of Y]; Y defaults to X."""
        shots = None if self.shots is None else require_count("shots", self.shots, limits.SHOTS)
        first = _angles(X, "X")
        second = None if Y is None else _angles(Y, "Y")
        if second is not None and second.shape[1] != first.shape[1]:
            raise InputError(f"X has {first.shape[1]} features and Y has {second.shape[1]}.")
        matrix = self._exact(first, second)
        if self.symmetric and self.device is not None:
            matrix = (matrix + (matrix if second is None else self._exact(second, first)).T) / 2
        if shots is None:
            return matrix
        matrix = random_generator(self.seed).binomial(shots, matrix) / shots
        return np.triu(matrix) + np.triu(matrix, 1).T if self.symmetric and Y is None else matrix

    def _exact(self, first: np.ndarray, second: np.ndarray | None) -> np.ndarray:
        qubits, xs = first.shape[1], _named("x", first)
        if self.device is not None:
            ys = _named("y", first if second is None else second)
            return zero_probabilities(self.compiled(qubits), xs, ys, self.noise, self.engine)
        if self.noise is not None:
            raise InputError("noise= changes a device's noise. Give device= too.")
        others = None if second is None else _named("x", second)
        return state_overlaps(_feature_map(qubits, self.repetitions), xs, others, self.engine)

    def compiled(self, qubits: int) -> Compiled:
        """The circuit that the device runs for each pair, with the symbols x0, ... and y0, ...

        A barrier stands between its halves, so each half is the same whatever the other's point.
        """
        if self.device is None:
            raise InputError("This kernel has no device to compile for.")
        return _compiled(qubits, self.repetitions, load_device(self.device))


def overlap_circuit(qubits: int, repetitions: int = 2) -> cirq.Circuit:
    """The feature map for x, a barrier, the inverse map for y, and a measurement of all qubits."""
    forward = _feature_map(qubits, repetitions)
    renamed = {f"x{k}": sympy.Symbol(f"y{k}") for k in range(qubits)}
    backward = cirq.resolve_parameters(cirq.inverse(forward), renamed)
    line = sorted(forward.all_qubits())
    return forward + barrier(*line) + backward + cirq.measure(*line, key="m")


@lru_cache(maxsize=16)
def _compiled(qubits: int, repetitions: int, device: Device) -> Compiled:
    return compile(overlap_circuit(qubits, repetitions), device)


def _angles(data: np.ndarray, name: str) -> np.ndarray:
    try:
        array = np.asarray(data, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold only numbers: {error}.") from error
    if array.ndim != 2 or not array.size:
        raise InputError(f"{name} must be [rows, features], not of shape {array.shape}.")
    if not np.isfinite(array).all():
        row, column = np.argwhere(~np.isfinite(array))[0]
        raise InputError(
            f"{name}[{row}, {column}] is {array[row, column]}. Fill it in or drop the row."
        )
    return array


def _named(letter: str, angles: np.ndarray) -> dict[str, np.ndarray]:
    return {f"{letter}{k}": column for k, column in enumerate(angles.T)}
