"""`KernelQSVC`."""

import math
import warnings
from dataclasses import replace
from typing import Any, ClassVar, Literal

import cirq
import numpy as np
from scipy.linalg import eigh
from sklearn.utils.validation import check_is_fitted

from qhw.core.errors import unknown
from qhw.core.seeds import Seed
from qhw.device import DeviceLike
from qhw.engines import require_result_size
from qhw.formats import CircuitLike
from qhw.noise import Noise
from qhw.qsvm.base import (
    RUN_SETTINGS,
    AngleMaps,
    QuantumClassifier,
    angle_maps,
    choices,
    scaled_maps,
)
from qhw.qsvm.classical import (
    BLOCK_VALUES,
    PENALTIES,
    affine,
    best_setting,
    calibration,
    pair_svms,
    penalties_for,
)
from qhw.qsvm.feature_map import Pairs
from qhw.qsvm.kernel import QuantumKernel, named, per_order, with_unit_diagonal
from qhw.qsvm.projected_classifier import BANDWIDTHS, ProjectedQSVC
from qhw.qsvm.training_rows import ClassWeight, Rows
from qhw.simulate import MitigationLike, Request

_BANDWIDTHS = (0.02, 0.03, 0.045, 0.07, 0.1, 0.15, 0.22, 0.33)
_AFFORDABLE_SHOTS = 10_000
_OF_THE_TABLE = {"classes_", "class_weight_", "preparation_", "rows_"}
_OF_THE_TABLE |= {"n_features_in_", "feature_names_in_"}
_SPREAD_ROWS = 200  # enough to estimate how far the entries spread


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
        class_weight: "balanced" makes each class count equally, None each row, and a dictionary
            gives a factor for a class. "auto" is "balanced" unless the metric is "accuracy".
        metric: What tuning maximises and `score` returns: "balanced_accuracy", "accuracy",
            "f1_macro", "matthews_corrcoef" or "roc_auc". By default tuning takes the accuracy under
            the weights, and `score` the plain one.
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
        "counts_": ("rows",),
        "rows_": ("given rows",),
        "kernel_matrix_": ("given rows", "given rows"),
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
        class_weight: ClassWeight = "auto",
        metric: str | None = None,
        repetitions: int = 2,
        pairs: Pairs = "all",
        feature_map: CircuitLike | None = None,
        mitigation: MitigationLike = None,
        normalise: bool = False,
        noise: Noise | None = None,
        engine: str | None = None,
        seed: int | None = 0,
    ) -> None:
        self.device, self.shots, self.qubits = device, shots, qubits
        self.bandwidth, self.C = bandwidth, C
        self.class_weight, self.metric = class_weight, metric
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

    def projected(self, **settings: Any) -> ProjectedQSVC:
        """A `ProjectedQSVC`, tuned and trained on the same rows and components.

        Args:
            settings: Another device, shots, mitigation, noise, engine or seed.
        """
        check_is_fitted(self)
        kept = (*RUN_SETTINGS, "class_weight", "metric", "feature_map")
        for name in settings.keys() - set(RUN_SETTINGS):
            raise unknown("setting of a fitted classifier", name, RUN_SETTINGS)
        model = ProjectedQSVC(**{name: getattr(self, name) for name in kept} | settings)
        model._require_run_settings()
        for name in _OF_THE_TABLE & vars(self).keys():
            setattr(model, name, getattr(self, name))
        points, to_points, count = self.angles_, self.angle_map_, self.angles_.shape[1]
        maps: AngleMaps = {None: np.eye(count + 1, count)}
        if self.bandwidth_ is None:  # the data are angles for this very map
            model.set_params(bandwidth=None, repetitions=self.repetitions)
            model.pairs = self.pairs if self.feature_map is None else model.pairs
        else:
            components = np.vstack([np.eye(count), np.full(count, -math.pi)]) / self.bandwidth_
            maps = scaled_maps(components, "auto", BANDWIDTHS)
        model.qubits = count
        model._fit_maps(self._kept_rows(points), maps, model._seeded())
        model.angle_map_ = np.vstack(
            [to_points[:-1] @ model.angle_map_[:-1], affine(to_points[-1:], model.angle_map_)]
        )
        return model

    def _fitted_circuit(self) -> cirq.FrozenCircuit:
        return self.kernel().circuit(self.angles_.shape[1])

    def _fit(self, rows: Rows, places: np.ndarray, rng: np.random.Generator) -> None:
        require_result_size(len(places) ** 2)
        maps = angle_maps(rows, self.qubits, self.feature_map, self.bandwidth, _BANDWIDTHS)
        self.bandwidth_, self.C_ = self._tuned(rows, maps, rng)
        self.angle_map_, self.angles_ = maps[self.bandwidth_], affine(rows.X, maps[self.bandwidth_])
        self.labels_, self.counts_, self.rows_ = rows.labels, rows.counts, places
        self._measure_again(rng)

    def _measure_again(self, rng: np.random.Generator) -> None:
        matrix = self.kernel(rng)(self.angles_)
        self.coef_, self.intercept_, self.repair_ = self._trained(matrix)
        self.kernel_matrix_ = matrix[np.ix_(self.rows_, self.rows_)]
        self.shots_needed_ = self._shots_needed(rng.permutation(self.angles_)[:_SPREAD_ROWS])
        if self.shots_needed_ > (self.shots or _AFFORDABLE_SHOTS):
            warnings.warn(
                f"The kernel has concentrated: telling its entries apart takes about "
                f"{self.shots_needed_:,} shots a pair. Take more shots, use fewer qubits, fewer "
                "repetitions or a better device, or try ProjectedQSVC.",
                ConcentrationWarning,
                stacklevel=4,
            )

    def _require_circuit(self, sizes: dict[str, int]) -> None:
        self.kernel().map_for(sizes["angles"])
        choices("C", self.C_, ())

    def _pair_scores(self, X: np.ndarray) -> np.ndarray:
        blocks = np.array_split(X, math.ceil(len(X) * len(self.angles_) / BLOCK_VALUES))
        matrices = (self.kernel(self._shots_for(X))(self._points(X), self.angles_) for X in blocks)
        return np.vstack([matrix @ self.coef_ for matrix in matrices]) + self.intercept_

    def _calibration(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        few, at = self._kept_rows(self.angles_).sample(self.seed)
        given = np.unique(self.rows_, return_index=True)[1][at]
        matrix = self.kernel_matrix_[np.ix_(given, given)]
        return calibration(matrix, few, self.C_, self.seed, self._repair)

    def _request(self, points: np.ndarray) -> Request:
        """The training matrix too, since an SVM must be trained on the noise that it will meet."""
        pairs, points = self._measured_pairs(len(points)), np.vstack([self.angles_, points])
        first, second = np.nonzero(pairs)
        params = named("x", points[first]) | named("y", points[second])
        half = per_order(self.shots)
        return Request(self.kernel().compiled(points.shape[1]), None, params, half, self.mitigation)

    def _scores_from(self, points: np.ndarray, values: np.ndarray) -> np.ndarray:
        measured, count = self._measured_pairs(len(points)), len(self.angles_)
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
        weights = self._kept_rows(self.angles_).weights
        coef, intercept = pair_svms(repaired, self.labels_, weights, self.C_)
        change = np.linalg.norm(repaired - matrix) / np.linalg.norm(matrix) if negative.size else 0
        return _without(coef.T, negative).T, intercept, float(change)

    def _repaired(self, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The nearest positive semidefinite matrix, and the eigenvectors that it drops."""
        if self.device is None and self.shots is None:
            return matrix, matrix[:, :0]
        values, vectors = eigh(matrix, driver="evd", check_finite=False)
        negative = vectors[:, values < 0]
        return matrix - negative * values[values < 0] @ negative.T, negative

    def _repair(self, matrix: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A fold's. Shot noise is far above single precision, which takes half the time."""
        repaired, negative = self._repaired(matrix.astype(np.float32) if self.shots else matrix)
        return repaired, _without(rows, negative)

    def _tuned(
        self, rows: Rows, maps: AngleMaps, rng: np.random.Generator
    ) -> tuple[float | None, float]:
        bandwidths, penalties = list(maps), choices("C", self.C, penalties_for(rows, PENALTIES))
        if len(bandwidths) == len(penalties) == 1:
            return bandwidths[0], penalties[0]
        few = rows.for_tuning(self.seed)
        matrices = (self.kernel(rng)(affine(few.X, matrix)) for matrix in maps.values())
        at, penalty = best_setting(matrices, few, penalties, self, self._repair)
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
