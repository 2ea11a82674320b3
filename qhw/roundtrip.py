"""A fitted model as a job for a real chip, and its scores from the counts that come back."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from qhw import fusion, gan, qsvm
from qhw.core import limits
from qhw.core.archive import load_archive, save_archive
from qhw.core.errors import InputError, require_count
from qhw.core.files import PathLike
from qhw.device import DeviceLike, load_device
from qhw.engines import require_result_size
from qhw.fusion import colour, neuron, select
from qhw.fusion.network import compiled_neuron
from qhw.hardware import Bill, bill, measured_values
from qhw.hardware.folder import CONTEXT, MODEL, reading_job, room_for_job, write_job
from qhw.noise import Noise
from qhw.qsvm.base import QuantumClassifier
from qhw.simulate import Request, run_reversible, twirled_rows

__all__ = ["ReadBack", "export_classifier", "export_fusion", "export_gan", "read_back"]

FORMAT, VERSION = "qhw-job-context", 1

Arrays = dict[str, np.ndarray]
Scorer = Callable[[np.ndarray], tuple[dict[str, float], np.ndarray]]
"""From a request's values to the model's scores and its output."""


@dataclass(frozen=True)
class ReadBack:
    """
    Attributes:
        scores: A row for each metric, and the columns ideal, noisy and measured.
        outputs: For each of those, the generated images, the predicted labels or the fused image.
    """

    kind: str
    scores: pd.DataFrame
    outputs: Arrays


def export_gan(
    model: gan.QCGAN,
    folder: PathLike,
    device: DeviceLike,
    real: np.ndarray,
    *,
    count: int = 100,
    shots: int = 4000,
    mitigation: str | None = None,
    seed: int | None = 0,
) -> Bill:
    """Exports the circuits of `count` images, which will be scored against the `real` ones."""
    request = model.request(count, device, shots=shots, mitigation=mitigation, seed=seed)
    kept = model.signal_kept(request.target, mitigation)
    reference = np.random.default_rng(0).permutation(gan.data.unit_images(real))[: 2 * count]
    return _export("gan", request, folder, model, {"real": reference}, {"signal_kept": kept})


def export_classifier(model: QuantumClassifier, folder: PathLike, X: Any, y: Any = None) -> Bill:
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
    return _export("classifier", request, folder, model, arrays, {})


def export_fusion(
    a: np.ndarray,
    b: np.ndarray,
    folder: PathLike,
    device: DeviceLike,
    *,
    shots: int = 200,
    votes: int = 15,
    twirls: int = 8,
    seed: int | None = 0,
) -> Bill:
    """Exports the select rule's neuron for each pattern of input bits that the images can give it.

    There are at most 1,024, however large the images. On reading back, each pixel takes the
    majority of `votes` shots drawn from those measured for its pattern.

    Args:
        shots: For each pattern, shared among its rows and rounded up to a multiple of them.
        twirls: Rows for each pattern, each with its own random Z gates between the neuron's gates.
            The prediction is the mean over all such gates.
        seed: Of those gates.
    """
    shots = require_count("shots", shots, limits.SHOTS)
    record = {
        "votes": require_count("votes", votes, limits.SHOTS),
        "twirls": (twirls := min(require_count("twirls", twirls, limits.SHOTS), shots)),
    }
    patterns, compiled = _patterns(a, b), compiled_neuron("select", load_device(device))
    require_result_size(len(patterns) * twirls * len(compiled.ops))
    inputs = {qubit: patterns >> bit & 1 for bit, qubit in enumerate(neuron.INPUTS)}
    rows = {qubit: np.repeat(bits, twirls) for qubit, bits in inputs.items()}
    target, params = twirled_rows(compiled, rows, seed)

    def simulated(noise: Noise | None, each_row: int | None) -> np.ndarray:
        count = each_row * twirls if each_row else 10_000
        (fired,) = run_reversible(compiled, inputs, shots=count, noise=noise, seed=0).value
        return np.repeat(np.column_stack([1 - fired, fired]), twirls, axis=0)

    request = Request(target, None, params, -(-shots // twirls))
    return _export("fusion", request, folder, None, {"a": a, "b": b}, record, simulated)


def read_back(folder: PathLike, counts: Any, bit_order: str | None = None) -> ReadBack:
    """Puts measured counts through the model's mitigation and metrics, beside qhw's predictions.

    Args:
        counts, bit_order: As in `qhw.hardware.measured_values`.
    """
    measured = measured_values(folder, counts, bit_order).value
    if not Path(folder, CONTEXT).is_file():
        raise InputError(
            f"{folder} has no {CONTEXT}, so there is no model to score. "
            "qhw.hardware.measured_values gives the circuits' own results."
        )
    with reading_job(folder):
        record, arrays = load_archive(Path(folder, CONTEXT), FORMAT, VERSION)
        if len(measured) != len(arrays["ideal"]):
            raise ValueError(f"its {CONTEXT} is of another job")
        columns = {"ideal": arrays["ideal"], "noisy": arrays["noisy"], "measured": measured}
        found = {
            name: _scorer(Path(folder), record, arrays, name)(values)
            for name, values in columns.items()
        }
    scores = pd.DataFrame({name: scores for name, (scores, _) in found.items()})
    return ReadBack(record["kind"], scores, {name: output for name, (_, output) in found.items()})


def _export(
    kind: str,
    request: Request,
    folder: PathLike,
    model: Any,
    arrays: Arrays,
    record: dict[str, Any],
    simulated: Callable[[Noise | None, int | None], np.ndarray] | None = None,
) -> Bill:
    found = bill(request)
    room_for_job(folder)

    def by_request(noise: Noise | None, shots: int | None) -> np.ndarray:
        plain = request._replace(mitigation=None) if noise else request
        return plain._replace(shots=shots).simulate(noise, seed=0).value

    simulated = simulated or by_request
    arrays = arrays | {
        "ideal": simulated(Noise(0), request.shots),
        "noisy": simulated(None, request.shots),
    }
    files = {CONTEXT: io.BytesIO()}
    save_archive(files[CONTEXT], FORMAT, VERSION, {"kind": kind, **record}, arrays)
    if model is not None:
        model.save(files.setdefault(MODEL, io.BytesIO()))
    attachments = {name: file.getvalue() for name, file in files.items()}
    write_job(request, folder, simulated(None, None), {"kind": kind}, attachments)
    return found


def _scorer(folder: Path, record: dict[str, Any], arrays: Arrays, column: str) -> Scorer:
    def of_gan(values: np.ndarray) -> tuple[dict[str, float], np.ndarray]:
        images = gan.QCGAN.load(folder / MODEL).images(
            values, 1 if column == "ideal" else record["signal_kept"]
        )
        return {k: v["value"] for k, v in gan.score_images(images, arrays["real"]).items()}, images

    def of_classifier(values: np.ndarray) -> tuple[dict[str, float], np.ndarray]:
        model = qsvm.load_classifier(folder / MODEL)
        X = pd.DataFrame(arrays["X"], columns=getattr(model, "feature_names_in_", None))
        labels, ideal = (model.predict_from(X, v) for v in (values, arrays["ideal"]))
        if "y" in arrays and arrays["y"].shape != labels.shape:
            raise ValueError("its labels do not match its rows")
        scores = {"accuracy": (labels.astype(str) == arrays["y"]).mean()} if "y" in arrays else {}
        return scores | {"agreement_with_ideal": (labels == ideal).mean()}, labels

    def of_fusion(values: np.ndarray) -> tuple[dict[str, float], np.ndarray]:
        a, b, votes, rng = arrays["a"], arrays["b"], record["votes"], np.random.default_rng(0)

        def mask(frequencies: np.ndarray) -> np.ndarray:
            chance = np.zeros(2 ** len(neuron.INPUTS))
            chance[_patterns(a, b)] = frequencies[:, 1].reshape(-1, record.get("twirls", 1)).mean(1)
            greys = fusion.eight_bit_grey(a, b)
            return select.iterate(
                greys[0], greys[1], lambda at: 2 * rng.binomial(votes, chance[at]) > votes, None
            )[0]

        pulses = mask(values)
        image = colour.blended(a, b, pulses)
        return fusion.score_fusion(a, b, image) | {
            "pulse_error_rate": (pulses != mask(arrays["ideal"])).mean()
        }, image

    scorers = {"gan": of_gan, "classifier": of_classifier, "fusion": of_fusion}
    if record.get("kind") not in scorers:
        raise InputError(f"{folder} holds no model that qhw knows.")
    return scorers[record["kind"]]


def _patterns(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    stimuli = np.unique(select.stimuli(*fusion.eight_bit_grey(a, b))).astype(int)
    return (stimuli[:, None] | np.arange(16) << 6).ravel()
