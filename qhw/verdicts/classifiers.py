"""A fitted classifier and its test rows as a subject."""

import copy
import warnings
from typing import Any

import numpy as np

from qhw.compiler import Compiled
from qhw.core.errors import InputError
from qhw.device import Device
from qhw.hardware import bill
from qhw.noise import Noise
from qhw.qsvm import ConcentrationWarning, KernelQSVC, ProjectedQSVC, QuantumClassifier
from qhw.simulate import Request
from qhw.verdicts.circuits import Score, checked_score
from qhw.verdicts.effort import Effort, effort_of
from qhw.verdicts.measured import Measured
from qhw.verdicts.repeats import Runs
from qhw.verdicts.subject import Alternative, Goal, Samples, Setup

_KERNEL_RUNS = 3
_COSTLY_SECONDS = 600  # on the chip
# Of Pauli propagation on a shallow map, for each qubit: to prepare a circuit, and for each row.
_SECONDS_A_QUBIT, _SECONDS_A_QUBIT_AND_ROW = 5e-3, 2e-5


class ClassifierSubject(Measured):
    """By its balanced accuracy, or by a score of its predicted labels."""

    most_runs, seconds_to_score = 32, 0.05

    def __init__(self, model: QuantumClassifier, X: Any, y: Any, score: Score | None) -> None:
        self._points = model.points(X)
        self.model, self.X, self.y, self._score = model, X, np.asarray(y), score
        self.mitigation = model.mitigation
        if self.y.shape != (len(X),):
            raise InputError(f"y needs one label for each of {len(X)} rows, not {self.y.shape}.")
        for label in set(np.asarray(y, object).tolist()) - set(model.classes_.tolist()):
            raise InputError(f"y holds {label!r}, and the classes are {model.classes_.tolist()}.")
        self.goals = {"score": Goal(None)} if score else {"balanced accuracy": Goal()}
        self.classes = None if score else self.y

    def compile(self, device: Device, **options: Any) -> Compiled:
        target = copy.copy(self.model).set_params(device=device)._target(self._circuit)
        assert isinstance(target, Compiled)
        return target

    def request(self, setup: Setup) -> Request:
        return self._on(setup)._request(self._points)

    def score(self, results: np.ndarray) -> np.ndarray:
        return self._of_labels(self.model._predict_points(self._points, results))

    def code(self, device: str, options: str, shots: int, mitigation: str) -> str:
        return f"model.with_settings(device={device}, shots={shots}, mitigation={mitigation})"

    @property
    def _circuit(self) -> Any:
        return self.model._fitted_circuit()

    def _of_labels(self, labels: np.ndarray) -> np.ndarray:
        return checked_score(self._score(labels) if self._score else labels == self.y)

    def _on(self, setup: Setup) -> QuantumClassifier:
        """A copy that runs these very gates."""
        model = copy.copy(self.model).set_params(
            device=setup.compiled.device, shots=setup.shots, mitigation=setup.mitigation
        )
        model._saved_gates = self._circuit, setup.compiled
        return model


class KernelSubject(ClassifierSubject):
    """A classifier that measures its training rows too, and has a far quicker way through them.

    So a run's "results" are the scores of its test rows already.
    """

    def runs(self, setup: Setup, noise: Noise, seed: int) -> Runs:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConcentrationWarning)  # the verdict will show it
            models = [
                self._on(setup).with_settings(noise=noise, engine=None, seed=seed + run)
                for run in range(_KERNEL_RUNS)
            ]
        scores = np.array([self._of_labels(model.predict(self.X)) for model in models])
        results = scores.reshape(len(models), -1, 1)
        return Runs(results, results.mean(axis=0), True, np.zeros(results.shape[1:]))

    def score(self, results: np.ndarray) -> np.ndarray:
        return results.squeeze()

    def by_chance(self, compiled: Compiled, shots: int, seed: int) -> Samples:
        """A kernel of coin flips gives answers that do not depend on the row."""
        guesses = [np.full(len(self.y), label) for label in self.model.classes_]
        results = np.array([self._of_labels(guess) for guess in guesses])
        results = results.reshape(len(guesses), -1, 1)
        runs = Runs(results, results.mean(axis=0), True, np.zeros(results.shape[1:]))
        return self.samples(runs, seed)

    def slopes(self, setup: Setup, metric: str, seed: int) -> None:
        return None


class ProjectedSubject(KernelSubject):
    """
    Args:
        method: That of the user's model which gives this one.
    """

    def __init__(
        self,
        model: ProjectedQSVC,
        X: Any,
        y: Any,
        score: Score | None,
        method: str = "with_settings",
    ) -> None:
        super().__init__(model, X, y, score)
        self._method = method

    def code(self, device: str, options: str, shots: int, mitigation: str) -> str:
        return f"model.{self._method}(device={device}, shots={shots}, mitigation={mitigation})"

    def effort(self, setup: Setup) -> Effort:
        rows, circuits = len(self.X) + len(self.model.angles_), len(self.request(setup).plan().runs)
        a_qubit = _SECONDS_A_QUBIT + _KERNEL_RUNS * rows * _SECONDS_A_QUBIT_AND_ROW
        scoring = _KERNEL_RUNS * self.seconds_to_score
        return Effort({}, circuits * len(setup.compiled.qubits) * a_qubit + scoring)


class OverlapSubject(KernelSubject):
    """Its request has a row for each pair of points."""

    model: KernelQSVC

    def effort(self, setup: Setup) -> Effort:
        """Each point is simulated a few times, whatever the number of pairs."""
        points = len(self.X) + len(self.model.angles_)
        few = self.request(setup).few_exact(points)._replace(mitigation=setup.mitigation)
        return Effort({}, _KERNEL_RUNS * (2 * effort_of(few).seconds + self.seconds_to_score))

    def alternative(self, setup: Setup) -> Alternative | None:
        """The projected kernel, if this one is too flat for its shots or takes too long."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConcentrationWarning)
            needed = self._on(setup).with_settings(noise=None, engine=None).shots_needed_
        cost, causes = bill(self.request(setup)), []
        if is_flat := needed > setup.shots:
            causes.append(f"is so flat that it needs about {needed:,} shots a pair")
        if cost.seconds > _COSTLY_SECONDS:
            causes.append(f"takes {cost}")
        if not causes:
            return None
        model = self.model.projected(
            device=setup.compiled.device, shots=setup.shots, mitigation=setup.mitigation
        )
        changes = (
            "Use the projected kernel, which runs each row and no pair of rows: this kernel "
            f"{', and '.join(causes)}."
        )
        subject = ProjectedSubject(model, self.X, self.y, self._score, "projected")
        return Alternative(subject, changes, only_saves_time=not is_flat)


def classifier_subject(
    model: QuantumClassifier, X: Any, y: Any, score: Score | None
) -> ClassifierSubject:
    if isinstance(model, ProjectedQSVC):
        return ProjectedSubject(model, X, y, score)
    kind = OverlapSubject if isinstance(model, KernelQSVC) else ClassifierSubject
    return kind(model, X, y, score)
