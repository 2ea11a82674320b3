"""Image fusion's adapter. A study fuses the whole image, pixel by pixel, under each condition."""

from pathlib import Path
from typing import Any, ClassVar, Literal

import cirq
import numpy as np
from PIL import Image
from pydantic import PrivateAttr

from qhw import fusion
from qhw.adapters.adapter import Adapter, Arrays, Context, Scored, export
from qhw.adapters.interface import Condition, Count, Metric, Outcome, Score, Shared, Shots
from qhw.compiler import compiled_once
from qhw.core import limits
from qhw.core.archive import digest
from qhw.core.errors import require_count
from qhw.core.files import PathLike
from qhw.device import Device, DeviceLike, load_device
from qhw.engines import require_result_size
from qhw.engines.bitsliced.tables import tables_against_qsim
from qhw.hardware import Bill
from qhw.noise import Noise
from qhw.simulate import Request, exact_chances, loading_from_symbols, run_reversible, twirled_rows

# The scores are not averages over shots, so their errors come from running everything again.
_REPEATS = 4
_SELECT_RULE = 2  # a job without this number has one neuron for each pixel, and a multiband blend
_FIRST_SCORES = ("qabf", "mi", "ssim", "pulse_error_rate")  # of such a job
_PAIRS = {
    "focus": (fusion.focus_pair, "a photograph at two focus depths"),
    "brain": (fusion.brain_pair, "a T1 and a proton-density MRI slice"),
}
_PICTURE_SIDE = 400


class FusionModel(Adapter):
    TITLE: ClassVar = "Image fusion"
    BLOCKS: ClassVar = True
    BASELINE: ClassVar = "pixel-average"
    PATHS: ClassVar = ("images", "truth")
    RUNS_REQUESTS: ClassVar = False
    OWN_ENGINE: ClassVar = True
    SIZES: ClassVar = ("rule",)
    PAPER_NAME: ClassVar = "dqpcnn"
    JOB: ClassVar = "fusion"
    SECONDS_A_CIRCUIT: ClassVar = 0.3
    TITLES: ClassVar = {
        "select": "select rule",
        "paper": "the paper's rule",
        "source-a": "first source alone",
        "source-b": "second source alone",
        "pixel-average": "pixel average",
        "random-mask": "random mask",
        "classical-dpcnn": "classical network",
    }
    METRICS: ClassVar = {
        "qabf": Metric("Qabf (edges kept)", True),
        "pulse_error_rate": Metric("Wrong pulses", False),
        "edge_gain": Metric("Edges gained", True),
        "highlights": Metric("Highlights kept", True),
        "mi": Metric("Mutual information (bits)", True),
        "ssim": Metric("SSIM", True),
    }

    model: Literal["fusion"] = "fusion"
    shots: Shots = (fusion.USUAL_SHOTS,)
    rule: Literal["select", "paper"] = "select"
    pair: Literal["focus", "brain"] = "focus"
    """The bundled pair to fuse, without `images`. The truth of the first is known."""
    images: tuple[Path, Path] | None = None
    truth: Path | None = None
    """What a perfect fusion of `images` would give. The verdict then rests on the error from it."""
    crop: Count | None = None
    """Use only a square of this side: from the middle of the left edge, or the focus pair's centre."""
    iterations: Count = 3
    precision: Count = fusion.PaperRule().precision
    _pair: list[np.ndarray] = PrivateAttr()
    _truth: np.ndarray | None = PrivateAttr()

    def model_post_init(self, _: Any) -> None:
        is_focus = not self.images and self.pair == "focus"
        if self.images:
            found = [fusion.read_picture(path) for path in (*self.images, self.truth) if path]
        else:
            found = [*_PAIRS[self.pair][0](), *([fusion.focus_truth()] if is_focus else [])]
        found = fusion.checked_images(*found)
        top = max(0, (len(found[0]) - self.crop) // 2) if self.crop else 0
        left = top * is_focus  # it is square
        a, b, *truth = (image[top:, left:][: self.crop, : self.crop] for image in found)
        self._pair, self._truth = [a, b], truth[0] if truth else None
        self._rule()

    def reported_metrics(self) -> dict[str, Metric]:
        """The paper's rule stretches its result, so only its correlation with the truth is fair."""
        if self._truth is None:
            return self.METRICS
        if self.rule == "paper":
            return {"correlation": Metric("Correlation with the truth", True)} | self.METRICS
        return {"rmse": Metric("RMS error from the truth", False)} | self.METRICS

    def default_variant(self) -> str:
        return self.rule + self._suffix()

    def describe(self) -> str:
        height, width = self._pair[0].shape[:2]
        sources = " and ".join(path.name for path in self.images or ()) or _PAIRS[self.pair][1]
        rule = (
            "The select rule, qhw's own small variant of Wang and Xu's network. Two neurons for each "
            "pixel choose whose edges and whose brightness it takes, by the majority of their shots "
            f"in each of {self.iterations} iterations. Measuring salience and the final blend are "
            "classical."
            if self.rule == "select"
            else f"Wang and Xu's network at {self.precision} bits. It gives about the average, "
            "stretched to the full range. The majority of a pixel's shots decides each measured bit."
        )
        checked = "the gates" if self.rule == "select" else "one small multiplier"
        return (
            f"{rule} A {len(self.workload()[0].all_qubits())}-qubit reversible circuit runs for each "
            f"neuron, on {width} × {height} pixels of {sources}. Noise is twirled between its gates, "
            "so coherent errors do not add up. A source alone can have a high Qabf, but gains no "
            f"edges. The check on qsim is of {checked} without noise, and of one noisy gate of each kind."
        )

    def unused_settings(self) -> dict[str, str]:
        unused = {"pair": "a study without images"} if self.images else {"truth": "images"}
        if self.rule == "select":
            return unused | {"precision": 'rule = "paper"'}
        return unused | {"iterations": 'rule = "select"'}

    def data_digest(self) -> str:
        return digest(*self._pair, *([] if self._truth is None else [self._truth]))

    def workload(self) -> tuple[cirq.AbstractCircuit, int]:
        rule = self._rule()
        runs = fusion.LAYERS * self.iterations if isinstance(rule, str) else rule.most_iterations
        return fusion.circuit_of(rule), self._pair[0].shape[0] * self._pair[0].shape[1] * runs

    def controls(self, seed: int, shared: Shared) -> dict[str, Outcome]:
        known = [] if self._truth is None else [self._truth]
        a, b, *truth = fusion.eight_bit_grey(*self._pair, *known)
        images = baselines(a, b)
        if self.rule == "select":
            coins = np.random.default_rng(seed).random((fusion.LAYERS, *a.shape)) < 0.5
            images["random-mask"] = fusion.decided(
                a, b, coins, fusion.glows(*fusion.unrounded_grey(a, b))
            )
        else:
            images["classical-dpcnn"] = fusion.classical_dpcnn(a, b)
        return {
            name + self._suffix(): Outcome(
                {
                    metric: Score(value)
                    for metric, value in fusion.score_fusion(a, b, image, *truth).items()
                },
                picture=_picture(image),
            )
            for name, image in images.items()
        }

    def line_of_code(self, device: str, options: str, shots: int, mitigation: str) -> str:
        if self.rule == "paper":
            rule, rest = f"qhw.fusion.PaperRule({self.precision})", ""
        else:
            rule, rest = '"select"', f", iterations={self.iterations}"
        return f"qhw.fusion.fuse(a, b, {rule}, {device}, shots={shots}{rest})"

    def evaluate(self, condition: Condition, seed: int, shared: Shared) -> Outcome:
        device, rng = condition.device, np.random.default_rng(seed)
        options: dict[str, Any] = {"iterations": self.iterations} if self.rule == "select" else {}
        a, b = self._pair
        ideal = fusion.fuse(a, b, self._rule(), **options)
        runs = [ideal]
        if device:
            options |= {"shots": condition.shots, "noise": condition.noise, "seed": rng}
            runs = [fusion.fuse(a, b, self._rule(), device, **options) for _ in range(_REPEATS)]
        found = [_scores(a, b, run, ideal, self._truth) for run in runs]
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

    @staticmethod
    def score_job(context: Context, column: str) -> Scored:
        record, arrays, _ = context
        a, b, votes, rng = arrays["a"], arrays["b"], record["votes"], np.random.default_rng(0)
        is_current = "select_rule" in record
        if "patterns" in arrays:
            stimuli, known = arrays["stimuli"], arrays["patterns"]
        else:  # version 1 kept neither
            stimuli = fusion.activities(*fusion.eight_bit_grey(a, b))
            known = fusion.patterns_of(stimuli)

        def fused(name: str) -> fusion.Fusion:
            fired = arrays[name][:, 1].reshape(-1, record.get("twirls", 1)).mean(axis=1)
            chance = np.full(
                2 ** len(fusion.INPUTS), np.nan
            )  # drawing from one that is absent fails
            chance[known] = fired

            def majority(patterns: np.ndarray) -> np.ndarray:
                return 2 * rng.binomial(votes, chance[patterns]) > votes

            pulses, history = fusion.iterate(stimuli, majority, None)
            if is_current:
                image = fusion.decided(a, b, pulses, fusion.glows(*fusion.unrounded_grey(a, b)))
                return fusion.Fusion(image, history, votes, name, None, fusion.LAYERS)
            counted = history if "patterns" in arrays else history[-1:]  # as version 1 scored
            return fusion.Fusion(fusion.blended(a, b, pulses), counted, votes, name, None)

        run = fused(column)
        scores = _scores(a, b, run, fused("ideal"))
        return {k: v for k, v in scores.items() if is_current or k in _FIRST_SCORES}, run.image

    @staticmethod
    def write_outputs(path: Path, outputs: Arrays) -> None:
        fusion.write_picture(path, outputs["measured"])

    def _cross_check(self, device: Device) -> float:
        """The native gates on qsim's state vector, without noise, and some of the noise tables."""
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
        without_noise = float(np.abs(1 - exact[np.arange(4), outcomes]).max())
        return max(without_noise, tables_against_qsim(self.compiled(device)))

    def _rule(self) -> str | fusion.PaperRule:
        return self.rule if self.rule == "select" else fusion.PaperRule(self.precision)

    def _suffix(self) -> str:
        source = self.images[0].stem if self.images else self.pair
        parts = [source] * (source != "focus") + [f"{self.crop}px"] * bool(self.crop)
        return "".join(f"/{part}" for part in parts)


def export_fusion(
    a: np.ndarray,
    b: np.ndarray,
    folder: PathLike,
    device: DeviceLike,
    *,
    shots: int = 200,
    votes: int = fusion.USUAL_SHOTS,
    twirls: int = 8,
    seed: int | None = 0,
    route: str | None = None,
) -> Bill:
    """Exports the select rule's neuron for each pattern of input bits that the images can give it.

    There are at most 240, however large the images. On reading back, each neuron takes the
    majority of `votes` shots drawn from those measured for its pattern.

    Args:
        shots: For each pattern, shared among its rows and rounded up to a multiple of them.
        twirls: Rows for each pattern, each with its own random Z gates between the neuron's gates.
            The prediction is the mean over all such gates.
        seed: Of those gates.
        route: As in `Compiled.export`.
    """
    shots = require_count("shots", shots, limits.SHOTS)
    record = {
        "votes": require_count("votes", votes, limits.SHOTS),
        "twirls": (twirls := min(require_count("twirls", twirls, limits.SHOTS), shots)),
        "select_rule": _SELECT_RULE,
    }
    greys = fusion.unrounded_grey(a, b)
    stimuli = fusion.stimuli(greys[0], greys[1], fusion.glows(*greys))
    arrays = {"a": a, "b": b, "stimuli": stimuli, "patterns": fusion.patterns_of(stimuli)}
    patterns, compiled = arrays["patterns"], fusion.compiled_neuron("select", load_device(device))
    require_result_size(len(patterns) * twirls * len(compiled.ops))
    inputs = {qubit: patterns >> bit & 1 for bit, qubit in enumerate(fusion.INPUTS)}
    rows = {qubit: np.repeat(bits, twirls) for qubit, bits in inputs.items()}
    target, params = twirled_rows(compiled, rows, seed)

    def simulated(noise: Noise | None, each_row: int | None) -> np.ndarray:
        fired = exact_chances(compiled, fusion.INPUTS, noise, by_rotation=True)[patterns]
        if each_row:
            count = each_row * twirls
            fired = np.random.default_rng(0).binomial(count, fired) / count
        return np.repeat(np.column_stack([1 - fired, fired]), twirls, axis=0)

    request = Request(target, None, params, -(-shots // twirls))
    return export(FusionModel, request, folder, None, arrays, record, simulated, route=route)


def baselines(a: np.ndarray, b: np.ndarray) -> Arrays:
    """What needs no network, from two 8-bit grey images."""
    return {"source-a": a, "source-b": b, "pixel-average": np.rint(a / 2 + b / 2).astype(np.uint8)}


def _scores(
    a: np.ndarray,
    b: np.ndarray,
    run: fusion.Fusion,
    ideal: fusion.Fusion,
    truth: np.ndarray | None = None,
) -> dict[str, float]:
    wrong = {"pulse_error_rate": run.pulse_error_rate(ideal)}
    return fusion.score_fusion(a, b, run.image, truth) | wrong


def _picture(image: np.ndarray) -> np.ndarray:
    picture = Image.fromarray(image if image.dtype == np.uint8 else fusion.eight_bit_grey(image)[0])
    picture.thumbnail((_PICTURE_SIDE, _PICTURE_SIDE))
    return np.asarray(picture)
