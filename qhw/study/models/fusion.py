"""Image fusion in a study: the whole image, pixel by pixel, under each condition."""

from typing import ClassVar, Literal

import cirq
import numpy as np

from qhw import fusion
from qhw.study.interface import Condition, Count, Metric, Model, Outcome, Progress, Score, Shots

# The scores are not averages over shots, so their errors come from running everything again.
_REPEATS = 4


class FusionModel(Model):
    TITLE: ClassVar = "Image fusion"
    BLOCKS: ClassVar = True
    METRICS: ClassVar = {
        "qabf": Metric("Qabf (edges kept)", True),
        "mi": Metric("Mutual information (bits)", True),
        "pulse_error_rate": Metric("Wrong pulses", False),
    }

    model: Literal["fusion"] = "fusion"
    shots: Shots = (15,)
    rule: Literal["select"] = "select"
    iterations: Count = 3

    def default_variant(self) -> str:
        return self.rule

    def describe(self) -> str:
        return (
            "The select rule, which is qhw's own small variant of Wang and Xu's pulse-coupled "
            "network, on a T1 and a proton-density MRI slice of 181 × 217 pixels. A 15-qubit "
            f"reversible circuit runs for each pixel in each of {self.iterations} iterations, and the "
            "majority of its shots says which source wins there. Measuring local activity and the "
            "final multiband blend are classical. Noise is twirled between the circuit's gates, so "
            "coherent errors do not add up. A source alone, or a blur, can score well in mutual "
            "information: look at the pictures."
        )

    def circuit(self) -> cirq.Circuit:
        return fusion.neuron_circuit()

    def prepare(self, seed: int, progress: Progress) -> "_Experiment":
        return _Experiment(self, seed)


class _Experiment:
    def __init__(self, settings: FusionModel, seed: int) -> None:
        self._settings, self._seed = settings, seed
        self._pair = fusion.brain_pair()
        self._ideal = fusion.fuse(*self._pair, settings.rule, iterations=settings.iterations)

    def controls(self) -> dict[str, Outcome]:
        a, b = self._pair
        images = {
            "source-a": a,
            "source-b": b,
            "pixel-average": np.rint(a / 2 + b / 2).astype(np.uint8),
        }
        return {
            name: Outcome(
                {metric: Score(value) for metric, value in self._quality(image).items()}, image
            )
            for name, image in images.items()
        }

    def evaluate(self, condition: Condition) -> Outcome:
        rng = np.random.default_rng(self._seed)
        runs = [
            fusion.fuse(
                *self._pair,
                self._settings.rule,
                condition.device,
                shots=condition.shots,
                iterations=self._settings.iterations,
                noise=condition.noise,
                seed=rng,
            )
            for _ in range(_REPEATS)
        ]
        found = [
            self._quality(run.image)
            | {"pulse_error_rate": (run.pulses != self._ideal.pulses).mean()}
            for run in runs
        ]
        columns = {metric: np.array([row[metric] for row in found]) for metric in found[0]}
        scores = {
            metric: Score(float(values.mean()), float(values.std(ddof=1) / np.sqrt(_REPEATS)))
            for metric, values in columns.items()
        }
        return Outcome(scores, runs[0].image, runs[0].compiled)

    def _quality(self, image: np.ndarray) -> dict[str, float]:
        return {
            "qabf": fusion.qabf(*self._pair, image),
            "mi": fusion.mutual_information(*self._pair, image),
        }
