"""The projected kernel of Huang et al. (arXiv 2011.01938), as a chip would estimate it."""

import math
from dataclasses import KW_ONLY, dataclass
from functools import lru_cache
from numbers import Real

import cirq
import numpy as np
from sklearn.metrics.pairwise import rbf_kernel

from qhw.compiler import Compiled, compiled_once
from qhw.core.errors import InputError
from qhw.core.seeds import Seed, random_generator
from qhw.device import DeviceLike, load_device
from qhw.engines import USUAL_TOLERANCE
from qhw.formats import CircuitLike
from qhw.noise import Noise
from qhw.qsvm.feature_map import Pairs, qubit_pairs
from qhw.qsvm.kernel import QuantumKernel, checked_angles, checked_sides, named, require_one_map
from qhw.simulate import MitigationLike, Request, mitigations_of

_PAULI = "pauli-propagation"
_FEW_QUBITS, _FEW_REPETITIONS = 4, 2


@dataclass(frozen=True, eq=False)
class ProjectedKernel:
    """K(x, y) = exp(−γ Σ_k ‖ρ_k(x) − ρ_k(y)‖²), where ρ_k is the state of qubit k after the map.

    The chip runs each point three times, to measure all qubits in X, in Y and in Z, and never a
    pair of points. The matrix is positive semidefinite under any noise. Call it for a matrix, or
    give it to `sklearn.svm.SVC(kernel=...)`. Features are angles and are not scaled.

    Attributes:
        device: Or a `Compiled` of this kernel's `circuit`, whose gates then run unchanged.
        shots: For each point in each basis. By default the expectations are exact.
        repetitions, pairs, feature_map: As for `QuantumKernel`, but on a line by default, which
            most chips run without a swap.
        noise, mitigation, engine, seed: As in `qhw.expectations`.
    """

    device: DeviceLike | Compiled | None = None
    shots: int | None = None
    _: KW_ONLY
    gamma: float = 1.0
    repetitions: int = 2
    pairs: Pairs = "line"
    feature_map: CircuitLike | None = None
    mitigation: MitigationLike = None
    noise: Noise | None = None
    engine: str | None = None
    seed: Seed = None

    def __post_init__(self) -> None:
        if not isinstance(self.gamma, Real) or not 0 < float(self.gamma) < math.inf:
            raise InputError(f"gamma must be a number above 0, not {self.gamma!r}.")
        require_one_map(self)
        if self.device is None and (
            self.noise is not None or mitigations_of(self.mitigation, None)
        ):
            raise InputError("noise= and mitigation= act on a device's noise. Give device= too.")

    def __call__(self, X: np.ndarray, Y: np.ndarray | None = None) -> np.ndarray:
        """The matrix [rows of X, rows of Y]; Y defaults to X."""
        first, second = checked_sides(X, Y)
        if second is first:
            return self.matrix_of(self.bloch_vectors(first))
        return self.matrix_of(
            *np.split(self.bloch_vectors(np.vstack([first, second])), [len(first)])
        )

    def bloch_vectors(self, X: np.ndarray) -> np.ndarray:
        """[rows, qubits, 3] of ⟨X⟩, ⟨Y⟩ and ⟨Z⟩ as measured: ρ = (I + ⟨X⟩ X + ⟨Y⟩ Y + ⟨Z⟩ Z) / 2."""
        request = self.request(X)
        qubits = len(request.observables or ()) // 3
        engine, tolerance = self.engine, None
        if engine is None and self._is_shallow() and qubits > _FEW_QUBITS:
            # It drops nothing there, and the selector cannot foresee how few strings it meets.
            # Only exact values without noise are quicker from each qubit's own light cone.
            engine = _PAULI if self.shots or self.device is not None else None
        elif engine is None:
            tolerance = USUAL_TOLERANCE
        found = request.simulate(self.noise, engine, random_generator(self.seed), tolerance)
        return found.value.reshape(-1, qubits, 3)

    def matrix_of(self, first: np.ndarray, second: np.ndarray | None = None) -> np.ndarray:
        """The kernel from Bloch vectors, or from the values of `request` wherever it was measured."""
        flat = [v.reshape(len(v), -1) for v in (first, second) if v is not None]
        return rbf_kernel(*flat, gamma=self.gamma / 2)  # ‖ρ − ρ′‖² is half of |r − r′|²

    def request(self, X: np.ndarray) -> Request:
        """What the chip must run for these points, for the bill and the export."""
        angles = checked_angles(X, "X")
        circuit = self.circuit(angles.shape[1])
        target = circuit if self.device is None else self.compiled(angles.shape[1])
        return Request(target, paulis_of(circuit), named("x", angles), self.shots, self.mitigation)

    def circuit(self, features: int) -> cirq.FrozenCircuit:
        """The feature map, with the symbols x0, x1, ..."""
        if self.feature_map is not None:
            return QuantumKernel(feature_map=self.feature_map).map_for(features)
        pairs = qubit_pairs(self.pairs, features)
        if self._is_on("line", "ring"):  # in two layers, which is as deep at any width
            pairs = pairs[::2] + pairs[1::2]
        return QuantumKernel(repetitions=self.repetitions, pairs=pairs).map_for(features)

    def compiled(self, features: int) -> Compiled:
        """That circuit on the device, placed for the single qubits that are measured."""
        if self.device is None:
            raise InputError("This kernel has no device to compile for.")
        circuit = self.circuit(features)
        if not isinstance(self.device, Compiled):
            return compiled_once(circuit, load_device(self.device), False, paulis_of(circuit))
        if set(self.device.qubits) != circuit.all_qubits():
            raise InputError(f"The compiled circuit is not that of {features} features.")
        return self.device

    def _is_shallow(self) -> bool:
        has_few_gates = self._is_on("line", "none") and self.repetitions <= _FEW_REPETITIONS
        return has_few_gates and self.feature_map is None

    def _is_on(self, *pairs: str) -> bool:
        return isinstance(self.pairs, str) and self.pairs in pairs


@lru_cache(maxsize=16)
def paulis_of(circuit: cirq.FrozenCircuit) -> tuple[cirq.PauliString, ...]:
    """X, Y and Z of each qubit in turn."""
    return tuple(p(q) for q in sorted(circuit.all_qubits()) for p in (cirq.X, cirq.Y, cirq.Z))
