"""Running the cells of a study that its folder does not hold yet."""

import base64
import hashlib
import io
import json
from collections.abc import Callable
from functools import cache
from importlib import metadata
from pathlib import Path

import numpy as np
from PIL import Image

from qhw.compiler import Compiled
from qhw.core.errors import DoesNotFitError, InputError
from qhw.core.files import PathLike
from qhw.device import Device
from qhw.device.file import device_to_dict
from qhw.noise import Noise
from qhw.study import results
from qhw.study.interface import Condition, Experiment, Model, Outcome
from qhw.study.output import OUTPUTS, write_outputs
from qhw.study.results import Calibration, Cell, Cost, Entry, Manifest, Results, Row, cell_path
from qhw.study.specification import Study, load_study

StudyProgress = Callable[[str, int, int], None]
"""Called with what is running, the steps of it that are done, and its steps in all."""

_LIBRARIES = ("qhw", "cirq-core", "qsimcirq", "tensorflow-quantum", "numpy", "scikit-learn")


def run_study(
    study: Study | PathLike, out: PathLike | None = None, progress: StudyProgress | None = None
) -> Results:
    """Runs a study, and writes its results, results.csv and report.html into a folder.

    A cell's file is named by a hash of all that decides its result, so a second run does only what
    is missing or changed.

    Args:
        study: A `Study`, a bundled study's name or a TOML file.
        out: The folder; by default results/NAME.
    """
    study = load_study(study)
    folder = Path("results", Path(study.name).name) if out is None else Path(out)
    _require_own_folder(folder, study)
    report = progress or (lambda *_: None)
    plans = [_plan(study, model) for model in study.models]
    manifest = Manifest(
        name=study.name,
        versions=_versions(),
        devices=[Calibration.model_validate(d, from_attributes=True) for d in study.devices],
        entries=[_entry(model, plan) for model, plan in zip(study.models, plans, strict=True)],
    )
    results.save(manifest, folder / results.MANIFEST)
    for model, plan in zip(study.models, plans, strict=True):
        for seed, cells in plan.items():
            label = f"{model.model} {model.variant}, seed {seed}"
            missing = {n: c for n, c in cells.items() if not cell_path(folder, n).is_file()}
            _run_cells(model, seed, missing, folder, label, report)
    found = results.load_results(folder)
    write_outputs(found)
    return found


def _plan(study: Study, model: Model) -> dict[int, dict[str, Condition | None]]:
    """For each seed, the cells by name. None stands for the baselines."""
    if model.why_unavailable():
        return {}
    places = [
        (None, None),
        *((d, Noise(s)) for d in study.devices for s in sorted(study.noise_scales)),
    ]
    conditions = [*(Condition(*place, shots) for shots in model.shots for place in places), None]
    return {seed: {_name(model, c, seed): c for c in conditions} for seed in study.seeds}


def _run_cells(
    model: Model,
    seed: int,
    cells: dict[str, Condition | None],
    folder: Path,
    label: str,
    report: StudyProgress,
) -> None:
    if not cells:
        return
    report(label, 0, len(cells))
    experiment = model.prepare(seed, lambda *steps: report(f"{label}: training", *steps))
    for done, (name, condition) in enumerate(cells.items(), 1):
        results.save(Cell(rows=_rows(model, experiment, condition, seed)), cell_path(folder, name))
        report(label, done, len(cells))


def _rows(
    model: Model, experiment: Experiment, condition: Condition | None, seed: int
) -> list[Row]:
    if condition is None:
        return [
            _filled(Row(variant=name, device=results.CLASSICAL, seed=seed), outcome)
            for name, outcome in experiment.controls().items()
        ]
    row = Row(
        variant=model.variant,
        device=condition.device.name if condition.device else results.IDEAL,
        noise_scale=condition.noise.scale if condition.noise else 0.0,
        shots=condition.shots,
        seed=seed,
    )
    try:
        return [_filled(row, experiment.evaluate(condition))]
    except DoesNotFitError as error:
        return [row.model_copy(update={"skipped": str(error)})]


def _filled(row: Row, outcome: Outcome) -> Row:
    picture = None if outcome.picture is None else _png(outcome.picture)
    cost = outcome.compiled and _cost(outcome.compiled)
    return row.model_copy(update={"scores": outcome.scores, "picture": picture, "cost": cost})


def _png(picture: np.ndarray) -> str:
    file = io.BytesIO()
    Image.fromarray(picture).save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()


def _cost(compiled: Compiled) -> Cost:
    return Cost(
        qubits=len(compiled.touched),
        two_qubit_gates=compiled.two_qubit_count,
        swaps=compiled.swaps,
        duration_ns=compiled.duration_ns,
        estimated_success=compiled.estimated_success,
    )


def _entry(model: Model, plan: dict[int, dict[str, Condition | None]]) -> Entry:
    return Entry(
        model=model.model,
        variant=model.variant,
        title=model.TITLE,
        description=model.describe(),
        settings=model.model_dump(mode="json"),
        metrics=model.METRICS,
        cells=[name for cells in plan.values() for name in cells],
        skipped=model.why_unavailable(),
    )


def _name(model: Model, condition: Condition | None, seed: int) -> str:
    where = condition and [_device_digest(condition.device), repr(condition.noise), condition.shots]
    return _digest([model.model_dump(mode="json", exclude={"shots"}), where, seed, _code_digest()])


@cache
def _device_digest(device: Device | None) -> str:
    return _digest(device and device_to_dict(device))


@cache
def _code_digest() -> str:
    """qhw's source and bundled data, and the libraries' versions."""
    package = Path(__file__).parent.parent
    files = sorted(path for path in package.rglob("*") if path.suffix in (".py", ".npz", ".png"))
    return _digest([_versions(), *(hashlib.sha256(f.read_bytes()).hexdigest() for f in files)])


def _digest(data: object) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:24]


def _versions() -> dict[str, str]:
    found = {name: next(iter(metadata.distributions(name=name)), None) for name in _LIBRARIES}
    return {name: package.version for name, package in found.items() if package}


def _require_own_folder(folder: Path, study: Study) -> None:
    if (folder / results.MANIFEST).exists():
        other = results.load(Manifest, folder / results.MANIFEST).name
        if other != study.name:
            raise InputError(f"{folder} holds the study {other!r}. Choose another folder.")
    elif found := [name for name in OUTPUTS if (folder / name).exists()]:
        raise InputError(
            f"{folder} holds a {found[0]} that is not a study's. Choose another folder."
        )
