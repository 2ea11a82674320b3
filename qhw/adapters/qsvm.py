"""The classifiers' adapter. A study tunes, trains and tests one under each condition."""

import math
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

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
)
from qhw.core.accuracy import accuracies
from qhw.core.archive import digest
from qhw.core.errors import InputError, unknown
from qhw.core.files import PathLike
from qhw.core.tables import write_csv
from qhw.device import Device
from qhw.gan import load_mnist
from qhw.hardware import Bill, bill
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
    classifier: Literal["kernel", "variational", "density"] = "kernel"
    data: str = "breast-cancer"
    label: str | None = None
    ignore: Annotated[tuple[str, ...], ONE_OR_MORE] = ()
    test_share: Annotated[float, Field(gt=0, lt=1)] = 0.4
    qubits: Annotated[Count, Field(le=100)] = 4
    repetitions: Annotated[Count, Field(le=100)] = 2
    pairs: Literal["all", "line", "ring", "none"] = "all"
    layers: Annotated[int, Field(ge=0, le=100)] = 2
    normalise: bool = False
    _table: tuple[np.ndarray, np.ndarray] | None = PrivateAttr(None)

    def model_post_init(self, _: Any) -> None:
        if self.data in TABLES:
            self._table = TABLES[self.data](return_X_y=True)
        elif Path(self.data).suffix:
            if self.label is None:
                raise InputError('a table needs a line such as label = "species"')
            features, labels = qsvm.read_table(self.data, self.label, ignore=self.ignore)
            self._table = features.to_numpy(), require_classes(np.asarray(labels, str))
        elif self.data != "paper":
            raise unknown("data", self.data, ["paper", *TABLES])

    @classmethod
    def sized(cls, sizes: dict[str, Any]) -> Self:
        model = super().sized(sizes)
        if (width := model._features()) < model.qubits:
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
        return (
            f"The {self.classifier} classifier of Havlíček et al. on {data}. It is tuned and trained "
            "anew for each condition, on the training rows only, as the RBF SVM is."
        ) + pictures * (self.classifier == "kernel")

    def unused_settings(self) -> dict[str, str]:
        unused: dict[str, str] = {}
        if self.data in self.BUNDLED_DATA:
            unused |= dict.fromkeys(("label", "ignore"), "a table of your own")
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
        return digest(*self._table or ())

    def workload(self) -> tuple[cirq.AbstractCircuit, int]:
        train, test, labels, _ = self._split(0)
        model = self._classifier(None, 0)
        if self.classifier == "kernel":
            # The training matrix, and each test row against each training row in both orders.
            pairs = len(train) * (len(train) + 2 * len(test))
            return model.kernel().circuit(self._features()), pairs
        circuits = math.comb(len(set(labels)), 2) if self.classifier == "variational" else 1
        return model.circuit(self._features()), len(test) * circuits

    def bill(self, device: Device, shots: int, mitigation: str | None = None) -> Bill:
        if self.classifier == "density":  # its bases depend on the features
            train, test, labels, _ = self._split(0)
            where = Condition(device, None, shots, mitigation)
            return bill(self._classifier(where, 0).set_params(C=1).fit(train, labels).request(test))
        if self.classifier == "variational":
            return super().bill(device, shots, mitigation)
        found = super().bill(device, qsvm.per_order(shots) or shots, mitigation)
        return replace(found, assumptions=(*found.assumptions, qsvm.KernelQSVC.BOTH_ORDERS))

    def line_of_code(self, device: str, options: str, shots: int, mitigation: str) -> str:
        settings = f"device={device}, shots={shots}, mitigation={mitigation}"
        return f"model.set_params({settings}).fit(X, y)"

    def controls(self, seed: int, shared: Shared) -> dict[str, Outcome]:
        train, test, labels, answers = self._split(seed)
        svms = {"rbf-svm": qsvm.TunedRbfSVC(0, seed)}  # on the paper's angles as they are
        if self._table is not None:
            same, whole = baselines(self._classifier(None, seed), train.shape[1])
            svms = {"rbf-svm": same, "rbf-svm-all-features": whole}
        return {
            f"{name}/{Path(self.data).stem}": accuracy_outcome(
                svm.fit(train, labels).predict(test), answers, seed
            )
            for name, svm in svms.items()
        }

    def evaluate(self, condition: Condition, seed: int, shared: Shared) -> Outcome:
        train, test, labels, answers = self._split(seed)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", qsvm.ConcentrationWarning)  # the scores will show it
            model = self._classifier(condition, seed).fit(train, labels)
        predicted = model.predict(test)
        if self.classifier != "kernel":
            return accuracy_outcome(predicted, answers, seed, request=model.request(test))
        matrix, order = model.kernel_matrix_, np.argsort(labels, kind="stable")
        order = order[np.linspace(0, len(order), _PICTURE_SIDE, endpoint=False).astype(int)]
        picture = np.rint(255 * np.clip(matrix[np.ix_(order, order)], 0, 1)).astype(np.uint8)
        diagonal = Score(matrix.diagonal().mean(), matrix.diagonal().std() / np.sqrt(len(matrix)))
        rest: dict[str, Any] = {"scores": {"kernel_diagonal": diagonal}, "picture": picture}
        if condition.device is not None:
            exact = replace(model.kernel(), shots=None, symmetric=False, normalise=False)
            first, second = model.angles_[:4], model.angles_[-4:]
            request = Request(
                exact.compiled(first.shape[1]), None, named("x", first) | named("y", second)
            )

            def cross_check() -> float:
                return np.abs(
                    exact(first, second).diagonal() - request.simulate(engine="qsim").value[:, 0]
                ).max()

            rest |= {"request": request, "cross_check": cross_check}
        return accuracy_outcome(predicted, answers, seed, **rest)

    def evaluate_chance(self, condition: Condition, seed: int, shared: Shared) -> Outcome:
        """Answers that do not depend on the row find one of k classes, however they are trained."""
        if self.classifier == "density":  # its intercept sees the row's length classically
            return self.evaluate(condition, seed, shared)
        answers = self._split(seed)[3]
        return Outcome({"balanced_accuracy": Score(1 / len(set(answers)))})

    @staticmethod
    def score_job(context: Context, column: str) -> Scored:
        arrays, model = context.arrays, qsvm.load_classifier(context.model_file)
        X = pd.DataFrame(arrays["X"], columns=getattr(model, "feature_names_in_", None))
        labels, ideal = (model.predict_from(X, arrays[name]) for name in (column, "ideal"))
        scores = {}
        if "y" in arrays:
            if arrays["y"].shape != labels.shape:
                raise ValueError("its labels do not match its rows")
            scores["accuracy"] = accuracies(arrays["y"], labels.astype(str))["accuracy"]
        return scores | {"agreement_with_ideal": (labels == ideal).mean()}, labels

    @staticmethod
    def write_outputs(path: Path, outputs: Arrays) -> None:
        write_csv(path, pd.DataFrame(outputs))

    def _features(self) -> int:
        if self._table is None:
            return 2
        return self._classifier(None, 0).components(self._table[0].shape[1])

    def _split(self, seed: int) -> Any:
        if self._table is None:
            return qsvm.paper_data(_PAPER_TRAIN, _PAPER_TEST, seed)
        return train_test_split(
            *self._table, test_size=self.test_share, stratify=self._table[1], random_state=seed
        )

    def _classifier(self, condition: Condition | None, seed: int) -> Any:
        kind = qsvm.CLASSIFIERS[self.classifier]
        options = self.model_dump(include=set(kind().get_params()) - {"shots", "mitigation"})
        options |= {name: getattr(condition, name) for name in _OF_CONDITION if condition}
        if self.classifier == "density":
            # A study counts the qubits that purify the state too.
            options["qubits"] = min(_MOST_MIXED_QUBITS, math.ceil(self.qubits / 2))
        elif self.data == "paper":
            options["bandwidth"] = None
        return kind(seed=seed, **options)


def baselines(model: qsvm.QuantumClassifier, features: int) -> list[qsvm.TunedRbfSVC]:
    """The RBF SVM on the components that the model sees, and on all features."""
    return [qsvm.TunedRbfSVC(count, model.seed) for count in (model.components(features), None)]


def export_classifier(
    model: qsvm.QuantumClassifier, folder: PathLike, X: Any, y: Any = None
) -> Bill:
    """Exports what classifying X takes, with the model's own device, shots and mitigation."""
    request, arrays = model.request(X), {"X": np.asarray(X, float)}
    if y is not None:
        if np.shape(y) != (len(arrays["X"]),):
            raise InputError(
                f"y needs one label for each of {len(arrays['X'])} rows, not {np.shape(y)}."
            )
        # Labels are stored as text, so 1.0 must be written as the model writes its class 1.
        written = {label: str(label) for label in model.classes_}
        arrays["y"] = np.array([written.get(label, str(label)) for label in np.asarray(y)])
    return export(QsvmModel, request, folder, model, arrays, {})
