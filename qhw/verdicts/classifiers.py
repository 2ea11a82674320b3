"""A fitted classifier and its test rows as a subject."""

import copy
import warnings
from typing import Any

import numpy as np

from qhw.compiler import Compiled
from qhw.core.errors import InputError
from qhw.device import Device
from qhw.noise import Noise
from qhw.qsvm import ConcentrationWarning, KernelQSVC, QuantumClassifier
from qhw.simulate import Request
from qhw.verdicts.circuits import Score, checked_score
from qhw.verdicts.effort import Effort, effort_of
from qhw.verdicts.measured import Measured
from qhw.verdicts.repeats import Runs
from qhw.verdicts.subject import Goal, Samples, Setup

_KERNEL_RUNS = 3


class ClassifierSubject(Measured):
    """By its balanced accuracy, or by a score of its predicted labels."""

    most_runs, seconds_to_score = 32, 0.05

    def __init__(self, model: QuantumClassifier, X: Any, y: Any, score: Score | None) -> None:
        model._checked(X)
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
        return self._on(setup).request(self.X)

    def score(self, results: np.ndarray) -> np.ndarray:
        return self._of_labels(self.model.predict_from(self.X, results))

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
    """Its request has a row for each pair of points, and its own way through them is far quicker.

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

    def effort(self, setup: Setup) -> Effort:
        """Each point is simulated a few times, whatever the number of pairs."""
        points = len(self.X) + len(self.model.angles_)
        few = self.request(setup).few_exact(points)._replace(mitigation=setup.mitigation)
        return Effort({}, _KERNEL_RUNS * (2 * effort_of(few).seconds + self.seconds_to_score))

    def slopes(self, setup: Setup, metric: str, seed: int) -> None:
        return None


def classifier_subject(
    model: QuantumClassifier, X: Any, y: Any, score: Score | None
) -> ClassifierSubject:
    kind = KernelSubject if isinstance(model, KernelQSVC) else ClassifierSubject
    return kind(model, X, y, score)
