"""A fitted model as a job for a real chip, and its scores from the counts that come back."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from qhw import hardware
from qhw.adapters.adapter import FORMAT, VERSION, Adapter, Arrays, Context
from qhw.adapters.fusion import export_fusion
from qhw.adapters.gan import export_gan
from qhw.adapters.qsvm import export_classifier
from qhw.adapters.registry import ADAPTERS
from qhw.core.archive import load_archive
from qhw.core.errors import InputError
from qhw.core.files import PathLike
from qhw.hardware import CONTEXT, MODEL

__all__ = ["ReadBack", "export_classifier", "export_fusion", "export_gan", "read_back"]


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

    def write(self, path: PathLike) -> None:
        """The measured images as a picture, or all the labels as CSV."""
        _adapter_of(self.kind).write_outputs(Path(path), self.outputs)


def read_back(folder: PathLike, counts: Any, bit_order: str | None = None) -> ReadBack:
    """Puts measured counts through the model's mitigation and metrics, beside qhw's predictions.

    Args:
        counts, bit_order: As in `qhw.hardware.measured_values`.
    """
    measured = hardware.measured_values(folder, counts, bit_order).value
    if not Path(folder, CONTEXT).is_file():
        raise InputError(
            f"{folder} has no {CONTEXT}, so there is no model to score. "
            "qhw.hardware.measured_values gives the circuits' own results."
        )
    with hardware.reading_job(folder):
        record, arrays = load_archive(Path(folder, CONTEXT), FORMAT, VERSION)
        if len(measured) != len(arrays["ideal"]):
            raise ValueError(f"its {CONTEXT} is of another job")
        adapter = _adapter_of(record.get("kind"))
        context = Context(record, arrays | {"measured": measured}, Path(folder, MODEL))
        found = {name: adapter.score_job(context, name) for name in ("ideal", "noisy", "measured")}
    scores = pd.DataFrame({name: scores for name, (scores, _) in found.items()})
    return ReadBack(record["kind"], scores, {name: output for name, (_, output) in found.items()})


def _adapter_of(kind: object) -> type[Adapter]:
    for adapter in ADAPTERS.values():
        if adapter.JOB and kind == adapter.JOB:
            return adapter
    raise InputError("The job holds no model that qhw knows.")
