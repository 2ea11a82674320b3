"""Doing one cell. Nothing here touches the study's folder, so it can run on any machine."""

import base64
import contextlib
import io
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from PIL import Image

from qhw.adapters.interface import Condition, Model, Outcome, Progress, Shared
from qhw.compiler import Compiled
from qhw.core.errors import DoesNotFitError, QhwError
from qhw.core.progress import quiet
from qhw.noise import CALIBRATED, Noise
from qhw.simulate import Request, error_budget
from qhw.study.cells import Retraining, Work, versions
from qhw.study.chance import Chance
from qhw.study.records import CHANCE, CLASSICAL, IDEAL, RETRAINED, Cell, Cost, Row

FEW_ROWS = 4
MOST_DIAGNOSED_QUBITS = 9
_SEEDS = 2**32


@quiet()
def prepare(model: Model, seed: int, progress: Progress | None = None) -> Shared | str:
    """The shared work, or why it failed."""
    try:
        return model.prepare(seed, progress or (lambda *_: None))
    except Exception as error:  # one failure must not cost the rest of the study
        return explained(error)


@quiet()
def run_cell(model: Model, seed: int, condition: Work, shared: Shared | str) -> Cell:
    """A failure is recorded in the cell, as is one of the shared work."""
    row, device = (
        _blank(model, seed, condition),
        condition.device if isinstance(condition, Condition) else None,
    )
    try:
        if isinstance(shared, str):
            rows = [row.model_copy(update={"failed": shared})]
        elif condition is None:
            rows = [
                _filled(row, found, variant=name)
                for name, found in model.controls(seed, shared).items()
            ]
        elif isinstance(condition, Retraining):
            rows = _retrained(model, (seed + condition.offset) % _SEEDS, condition, row)
        elif isinstance(condition, Chance):
            rows = [_filled(row, _by_chance(model, seed, condition, shared))]
        else:
            rows = _evaluated(model, seed, condition, shared, row)
    except DoesNotFitError as error:
        rows = [row.model_copy(update={"skipped": str(error)})]
    except Exception as error:
        rows = [row.model_copy(update={"failed": explained(error)})]
    return Cell(rows=rows, versions=versions(), calibrated=device.date if device else None)


def explained(error: BaseException) -> str:
    return str(error) if isinstance(error, QhwError) else f"{type(error).__name__}: {error}"


def row_of(model: Model, seed: int, condition: Condition, outcome: Outcome) -> Row:
    """Only the scores, and what pairs them with those of other runs."""
    plain = replace(condition, mitigation=None)
    return _filled(_blank(model, seed, plain), replace(outcome, picture=None))


def _retrained(model: Model, seed: int, retraining: Retraining, row: Row) -> list[Row]:
    shared = model.prepare_again(seed)
    return [
        _filled(row, model.evaluate(ideal, seed, shared), shots=ideal.shots, seed=seed)
        for ideal in retraining.conditions
    ]


def _blank(model: Model, seed: int, condition: Work) -> Row:
    if isinstance(condition, Retraining):
        return Row(variant=model.variant, device=RETRAINED, seed=seed)
    if condition is None:
        return Row(variant=model.variant, device=CLASSICAL, seed=seed)
    if isinstance(condition, Chance):
        return Row(variant=model.variant, device=CHANCE, shots=condition.shots, seed=seed)
    return Row(
        variant=model.variant,
        device=condition.device.name if condition.device else IDEAL,
        **condition.label._asdict(),
        shots=condition.shots,
        mitigation=condition.mitigation or "none",
        seed=seed,
    )


def _by_chance(model: Model, seed: int, chance: Chance, shared: Shared) -> Outcome:
    *first, last = chance.devices
    for device in first:
        with contextlib.suppress(DoesNotFitError):
            return model.evaluate_chance(chance.on(device), seed, shared)
    return model.evaluate_chance(chance.on(last), seed, shared)


def _evaluated(
    model: Model, seed: int, condition: Condition, shared: Shared, row: Row
) -> list[Row]:
    extra: dict[str, Any] = {}
    if condition.device is not None:
        extra["cost"] = _cost(model, condition, model.compiled(condition.device))
    outcome = model.evaluate(condition, seed, shared)
    # As calibrated, or under one of the study's own noises as it was given.
    is_headline = condition.label.noise_scale == 1 and not (
        condition.label.without or condition.mitigation
    )
    if condition.device is not None and is_headline:
        few = outcome.request and outcome.request.few_exact(FEW_ROWS)
        extra["blame"] = _blame(few, model.compiled(condition.device), condition.noise)
        if condition.noise == CALIBRATED:
            extra["cross_check"] = (outcome.cross_check or partial(_cross_check, few))()
    more = (_filled(row, found, mitigation=name) for name, found in outcome.also.items())
    return [_filled(row, outcome, **extra), *more]


def _filled(row: Row, outcome: Outcome, **fields: Any) -> Row:
    found = {
        "scores": outcome.scores,
        "resamples": [] if outcome.resamples is None else _rounded(outcome.resamples),
        "other_resamples": {name: _rounded(v) for name, v in outcome.other_resamples.items()},
        "step": outcome.step,
        "picture": None if outcome.picture is None else _png(outcome.picture),
    }
    if not np.isfinite(list(outcome.scores.values())).all():
        raise QhwError(f"A score is not a finite number: {outcome.scores}.")
    return Row.model_validate(dict(row) | found | fields)


def _rounded(values: np.ndarray) -> list[float]:
    return [float(f"{value:.10g}") for value in values]


def _png(picture: np.ndarray) -> str:
    file = io.BytesIO()
    Image.fromarray(picture).save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()


def _cost(model: Model, condition: Condition, compiled: Compiled) -> Cost:
    return Cost(
        qubits=len(compiled.touched),
        two_qubit_gates=compiled.two_qubit_count,
        swaps=compiled.swaps,
        duration_ns=compiled.duration_ns,
        estimated_success=compiled.estimated_success,
        bill=model.bill(compiled.device, condition.shots, condition.mitigation),
    )


def _blame(
    few: Request | None, compiled: Compiled, noise: Noise | None
) -> list[tuple[str, tuple[int, ...], float]]:
    """The error budget or, for a circuit too wide for one, the calibrated errors as they add up."""
    terms = compiled.usage.terms(compiled.device) if noise == CALIBRATED else {}
    if (
        few
        and isinstance(few.target, Compiled)
        and len(few.target.touched) <= MOST_DIAGNOSED_QUBITS
    ):
        terms = error_budget(few.target, few.observables, few.params, noise=noise).terms
    total = sum(terms.values()) or 1.0
    return [(source, site, round(value / total, 5)) for (source, site), value in terms.items()]


def _cross_check(few: Request | None) -> float | None:
    """None unless one of qhw's own engines and one of qsim's have both run the circuits."""
    if few is None or not isinstance(few.target, Compiled):
        return None
    if len(few.target.touched) > MOST_DIAGNOSED_QUBITS:  # only qsim runs these in good time
        return None
    own, other = (few.simulate(engine=engine).value for engine in ("transfer", "qsim"))
    return float(np.abs(own - other).max())
