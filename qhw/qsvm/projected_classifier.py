"""`ProjectedQSVC`."""

from dataclasses import replace
from typing import Any, ClassVar, Literal

import cirq
import numpy as np
from sklearn.metrics.pairwise import rbf_kernel

from qhw.core.errors import InputError
from qhw.core.seeds import Seed
from qhw.device import DeviceLike
from qhw.formats import CircuitLike
from qhw.noise import Noise
from qhw.qsvm.base import AngleMaps, QuantumClassifier, angle_maps, choices
from qhw.qsvm.classical import (
    affine,
    best_setting,
    calibration,
    pair_svms,
    penalties_for,
    rbf_scores,
)
from qhw.qsvm.feature_map import Pairs
from qhw.qsvm.projected import ProjectedKernel, paulis_of
from qhw.qsvm.training_rows import ClassWeight, Rows
from qhw.simulate import MitigationLike, Request

BANDWIDTHS = (0.15, 0.3)
_REACHES = (0.15, 0.5, 1.5, 4.5)  # γ times the mean squared distance between two points


class ProjectedQSVC(QuantumClassifier):
    """A support vector classifier on `ProjectedKernel`, for scikit-learn.

    Args:
        qubits: How many principal components of the standardised data to keep, one on each qubit.
            Data with fewer features keep them all.
        gamma: The kernel's γ; "auto" chooses it along with the bandwidth and C.
        shots: For each row in each of three bases. The rest are those of `KernelQSVC`.

    Attributes:
        bandwidth_, gamma_, C_: The values in use.
        bloch_vectors_: Of the distinct training rows as measured, as [rows, 3 × qubits].
    """

    SHAPES: ClassVar = {
        "angle_map_": ("features and 1", "angles"),
        "angles_": ("rows", "angles"),
        "bloch_vectors_": ("rows", "expectations"),
        "labels_": ("rows",),
        "counts_": ("rows",),
        "rows_": ("given rows",),
        "coef_": ("rows", "pairs"),
        "intercept_": ("pairs",),
    }

    def __init__(
        self,
        device: DeviceLike | None = None,
        shots: int | None = None,
        *,
        qubits: int = 32,
        bandwidth: float | Literal["auto"] | None = "auto",
        gamma: float | Literal["auto"] = "auto",
        C: float | Literal["auto"] = "auto",
        class_weight: ClassWeight = "auto",
        metric: str | None = None,
        repetitions: int = 2,
        pairs: Pairs = "line",
        feature_map: CircuitLike | None = None,
        mitigation: MitigationLike = None,
        noise: Noise | None = None,
        engine: str | None = None,
        seed: int | None = 0,
    ) -> None:
        self.device, self.shots, self.qubits = device, shots, qubits
        self.bandwidth, self.gamma, self.C = bandwidth, gamma, C
        self.class_weight, self.metric = class_weight, metric
        self.repetitions, self.pairs, self.feature_map = repetitions, pairs, feature_map
        self.mitigation, self.noise, self.engine, self.seed = mitigation, noise, engine, seed

    @property
    def kernel_matrix_(self) -> np.ndarray:
        """Of the training rows as measured, in the order in which they were given."""
        return self.kernel().matrix_of(self.bloch_vectors_[self.rows_])

    def kernel(self, seed: Seed = None) -> ProjectedKernel:
        """The kernel with this classifier's settings and, once it is fitted, its γ."""
        names = ("repetitions", "pairs", "feature_map", "mitigation", "noise", "engine")
        options = {name: getattr(self, name) for name in names}
        gamma = getattr(self, "gamma_", 1.0)
        kernel = ProjectedKernel(self.device, self.shots, gamma=gamma, seed=seed, **options)
        if self._saved_gates and self.device is not None:
            target: Any = self._target(kernel.circuit(self.angles_.shape[1]))
            return replace(kernel, device=target)
        return kernel

    def circuit(self, features: int) -> cirq.FrozenCircuit:
        """With the features x0, x1, ..."""
        return self.kernel().circuit(features)

    def _fitted_circuit(self) -> cirq.FrozenCircuit:
        return self.circuit(self.angles_.shape[1])

    def _observables(self, circuit: cirq.FrozenCircuit) -> Any:
        return paulis_of(circuit)

    def _fit(self, rows: Rows, places: np.ndarray, rng: np.random.Generator) -> None:
        maps = angle_maps(rows, self.qubits, self.feature_map, self.bandwidth, BANDWIDTHS)
        self.rows_ = places
        self._fit_maps(rows, maps, rng)

    def _fit_maps(self, rows: Rows, maps: AngleMaps, rng: np.random.Generator) -> None:
        few, penalties = rows.for_tuning(self.seed), choices("C", self.C, penalties_for(rows))
        settings, tried = [], {}
        for width, matrix in maps.items():
            tried[width] = vectors = self._measured(affine(few.X, matrix), rng)
            spread = float(vectors.var(axis=0).sum()) or 1.0
            gammas = choices("gamma", self.gamma, tuple(reach / spread for reach in _REACHES))
            settings += [(width, gamma) for gamma in gammas]
        at, self.C_ = 0, penalties[0]
        if len(settings) * len(penalties) > 1:
            matrices = (rbf_kernel(tried[width], gamma=gamma / 2) for width, gamma in settings)
            at, self.C_ = best_setting(matrices, few, penalties, self)
        self.bandwidth_, self.gamma_ = settings[at]
        self.angle_map_, self.labels_, self.counts_ = (
            maps[self.bandwidth_],
            rows.labels,
            rows.counts,
        )
        self.angles_ = affine(rows.X, self.angle_map_)
        self._measure_again(rng)

    def _measure_again(self, rng: np.random.Generator) -> None:
        self.bloch_vectors_ = self._measured(self.angles_, rng)
        self.coef_, self.intercept_ = self._trained(self.bloch_vectors_)

    def _require_circuit(self, sizes: dict[str, int]) -> None:
        choices("C", self.C_, ())
        choices("gamma", self.gamma_, ())
        if sizes["expectations"] != len(paulis_of(self.circuit(sizes["angles"]))):
            raise InputError("its Bloch vectors are for another circuit")

    def _measured(self, angles: np.ndarray, rng: Seed) -> np.ndarray:
        return self.kernel(rng).bloch_vectors(angles).reshape(len(angles), -1)

    def _trained(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows = self._kept_rows(vectors)
        return pair_svms(vectors, rows.labels, rows.weights, self.C_, gamma=self.gamma_ / 2)

    def _pair_scores(self, X: np.ndarray) -> np.ndarray:
        vectors = self._measured(self._points(X), self._shots_for(X))
        return (
            rbf_scores(vectors, self.bloch_vectors_, self.gamma_ / 2, self.coef_) + self.intercept_
        )

    def _calibration(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        few, at = self._kept_rows(self.angles_).sample(self.seed)
        return calibration(
            self.kernel().matrix_of(self.bloch_vectors_[at]), few, self.C_, self.seed
        )

    def _request(self, points: np.ndarray) -> Request:
        """The training rows too, since an SVM must be trained on the noise that it will meet."""
        return self.kernel().request(np.vstack([self.angles_, points]))

    def _simulated(self, points: np.ndarray, noise: Noise | None, seed: Seed) -> np.ndarray:
        kernel = replace(self.kernel(seed), noise=noise)
        vectors = kernel.bloch_vectors(np.vstack([self.angles_, points]))
        return vectors.reshape(len(vectors), -1)

    def _scores_from(self, points: np.ndarray, values: np.ndarray) -> np.ndarray:
        training, new = np.split(values, [len(self.angles_)])
        coef, intercept = self._trained(training)
        return rbf_scores(new, training, self.gamma_ / 2, coef) + intercept
