"""What the three classifiers share: scikit-learn's contract, voting among classes, and saving."""

import itertools
import math
from dataclasses import asdict
from typing import Any, ClassVar, Self

import cirq
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from qhw.compiler import stored
from qhw.compiler.pipeline import compiled_once
from qhw.core.archive import load_archive, save_archive
from qhw.core.errors import InputError, require_count
from qhw.core.files import PathLike
from qhw.device import DeviceLike, load_device
from qhw.device.file import device_from_dict, device_to_dict
from qhw.noise import Noise, Target
from qhw.qsvm.classical import reduction
from qhw.qsvm.feature_map import feature_names
from qhw.simulate.request import Request

FORMAT, VERSION = "qhw-classifier", 1


class QuantumClassifier(ClassifierMixin, BaseEstimator):
    """One two-class classifier for each pair of classes, and their vote.

    All that is learned is held in plain arrays and numbers, whose names end in an underscore.
    """

    KINDS: ClassVar[dict[str, type["QuantumClassifier"]]] = {}

    device: DeviceLike | None
    shots: int | None
    mitigation: str | None
    noise: Noise | None
    engine: str | None
    seed: int | None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        QuantumClassifier.KINDS[cls.__name__] = cls

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=float, ensure_min_samples=2)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("y holds only one class. A classifier needs at least two.")
        if self.device is None and self.noise is not None:
            raise InputError("noise= changes a device's noise. Give device= too.")
        rng = np.random.default_rng(self.seed)
        self.test_seed_ = int(rng.integers(2**62))
        self._fit(X, labels, rng)
        return self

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
        """Writes an .npz file for `load_classifier`. It holds no pickle."""
        check_is_fitted(self)
        params = self.get_params(deep=False)
        params |= {"device": self.device and device_to_dict(load_device(self.device))}
        params |= {"noise": self.noise and asdict(self.noise)}
        if params.get("feature_map") is not None:
            params["feature_map"] = stored.circuit_to_data(params["feature_map"])
        learned = {name: value for name, value in vars(self).items() if name.endswith("_")}
        if "readout" in params and not isinstance(params["readout"], str):
            params["readout"] = learned["readout_"]
        arrays = {
            k: v for k, v in learned.items() if isinstance(v, np.ndarray) and v.dtype != object
        }
        rest = {name: value for name, value in learned.items() if name not in arrays}
        record = {"kind": type(self).__name__, "params": _plain(params), "learned": _plain(rest)}
        save_archive(path, FORMAT, VERSION, record, arrays)

    def _fit(self, X: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> None:
        raise NotImplementedError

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
        return (
            circuit
            if self.device is None
            else compiled_once(circuit, load_device(self.device), False)
        )

    def _votes(self, scores: np.ndarray) -> np.ndarray:
        if len(self.classes_) == 2:
            return scores[:, 0]
        first, second = np.eye(len(self.classes_))[np.transpose(self._class_pairs())]
        margins = scores @ (second - first)
        return (scores > 0) @ second + (scores <= 0) @ first + margins / (3 * (np.abs(margins) + 1))

    def _labels(self, votes: np.ndarray) -> np.ndarray:
        return self.classes_[(votes > 0).astype(int) if votes.ndim == 1 else votes.argmax(axis=1)]


def load_classifier(path: PathLike) -> QuantumClassifier:
    record, arrays = load_archive(path, FORMAT, VERSION)
    try:
        params = record["params"]
        params["device"] = params["device"] and device_from_dict(params["device"], path)
        params["noise"] = params["noise"] and Noise(**params["noise"])
        if params.get("feature_map") is not None:
            params["feature_map"] = stored.circuit_from_data(params["feature_map"])
        model = QuantumClassifier.KINDS[record["kind"]](**params)
        for name, value in (record["learned"] | arrays).items():
            if name.endswith("_") and not name.startswith("_"):
                setattr(model, name, np.array(value, object) if isinstance(value, list) else value)
    except (LookupError, TypeError) as error:
        raise InputError(f"{path} is not a whole saved classifier ({error}).") from error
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
    if isinstance(value, str) or not 0 < value < math.inf:
        raise InputError(f'{name} must be "auto" or a number above 0, not {value!r}.')
    return [value]


def _plain(values: dict[str, Any]) -> dict[str, Any]:
    return {
        k: v.tolist() if isinstance(v, np.ndarray | np.generic) else v for k, v in values.items()
    }
