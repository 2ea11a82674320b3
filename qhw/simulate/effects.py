"""What each source of error, at each place, does to a weighted sum of a job's outputs."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from qhw.circuit.ops import Gate, Wait
from qhw.core.errors import LimitError
from qhw.core.progress import stretch, ticking
from qhw.engines import (
    USUAL_TOLERANCE,
    Batch,
    DistributionEngine,
    Factor,
    Job,
    Parities,
    ZStrings,
    candidates,
    choose,
    readout_matrix,
    stacked,
    sums_after,
    transfer_factor,
)
from qhw.noise import Fade, Turn

Site = tuple[int, ...]
Term = tuple[str, Site]

_MOST_ADJOINT_QUBITS = 9
_RUNS_IN_A_SWEEP = 5
_MOST_SECONDS_OF_RUNS = 10


def effects_of(
    job: Job, angles: np.ndarray, upstream: np.ndarray, tolerance: float | None = None
) -> tuple[dict[Term, float], bool]:
    """By how much Σ upstream · values would fall without each term; and whether one sweep told.

    The sites are positions in the program's `sites`.

    Args:
        tolerance: Use Pauli propagation, with the job's values good to this. By default it is used
            only where a run for each term would be slow or impossible.
    """
    errors = [step for step in job.program.steps if step.source is not None]
    terms = dict.fromkeys((str(step.source), step.site) for step in errors)
    if tolerance is not None or _needs_propagation(job, Batch(angles), len(terms)):
        return _by_propagation(
            job, list(terms), angles, upstream, tolerance or USUAL_TOLERANCE
        ), True
    # Unitary errors add up in amplitude, so removing all of a term's is not the sum of removing each.
    nonlinear = {(s.source, s.site) for s in errors if isinstance(s.op, Gate | Turn | Fade)}
    with stretch(0, 0):  # beside the terms, one run is little
        effects, swept = _of_readout(job, angles, upstream), False
    if len(job.program.wires) <= _MOST_ADJOINT_QUBITS:
        with suppress(LimitError):  # too deep for the sweep's memory
            linear = [term for term in terms if term not in nonlinear]
            effects, swept = effects | _by_adjoint(job, linear, angles, upstream), True
    rest = [term for term in terms if not swept or term in nonlinear]
    return effects | (_by_switching_off(job, rest, angles, upstream) if rest else {}), swept


def runs_for_effects(job: Job) -> int:
    """About how many runs of the job `effects_of` is worth."""
    if len(job.program.wires) <= _MOST_ADJOINT_QUBITS or isinstance(job.summary, Parities):
        return _RUNS_IN_A_SWEEP
    return len({(step.source, step.site) for step in job.program.steps})


def _needs_propagation(job: Job, batch: Batch, terms: int) -> bool:
    if len(job.program.wires) <= _MOST_ADJOINT_QUBITS or not isinstance(job.summary, Parities):
        return False
    exact = tuple(engine for engine in candidates(None) if isinstance(engine, DistributionEngine))
    if not any(engine.supports(job, batch) for engine in exact):
        return True
    return terms * choose(job, batch, exact).cost(job, batch) > _MOST_SECONDS_OF_RUNS


def _by_adjoint(
    job: Job, terms: list[Term], angles: np.ndarray, upstream: np.ndarray
) -> dict[Term, float]:
    program, (factors, columns) = job.program, _switchable(job, terms, angles.shape[1])
    angles, upstream = _with_draws(job, angles, upstream, len(columns))
    (masks, weights), varying = job.of_true_bits.as_z_strings(), frozenset(range(angles.shape[1]))
    strings = ZStrings(len(program.wires), factors, program.measured, masks, weights, varying)
    gradient = strings.gradient(angles, upstream)
    return {term: float(gradient[:, column].sum()) for term, column in columns.items()}


def _by_propagation(
    job: Job, terms: list[Term], angles: np.ndarray, upstream: np.ndarray, tolerance: float
) -> dict[Term, float]:
    """One sweep on any number of qubits. A coherent error's steps count as if each went alone."""
    program, summary, read = job.program, job.summary, job.of_true_bits
    assert isinstance(summary, Parities) and isinstance(read, Parities)
    factors, columns = _switchable(job, terms, angles.shape[1])
    clean = summary.after(np.array([bit.without_error().confusion for bit in program.readout]))
    for bit, values, without in zip(program.readout, read.values, clean.values, strict=True):
        factor = Factor((bit.wire,), readout_matrix(values))
        if bit.zero_to_one or bit.one_to_zero:
            column = columns["readout", (bit.wire,)] = angles.shape[1] + len(columns)
            factor = _switched(factor, readout_matrix(without), column)
        factors.append(factor)
    angles, upstream = _with_draws(job, angles, upstream, len(columns))
    gradient = sums_after(job, factors).gradient_at_settled_values(angles, upstream, tolerance)
    effects = {term: float(gradient[:, column].sum()) for term, column in columns.items()}
    for op, source, site, _ in program.steps:
        if source is not None and isinstance(op, Turn | Fade):  # to first order, it turns back
            effects[source, site] += float(gradient[:, op.column] @ angles[:, op.column])
    return effects


def _switchable(job: Job, terms: list[Term], first: int) -> tuple[list[Factor], dict[Term, int]]:
    """The program with a new column, from `first` on, that switches each term's fixed steps."""
    columns = {term: first + at for at, term in enumerate(terms)}
    factors = []
    for op, source, site, _ in job.program.steps:
        assert not isinstance(op, Wait), "a light cone has no markers"
        factor = transfer_factor(op)
        if factor.column is None and source is not None and (source, site) in columns:
            factor = _switched(factor, np.eye(len(factor.matrix)), columns[source, site])
        factors.append(factor)
    return factors, columns


def _switched(factor: Factor, without: np.ndarray, column: int) -> Factor:
    """M becomes M + (M − without) sin t, whose gradient at t = 0 is what the error changes."""
    change = factor.matrix - without
    return Factor(factor.qubits, np.array([factor.matrix, 0 * change, change]), column)


def _with_draws(
    job: Job, angles: np.ndarray, upstream: np.ndarray, switches: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each row once for each draw, and with zeros for the switches."""
    if job.program.draws is not None:
        upstream = np.kron(upstream, job.program.draws.weights[:, None])
    return np.pad(stacked(job, Batch(angles)).angles, ((0, 0), (0, switches))), upstream


def _by_switching_off(
    job: Job, terms: list[Term], angles: np.ndarray, upstream: np.ndarray
) -> dict[Term, float]:
    def value(of: Job) -> np.ndarray:
        return choose(of, Batch(angles), candidates(None)).expectations(of, Batch(angles)).value

    with stretch(0, 0):
        program, whole = job.program, value(job)
    effects = {}
    for term in ticking(terms):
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
