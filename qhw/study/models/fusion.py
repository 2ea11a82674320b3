"""Image fusion in a study: the whole image, pixel by pixel, under each condition."""

from pathlib import Path
from typing import Any, ClassVar, Literal

import cirq
import numpy as np
from PIL import Image
from pydantic import PrivateAttr

from qhw import fusion
from qhw.compiler import compiled_once
from qhw.core.archive import digest
from qhw.device import Device
from qhw.fusion import colour
from qhw.fusion.images import checked_images
from qhw.noise import Noise
from qhw.simulate import Request, loading_from_symbols, run_reversible
from qhw.study.interface import Condition, Count, Metric, Model, Outcome, Score, Shared, Shots

# The scores are not averages over shots, so their errors come from running everything again.
_REPEATS = 4
_PICTURE_SIDE = 400


class FusionModel(Model):
    TITLE: ClassVar = "Image fusion"
    BLOCKS: ClassVar = True
    BASELINE: ClassVar = "pixel-average"
    PATHS: ClassVar = ("images",)
    MITIGATIONS: ClassVar = ("none",)
    METRICS: ClassVar = {
        "qabf": Metric("Qabf (edges kept)", True),
        "pulse_error_rate": Metric("Wrong pulses", False),
        "mi": Metric("Mutual information (bits)", True),
        "ssim": Metric("SSIM", True),
    }

    model: Literal["fusion"] = "fusion"
    shots: Shots = (15,)
    rule: Literal["select", "paper"] = "select"
    images: tuple[Path, Path] | None = None
    crop: Count | None = None
    """Use only a square of this side, from the middle of the left edge."""
    iterations: Count = 3
    precision: Count = fusion.PaperRule().precision
    _pair: list[np.ndarray] = PrivateAttr()

    def model_post_init(self, _: Any) -> None:
        pair = checked_images(
            *map(fusion.read_picture, self.images) if self.images else fusion.brain_pair()
        )
        top = max(0, (len(pair[0]) - self.crop) // 2) if self.crop else 0
        self._pair = [image[top:][: self.crop, : self.crop] for image in pair]
        self._rule()

    def default_variant(self) -> str:
        return self.rule + self._suffix()

    def describe(self) -> str:
        height, width = self._pair[0].shape[:2]
        sources = (
            " and ".join(path.name for path in self.images)
            if self.images
            else "a T1 and a proton-density MRI slice"
        )
        rule = (
            "The select rule, qhw's own small variant of Wang and Xu's network. The majority of a "
            f"pixel's shots, in each of {self.iterations} iterations, says which source wins there. "
            "Measuring local activity and the final multiband blend are classical."
            if self.rule == "select"
            else f"Wang and Xu's network at {self.precision} bits. "
            "The majority of a pixel's shots decides each measured bit."
        )
        return (
            f"{rule} A {len(self.workload()[0].all_qubits())}-qubit reversible circuit runs for each of "
            f"the {width} × {height} pixels of {sources}. Noise is twirled between its gates, so coherent "
            "errors do not add up. A source alone can score well: look at the pictures. The check on "
            f"qsim is of {'the gates' if self.rule == 'select' else 'one small multiplier'} without noise."
        )

    def unused_settings(self) -> dict[str, str]:
        if self.rule == "select":
            return {"precision": 'rule = "paper"'}
        return {"iterations": 'rule = "select"'}

    def data_digest(self) -> str:
        return digest(*self._pair)

    def workload(self) -> tuple[cirq.AbstractCircuit, int]:
        rule = self._rule()
        iterations = self.iterations if isinstance(rule, str) else rule.most_iterations
        return fusion.circuit_of(rule), self._pair[0].shape[0] * self._pair[0].shape[1] * iterations

    def controls(self, seed: int, shared: Shared) -> dict[str, Outcome]:
        a, b = fusion.eight_bit_grey(*self._pair)
        images = {
            "source-a": a,
            "source-b": b,
            "pixel-average": np.rint(a / 2 + b / 2).astype(np.uint8),
        }
        if self.rule == "select":
            images["random-mask"] = colour.blended(
                a, b, np.random.default_rng(seed).random(a.shape) < 0.5
            )
        else:
            images["classical-dpcnn"] = fusion.classical_dpcnn(a, b)
        return {
            name + self._suffix(): Outcome(
                {
                    metric: Score(value)
                    for metric, value in fusion.score_fusion(a, b, image).items()
                },
                picture=_picture(image),
            )
            for name, image in images.items()
        }

    def evaluate(self, condition: Condition, seed: int, shared: Shared) -> Outcome:
        device, rng = condition.device, np.random.default_rng(seed)
        options: dict[str, Any] = {"iterations": self.iterations} if self.rule == "select" else {}
        a, b = self._pair
        ideal = fusion.fuse(a, b, self._rule(), **options)
        options |= {"shots": condition.shots, "noise": condition.noise, "seed": rng}
        runs = [
            fusion.fuse(a, b, self._rule(), device, **options)
            for _ in range(_REPEATS if device else 1)
        ]
        found = [
            fusion.score_fusion(a, b, run.image) | {"pulse_error_rate": run.pulse_error_rate(ideal)}
            for run in runs
        ]
        columns = {metric: np.array([row[metric] for row in found]) for metric in found[0]}
        scores = {
            metric: Score(values.mean(), values.std() / np.sqrt(_REPEATS - 1))
            for metric, values in columns.items()
        }
        return Outcome(
            scores,
            picture=_picture(runs[0].image),
            cross_check=(lambda: self._cross_check(device)) if device else None,
        )

    def _cross_check(self, device: Device) -> float:
        """The native gates on qsim's state vector, without noise. The noise tables are qsim's already."""
        circuit = fusion.circuit_of("select")
        if self.rule == "paper":  # the whole is far too wide
            module = fusion.Multiplier(2, 2)
            circuit = cirq.FrozenCircuit(module.on(*cirq.LineQubit.range(module.num_qubits())))
        compiled = compiled_once(circuit, device, True)
        bits = np.random.default_rng(0).integers(2, size=(len(compiled.qubits), 4))
        inputs = dict(zip(compiled.qubits, bits, strict=True))
        ones = run_reversible(compiled, inputs, noise=Noise(0)).value
        target, params = loading_from_symbols(compiled, inputs)
        exact = Request(target, None, params).simulate(Noise(0), "qsim").value
        outcomes = ones.T.astype(int) @ (1 << np.arange(len(ones)))[::-1]
        return float(np.abs(1 - exact[np.arange(4), outcomes]).max())

    def _rule(self) -> str | fusion.PaperRule:
        return self.rule if self.rule == "select" else fusion.PaperRule(self.precision)

    def _suffix(self) -> str:
        return (f"/{self.images[0].stem}" if self.images else "") + (
            f"/{self.crop}px" if self.crop else ""
        )


def _picture(image: np.ndarray) -> np.ndarray:
    picture = Image.fromarray(image if image.dtype == np.uint8 else fusion.eight_bit_grey(image)[0])
    picture.thumbnail((_PICTURE_SIDE, _PICTURE_SIDE))
    return np.asarray(picture)
