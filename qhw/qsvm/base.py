"""What the three classifiers share: scikit-learn's contract, voting among classes, and saving."""

import copy
import inspect
import itertools
import math
import warnings
from numbers import Real
from typing import Any, ClassVar, Self

import cirq
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from qhw import saving
from qhw.compiler import Compiled, compiled_once
from qhw.core import limits
from qhw.core.archive import load_archive, rebuilding, require_shapes, save_archive
from qhw.core.errors import InputError, require_count, unknown
from qhw.core.files import PathLike
from qhw.core.seeds import random_generator
from qhw.device import DeviceLike, load_device
from qhw.noise import Noise, Target, noise_or_default, program_of
from qhw.qsvm.classical import reduction
from qhw.qsvm.feature_map import feature_names
from qhw.simulate import MitigationLike, Request

FORMAT, VERSION = "qhw-classifier", 2
_RUN_SETTINGS = ("device", "shots", "mitigation", "noise", "engine", "seed")


class FewerQubitsWarning(UserWarning):
    """The data have fewer features than the qubits that were asked for."""


class QuantumClassifier(ClassifierMixin, BaseEstimator):
    """One two-class classifier for each pair of classes, and their vote.

    All that is learned is held in plain arrays and numbers, whose names end in an underscore.
    """

    KINDS: ClassVar[dict[str, type["QuantumClassifier"]]] = {}
    SHAPES: ClassVar[dict[str, tuple[str, ...]]] = {}
    """The learned arrays that prediction needs, by the names of their axes."""

    device: DeviceLike | None
    shots: int | None
    mitigation: MitigationLike
    noise: Noise | None
    engine: str | None
    seed: int | None
    qubits: int
    _saved_gates: tuple[cirq.FrozenCircuit, Compiled] | None = None
    """A loaded classifier's circuit, and the gates that it was trained on."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        QuantumClassifier.KINDS[cls.__name__] = cls

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=float, ensure_min_samples=2)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("y holds only one class. A classifier needs at least two.")
        self._require_run_settings()
        self._refuse_unused(X.shape[1])
        self._saved_gates = None
        self._fit(X, labels, self._seeded())
        return self

    def with_settings(self, **settings: Any) -> Self:
        """A fitted copy that runs with another device, shots, mitigation, noise, engine or seed.

        What was tuned and trained stays, but the kernel classifier measures its training matrix
        again and solves for it, as it does on a real chip.
        """
        check_is_fitted(self)
        for name in settings.keys() - set(_RUN_SETTINGS):
            raise unknown("setting of a fitted classifier", name, _RUN_SETTINGS)
        moved = copy.copy(self).set_params(**settings)
        moved._require_run_settings()
        moved._measure_again(moved._seeded())
        return moved

    def decision_function(self, X: Any) -> np.ndarray:
        """For two classes, above 0 for the second. For more, each class's votes, with ties broken."""
        return self._votes(self._pair_scores(self._checked(X)))

    def predict(self, X: Any) -> np.ndarray:
        return self._labels(self.decision_function(X))

    def request(self, X: Any) -> Request:
        """What the device must run to classify these rows."""
        return self._request(self._checked(X))

    def predict_from(self, X: Any, values: np.ndarray) -> np.ndarray:
        """The classes, given the result of `request(X)` wherever it was measured."""
        return self._labels(self._votes(self._scores_from(self._checked(X), values)))

    def save(self, path: PathLike) -> None:
        """Writes an .npz file for `load_classifier`, with its compiled gates and without pickle."""
        check_is_fitted(self)
        params = saving.to_data(self.get_params(deep=False))
        learned = {name: value for name, value in vars(self).items() if name.endswith("_")}
        if "readout" in params and not isinstance(params["readout"], str):
            params["readout"] = learned["readout_"]
        arrays = {
            k: v for k, v in learned.items() if isinstance(v, np.ndarray) and v.dtype != object
        }
        rest = {name: value for name, value in learned.items() if name not in arrays}
        record: dict[str, Any] = {"kind": type(self).__name__, "params": params, "learned": rest}
        record["compiled"] = self.device and self._target(self._fitted_circuit())
        save_archive(path, FORMAT, VERSION, saving.to_data(record), arrays)

    def components(self, features: int) -> int:
        """How many principal components of that many features it sees."""
        return min(require_count("qubits", self.qubits), features)

    @staticmethod
    def qubits_filled_by(features: int) -> int:
        return features

    def _fitted_circuit(self) -> cirq.FrozenCircuit:
        raise NotImplementedError

    def _fit(self, X: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> None:
        raise NotImplementedError

    def _measure_again(self, rng: np.random.Generator) -> None:
        """Renews what was learned from the device, if it is valid on that device alone."""

    def _seeded(self) -> np.random.Generator:
        rng = random_generator(self.seed)
        self.test_seed_ = int(rng.integers(2**62))
        return rng

    def _require_run_settings(self) -> None:
        noise_or_default(self.noise)
        if self.shots is not None:
            require_count("shots", self.shots, limits.SHOTS)
        for name, value in (("noise", self.noise), ("mitigation", self.mitigation)):
            if self.device is None and value not in (None, "none"):
                raise InputError(f"{name}= acts on a device's noise. Give device= too.")

    def _refuse_unused(self, features: int) -> None:
        """Refuses each argument that was changed from its default, and that the others overrule."""
        params = self.get_params(deep=False)
        defaults = inspect.signature(type(self)).parameters

        def was_set(name: str) -> bool:
            return name in params and not np.array_equal(
                np.array(params[name], object), defaults[name].default
            )

        if self.engine != self._engine() and params.get("optimiser") != "gradient":
            raise InputError(f"engine={self.engine!r} is for gradients, and none are taken here.")
        own_map = params.get("feature_map")
        if own_map is not None:
            # The variational classifier's trained layers use the pairs too.
            for name in ("repetitions",) if "layers" in params else ("repetitions", "pairs"):
                if was_set(name):
                    raise InputError(f"{name}= shapes the ZZ map, which feature_map= replaces.")
        if "bandwidth" not in params or not was_set("qubits"):
            return
        qubits = require_count("qubits", params["qubits"])
        if own_map is not None:
            if qubits not in (len(feature_names(own_map)), len(own_map.all_qubits())):
                raise InputError(f"feature_map= sets the width. Leave qubits={qubits} out.")
        elif params["bandwidth"] is None and qubits != features:
            raise InputError(
                f"bandwidth=None takes one qubit for each of the {features} features. Leave "
                f"qubits={qubits} out."
            )
        elif qubits > features:
            warnings.warn(
                f"qubits={qubits}, but {features} features fill only {features}.",
                FewerQubitsWarning,
                stacklevel=3,
            )

    def _require_whole(self) -> None:
        """Raises if a loaded classifier's parts do not fit one another."""
        self._require_run_settings()
        for seed in (self.seed, self.test_seed_):
            random_generator(seed)
        features = require_count("features", self.n_features_in_)
        sizes = require_shapes(vars(self), self.SHAPES)
        (classes,), names = self.classes_.shape, getattr(self, "feature_names_in_", None)
        if (sizes["features and 1"], sizes["pairs"]) != (features + 1, math.comb(classes, 2)):
            raise InputError("its arrays are for other features or classes")
        if names is not None and [type(name) for name in names.tolist()] != [str] * features:
            raise InputError("its features' names are damaged")
        if not all(isinstance(name, str | bytes | Real) for name in self.classes_.tolist()):
            raise InputError("its classes are damaged")
        methods = self.mitigation if isinstance(self.mitigation, list) else [self.mitigation]
        if not all(isinstance(name, str | None) for name in [self.engine, *methods]):
            raise InputError("its engine or mitigation is damaged")
        self._require_circuit(sizes)

    def _require_circuit(self, sizes: dict[str, int]) -> None:
        """Raises if the settings give no circuit for arrays of these sizes."""

    def _request(self, X: np.ndarray) -> Request:
        raise NotImplementedError

    def _scores_from(self, X: np.ndarray, values: np.ndarray) -> np.ndarray:
        """[rows, pairs of classes], above 0 for the second class of the pair."""
        raise NotImplementedError

    def _pair_scores(self, X: np.ndarray) -> np.ndarray:
        found = self._request(X).simulate(self.noise, self._engine(), self.test_seed_)
        return self._scores_from(X, found.value)

    def _engine(self) -> str | None:
        """The engine for all but gradients."""
        return None if str(self.engine).startswith("tfq") else self.engine

    def _checked(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, dtype=float, reset=False)

    def _class_pairs(self) -> list[tuple[int, int]]:
        return list(itertools.combinations(range(len(self.classes_)), 2))

    def _target(self, circuit: cirq.FrozenCircuit) -> Target:
        if self.device is None:
            return circuit
        device = load_device(self.device)
        saved_for, gates = self._saved_gates or (None, None)
        if gates and gates.device == device and saved_for == circuit:
            return gates
        return compiled_once(circuit, device, False)

    def _votes(self, scores: np.ndarray) -> np.ndarray:
        if len(self.classes_) == 2:
            return scores[:, 0]
        first, second = np.eye(len(self.classes_))[np.transpose(self._class_pairs())]
        margins = scores @ (second - first)
        tie_break = margins / (3 * (np.abs(margins) + 1))  # within ±1/3, so it outweighs no vote
        return (scores > 0) @ second + (scores <= 0) @ first + tie_break

    def _labels(self, votes: np.ndarray) -> np.ndarray:
        return self.classes_[(votes > 0).astype(int) if votes.ndim == 1 else votes.argmax(axis=1)]


def load_classifier(path: PathLike) -> QuantumClassifier:
    record, arrays = load_archive(path, FORMAT, VERSION)
    with rebuilding(path, "saved classifier"):
        record = saving.from_data(record)
        model = QuantumClassifier.KINDS[record["kind"]](**saving.from_data(record["params"]))
        for name, value in (record["learned"] | arrays).items():
            if name.endswith("_") and not name.startswith("_"):
                setattr(model, name, np.array(value, object) if isinstance(value, list) else value)
        model._require_whole()
        if gates := record.get("compiled"):  # version 1 kept none
            circuit = model._fitted_circuit()
            if set(gates.qubits) != circuit.all_qubits():
                raise InputError("its gates are for another circuit")
            program_of(gates)  # fails if they do not fit their chip
            model._saved_gates = circuit, gates
    return model


def angle_maps(
    X: np.ndarray, qubits: int, feature_map: Any, bandwidth: Any, grid: tuple[float, ...]
) -> dict[float | None, np.ndarray]:
    """For each bandwidth to try, the affine map from features to angles."""
    if bandwidth is None:
        return {None: np.eye(X.shape[1] + 1, X.shape[1])}
    count = min(require_count("qubits", qubits), X.shape[1])
    matrix = reduction(X, count if feature_map is None else len(feature_names(feature_map)))
    centre = np.eye(len(matrix))[:, -1:] * math.pi
    return {width: width * matrix + centre for width in choices("bandwidth", bandwidth, grid)}


def choices(name: str, value: Any, grid: tuple[float, ...]) -> list[float]:
    if value == "auto":
        return list(grid)
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise InputError(f'{name} must be "auto" or a number above 0, not {value!r}.')
    return [float(value)]
