"""A training run in a folder, which the same call resumes."""

import io
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from qhw.core.archive import digest, load_archive
from qhw.core.errors import InputError
from qhw.core.files import require_other_file
from qhw.core.output_folder import OutputFolder
from qhw.core.pictures import picture_bytes
from qhw.gan import base
from qhw.gan.curve import curve_files
from qhw.gan.data import image_grid
from qhw.gan.held_out import Split, split_off_validation
from qhw.gan.metrics import distance_to, features_for
from qhw.gan.model import QCGAN

MODEL, CHECKPOINT = "model.npz", "checkpoint.npz"
RESULTS = (MODEL, "images.png", "curve.png", "curve.csv")
_IMAGES = 1000


class RunFolder:
    """Refuses at once if the run would write over an input, or over a file that is not qhw's.

    A checkpoint that names no metric is from qhw 0.1, which kept no ledger, held no images out of
    a source without a test part, and drew every curve on digit features of the training images.
    """

    def __init__(self, path: Path, inputs: Iterable[object]) -> None:
        inputs, self._checkpoint = tuple(inputs), path / CHECKPOINT
        require_other_file(self._checkpoint, *inputs)
        self._record: dict = {}
        if self._checkpoint.exists():
            self._record = load_archive(self._checkpoint, base.FORMAT, base.VERSION)[0]
        elif (path / MODEL).exists():
            raise InputError(
                f"{path} holds a model but no checkpoint to resume. Choose another folder."
            )
        self._is_old = bool(self._record) and self._record.get("metric") is None
        finished = self._is_old and _has_results(path)
        self._folder = OutputFolder(path, inputs, RESULTS if finished else ())
        self._folder.require_free(RESULTS)

    def as_trained(self, images: Split) -> Split:
        """With validation images if they are a user's own, unless the run began without them.

        Nothing is held out if it began on all of them.
        """
        was_cut = len(images.train) < len(images.whole)
        if was_cut and self._record.get("images") == digest(images.whole):
            return images._replace(train=images.whole, held=images.held[:0])
        if images.digits or (self._record and not self._record.get("validation")):
            return images
        train, validation = split_off_validation(images.train)
        return images._replace(train=train, validation=validation)

    def train(
        self, model: QCGAN, images: Split, progress: Callable[[int, int], None]
    ) -> np.ndarray:
        """Writes the results, and returns images sampled as the model was trained."""
        if images.validation is not None:
            features = features_for(images.validation)
            watching: dict[str, Any] = {"validation": images.validation}
        else:
            features = "digit" if self._is_old else images.features
            watched = images.train if self._is_old or not len(images.held) else images.held
            metric = None if self._is_old else f"{features}_frechet"
            watching = {"monitor": distance_to(watched, features), "metric": metric}
        if "compiled" not in self._record and (self._folder.path / MODEL).is_file():
            model._take_gates_of(QCGAN.load(self._folder.path / MODEL))
        model.fit(images.train, progress, checkpoint=self._checkpoint, **watching)
        model.save(saved := io.BytesIO())
        self._folder.write(MODEL, saved.getvalue())
        made = model.sample(
            _IMAGES, model.device, shots=model.shots, noise=model.noise, seed=model.seed
        )
        self._folder.write("images.png", picture_bytes(image_grid(made)))
        for name, content in curve_files(model.curve_, features).items():
            self._folder.write(name, content)
        return made


def model_files(path: Path) -> tuple[Path, Path]:
    """The model that a file or a run's folder stands for, and the checkpoint beside it."""
    model = path / MODEL if path.is_dir() else path
    return model, model.parent / CHECKPOINT


def _has_results(path: Path) -> bool:
    """Whether a run ended here. Beside a killed one, files of those names are the user's."""
    curve = path / "curve.csv"
    if not (path / MODEL).is_file():
        return False
    QCGAN.load(path / MODEL)
    return not curve.is_file() or curve.read_bytes().startswith(b"step,digit_frechet\n")
