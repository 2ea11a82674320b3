"""`KernelQSVC`."""

import math
import warnings
from dataclasses import replace
from typing import Any, ClassVar, Literal

import cirq
import numpy as np
from sklearn.svm import SVC

from qhw.core.errors import InputError
from qhw.core.seeds import Seed
from qhw.device import DeviceLike
from qhw.engines import require_result_size
from qhw.noise import Noise
from qhw.qsvm.base import QuantumClassifier, angle_maps, choices
from qhw.qsvm.classical import PENALTIES, affine, best_setting, tuning_rows
from qhw.qsvm.feature_map import Pairs
from qhw.qsvm.kernel import QuantumKernel, named, per_order, with_unit_diagonal
from qhw.simulate import MitigationLike, Request

_BANDWIDTHS = (0.02, 0.03, 0.045, 0.07, 0.1, 0.15, 0.22, 0.33)
_AFFORDABLE_SHOTS = 10_000
_SPREAD_ROWS = 200  # enough to estimate how far the entries spread
_BLOCK_VALUES = 2**24


class ConcentrationWarning(UserWarning):
    """The kernel's entries differ by less than the shots can tell apart."""


class KernelQSVC(QuantumClassifier):
    """A support vector classifier on `QuantumKernel`, for scikit-learn.

    Args:
        qubits: How many principal components of the standardised data to keep.
        bandwidth: The angles are π + bandwidth × components. "auto" chooses it by cross-validation
            on the training data, under the same noise and shots. None takes the features as angles
            unchanged, one qubit each.
        C: The SVM's penalty; "auto" chooses it along with the bandwidth.
        seed: Of the folds and the shots. The other arguments are those of the kernel.

    Attributes:
        bandwidth_, C_: The values in use.
        kernel_matrix_: The training matrix as measured.
        repair_: The relative change, in Frobenius norm, that made it positive semidefinite.
        shots_needed_: The shots at which the entries' spread is three times their shot noise.
    """

    SHAPES: ClassVar = {
        "angle_map_": ("features and 1", "angles"),
        "angles_": ("rows", "angles"),
        "labels_": ("rows",),
        "coef_": ("rows", "pairs"),
        "intercept_": ("pairs",),
    }
    BOTH_ORDERS = (
        "Each pair of a kernel runs in both orders, as two circuits with half its shots each."
    )

    def __init__(
        self,
        device: DeviceLike | None = None,
        shots: int | None = None,
        *,
        qubits: int = 4,
        bandwidth: float | Literal["auto"] | None = "auto",
        C: float | Literal["auto"] = "auto",
        repetitions: int = 2,
        pairs: Pairs = "all",
        feature_map: cirq.AbstractCircuit | None = None,
        mitigation: MitigationLike = None,
        normalise: bool = False,
        noise: Noise | None = None,
        engine: str | None = None,
        seed: int | None = 0,
    ) -> None:
        self.device, self.shots, self.qubits = device, shots, qubits
        self.bandwidth, self.C = bandwidth, C
        self.repetitions, self.pairs, self.feature_map = repetitions, pairs, feature_map
        self.mitigation, self.normalise = mitigation, normalise
        self.noise, self.engine, self.seed = noise, engine, seed

    def kernel(self, seed: Seed = None) -> QuantumKernel:
        """The kernel with this classifier's settings.

        It is symmetric, because coherent errors make the two orders of a pair differ, and an SVM
        trained on one order fails on the other.
        """
        shape = ("repetitions", "pairs") if self.feature_map is None else ("feature_map",)
        names = (*shape, "mitigation", "normalise", "noise", "engine")
        options = {name: getattr(self, name) for name in names}
        kernel: Any = QuantumKernel(self.device, self.shots, symmetric=True, seed=seed, **options)
        if self._saved_gates and self.device is not None:
            return replace(kernel, device=self._target(kernel.circuit(self.angles_.shape[1])))
        return kernel

    def _fitted_circuit(self) -> cirq.FrozenCircuit:
        return self.kernel().circuit(self.angles_.shape[1])

    def _fit(self, X: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> None:
        require_result_size(len(X) ** 2)
        maps = angle_maps(X, self.qubits, self.feature_map, self.bandwidth, _BANDWIDTHS)
        rows = tuning_rows(labels, self.seed)
        tried = {width: affine(X[rows], matrix) for width, matrix in maps.items()}
        self.bandwidth_, self.C_ = self._tuned(tried, labels[rows], rng)
        self.angle_map_, self.labels_ = maps[self.bandwidth_], labels
        self.angles_ = affine(X, self.angle_map_)
        self._measure_again(rng)

    def _measure_again(self, rng: np.random.Generator) -> None:
        self.kernel_matrix_ = self.kernel(rng)(self.angles_)
        self.coef_, self.intercept_, self.repair_ = self._trained(self.kernel_matrix_)
        self.shots_needed_ = self._shots_needed(rng.permutation(self.angles_)[:_SPREAD_ROWS])
        if self.shots_needed_ > (self.shots or _AFFORDABLE_SHOTS):
            warnings.warn(
                f"The kernel has concentrated: telling its entries apart takes about "
                f"{self.shots_needed_:,} shots a pair. Take more shots, or use fewer qubits, fewer "
                "repetitions or a better device.",
                ConcentrationWarning,
                stacklevel=4,
            )

    def _require_circuit(self, sizes: dict[str, int]) -> None:
        self.kernel().map_for(sizes["angles"])
        choices("C", self.C_, ())
        if set(self.labels_.tolist()) != set(range(len(self.classes_))):
            raise InputError("its labels are not those of its classes")

    def _pair_scores(self, X: np.ndarray) -> np.ndarray:
        kernel, angles = (
            self.kernel(np.random.default_rng(self.test_seed_)),
            affine(X, self.angle_map_),
        )
        blocks = np.array_split(angles, math.ceil(len(X) * len(self.angles_) / _BLOCK_VALUES))
        return (
            np.vstack([kernel(rows, self.angles_) @ self.coef_ for rows in blocks])
            + self.intercept_
        )

    def _request(self, X: np.ndarray) -> Request:
        """The training matrix too, since an SVM must be trained on the noise that it will meet."""
        points = np.vstack([self.angles_, affine(X, self.angle_map_)])
        first, second = np.nonzero(self._measured_pairs(len(X)))
        params = named("x", points[first]) | named("y", points[second])
        half = per_order(self.shots)
        return Request(self.kernel().compiled(points.shape[1]), None, params, half, self.mitigation)

    def _scores_from(self, X: np.ndarray, values: np.ndarray) -> np.ndarray:
        measured, count = self._measured_pairs(len(X)), len(self.angles_)
        matrix = np.zeros(measured.shape)
        matrix[measured] = values[:, 0]
        matrix = (matrix + matrix.T) / 2
        if self.normalise:
            matrix = with_unit_diagonal(matrix, matrix.diagonal(), matrix.diagonal())
        coef, intercept, _ = self._trained(matrix[:count, :count])
        return matrix[count:, :count] @ coef + intercept

    def _measured_pairs(self, test_rows: int) -> np.ndarray:
        require_result_size((len(self.angles_) + test_rows) ** 2 * self.angles_.shape[1])
        training = np.arange(len(self.angles_) + test_rows) < len(self.angles_)
        return training | training[:, None] | (np.eye(len(training), dtype=bool) & self.normalise)

    def _trained(self, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """[training rows, pairs of classes] and an intercept for each, and the size of the repair."""
        repaired, negative = self._repaired(matrix)
        coef, intercept = np.zeros((len(matrix), len(self._class_pairs()))), []
        for column, pair in enumerate(self._class_pairs()):
            rows = np.flatnonzero(np.isin(self.labels_, pair))
            part = repaired if len(rows) == len(matrix) else repaired[np.ix_(rows, rows)]
            svc = SVC(kernel="precomputed", C=self.C_).fit(part, self.labels_[rows])
            coef[rows[svc.support_], column] = svc.dual_coef_[0]
            intercept.append(svc.intercept_[0])
        change = np.linalg.norm(repaired - matrix) / np.linalg.norm(matrix) if negative.size else 0
        return _without(coef.T, negative).T, np.array(intercept), float(change)

    def _repaired(self, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The nearest positive semidefinite matrix, and the eigenvectors that it drops."""
        if self.device is None and self.shots is None:
            return matrix, matrix[:, :0]
        values, vectors = np.linalg.eigh(matrix)
        negative = vectors[:, values < 0]
        return _without(matrix, negative), negative

    def _tuned(
        self, angles: dict[float | None, np.ndarray], labels: np.ndarray, rng: np.random.Generator
    ) -> tuple[float | None, float]:
        bandwidths, penalties = list(angles), choices("C", self.C, PENALTIES)
        if len(bandwidths) == len(penalties) == 1:
            return bandwidths[0], penalties[0]

        def repair(matrix: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            repaired, negative = self._repaired(matrix)
            return repaired, _without(rows, negative)

        matrices = map(self.kernel(rng), angles.values())
        at, penalty = best_setting(matrices, labels, penalties, self.seed, repair)
        return bandwidths[at], penalty

    def _shots_needed(self, angles: np.ndarray) -> int:
        exact = replace(self.kernel(0), shots=None, mitigation=None, normalise=False)(angles)
        entries = exact[np.triu_indices(len(exact), 1)]
        if len(entries) < 3 or entries.min() > 1 - 1e-5:  # too few points, or all the same
            return 1
        one_shots_variance = (entries * (1 - entries)).mean()
        return math.ceil(3**2 * one_shots_variance / max(entries.var(), 1e-18))


def _without(rows: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Test rows lose the same directions as the training matrix, so both see one feature space."""
    return rows - rows @ directions @ directions.T
