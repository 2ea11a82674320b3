"""`KernelQSVC`."""

import math
from typing import Literal

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.svm import SVC
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from qhw.core.errors import InputError, require_count
from qhw.device import DeviceLike
from qhw.noise import Noise
from qhw.qsvm.classical import PENALTIES, Reducer, folds
from qhw.qsvm.kernel import QuantumKernel

_BANDWIDTHS = (0.02, 0.03, 0.045, 0.07, 0.1, 0.15, 0.22, 0.33)


class KernelQSVC(ClassifierMixin, BaseEstimator):
    """A support vector classifier on `QuantumKernel`, for scikit-learn.

    Args:
        device, shots, repetitions, noise, engine: Those of the kernel.
        qubits: How many principal components of the standardised data to keep.
        bandwidth: The angles are π + bandwidth × components. "auto" chooses it by cross-validation
            on the training data, under the same noise and shots. None takes the features as angles
            unchanged, one qubit each.
        C: The SVM's penalty; "auto" chooses it along with the bandwidth.
        seed: Of the folds and the shots.

    Attributes:
        bandwidth_, C_: The values in use.
        kernel_matrix_: The training matrix as measured.
        repair_: The relative change, in Frobenius norm, that made it positive semidefinite.
    """

    def __init__(
        self,
        device: DeviceLike | None = None,
        shots: int | None = None,
        *,
        qubits: int = 4,
        bandwidth: float | Literal["auto"] | None = "auto",
        C: float | Literal["auto"] = "auto",
        repetitions: int = 2,
        noise: Noise | None = None,
        engine: str | None = None,
        seed: int | None = 0,
    ) -> None:
        self.device = device
        self.shots = shots
        self.qubits = qubits
        self.bandwidth = bandwidth
        self.C = C
        self.repetitions = repetitions
        self.noise = noise
        self.engine = engine
        self.seed = seed

    def fit(self, X: np.ndarray, y: np.ndarray) -> "KernelQSVC":
        X, y = validate_data(self, X, y, dtype=float, ensure_min_samples=2)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("y holds only one class. A classifier needs at least two.")
        bandwidths = (
            [None] if self.bandwidth is None else _choices("bandwidth", self.bandwidth, _BANDWIDTHS)
        )
        penalties = _choices("C", self.C, PENALTIES)
        qubits = require_count("qubits", self.qubits)
        self.reducer_ = None if self.bandwidth is None else Reducer(qubits).fit(X)

        rng = np.random.default_rng(self.seed)
        self.bandwidth_, self.C_ = self._tuned(X, labels, bandwidths, penalties, rng)
        self.angles_ = self._angles(X, self.bandwidth_)
        self.kernel_matrix_ = self.kernel(rng)(self.angles_)
        repaired, self._negative = self._repaired(self.kernel_matrix_)
        change = np.linalg.norm(repaired - self.kernel_matrix_)
        self.repair_ = float(change and change / np.linalg.norm(self.kernel_matrix_))
        self.svc_ = SVC(kernel="precomputed", C=self.C_).fit(repaired, labels)
        self._test_seed = int(rng.integers(2**63))
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        rows = self._test_rows(X)
        return self.svc_.decision_function(rows)

    def predict(self, X: np.ndarray) -> np.ndarray:
        rows = self._test_rows(X)
        return self.classes_[self.svc_.predict(rows)]

    def kernel(self, seed: int | np.random.Generator | None = None) -> QuantumKernel:
        """The kernel with this classifier's settings.

        It is symmetric, because coherent errors make the two orders of a pair differ, and an SVM
        trained on one order fails on the other.
        """
        options = {name: getattr(self, name) for name in ("repetitions", "noise", "engine")}
        return QuantumKernel(self.device, self.shots, symmetric=True, seed=seed, **options)

    def _angles(self, X: np.ndarray, bandwidth: float | None) -> np.ndarray:
        if self.reducer_ is None or bandwidth is None:
            return X.copy()
        return math.pi + bandwidth * self.reducer_.transform(X)

    def _repaired(self, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The nearest positive semidefinite matrix, and the eigenvectors that it drops."""
        if self.device is None and self.shots is None:
            return matrix, matrix[:, :0]
        values, vectors = np.linalg.eigh(matrix)
        negative = vectors[:, values < 0]
        return _without(matrix, negative), negative

    def _test_rows(self, X: np.ndarray) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=float, reset=False)
        rows = self.kernel(self._test_seed)(self._angles(X, self.bandwidth_), self.angles_)
        return _without(rows, self._negative)

    def _tuned(
        self,
        X: np.ndarray,
        labels: np.ndarray,
        bandwidths: list,
        penalties: list[float],
        rng: np.random.Generator,
    ) -> tuple[float | None, float]:
        splits = folds(labels, self.seed)
        if not splits or len(bandwidths) == len(penalties) == 1:
            return bandwidths[len(bandwidths) // 2], penalties[len(penalties) // 2]
        correct = np.zeros((len(bandwidths), len(penalties)))
        for row, bandwidth in enumerate(bandwidths):
            matrix = self.kernel(rng)(self._angles(X, bandwidth))
            for train, held in splits:
                repaired, negative = self._repaired(matrix[np.ix_(train, train)])
                rows = _without(matrix[np.ix_(held, train)], negative)
                for column, penalty in enumerate(penalties):
                    svc = SVC(kernel="precomputed", C=penalty).fit(repaired, labels[train])
                    correct[row, column] += (svc.predict(rows) == labels[held]).sum()
        row, column = np.argwhere(correct == correct.max())[(correct == correct.max()).sum() // 2]
        return bandwidths[row], penalties[column]


def _without(rows: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Test rows lose the same directions as the training matrix, so both see one feature space."""
    return rows - rows @ directions @ directions.T


def _choices(name: str, value: float | str, grid: tuple[float, ...]) -> list[float]:
    if value == "auto":
        return list(grid)
    if isinstance(value, str) or not 0 < value < math.inf:
        raise InputError(f'{name} must be "auto" or a number above 0, not {value!r}.')
    return [value]
