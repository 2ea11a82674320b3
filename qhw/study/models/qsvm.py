"""The kernel classifier in a study: tuned, trained and tested under each condition."""

from typing import Annotated, ClassVar, Literal

import cirq
import numpy as np
from pydantic import Field
from sklearn.datasets import load_breast_cancer, load_iris, load_wine
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from qhw import qsvm
from qhw.qsvm.classical import Reducer
from qhw.study.interface import Condition, Count, Metric, Model, Outcome, Progress, Score, Shots

_TABLES = {"breast-cancer": load_breast_cancer, "iris": load_iris, "wine": load_wine}
_PAPER_TRAIN, _PAPER_TEST = 20, 100
_TEST_SHARE = 0.4
_MOST_QUBITS = 100  # to compile; simulating has lower limits of its own
_PICTURE_SIDE = 168


class QsvmModel(Model):
    TITLE: ClassVar = "Quantum SVM"
    METRICS: ClassVar = {
        "accuracy": Metric("Test accuracy", True),
        "kernel_diagonal": Metric("Mean K(x, x)", True),
    }

    model: Literal["qsvm"] = "qsvm"
    shots: Shots = (1000,)
    data: Literal["paper", "breast-cancer", "iris", "wine"] = "breast-cancer"
    qubits: Annotated[Count, Field(le=_MOST_QUBITS)] = 4
    repetitions: Annotated[Count, Field(le=100)] = 2

    def default_variant(self) -> str:
        return f"kernel/{self.data}"

    def describe(self) -> str:
        if self.data == "paper":
            data = (
                f"on the paper's synthetic data: 2 qubits, and {_PAPER_TRAIN} training and "
                f"{_PAPER_TEST} test points for each label. The data are made to suit this feature "
                "map, so beating the RBF SVM here says nothing about real data. C is"
            )
        else:
            data = (
                f"on scikit-learn's {self.data} table, reduced to at most {self.qubits} principal "
                f"components, with {_TEST_SHARE:.0%} of the rows held out. The bandwidth and C are"
            )
        return (
            f"The kernel classifier of Havlíček et al. with {self.repetitions} repetitions of the ZZ "
            f"feature map, {data} chosen anew for each condition by cross-validation on the "
            "training data, as the RBF SVM's settings are. Pictures show the measured training "
            "kernel, sorted by label, from black (0) to white (1)."
        )

    def circuit(self) -> cirq.Circuit:
        return qsvm.overlap_circuit(2 if self.data == "paper" else self.qubits, self.repetitions)

    def prepare(self, seed: int, progress: Progress) -> "_Experiment":
        return _Experiment(self, seed)


class _Experiment:
    def __init__(self, settings: QsvmModel, seed: int) -> None:
        self._settings, self._seed = settings, seed
        if settings.data == "paper":
            split = qsvm.paper_data(_PAPER_TRAIN, _PAPER_TEST, seed)
        else:
            X, y = _TABLES[settings.data](return_X_y=True)
            split = train_test_split(X, y, test_size=_TEST_SHARE, stratify=y, random_state=seed)
        self._train, self._test, self._train_labels, self._test_labels = split

    def controls(self) -> dict[str, Outcome]:
        data = self._settings.data
        views = {f"rbf-svm/{data}": make_pipeline("passthrough")}
        if data != "paper":
            views = {
                f"rbf-svm/{data}": Reducer(self._settings.qubits),
                f"rbf-svm-all-features/{data}": StandardScaler(),
            }
        outcomes = {}
        for name, view in views.items():
            svm = qsvm.tuned_rbf_svm(
                view.fit_transform(self._train), self._train_labels, self._seed
            )
            accuracy = svm.score(view.transform(self._test), self._test_labels)
            outcomes[name] = Outcome({"accuracy": Score.fraction(accuracy, len(self._test))})
        return outcomes

    def evaluate(self, condition: Condition) -> Outcome:
        classifier = qsvm.KernelQSVC(
            condition.device,
            condition.shots,
            qubits=self._settings.qubits,
            bandwidth=None if self._settings.data == "paper" else "auto",
            repetitions=self._settings.repetitions,
            noise=condition.noise,
            seed=self._seed,
        ).fit(self._train, self._train_labels)
        matrix, order = classifier.kernel_matrix_, np.argsort(self._train_labels, kind="stable")
        scores = {
            "accuracy": Score.fraction(
                classifier.score(self._test, self._test_labels), len(self._test)
            ),
            "kernel_diagonal": Score.fraction(
                matrix.diagonal().mean(), len(matrix) * condition.shots
            ),
        }
        order = order.repeat(max(1, _PICTURE_SIDE // len(order)))
        picture = np.rint(255 * matrix[np.ix_(order, order)]).astype(np.uint8)
        qubits = classifier.angles_.shape[1]
        return Outcome(
            scores, picture, classifier.kernel().compiled(qubits) if condition.device else None
        )
