"""What each source of error, at each place, does to a weighted sum of a job's outputs."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from qhw.core.errors import LimitError
from qhw.engines import (
    Batch,
    DistributionEngine,
    Factor,
    Job,
    ZStrings,
    candidates,
    choose,
    transfer_factor,
)
from qhw.noise import Turn

Site = tuple[int, ...]
Term = tuple[str, Site]

_MOST_ADJOINT_QUBITS = 9


def effects_of(
    job: Job, angles: np.ndarray, upstream: np.ndarray
) -> tuple[dict[Term, float], bool]:
    """By how much Σ upstream · values would fall without each term; and whether one sweep told.

    The sites are wires.
    """
    of_readout = _of_readout(job, angles, upstream)
    if len(job.program.wires) <= _MOST_ADJOINT_QUBITS:
        with suppress(LimitError):  # too deep for the sweep's memory
            return _by_adjoint(job, angles, upstream) | of_readout, True
    return _by_switching_off(job, angles, upstream) | of_readout, False


def _by_adjoint(job: Job, angles: np.ndarray, upstream: np.ndarray) -> dict[Term, float]:
    """A noise step M becomes M + (M − 1) sin t, whose gradient at t = 0 is what it changes."""
    program = job.program
    columns: dict[Term, int] = {}
    factors = []
    for op, source, site, _ in program.steps:
        factor = transfer_factor(op)
        if source is not None:
            column = columns.setdefault((source, site), angles.shape[1] + len(columns))
            if not isinstance(op, Turn):
                change = factor.matrix - np.eye(len(factor.matrix))
                factor = Factor(op.qubits, np.array([factor.matrix, 0 * change, change]), column)
        factors.append(factor)
    angles = np.pad(angles, ((0, 0), (0, len(columns))))
    wanted, varying = job.of_true_bits.as_z_strings(), frozenset(range(angles.shape[1]))
    strings = ZStrings(len(program.wires), factors, program.measured, *wanted, varying)
    gradient = strings.gradient(angles, upstream)
    effects = {term: float(gradient[:, column].sum()) for term, column in columns.items()}
    for op, source, site, _ in program.steps:
        if source is not None and isinstance(op, Turn):
            # To first order, removing it turns back by its whole angle.
            effects[source, site] += float(gradient[:, op.column] @ angles[:, op.column])
    return effects


def _by_switching_off(job: Job, angles: np.ndarray, upstream: np.ndarray) -> dict[Term, float]:
    def value(of: Job) -> np.ndarray:
        return choose(of, Batch(angles), candidates(None)).expectations(of, Batch(angles)).value

    program, whole = job.program, value(job)
    effects = {}
    for term in dict.fromkeys((s.source, s.site) for s in program.steps if s.source is not None):
        steps = tuple(step for step in program.steps if (step.source, step.site) != term)
        without = value(Job(replace(program, steps=steps), job.summary))
        effects[term] = float((upstream * (whole - without)).sum())
    return effects


def _of_readout(job: Job, angles: np.ndarray, upstream: np.ndarray) -> dict[Term, float]:
    """Readout comes after the state, so one simulation serves every qubit."""
    among = tuple(engine for engine in candidates(None) if isinstance(engine, DistributionEngine))
    engine, readout = choose(job, Batch(angles), among), job.program.readout
    assert isinstance(engine, DistributionEngine)
    true = np.concatenate(list(engine.probabilities(job, Batch(angles))))
    whole = job.of_true_bits.of_distributions(true)
    effects: dict[Term, float] = {}
    for bit in readout:
        if bit.zero_to_one or bit.one_to_zero:
            clean = np.array([(b.without_error() if b is bit else b).confusion for b in readout])
            change = whole - job.summary.after(clean).of_distributions(true)
            effects["readout", (bit.wire,)] = float((upstream * change).sum())
    return effects
