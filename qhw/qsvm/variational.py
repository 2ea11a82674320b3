"""`VariationalQSVC`."""

import itertools
import math
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any, ClassVar, Literal

import cirq
import numpy as np
import sympy

from qhw.circuit.matrices import walsh
from qhw.core.errors import InputError, require_count, unknown
from qhw.core.seeds import Seed
from qhw.core.threads import one_blas_thread
from qhw.device import DeviceLike
from qhw.engines import EngineLike
from qhw.formats import CircuitLike
from qhw.noise import Noise, Target, runnable
from qhw.qsvm import risk
from qhw.qsvm.base import QuantumClassifier, angle_maps
from qhw.qsvm.classical import affine
from qhw.qsvm.feature_map import Pairs, qubit_pairs
from qhw.qsvm.kernel import QuantumKernel, named
from qhw.qsvm.training_rows import ClassWeight, Rows
from qhw.qsvm.voting import class_pairs, votes_of
from qhw.simulate import MitigationLike, QuantumFunction, Request

_BANDWIDTHS = (0.15, 0.3)
_STEPS = {"gradient": 90, "spsa": 250}


class VariationalQSVC(QuantumClassifier):
    """The paper's variational classifier: the label is the sign of ⟨f⟩ + b.

    After the feature map come two rotations on each qubit, and then `layers` times CZ on `pairs`
    and two more rotations on each.

    Args:
        readout: f: "parity", a function from a tuple of bits to −1 ... 1, or its 2^n values.
        optimiser: "gradient" uses exact gradients, under the device's noise if there is one, and
            `shots` only to predict. "spsa" sees nothing but shots, as on a chip.
        steps: Of the optimiser; by default 90 and 250.
        restarts: Random starts for each bandwidth. The lowest training risk is kept.
        metric: Chooses between the bandwidths, on the training rows, in place of that risk.
        sharpness: The risk's R.
        engine: As in `qhw.probabilities`. Gradients come from the fastest exact engine, unless
            this is "tfq-adjoint" or "tfq-trajectories", which take them from TFQ.
        seed: Of the starts and the shots. The other arguments are those of `KernelQSVC`.

    Attributes:
        weights_, intercept_: The angles and the bias b, for each pair of classes.
        risk_: The mean training risk.
    """

    SHAPES: ClassVar = {
        "angle_map_": ("features and 1", "angles"),
        "weights_": ("pairs", "weights"),
        "intercept_": ("pairs",),
        "readout_": ("outcomes",),
    }

    def __init__(
        self,
        device: DeviceLike | None = None,
        shots: int | None = None,
        *,
        qubits: int = 4,
        layers: int = 2,
        readout: str | Callable[[tuple[int, ...]], float] | Sequence[float] = "parity",
        optimiser: Literal["gradient", "spsa"] = "gradient",
        steps: int | None = None,
        restarts: int = 2,
        sharpness: float = 200,
        bandwidth: float | Literal["auto"] | None = "auto",
        class_weight: ClassWeight = "auto",
        metric: str | None = None,
        repetitions: int = 2,
        pairs: Pairs = "all",
        feature_map: CircuitLike | None = None,
        mitigation: MitigationLike = None,
        noise: Noise | None = None,
        engine: str | None = None,
        seed: int | None = 0,
    ) -> None:
        self.device, self.shots, self.qubits, self.layers = device, shots, qubits, layers
        self.readout, self.optimiser, self.steps = readout, optimiser, steps
        self.restarts, self.sharpness, self.bandwidth = restarts, sharpness, bandwidth
        self.class_weight, self.metric = class_weight, metric
        self.repetitions, self.pairs, self.feature_map = repetitions, pairs, feature_map
        self.mitigation, self.noise, self.engine, self.seed = mitigation, noise, engine, seed

    def circuit(self, features: int) -> cirq.FrozenCircuit:
        """With the features x0, x1, ... and the weights w0, w1, ..."""
        kernel = (
            QuantumKernel(repetitions=self.repetitions, pairs=self.pairs)
            if self.feature_map is None
            else QuantumKernel(feature_map=self.feature_map)
        )
        feature_map = kernel.map_for(features)
        layers = 0 if self.layers == 0 else require_count("layers", self.layers, 1000)
        pairs = qubit_pairs(self.pairs, len(feature_map.all_qubits()))
        return _circuit(feature_map, layers, tuple(pairs))

    @one_blas_thread()
    def _fit(self, rows: Rows, places: np.ndarray, rng: np.random.Generator) -> None:
        if self.optimiser not in _STEPS:
            raise unknown("optimiser", self.optimiser, _STEPS)
        if not self.sharpness > 0:
            raise InputError(f"sharpness must be above 0, not {self.sharpness!r}.")
        steps = require_count("steps", _STEPS[self.optimiser] if self.steps is None else self.steps)
        maps = angle_maps(rows, self.qubits, self.feature_map, self.bandwidth, _BANDWIDTHS)
        features = next(iter(maps.values())).shape[1]
        target = self._target(self.circuit(features))
        qubits = len(self.circuit(features).all_qubits())
        self.readout_ = _readout_values(self.readout, qubits)
        count = 2 * qubits * (self.layers + 1)
        restarts = require_count("restarts", self.restarts)

        def best(matrix: np.ndarray, pair: tuple[int, int]) -> np.ndarray:
            at = np.isin(rows.labels, pair)
            angles, y = affine(rows.X[at], matrix), np.where(rows.labels[at] == pair[1], 1, -1)
            shares = rows.weights[at] / rows.weights[at].sum()

            def measure(weights: np.ndarray) -> np.ndarray:
                params = named("x", angles) | named("w", weights)
                request = Request(target, None, params, self.shots, self.mitigation)
                return request.simulate(self.noise, self._engine(), rng).value @ self.readout_

            if self.optimiser == "gradient":
                optimise = partial(risk.by_gradients, self._slope(target, angles))
            else:
                optimise = partial(risk.by_spsa, measure, rng=rng)
            starts = (np.append(rng.uniform(-math.pi, math.pi, count), 0) for _ in range(restarts))
            attempts = (optimise(start, y, shares, self.sharpness, steps) for start in starts)
            return np.append(*min(attempts, key=lambda found: found[1]))

        pairs = class_pairs(len(self.classes_))
        trained = {w: np.array([best(m, pair) for pair in pairs]) for w, m in maps.items()}

        def adopt(width: float | None) -> None:
            self.bandwidth_, self.angle_map_, found = width, maps[width], trained[width]
            self.weights_, self.intercept_ = found[:, :-2], found[:, -2]
            self.risk_ = found[:, -1].mean()

        def merit(width: float | None) -> tuple[float, float]:
            adopt(width)
            if self.metric is None:
                return 0.0, -self.risk_
            return rows.merit(self.metric, votes_of(self._pair_scores(rows.X))), -self.risk_

        adopt(max(trained, key=merit))
        self._keep_for_probabilities(rows)

    def _observables(self, circuit: cirq.FrozenCircuit) -> Any:
        line = sorted(circuit.all_qubits())
        return _readout_observable(tuple(_readout_values(self.readout, len(line))), tuple(line))

    def _shots_for(self, X: np.ndarray, repeats: int = 1) -> Seed:
        return super()._shots_for(X, len(self.weights_))

    def _require_circuit(self, sizes: dict[str, int]) -> None:
        qubits = len(self.circuit(sizes["angles"]).all_qubits())
        if (sizes["outcomes"], sizes["weights"]) != (2**qubits, 2 * qubits * (self.layers + 1)):
            raise InputError("its weights are for another circuit")

    def _slope(self, target: Target, angles: np.ndarray) -> risk.Slope:
        """For the rows with these angles."""
        qubits = runnable(target).qubits
        function = QuantumFunction(
            target,
            _readout_observable(tuple(self.readout_), tuple(qubits)),
            list(named("x", angles)),
            noise=self.noise,
            mitigation=self.mitigation,
            engine=self._gradient_engine(),
        ).on_rows(angles)

        def slope(weights: np.ndarray) -> Any:
            def back(upstream: np.ndarray) -> np.ndarray:
                return function.vjp(weights, None, upstream[:, None])[0]

            return function(weights)[:, 0], back

        return slope

    def _gradient_engine(self) -> EngineLike:
        """`engine` is for predicting, unless it is TFQ's: qsim has no gradients of its own."""
        if self.engine == self._engine():
            return None
        from qhw.training.tfq_engines import engine_named  # loads TensorFlow

        return engine_named(self.engine)

    def _request(self, points: np.ndarray) -> Request:
        weights = self.weights_
        params = named("x", points.repeat(len(weights), 0)) | named(
            "w", np.tile(weights, (len(points), 1))
        )
        return Request(
            self._target(self._fitted_circuit()), None, params, self.shots, self.mitigation
        )

    def _fitted_circuit(self) -> cirq.FrozenCircuit:
        return self.circuit(self.angle_map_.shape[1])

    def _scores_from(self, points: np.ndarray, values: np.ndarray) -> np.ndarray:
        return (values @ self.readout_).reshape(len(points), -1) + self.intercept_


@lru_cache(maxsize=16)
def _circuit(feature_map: cirq.FrozenCircuit, layers: int, pairs: tuple) -> cirq.FrozenCircuit:
    line = sorted(feature_map.all_qubits())
    weights = (sympy.Symbol(f"w{index}") for index in itertools.count())
    circuit = feature_map.unfreeze()
    for layer in range(layers + 1):
        circuit.append(cirq.CZ(line[a], line[b]) for a, b in pairs if layer)
        circuit.append(turn(next(weights))(qubit) for qubit in line for turn in (cirq.rz, cirq.ry))
    return circuit.freeze()


@lru_cache(maxsize=16)
def _readout_observable(values: tuple[float, ...], qubits: tuple[cirq.Qid, ...]) -> cirq.PauliSum:
    """The sum of Z strings that has these values on the basis states."""
    strings = itertools.product((cirq.I, cirq.Z), repeat=len(qubits))
    weighted = zip(strings, walsh(np.array(values)) / len(values), strict=True)
    return cirq.PauliSum.from_pauli_strings(
        [
            cirq.PauliString(dict(zip(qubits, paulis, strict=True)), coefficient=weight)
            for paulis, weight in weighted
            if weight
        ]
    )


def _readout_values(readout: Any, qubits: int) -> np.ndarray:
    require_count("qubits", qubits, 12)
    outcomes = list(itertools.product((0, 1), repeat=qubits))
    if isinstance(readout, str):
        if readout != "parity":
            raise unknown("readout", readout, ["parity"])
        return np.array([(-1.0) ** sum(bits) for bits in outcomes])
    values = np.array([readout(bits) for bits in outcomes] if callable(readout) else readout, float)
    if values.shape != (len(outcomes),) or not np.abs(values).max() <= 1:
        raise InputError(f"readout must give {len(outcomes)} values, each from −1 to 1.")
    return values
