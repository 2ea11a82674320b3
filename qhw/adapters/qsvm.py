"""The classifiers' adapter. A study tunes, trains and tests one under each condition."""

import copy
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import cirq
import numpy as np
import pandas as pd
from pydantic import Field, PrivateAttr
from sklearn.datasets import load_breast_cancer, load_iris, load_wine
from sklearn.model_selection import train_test_split

from qhw import qsvm
from qhw.adapters.adapter import Adapter, Arrays, Context, Scored, export
from qhw.adapters.interface import (
    ONE_OR_MORE,
    Condition,
    Count,
    Metric,
    Outcome,
    Score,
    Shared,
    accuracy_outcome,
    resampled,
)
from qhw.compiler import Compiled
from qhw.core.accuracy import accuracies
from qhw.core.archive import digest
from qhw.core.errors import InputError, unknown
from qhw.core.files import PathLike
from qhw.core.tables import TableWarning, write_csv
from qhw.device import Device
from qhw.gan import load_mnist
from qhw.hardware import Bill, bill
from qhw.noise import Noise
from qhw.qsvm import named, require_classes
from qhw.simulate import Request


def _two_digits(return_X_y: bool) -> tuple[np.ndarray, np.ndarray]:
    images, labels = load_mnist("validation", (3, 5))
    return images.reshape(len(images), -1), labels


TABLES = {
    "breast-cancer": load_breast_cancer,
    "iris": load_iris,
    "wine": load_wine,
    "mnist-3-5": _two_digits,
}
_PAPER_TRAIN, _PAPER_TEST = 20, 100
_PICTURE_SIDE = 168
_MOST_MIXED_QUBITS = 2
_OF_CONDITION = ("device", "noise", "shots", "mitigation", "engine")
_ON_A_KERNEL = ("kernel", "projected")


class Labelled(NamedTuple):
    X: Any
    y: np.ndarray
    weights: np.ndarray | None = None

    def of_rows(self, at: np.ndarray) -> "Labelled":
        X = self.X.iloc[at] if isinstance(self.X, pd.DataFrame) else self.X[at]
        return Labelled(X, self.y[at], None if self.weights is None else self.weights[at])


class QsvmModel(Adapter):
    TITLE: ClassVar = "Quantum SVM"
    BASELINE: ClassVar = "rbf-svm/"
    PATHS: ClassVar = ("data",)
    BUNDLED_DATA: ClassVar = ("paper", *TABLES)
    SIZES: ClassVar = ("qubits", "repetitions")
    JOB: ClassVar = "classifier"
    SECONDS_A_CIRCUIT: ClassVar = 1.0
    TITLES: ClassVar = {
        "paper": "the paper's data",
        "breast-cancer": "breast cancer",
        "mnist-3-5": "the digits 3 and 5",
        "kernel": "kernel",
        "projected": "projected kernel",
        "variational": "variational",
        "density": "density matrix",
        "rbf-svm": "RBF SVM",
        "rbf-svm-all-features": "RBF SVM on all features",
    }
    METRICS: ClassVar = {
        "balanced_accuracy": Metric("Balanced accuracy", True),
        "accuracy": Metric("Test accuracy", True),
        "kernel_diagonal": Metric("Mean K(x, x)", True),
    }

    model: Literal["qsvm"] = "qsvm"
    classifier: Literal["kernel", "variational", "density", "projected"] = "kernel"
    data: str = "breast-cancer"
    label: str | None = None
    ignore: Annotated[tuple[str, ...], ONE_OR_MORE] = ()
    words: Annotated[tuple[str, ...], ONE_OR_MORE] = ()
    weight: str | None = None
    class_weight: Literal["auto", "balanced", "none"] | dict[str, float] = "auto"
    metric: str | None = None
    probabilities: bool = False
    test_share: Annotated[float, Field(gt=0, lt=1)] = 0.4
    qubits: Annotated[Count, Field(le=100)] | None = None
    repetitions: Annotated[Count, Field(le=100)] = 2
    pairs: Literal["all", "line", "ring", "none"] | None = None
    layers: Annotated[int, Field(ge=0, le=100)] = 2
    normalise: bool = False
    _table: Labelled | None = PrivateAttr(None)
    _preparation: qsvm.Preparation | None = PrivateAttr(None)
    _notes: list[str] = PrivateAttr([])

    def model_post_init(self, _: Any) -> None:
        if self.metric is not None:
            qsvm.metric_named(self.metric)
        if self.data in TABLES:
            self._table = Labelled(*TABLES[self.data](return_X_y=True))
        elif Path(self.data).suffix:
            if self.label is None:
                raise InputError('a table needs a line such as label = "species"')
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always", TableWarning)
                X, y, weights = qsvm.read_weighted(
                    self.data, self.label, self.weight, self.ignore, self.words
                )
            for warning in caught:
                warnings.warn(warning.message, stacklevel=2)
            self._notes = [str(w.message).replace(self.data, "In the table") for w in caught]
            self._table = Labelled(X, np.asarray(y, str), weights)
            if weights is not None:
                self._table = self._table.of_rows(np.flatnonzero(weights))
            require_classes(self._table.y)
            self._preparation = qsvm.Preparation.of(self._table.X, self._table.weights)
        elif self.data != "paper":
            raise unknown("data", self.data, ["paper", *TABLES])

    @classmethod
    def sized(cls, sizes: dict[str, Any]) -> Self:
        model = super().sized(sizes)
        if (width := model._features()) < (model.qubits or 0):
            raise InputError(f"--qubits is at most {width}, the number of features in qsvm's data.")
        return model

    def default_variant(self) -> str:
        return f"{self.classifier}/{Path(self.data).stem}"

    def describe(self) -> str:
        if self.data == "paper":
            data = (
                f"the paper's synthetic data: 2 qubits, and {_PAPER_TRAIN} training and {_PAPER_TEST} "
                "test points for each label, from a new unitary for each seed. The data are made to "
                "suit this feature map, so beating the RBF SVM here says nothing about real data"
            )
        else:
            data = (
                f"the {Path(self.data).stem} table, reduced to {self._features()} principal components, "
                f"with {self.test_share:.0%} of the rows held out"
            )
        pictures = " Pictures show the measured training kernel, sorted by label; white is 1."
        source = "Huang" if self.classifier == "projected" else "Havlíček"
        notes = [*self._notes]
        if self._preparation and (steps := self._preparation.notes(fills=False)):
            notes.append(f"Prepared from each seed's training rows: {'. '.join(steps)}.")
        return (
            f"The {self.classifier} classifier of {source} et al. on {data}. It is tuned and trained "
            "anew for each condition, on the training rows only, as the RBF SVM is."
            + "".join(f" {note}" for note in notes)
        ) + pictures * (self.classifier in _ON_A_KERNEL)

    def reported_metrics(self) -> dict[str, Metric]:
        first = self._judged_on
        chosen = self.METRICS.get(first, Metric(qsvm.METRICS[first].title, True))
        loss = {qsvm.LOG_LOSS: Metric("Log loss", False)} if self.probabilities else {}
        return {first: chosen} | self.METRICS | loss

    def unused_settings(self) -> dict[str, str]:
        unused: dict[str, str] = {}
        if self.data in self.BUNDLED_DATA:
            unused |= dict.fromkeys(("label", "ignore", "words", "weight"), "a table of your own")
        if self.data == "paper":
            unused |= dict.fromkeys(("test_share", "qubits"), 'data other than "paper"')
        if self.classifier != "kernel":
            unused["normalise"] = 'classifier = "kernel"'
        if self.classifier != "variational":
            unused["layers"] = 'classifier = "variational"'
        if self.classifier == "density":
            unused |= dict.fromkeys(("repetitions", "pairs"), "classifiers with a feature map")
        return unused

    def data_digest(self) -> str:
        if self._table is None:
            return digest()
        X, y, weights = self._table
        cells = X.to_csv() if isinstance(X, pd.DataFrame) else X
        return digest(cells, y, *([] if weights is None else [weights]))

    def workload(self) -> tuple[cirq.AbstractCircuit, int]:
        train, test = self._split(0)
        model, new = self._classifier(None, 0), len(test.y)
        if self.classifier not in _ON_A_KERNEL:
            circuits = math.comb(len(set(train.y)), 2) if self.classifier == "variational" else 1
            return model.circuit(self._features()), new * circuits
        with _quietly():
            known = len(model._learn_table(*train)[0].labels)  # copies of a row run once
        # The training matrix, and each test row against each training row in both orders.
        rows = known * (known + 2 * new) if self.classifier == "kernel" else known + new
        return model.kernel().circuit(self._features()), rows

    def compiled(self, device: Device) -> Compiled:
        return self._classifier(Condition(device, None, 1), 0)._target(self.workload()[0])

    def bill(self, device: Device, shots: int, mitigation: str | None = None) -> Bill:
        model = self._classifier(Condition(device, None, shots, mitigation), 0)
        if self.classifier == "density":  # its bases depend on the features
            train, test = self._split(0)
            with _quietly():
                return bill(model.set_params(C=1).fit(*train).request(test.X))
        if self.classifier == "projected":
            request = model.kernel().request(np.zeros((1, self._features())))
            return bill(request, rows=self.workload()[1])
        if self.classifier == "variational":
            return super().bill(device, shots, mitigation)
        found = super().bill(device, qsvm.per_order(shots) or shots, mitigation)
        return replace(found, assumptions=(*found.assumptions, qsvm.KernelQSVC.BOTH_ORDERS))

    def line_of_code(self, device: str, options: str, shots: int, mitigation: str) -> str:
        settings = f"device={device}, shots={shots}, mitigation={mitigation}"
        return f"model.set_params({settings}).fit(X, y)"

    def controls(self, seed: int, shared: Shared) -> dict[str, Outcome]:
        (train, test), model = self._split(seed), self._classifier(None, seed)
        same, whole = baselines(model, self._width())
        svms = {"rbf-svm": same, "rbf-svm-all-features": whole}
        if self._table is None:  # on the paper's angles as they are
            svms = {"rbf-svm": same.set_params(components=0)}
        with _quietly():
            return {
                f"{name}/{Path(self.data).stem}": self._outcome(svm.fit(*train), test, seed)
                for name, svm in svms.items()
            }

    def evaluate(self, condition: Condition, seed: int, shared: Shared) -> Outcome:
        train, test = self._split(seed)
        with _quietly():
            model = self._classifier(condition, seed).fit(*train)
            rest: dict[str, Any] = {}
            if self.classifier in _ON_A_KERNEL:
                rest["picture"] = _picture(model)
            if self.classifier == "kernel":
                rest |= _of_overlaps(model)
            else:
                rest["request"] = model.request(test.X)
            return self._outcome(model, test, seed, **rest)

    def evaluate_chance(self, condition: Condition, seed: int, shared: Shared) -> Outcome:
        """Answers that do not depend on the row score no more, however they are trained."""
        if self.classifier == "density":  # its intercept sees the row's length classically
            return self.evaluate(condition, seed, shared)
        _, answers, weights = self._split(seed)[1]
        sizes = np.bincount(np.unique(answers, return_inverse=True)[1], weights)
        chance = qsvm.METRICS[self._judged_on].chance(sizes / sizes.sum())
        return Outcome({self._judged_on: Score(float(chance))})

    @staticmethod
    def score_job(context: Context, column: str) -> Scored:
        arrays, model = context.arrays, qsvm.load_classifier(context.model_file)
        if (points := arrays.get("points")) is None:  # jobs of earlier models hold the rows
            names = getattr(model, "feature_names_in_", None)
            points = model.points(pd.DataFrame(arrays["X"], columns=names))
        labels, ideal = (model._predict_points(points, arrays[name]) for name in (column, "ideal"))
        scores = {}
        if "y" in arrays:
            if arrays["y"].shape != labels.shape:
                raise ValueError("its labels do not match its rows")
            scores["accuracy"] = accuracies(arrays["y"], labels.astype(str))["accuracy"]
        return scores | {"agreement_with_ideal": (labels == ideal).mean()}, labels

    @staticmethod
    def write_outputs(path: Path, outputs: Arrays) -> None:
        write_csv(path, pd.DataFrame(outputs))

    @property
    def _judged_on(self) -> str:
        return self.metric or "balanced_accuracy"

    def _outcome(self, model: Any, test: Labelled, seed: int, **rest: Any) -> Outcome:
        answers, scores = qsvm.Answers.of(model, *test), rest.pop("scores", {})
        if self.probabilities:
            losses = qsvm.log_losses(model.predict_proba(test.X), answers.labels)
            shares = answers.weights / answers.weights.sum()
            error = np.linalg.norm(shares * (losses - shares @ losses))
            scores[qsvm.LOG_LOSS] = Score(float(shares @ losses), float(error))
        plain = accuracy_outcome(
            model._labels(answers.decisions), test.y, seed, scores=scores, **rest
        )
        if self.metric is None and test.weights is None:
            return plain
        classes = [np.flatnonzero(test.y == label) for label in np.unique(test.y)]
        redrawn = np.hstack(
            [rows[resampled(len(rows), seed + at)] for at, rows in enumerate(classes)]
        )
        found, resamples = {}, {}
        for name in dict.fromkeys([self._judged_on, "balanced_accuracy", "accuracy"]):
            metric = qsvm.METRICS[name].of
            resamples[name] = np.array([metric(answers.of_rows(rows)) for rows in redrawn])
            found[name] = Score(metric(answers), float(resamples[name].std(ddof=1)))
        return replace(plain, scores=found | scores, resamples=resamples[self._judged_on])

    def _width(self) -> int:
        """Of the table as plain numbers."""
        if self._table is None:
            return 2
        return self._preparation.width if self._preparation else self._table.X.shape[1]

    def _features(self) -> int:
        return 2 if self._table is None else self._classifier(None, 0).components(self._width())

    def _split(self, seed: int) -> tuple[Labelled, Labelled]:
        if self._table is None:
            train, test, labels, answers = qsvm.paper_data(_PAPER_TRAIN, _PAPER_TEST, seed)
            return Labelled(train, labels), Labelled(test, answers)
        rows, y = np.arange(len(self._table.y)), self._table.y
        first, second = train_test_split(
            rows, test_size=self.test_share, stratify=y, random_state=seed
        )
        return self._table.of_rows(first), self._table.of_rows(second)

    def _classifier(self, condition: Condition | None, seed: int) -> Any:
        kind = qsvm.CLASSIFIERS[self.classifier]
        own = set(kind().get_params()) - {"shots", "mitigation"}
        options = self.model_dump(include=own, exclude_none=True)
        options |= {name: getattr(condition, name) for name in _OF_CONDITION if condition}
        if self.classifier == "density":
            # A study counts the qubits that purify the state too.
            options["qubits"] = min(_MOST_MIXED_QUBITS, math.ceil(options.get("qubits", 4) / 2))
        elif self.data == "paper":
            options["bandwidth"] = None
        return kind(seed=seed, **options)


@contextmanager
def _quietly() -> Iterator[None]:
    """The scores show a flat kernel, and the description what became of the table."""
    with warnings.catch_warnings():
        for category in (qsvm.ConcentrationWarning, TableWarning):
            warnings.simplefilter("ignore", category)
        yield


def _picture(model: Any) -> np.ndarray:
    order = np.argsort(model.labels_[model.rows_], kind="stable")
    order = order[np.linspace(0, len(order), _PICTURE_SIDE, endpoint=False).astype(int)]
    return np.rint(255 * np.clip(model.kernel_matrix_[np.ix_(order, order)], 0, 1)).astype(np.uint8)


def _of_overlaps(model: qsvm.KernelQSVC) -> dict[str, Any]:
    """Its outcome's diagonal and, on a device, a few pairs for the error budget and for qsim."""
    diagonal = model.kernel_matrix_.diagonal()
    scores = {"kernel_diagonal": Score(diagonal.mean(), diagonal.std() / np.sqrt(len(diagonal)))}
    if model.device is None:
        return {"scores": scores}
    exact = replace(model.kernel(), shots=None, symmetric=False, normalise=False)
    first, second = model.angles_[model.rows_[:4]], model.angles_[model.rows_[-4:]]
    request = Request(exact.compiled(first.shape[1]), None, named("x", first) | named("y", second))

    def cross_check() -> float:
        on_qsim = request.simulate(engine="qsim").value[:, 0]
        return np.abs(exact(first, second).diagonal() - on_qsim).max()

    return {"scores": scores, "request": request, "cross_check": cross_check}


def baselines(model: qsvm.QuantumClassifier, features: int) -> list[qsvm.TunedRbfSVC]:
    """The RBF SVM on the components that the model sees, and on all features, weighted alike."""
    alike: dict[str, Any] = {"class_weight": model.class_weight, "metric": model.metric}
    counts = model.components(features), None
    return [qsvm.TunedRbfSVC(count, model.seed, **alike) for count in counts]


def export_classifier(
    model: qsvm.QuantumClassifier,
    folder: PathLike,
    X: Any,
    y: Any = None,
    *,
    route: str | None = None,
) -> Bill:
    """Exports what classifying X takes, with the model's own device, shots and mitigation.

    Args:
        route: As in `Compiled.export`.
    """
    points = model.points(X)
    request, arrays = model._request(points), {"points": points}
    if y is not None:
        if np.shape(y) != (len(points),):
            raise InputError(
                f"y needs one label for each of {len(points)} rows, not {np.shape(y)}."
            )
        # Labels are stored as text, so 1.0 must be written as the model writes its class 1.
        written = {label: str(label) for label in model.classes_}
        arrays["y"] = np.array([written.get(label, str(label)) for label in np.asarray(y)])

    def simulated(noise: Noise | None, shots: int | None) -> np.ndarray:
        mitigation = None if noise else model.mitigation
        run = copy.copy(model).set_params(shots=shots, mitigation=mitigation, engine=None)
        return run._simulated(points, noise, 0)

    return export(QsvmModel, request, folder, model, arrays, {}, simulated, route=route)
