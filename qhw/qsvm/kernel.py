"""The kernel K(x, y) = |⟨φ(x)|φ(y)⟩|², as a chip would estimate it."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import lru_cache
from typing import Any

import cirq
import numpy as np

from qhw.circuit.snapshots import Content, content_of
from qhw.compiler import Compiled, compiled_once
from qhw.core import limits
from qhw.core.errors import InputError, require_count
from qhw.core.seeds import Seed, random_generator
from qhw.device import DeviceLike, load_device
from qhw.engines import require_result_size, state_overlaps
from qhw.formats import CircuitLike
from qhw.noise import Noise
from qhw.qsvm.feature_map import (
    Pairs,
    feature_names,
    overlap_circuit,
    own_map,
    qubit_pairs,
    renamed,
    zz_feature_map,
)
from qhw.qsvm.row_shots import RowShots
from qhw.simulate import MitigationLike, all_zeros, as_measured, mitigations_of, probabilities

_DIAGONAL_ROWS = 128


@dataclass(frozen=True, eq=False)
class QuantumKernel:
    """The chance of reading all zeros after the feature map for x and the inverse map for y.

    Call it for a matrix, or give it to `sklearn.svm.SVC(kernel=...)`. Features are angles and are
    not scaled. On a device the matrix is neither symmetric nor positive semidefinite, and K(x, x)
    is below 1.

    Attributes:
        device: Or a `Compiled` of this kernel's `circuit`, whose gates then run unchanged.
        shots: For each pair. By default the probabilities are exact.
        repetitions, pairs: Of the ZZ feature map, which has one qubit for each feature.
        feature_map: A circuit to use instead. Its symbols, in natural order, are the features.
        normalise: Divide by the root of the measured K(x, x) K(y, y).
        symmetric: Run each pair in both orders, with half the shots each.
        split: Keep a barrier between the two maps, which lets N + M simulations stand for N × M
            circuits. Without it the middle layers merge, and each pair is simulated.
        trajectories: How many to average where the circuit is too wide for exact noise, or for
            the engine "qsim-trajectories".
        noise, mitigation, engine, seed: As in `qhw.probabilities`.
    """

    device: DeviceLike | Compiled | None = None
    shots: int | None = None
    _: KW_ONLY
    repetitions: int = 2
    pairs: Pairs = "all"
    feature_map: CircuitLike | None = None
    mitigation: MitigationLike = None
    normalise: bool = False
    symmetric: bool = False
    split: bool = True
    trajectories: int = 500
    noise: Noise | None = None
    engine: str | None = None
    seed: Seed = None

    def __post_init__(self) -> None:
        require_one_map(self)
        averages = self.device is not None and self.split
        if self.trajectories != QuantumKernel.trajectories and not averages:
            raise InputError("trajectories= is for a kernel with a device, and with split=True.")

    def __call__(self, X: np.ndarray, Y: np.ndarray | None = None) -> np.ndarray:
        """The matrix [rows of X, rows of Y]; Y defaults to X."""
        first, second = checked_sides(X, Y)
        shots = None if self.shots is None else require_count("shots", self.shots, limits.SHOTS)
        rng = random_generator(self.seed)
        if self.symmetric and (self.device is not None or shots):
            half = per_order(shots)
            matrix = self._measured(first, second, half, rng)
            back = rng.transposed() if isinstance(rng, RowShots) else rng
            matrix += (
                matrix if second is first else self._measured(second, first, half, back)
            ).T.copy()
            matrix /= 2
        else:
            matrix = self._measured(first, second, shots, rng)
        if not self.normalise:
            return matrix
        if second is first:
            return with_unit_diagonal(matrix, matrix.diagonal(), matrix.diagonal())
        if not isinstance(rng, RowShots):
            return with_unit_diagonal(matrix, self.diagonal(first, rng), self.diagonal(second, rng))
        own = [self.diagonal(x[None], stream) for x, stream in zip(first, rng.streams, strict=True)]
        return with_unit_diagonal(matrix, np.concatenate(own), self.diagonal(second, rng.shared()))

    def diagonal(self, X: np.ndarray, seed: Seed = None) -> np.ndarray:
        """K(x, x) as measured, before normalising."""
        plain = replace(self, normalise=False, symmetric=False, seed=random_generator(seed))
        step = _DIAGONAL_ROWS if self.split else 1
        return np.concatenate(
            [plain(X[at : at + step]).diagonal() for at in range(0, len(X), step)]
        )

    def map_for(self, features: int) -> cirq.FrozenCircuit:
        """The feature map, with the symbols x0, x1, ..."""
        if self.feature_map is None:
            return _zz_map(features, self.repetitions, tuple(qubit_pairs(self.pairs, features)))
        circuit, count = _own_map(content_of(own_map(self.feature_map)))
        if count != features:
            raise InputError(
                f"The feature map has {count} symbols, and the data {features} features."
            )
        return circuit

    def circuit(self, features: int) -> cirq.FrozenCircuit:
        """What runs for each pair, with the symbols x0, ... and y0, ..."""
        return _overlap(self.map_for(features), self.split)

    def compiled(self, features: int) -> Compiled:
        """That circuit on the device."""
        if self.device is None:
            raise InputError("This kernel has no device to compile for.")
        circuit = self.circuit(features)
        if not isinstance(self.device, Compiled):
            return compiled_once(circuit, load_device(self.device), False)
        if set(self.device.qubits) != circuit.all_qubits():
            raise InputError(f"The compiled circuit is not that of {features} features.")
        return self.device

    def _measured(
        self, first: np.ndarray, second: np.ndarray, shots: int | None, rng: np.random.Generator
    ) -> np.ndarray:
        xs, features = named("x", first), first.shape[1]
        if self.device is None:
            if self.noise is not None or mitigations_of(self.mitigation, None):
                raise InputError(
                    "noise= and mitigation= act on a device's noise. Give device= too."
                )
            others = None if second is first else named("x", second)
            return as_measured(
                state_overlaps(self.map_for(features), xs, others, self.engine), shots, rng
            )
        compiled = self.compiled(features)
        ys = named("y", second)
        options: dict[str, Any] = {"noise": self.noise, "mitigation": self.mitigation}
        options |= {"shots": shots, "engine": self.engine}
        if self.split:
            trajectories = require_count("trajectories", self.trajectories)
            return all_zeros(compiled, xs, ys, trajectories=trajectories, rng=rng, **options)
        rows = (probabilities(compiled, named("x", x) | ys, seed=rng, **options) for x in first)
        return np.array([row.value[:, 0] for row in rows])


def per_order(shots: int | None) -> int | None:
    """A symmetric kernel runs each pair in both orders, with half of its shots each, rounded up."""
    return shots and (shots + 1) // 2


def named(letter: str, values: np.ndarray) -> dict[str, np.ndarray]:
    """The last axis as the symbols x0, x1, ... for the letter x."""
    return {f"{letter}{k}": column for k, column in enumerate(values.T)}


def with_unit_diagonal(matrix: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    if min(rows.min(), columns.min()) <= 0:
        raise InputError(
            "A measured K(x, x) is not above 0, so it cannot normalise. Take more shots."
        )
    return matrix / np.sqrt(rows[:, None] * columns)


@lru_cache(maxsize=16)
def _zz_map(
    qubits: int, repetitions: int, pairs: tuple[tuple[int, ...], ...]
) -> cirq.FrozenCircuit:
    return zz_feature_map(qubits, repetitions, pairs).freeze()


@lru_cache(maxsize=16)
def _own_map(own: Content) -> tuple[cirq.FrozenCircuit, int]:
    return renamed(own.circuit, "x").freeze(), len(feature_names(own.circuit))


@lru_cache(maxsize=16)
def _overlap(feature_map: cirq.FrozenCircuit, split: bool) -> cirq.FrozenCircuit:
    return overlap_circuit(feature_map, split=split).freeze()


def require_one_map(kernel: Any) -> None:
    """Refuses a kernel that has a map of its own, and other than its class's shape of the ZZ map."""
    usual = type(kernel)
    has_usual_pairs = isinstance(kernel.pairs, str) and kernel.pairs == usual.pairs
    has_usual_shape = has_usual_pairs and kernel.repetitions == usual.repetitions
    if kernel.feature_map is not None and not has_usual_shape:
        raise InputError("repetitions= and pairs= shape the ZZ map, which feature_map= replaces.")


def checked_sides(X: np.ndarray, Y: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The points of a matrix's rows and of its columns; the same array twice if Y is X or None."""
    first = checked_angles(X, "X")
    second = first if Y is None or Y is X else checked_angles(Y, "Y")
    if second.shape[1] != first.shape[1]:
        raise InputError(f"X has {first.shape[1]} features and Y has {second.shape[1]}.")
    require_result_size(len(first) * len(second))
    return first, second


def checked_angles(data: np.ndarray, name: str) -> np.ndarray:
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
