"""What the quantum classifiers share: their settings on a device, their requests, and saving."""

import copy
import inspect
import math
import warnings
from collections.abc import Mapping
from numbers import Real
from typing import Any, ClassVar, Self

import cirq
import numpy as np
from sklearn.utils.validation import check_is_fitted

from qhw import saving
from qhw.compiler import Compiled, compiled_once
from qhw.core import limits
from qhw.core.archive import load_archive, rebuilding, require_shapes, save_archive
from qhw.core.errors import InputError, require_count, unknown
from qhw.core.files import PathLike
from qhw.core.seeds import Seed, random_generator
from qhw.device import DeviceLike, load_device
from qhw.noise import Noise, Target, noise_or_default, program_of
from qhw.qsvm.classical import affine, reduction
from qhw.qsvm.columns import label_text
from qhw.qsvm.feature_map import feature_names, own_map
from qhw.qsvm.preparation import Preparation
from qhw.qsvm.row_shots import RowShots
from qhw.qsvm.tabular import TabularClassifier
from qhw.qsvm.training_rows import Rows
from qhw.qsvm.voting import votes_of
from qhw.simulate import MitigationLike, Request

FORMAT, VERSION = "qhw-classifier", 3
RUN_SETTINGS = ("device", "shots", "mitigation", "noise", "engine", "seed")
_FOR_PROBABILITIES: dict[str, tuple[str, ...]] = {
    "points_": ("kept rows", "angles"),
    "labels_": ("kept rows",),
    "counts_": ("kept rows",),
}

AngleMaps = dict[float | None, np.ndarray]
"""For each bandwidth to try, the affine map from features to angles."""


class FewerQubitsWarning(UserWarning):
    """The data have fewer features than the qubits that were asked for."""


class QuantumClassifier(TabularClassifier):
    """A classifier whose scores a chip measures.

    All that is learned is plain data, whose names end in an underscore.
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
    angle_map_: np.ndarray
    rows_: np.ndarray
    _saved_gates: tuple[cirq.FrozenCircuit, Compiled] | None = None
    """A loaded classifier's circuit, and the gates that it was trained on."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        QuantumClassifier.KINDS[cls.__name__] = cls

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """X may have gaps and, as a data frame, words. A weight counts as that many copies of a row."""
        rows, places = self._learn_table(X, y, sample_weight)
        self._require_run_settings()
        self._refuse_unused(rows.X.shape[1])
        self._saved_gates = None
        self._fit(rows, places, self._seeded())
        return self

    def with_settings(self, **settings: Any) -> Self:
        """A fitted copy that runs with another device, shots, mitigation, noise, engine or seed.

        What was tuned and trained stays, but a classifier on a kernel measures its training rows
        again and solves for them, as it does on a real chip.
        """
        check_is_fitted(self)
        for name in settings.keys() - set(RUN_SETTINGS):
            raise unknown("setting of a fitted classifier", name, RUN_SETTINGS)
        moved = copy.copy(self).set_params(**settings)
        moved._require_run_settings()
        moved._measure_again(moved._seeded())
        return moved

    def request(self, X: Any) -> Request:
        """What the device must run to classify these rows."""
        return self._request(self.points(X))

    def points(self, X: Any) -> np.ndarray:
        """The rows as its circuit takes them."""
        return self._points(self._checked(X))

    def predict_from(self, X: Any, values: np.ndarray) -> np.ndarray:
        """The classes, given the result of `request(X)` wherever it was measured."""
        return self._predict_points(self.points(X), values)

    def save(self, path: PathLike) -> None:
        """Writes an .npz file for `load_classifier`, with its compiled gates and without pickle."""
        check_is_fitted(self)
        params = self.get_params(deep=False)
        if params.get("feature_map") is not None:
            params["feature_map"] = own_map(params["feature_map"])
        if isinstance(self.class_weight, Mapping):
            params["class_weight"] = {label_text(k): v for k, v in self.class_weight.items()}
        params = saving.to_data(params)
        learned = {name: value for name, value in vars(self).items() if name.endswith("_")}
        learned["preparation_"] = self.preparation_ and self.preparation_.model_dump()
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

    def _observables(self, circuit: cirq.FrozenCircuit) -> Any:
        """Those that the compiler should place it for; None for all of its bits."""
        return None

    def _fit(self, rows: Rows, places: np.ndarray, rng: np.random.Generator) -> None:
        """`places` says which of the rows each given one is."""
        raise NotImplementedError

    def _keep_for_probabilities(self, rows: Rows) -> None:
        few = rows.for_tuning(self.seed)
        self.points_, self.labels_, self.counts_ = self._points(few.X), few.labels, few.counts

    def _kept_rows(self, points: np.ndarray) -> Rows:
        return Rows(points, self.labels_, self.counts_, self.class_weight_)

    def _calibration(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A model with few weights scores its training rows much as it does new ones."""
        if not hasattr(self, "points_"):
            raise InputError(
                "This model was saved before it could give probabilities. Fit it again."
            )
        values = self._simulated(self.points_, self.noise, self.test_seed_ + 1)
        scores = self._scores_from(self.points_, values)
        return scores, self.labels_, self._kept_rows(self.points_).weights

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
        given_map = params.get("feature_map")
        if given_map is not None:
            # The variational classifier's trained layers use the pairs too.
            for name in ("repetitions",) if "layers" in params else ("repetitions", "pairs"):
                if was_set(name):
                    raise InputError(f"{name}= shapes the ZZ map, which feature_map= replaces.")
        if "bandwidth" not in params or not was_set("qubits"):
            return
        qubits = require_count("qubits", params["qubits"])
        if given_map is not None:
            if qubits not in (len(feature_names(given_map)), len(own_map(given_map).all_qubits())):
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
        for_probabilities = _FOR_PROBABILITIES if "points_" in vars(self) else {}
        shapes = {**self.SHAPES, **for_probabilities, "class_weight_": ("classes",)}
        sizes = require_shapes(vars(self), shapes)
        width = self.preparation_.width if self.preparation_ else features
        (classes,), names = self.classes_.shape, getattr(self, "feature_names_in_", None)
        if (sizes["features and 1"], sizes["pairs"]) != (width + 1, math.comb(classes, 2)):
            raise InputError("its arrays are for other features or classes")
        if self.preparation_ and len(self.preparation_.columns) != features:
            raise InputError("its preparation is for other columns")
        weights = np.append(self.class_weight_, getattr(self, "counts_", ()))
        if sizes["classes"] != classes or weights.min() <= 0:
            raise InputError("its weights are damaged")
        for name, count in (("labels_", classes), ("rows_", sizes.get("rows", 0))):
            numbers = getattr(self, name, np.arange(count))
            if numbers.dtype.kind == "f" or set(numbers.tolist()) != set(range(count)):
                raise InputError(f"its {name[:-1]} are damaged")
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

    def _points(self, X: np.ndarray) -> np.ndarray:
        return affine(X, self.angle_map_)

    def _request(self, points: np.ndarray) -> Request:
        raise NotImplementedError

    def _simulated(self, points: np.ndarray, noise: Noise | None, seed: Seed) -> np.ndarray:
        """The result of `_request`."""
        return self._request(points).simulate(noise, self._engine(), seed).value

    def _scores_from(self, points: np.ndarray, values: np.ndarray) -> np.ndarray:
        """[rows, pairs of classes], above 0 for the second class of the pair."""
        raise NotImplementedError

    def _predict_points(self, points: np.ndarray, values: np.ndarray) -> np.ndarray:
        return self._labels(votes_of(self._scores_from(points, values)))

    def _pair_scores(self, X: np.ndarray) -> np.ndarray:
        points = self._points(X)
        return self._scores_from(points, self._simulated(points, self.noise, self._shots_for(X)))

    def _shots_for(self, X: np.ndarray, repeats: int = 1) -> Seed:
        """Where each of these rows is that many rows of the request."""
        return RowShots.of(X, self.test_seed_, repeats) if self.shots else self.test_seed_

    def _engine(self) -> str | None:
        """The engine for all but gradients."""
        return None if str(self.engine).startswith("tfq") else self.engine

    def _target(self, circuit: cirq.FrozenCircuit) -> Target:
        if self.device is None:
            return circuit
        device = load_device(self.device)
        saved_for, gates = self._saved_gates or (None, None)
        if gates and gates.device == device and saved_for == circuit:
            return gates
        return compiled_once(circuit, device, False, self._observables(circuit))


def load_classifier(path: PathLike) -> QuantumClassifier:
    record, arrays = load_archive(path, FORMAT, VERSION)
    with rebuilding(path, "saved classifier"):
        record = saving.from_data(record)
        model = QuantumClassifier.KINDS[record["kind"]](**saving.from_data(record["params"]))
        for name, value in (record["learned"] | arrays).items():
            if name.endswith("_") and not name.startswith("_"):
                setattr(model, name, np.array(value, object) if isinstance(value, list) else value)
        if "class_weight" not in record["params"]:
            _from_version_2(model)
        elif model.preparation_ is not None:
            model.preparation_ = Preparation.model_validate(model.preparation_)
        model._require_whole()
        if gates := record.get("compiled"):  # version 1 kept none
            circuit = model._fitted_circuit()
            if set(gates.qubits) != circuit.all_qubits():
                raise InputError("its gates are for another circuit")
            program_of(gates)  # fails if they do not fit their chip
            model._saved_gates = circuit, gates
    return model


def _from_version_2(model: QuantumClassifier) -> None:
    """Up to it, a classifier took plain numbers and had no weights."""
    model.class_weight, model.preparation_ = None, None
    model.class_weight_ = np.ones(len(model.classes_))
    if hasattr(model, "labels_"):
        model.counts_, model.rows_ = np.ones(len(model.labels_)), np.arange(len(model.labels_))


def angle_maps(
    rows: Rows, qubits: int, feature_map: Any, bandwidth: Any, grid: tuple[float, ...]
) -> AngleMaps:
    features = rows.X.shape[1]
    if bandwidth is None:
        return {None: np.eye(features + 1, features)}
    count = min(require_count("qubits", qubits), features)
    matrix = reduction(rows, count if feature_map is None else len(feature_names(feature_map)))
    return scaled_maps(matrix, bandwidth, grid)


def scaled_maps(matrix: np.ndarray, bandwidth: Any, grid: tuple[float, ...]) -> AngleMaps:
    """From the map to the components."""
    centre = np.eye(len(matrix))[:, -1:] * math.pi
    return {width: width * matrix + centre for width in choices("bandwidth", bandwidth, grid)}


def choices(name: str, value: Any, grid: tuple[float, ...]) -> list[float]:
    if value == "auto":
        return list(grid)
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise InputError(f'{name} must be "auto" or a number above 0, not {value!r}.')
    return [float(value)]
