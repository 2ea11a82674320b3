"""What each source of error, at each place, does to a weighted sum of a job's outputs."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from qhw.circuit.ops import Gate, Wait
from qhw.core.errors import LimitError
from qhw.engines import (
    Batch,
    DistributionEngine,
    Factor,
    Job,
    ZStrings,
    candidates,
    choose,
    stacked,
    transfer_factor,
)
from qhw.noise import Fade, Turn

Site = tuple[int, ...]
Term = tuple[str, Site]

_MOST_ADJOINT_QUBITS = 9


def effects_of(
    job: Job, angles: np.ndarray, upstream: np.ndarray
) -> tuple[dict[Term, float], bool]:
    """By how much Σ upstream · values would fall without each term; and whether one sweep told.

    The sites are wires.
    """
    errors = [step for step in job.program.steps if step.source is not None]
    terms = dict.fromkeys((str(step.source), step.site) for step in errors)
    # Unitary errors add up in amplitude, so removing all of a term's is not the sum of removing each.
    nonlinear = {(s.source, s.site) for s in errors if isinstance(s.op, Gate | Turn | Fade)}
    effects, swept = _of_readout(job, angles, upstream), False
    if len(job.program.wires) <= _MOST_ADJOINT_QUBITS:
        with suppress(LimitError):  # too deep for the sweep's memory
            linear = [term for term in terms if term not in nonlinear]
            effects, swept = effects | _by_adjoint(job, linear, angles, upstream), True
    rest = [term for term in terms if not swept or term in nonlinear]
    return effects | (_by_switching_off(job, rest, angles, upstream) if rest else {}), swept


def _by_adjoint(
    job: Job, terms: list[Term], angles: np.ndarray, upstream: np.ndarray
) -> dict[Term, float]:
    """A noise step M becomes M + (M − 1) sin t, whose gradient at t = 0 is what it changes."""
    program = job.program
    columns = {term: angles.shape[1] + at for at, term in enumerate(terms)}
    factors = []
    for op, source, site, _ in program.steps:
        assert not isinstance(op, Wait), "a light cone has no markers"
        factor = transfer_factor(op)
        if source is not None and (column := columns.get((source, site))) is not None:
            change = factor.matrix - np.eye(len(factor.matrix))
            factor = Factor(op.qubits, np.array([factor.matrix, 0 * change, change]), column)
        factors.append(factor)
    if program.draws is not None:
        upstream = np.kron(upstream, program.draws.weights[:, None])
    angles = np.pad(stacked(job, Batch(angles)).angles, ((0, 0), (0, len(columns))))
    (masks, weights), varying = job.of_true_bits.as_z_strings(), frozenset(range(angles.shape[1]))
    strings = ZStrings(len(program.wires), factors, program.measured, masks, weights, varying)
    gradient = strings.gradient(angles, upstream)
    return {term: float(gradient[:, column].sum()) for term, column in columns.items()}


def _by_switching_off(
    job: Job, terms: list[Term], angles: np.ndarray, upstream: np.ndarray
) -> dict[Term, float]:
    def value(of: Job) -> np.ndarray:
        return choose(of, Batch(angles), candidates(None)).expectations(of, Batch(angles)).value

    program, whole = job.program, value(job)
    effects = {}
    for term in terms:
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
