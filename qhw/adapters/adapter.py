"""What a bundled model adds to a study's `Model`: `qhw check`, and the round trip to a chip."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from qhw import hardware
from qhw.adapters.interface import Model
from qhw.compiler import Compiled, served_route
from qhw.core.archive import save_archive
from qhw.core.errors import InputError
from qhw.core.files import PathLike
from qhw.core.records import validate
from qhw.noise import Noise
from qhw.simulate import Request

FORMAT, VERSION = "qhw-job-context", 2

Arrays = dict[str, np.ndarray]
Scored = tuple[dict[str, float], np.ndarray]
"""A model's scores, and its output."""


class Context(NamedTuple):
    """What a job keeps so that its counts can be scored.

    Attributes:
        arrays: Also the request's values, as "ideal", "noisy" and, once read back, "measured".
    """

    record: dict[str, Any]
    arrays: Arrays
    model_file: Path


class Adapter(Model):
    TAKES_PLACEMENT: ClassVar[bool] = False
    TITLES: ClassVar[dict[str, str]] = {}
    """How a report writes the parts of the names of its variants and its controls."""
    SIZES: ClassVar[tuple[str, ...]] = ()
    """The settings that `qhw check` takes as options. Without any, it cannot name the model."""
    PAPER_NAME: ClassVar[str | None] = None
    """Another name for it there."""
    JOB: ClassVar[str | None] = None
    """The kind of the jobs that it exports, and that `score_job` reads."""

    @classmethod
    def sized(cls, sizes: dict[str, Any]) -> Self:
        name = cls.model_fields["model"].default
        if foreign := sizes.keys() - set(cls.SIZES):
            raise InputError(f"The model {name} has no --{min(foreign)}.")
        return validate(cls, sizes, name)

    @staticmethod
    def score_job(context: Context, column: str) -> Scored:
        raise NotImplementedError

    @staticmethod
    def write_outputs(path: Path, outputs: Arrays) -> None:
        raise NotImplementedError


def export(
    adapter: type[Adapter],
    request: Request,
    folder: PathLike,
    model: Any,
    arrays: Arrays,
    record: dict[str, Any],
    simulated: Callable[[Noise | None, int | None], np.ndarray] | None = None,
    route: str | None = None,
) -> hardware.Bill:
    """Writes the request as a job, with its `Context`. `simulated` replaces the request's own run."""
    found = hardware.bill(request)
    hardware.room_for_job(folder)
    if route is not None and isinstance(request.target, Compiled):  # before the long simulations
        served_route(request.target.device, route)

    def by_request(noise: Noise | None, shots: int | None) -> np.ndarray:
        plain = request._replace(mitigation=None) if noise else request
        return plain._replace(shots=shots).simulate(noise, seed=0).value

    files = {hardware.CONTEXT: io.BytesIO()}
    if model is not None:
        model.save(files.setdefault(hardware.MODEL, io.BytesIO()))
    simulated, kind = simulated or by_request, {"kind": adapter.JOB}
    runs = {"ideal": simulated(Noise(0), request.shots), "noisy": simulated(None, request.shots)}
    save_archive(files[hardware.CONTEXT], FORMAT, VERSION, kind | record, arrays | runs)
    attachments = {name: file.getvalue() for name, file in files.items()}
    hardware.write_job(request, folder, simulated(None, None), kind, attachments, route)
    return found
