"""A trained GAN and real images as a subject."""

from typing import Any

import numpy as np

from qhw import gan
from qhw.adapters.interface import resampled
from qhw.compiler import Compiled
from qhw.core.errors import InputError
from qhw.device import Device
from qhw.simulate import Request
from qhw.verdicts.circuits import Score, checked_score
from qhw.verdicts.kept import Sample
from qhw.verdicts.measured import Measured, most_hurt
from qhw.verdicts.repeats import Runs
from qhw.verdicts.subject import Goal, Samples, Setup

_MOST_IMAGES, _FEWEST_IMAGES = 500, 4
_RESAMPLES = 16
_DISTANCE, _RECALL = "Fréchet distance", "recall"


class GeneratorSubject(Measured):
    """By the worse of its distance and its recall, or by a score of its images."""

    seconds_to_score = 0.2

    def __init__(self, model: gan.QCGAN, real: Any, score: Score | None, seed: int) -> None:
        self.model, self._score, self._seed = model, score, seed
        self.count, self.most_runs = _MOST_IMAGES, 16 if score else 2
        self.goals = {"score": Goal(None)} if score else {_DISTANCE: Goal(False), _RECALL: Goal()}
        if score is None:
            real = np.random.default_rng(0).permutation(gan.unit_images(real))[:_MOST_IMAGES]
            if len(real) < _FEWEST_IMAGES:
                raise InputError(f"data needs at least {_FEWEST_IMAGES} images, not {len(real)}.")
            self._kind, self.count = gan.features_for(real), len(real)
            self._real = gan.features_of(real, self._kind)

    def compile(self, device: Device, **options: Any) -> Compiled:
        return self.model.compiled(device)

    def request(self, setup: Setup) -> Request:
        request = self.model.request(self.count, setup.compiled, shots=setup.shots, seed=self._seed)
        return request._replace(mitigation=setup.mitigation)

    def score(self, results: np.ndarray) -> np.ndarray:
        assert self._score is not None
        return checked_score(self._score(self.model.images(results)))

    def samples(self, runs: Runs, seed: int) -> Samples:
        """Of one run, whose images each have their own shots, so that resampling them covers both."""
        if self._score is not None:
            return super().samples(runs, seed)
        images = self.model.images(runs.results[0] if runs.independent else runs.centre)
        scores, made, recalled = gan.closeness(images, self._real, self._kind, None)
        draws = resampled(self.count, seed)
        distances = gan.resampled_distances(made, self._real, draws[:_RESAMPLES])
        recalls = recalled[draws].mean(axis=1)
        return {
            _DISTANCE: Sample(scores[f"{self._kind}_frechet"], float(np.std(distances)), distances),
            _RECALL: Sample(scores["recall"], float(recalls.std()), recalls),
        }

    def slopes(self, setup: Setup, metric: str, seed: int) -> tuple[Request, np.ndarray] | None:
        """Those of the images' squared error, which both metrics follow."""
        if self._score is not None:
            return super().slopes(setup, metric, seed)
        request = self.request(setup)._replace(shots=None)
        noisy = request.simulate(seed=seed).value
        ideal = self.model.request(self.count, seed=self._seed).simulate().value
        slopes = self.model.squared_error_slopes(noisy, ideal)
        return most_hurt(request, slopes if metric == _DISTANCE else -slopes, noisy - ideal)

    def code(self, device: str, options: str, shots: int, mitigation: str) -> str:
        if gan.RESCALE in mitigation:  # by that name, a GAN would apply a rescaling of its own
            mitigation = f"qhw.simulate.in_order({mitigation})"
        return f"model.sample({self.count}, {device}, shots={shots}, mitigation={mitigation})"
