"""`DensityMatrixSVC`."""

import itertools
import math
from typing import Any, ClassVar, Literal

import cirq
import numpy as np
from sklearn.svm import SVC

from qhw.circuit.matrices import pauli_word
from qhw.core.errors import require_count
from qhw.device import DeviceLike
from qhw.noise import Noise
from qhw.qsvm.base import QuantumClassifier, choices
from qhw.qsvm.classical import PENALTIES, affine, best_setting, reduction, tuning_rows
from qhw.qsvm.purification import preparation_angles, preparation_circuit
from qhw.simulate import MitigationLike, Request

_MOST_QUBITS = 4


class DensityMatrixSVC(QuantumClassifier):
    """A linear SVM (w, b), trained classically and evaluated as one measurement of a mixed state.

    With N = 2^n, λ_j = √(2/N) × (Pauli word j), κ = √(2 / (N (N − 1))) and x in the unit ball:

        rho = (I + √(N (N − 1) / 2) / (N − 1) · Σ x_j λ_j) / N
        E = (½ + β κ b) I + β Σ w_j λ_j,   β = ½ / (κ |b| + |w| √(2 (N − 1) / N))

    so that Tr(E rho) = ½ + β κ (w·x + b). The decision function is Tr(E rho) − ½. The state is
    prepared as half of a pure state on 2n qubits.

    Args:
        qubits: n at most, for up to 4^n − 1 principal components of the standardised data.
        shots: For each basis that E is measured in. The rest are those of `KernelQSVC`.

    Attributes:
        coef_, intercept_: w and b for each pair of classes, on `features(X)`.
    """

    SHAPES: ClassVar = {
        "feature_map_": ("features and 1", "components"),
        "coef_": ("pairs", "components"),
        "intercept_": ("pairs",),
    }

    def __init__(
        self,
        device: DeviceLike | None = None,
        shots: int | None = None,
        *,
        qubits: int = 2,
        C: float | Literal["auto"] = "auto",
        mitigation: MitigationLike = None,
        noise: Noise | None = None,
        engine: str | None = None,
        seed: int | None = 0,
    ) -> None:
        self.device, self.shots, self.qubits, self.C = device, shots, qubits, C
        self.mitigation, self.noise, self.engine, self.seed = mitigation, noise, engine, seed

    def features(self, X: Any) -> np.ndarray:
        """The rows as the linear classifier sees them. The training rows lie in the unit ball."""
        return affine(self._checked(X), self.feature_map_)

    def components(self, features: int) -> int:
        return min(4 ** require_count("qubits", self.qubits, _MOST_QUBITS) - 1, features)

    @staticmethod
    def qubits_filled_by(features: int) -> int:
        """The least n whose 4^n − 1 Pauli words hold them."""
        return (features.bit_length() + 1) // 2

    def circuit(self, features: int) -> cirq.FrozenCircuit:
        """What prepares the state of that many components."""
        return preparation_circuit(2 * self.qubits_filled_by(features))

    def _fitted_circuit(self) -> cirq.FrozenCircuit:
        return self.circuit(self.coef_.shape[1])

    def _fit(self, X: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> None:
        matrix = reduction(X, self.components(X.shape[1]))
        points = affine(X, matrix)
        radius = np.linalg.norm(points, axis=1).max() or 1.0
        penalties, rows = choices("C", self.C, PENALTIES), tuning_rows(labels, self.seed)
        _, self.C_ = best_setting(
            [points[rows] @ points[rows].T], labels[rows], penalties, self.seed
        )
        chosen = (np.isin(labels, pair) for pair in self._class_pairs())
        fitted = [SVC(kernel="linear", C=self.C_).fit(points[at], labels[at]) for at in chosen]
        self.feature_map_ = matrix / radius
        self.coef_ = np.array([svc.coef_[0] for svc in fitted]) * radius
        self.intercept_ = np.array([svc.intercept_[0] for svc in fitted])

    def _request(self, X: np.ndarray) -> Request:
        points, words = self._in_ball(X)[0], self._words()
        size = 2 ** len(words[0])
        paulis = np.array([pauli_word(word) for word in words])
        density = (np.eye(size) + np.tensordot(points, paulis, 1) / math.sqrt(size - 1)) / size
        line = cirq.LineQubit.range(len(words[0]))
        strings = [cirq.DensePauliString(word).on(*line) for word in words]
        observables = [
            cirq.PauliSum.from_pauli_strings(
                [float(w) * s for w, s in zip(row, strings, strict=True)]
            )
            for row in self.coef_ * math.sqrt(2 / size)
        ]
        target = self._target(self._fitted_circuit())
        return Request(
            target, observables, preparation_angles(density), self.shots, self.mitigation
        )

    def _scores_from(self, X: np.ndarray, values: np.ndarray) -> np.ndarray:
        size = 2 ** len(self._words()[0])
        kappa, b = math.sqrt(2 / (size * (size - 1))), self.intercept_ * self._in_ball(X)[1]
        reach = kappa * np.abs(b) + np.linalg.norm(self.coef_, axis=1) * math.sqrt(2 - 2 / size)
        return (values + kappa * b) * 0.5 / np.where(reach > 0, reach, 1)

    def _in_ball(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A row outside the ball shrinks onto it, and b with it, which keeps the sign."""
        points = affine(X, self.feature_map_)
        shrink = 1 / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1)
        return points * shrink, shrink

    def _words(self) -> list[str]:
        """Those of one letter come first, since they share a basis and so their shots."""
        count = self.coef_.shape[1]
        words = map("".join, itertools.product("IZXY", repeat=self.qubits_filled_by(count)))
        return sorted(words, key=lambda word: (len(set(word) - {"I"}), "Y" in word, "X" in word))[
            1 : count + 1
        ]
