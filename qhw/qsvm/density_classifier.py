"""`DensityMatrixSVC`."""

import itertools
import math
from typing import Any, ClassVar, Literal

import cirq
import numpy as np

from qhw.circuit.matrices import pauli_word
from qhw.core.errors import require_count
from qhw.device import DeviceLike
from qhw.noise import Noise
from qhw.qsvm.base import QuantumClassifier, choices
from qhw.qsvm.classical import affine, best_setting, pair_svms, penalties_for, reduction
from qhw.qsvm.purification import preparation_angles, preparation_circuit
from qhw.qsvm.training_rows import ClassWeight, Rows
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
        "feature_map_": ("features and 1", "angles"),
        "coef_": ("pairs", "angles"),
        "intercept_": ("pairs",),
    }

    def __init__(
        self,
        device: DeviceLike | None = None,
        shots: int | None = None,
        *,
        qubits: int = 2,
        C: float | Literal["auto"] = "auto",
        class_weight: ClassWeight = "auto",
        metric: str | None = None,
        mitigation: MitigationLike = None,
        noise: Noise | None = None,
        engine: str | None = None,
        seed: int | None = 0,
    ) -> None:
        self.device, self.shots, self.qubits, self.C = device, shots, qubits, C
        self.class_weight, self.metric = class_weight, metric
        self.mitigation, self.noise, self.engine, self.seed = mitigation, noise, engine, seed

    def features(self, X: Any) -> np.ndarray:
        """The rows as the linear classifier sees them. The training rows lie in the unit ball."""
        return self.points(X)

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

    def _observables(self, circuit: cirq.FrozenCircuit) -> Any:
        """Only the first half of the qubits is read."""
        line = sorted(circuit.all_qubits())
        return cirq.PauliString(dict.fromkeys(line[: len(line) // 2], cirq.Z))

    def _fit(self, rows: Rows, places: np.ndarray, rng: np.random.Generator) -> None:
        matrix = reduction(rows, self.components(rows.X.shape[1]))
        points = affine(rows.X, matrix)
        radius = np.linalg.norm(points, axis=1).max() or 1.0
        few = rows._replace(X=points).for_tuning(self.seed)
        penalties = choices("C", self.C, penalties_for(rows))
        self.C_ = penalties[0]
        if len(penalties) > 1:
            _, self.C_ = best_setting([few.X @ few.X.T], few, penalties, self)
        dual, self.intercept_ = pair_svms(
            points, rows.labels, rows.weights, self.C_, kernel="linear"
        )
        self.feature_map_, self.coef_ = matrix / radius, dual.T @ points * radius
        self._keep_for_probabilities(rows)

    def _points(self, X: np.ndarray) -> np.ndarray:
        return affine(X, self.feature_map_)

    def _request(self, points: np.ndarray) -> Request:
        points, words = self._in_ball(points)[0], self._words()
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

    def _scores_from(self, points: np.ndarray, values: np.ndarray) -> np.ndarray:
        size = 2 ** len(self._words()[0])
        kappa, b = math.sqrt(2 / (size * (size - 1))), self.intercept_ * self._in_ball(points)[1]
        reach = kappa * np.abs(b) + np.linalg.norm(self.coef_, axis=1) * math.sqrt(2 - 2 / size)
        return (values + kappa * b) * 0.5 / np.where(reach > 0, reach, 1)

    def _in_ball(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A row outside the ball shrinks onto it, and b with it, which keeps the sign."""
        shrink = 1 / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1)
        return points * shrink, shrink

    def _words(self) -> list[str]:
        """Those of one letter come first, since they share a basis and so their shots."""
        count = self.coef_.shape[1]
        words = map("".join, itertools.product("IZXY", repeat=self.qubits_filled_by(count)))
        return sorted(words, key=lambda word: (len(set(word) - {"I"}), "Y" in word, "X" in word))[
            1 : count + 1
        ]
