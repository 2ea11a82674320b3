"""Choosing a schedule by running one shot of each, since only a run shows how entangled it gets.

Work is counted, not timed, so that one seed gives one result on a busy machine too.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from qhw.core import limits
from qhw.core.errors import LimitError
from qhw.engines.mps import kernels
from qhw.engines.mps.blocks import blocks_of
from qhw.engines.mps.schedule import Schedule, Style, scheduled
from qhw.noise import Program

TRUNCATION = 1e-5
"""The most by which all splits together move the distribution, in total variation distance."""

SECONDS_A_MULTIPLICATION = 0.9e-9
_SMALL_BOND = 32  # a schedule that stays within it saves trying the others on large bonds
_SECONDS_TO_SCHEDULE = 15e-6  # a block
_SHARE_FOR_TRYING = 0.2  # of the best time so far, for one shot of another schedule
_SHARE_AFTER_AN_ERROR = 0.6  # of the evolution, for a shot that has one


class EntanglementError(LimitError):
    """A bond has outgrown its limit."""


class Trial(NamedTuple):
    """What one shot showed.

    Attributes:
        shared, each: The seconds that a row takes once, and for each shot.
        finished: If not, they are extrapolated from the part that ran.
        entries: About the most that the chain held.
    """

    schedule: Schedule
    shared: float
    each: float
    finished: bool
    entries: float

    def seconds(self, shots: float) -> float:
        return self.shared + shots * self.each


class Run(NamedTuple):
    """[shots, wires] of bits, the last shot's chain, and the kernel's report."""

    bits: np.ndarray
    chain: list[np.ndarray]
    report: np.ndarray


def run(
    program: Program,
    schedule: Schedule,
    angles: np.ndarray,
    shots: int,
    rng: np.random.Generator,
    *,
    measured: bool = True,
    most_bond: int | None = None,
    most_seconds: float = math.inf,
) -> Run:
    """For one row. Past the limit of a bond it raises, and past the others it stops short."""
    steps = schedule.steps if measured else schedule.steps[: schedule.evolution]
    bits, report = np.empty((shots, len(program.wires)), np.uint8), np.zeros(kernels.REPORTED)
    # Discarding a weight w moves a state by a trace distance of √w, and no channel adds to that.
    cutoff = (TRUNCATION / max(1, schedule.splits)) ** 2
    chain = kernels.run(
        steps,
        *blocks_of(program).tables,
        np.array(angles, float),
        cutoff,
        min(most_bond or limits.BOND_DIMENSION, limits.BOND_DIMENSION),
        most_seconds / SECONDS_A_MULTIPLICATION,
        rng,
        bits,
        report,
    )
    if report[kernels.BOND] > limits.BOND_DIMENSION:
        done = schedule.blocks_before(int(report[kernels.STEPS_DONE]))
        raise EntanglementError(
            f"The circuit entangles its {len(program.wires)} qubits too much for a matrix-product "
            f"state: a bond passes the limit of {limits.BOND_DIMENSION} after {done:,} of "
            f"{schedule.blocks_before(len(steps)):,} fused gates. A shallower circuit would fit, and "
            f"any on {limits.STATE_BITS} qubits does with engine= left out. Or ask for expectations "
            "without shots, or raise qhw.core.limits.BOND_DIMENSION: twice the bond takes eight "
            "times as long."
        )
    return Run(bits, chain, report)


def best_trial(
    program: Program, angles: np.ndarray, shots: int | None, most_seconds: float
) -> Trial | EntanglementError:
    """The schedule that promises to be fastest, after at most so many seconds on each.

    Without shots, it leaves all measurements to the end.
    """
    trials: list[Trial] = []
    reached: list[tuple[int, Schedule]] = []  # the blocks that each ran on small bonds
    scheduling = len(blocks_of(program).wires) * _SECONDS_TO_SCHEDULE

    def allowed() -> float:
        finished = (trial.seconds(shots or 1) for trial in trials if trial.finished)
        return min(most_seconds, _SHARE_FOR_TRYING * min(finished, default=math.inf))

    def tried(schedule: Schedule, most_bond: int | None) -> np.ndarray:
        rng, limit = np.random.default_rng(0), allowed()
        return run(
            program, schedule, angles, 1, rng, most_bond=most_bond, most_seconds=limit
        ).report

    outgrown = []
    for schedule in _schedules(program, may_be_early=shots is not None):
        try:
            report = tried(schedule, _SMALL_BOND)
        except EntanglementError as error:
            outgrown.append(error)
            continue
        if report[kernels.BOND] <= _SMALL_BOND:
            trials.append(_trial(program, schedule, report))
        else:
            reached.append((schedule.blocks_before(int(report[kernels.STEPS_DONE])), schedule))
        if trials and allowed() < scheduling:
            break
    for _, schedule in sorted(reached, key=lambda pair: -pair[0]):
        try:
            trials.append(_trial(program, schedule, tried(schedule, None)))
        except EntanglementError as error:
            outgrown.append(error)
    if not trials:
        return outgrown[0]
    return min(trials, key=lambda trial: (not trial.finished, trial.seconds(shots or 1)))


def _schedules(program: Program, *, may_be_early: bool) -> Iterator[Schedule]:
    """The likeliest first."""

    def of(style: Style) -> Schedule:
        wires = blocks_of(program).wires
        return program.derived(style, lambda: scheduled(wires, len(program.wires), style))

    timings = (not program.is_unitary, program.is_unitary) if may_be_early else (False,)
    for early in timings:
        yield (free := of(Style(early, fixed=False)))
        if free.swaps:
            yield of(Style(early, fixed=True))


def _trial(program: Program, schedule: Schedule, report: np.ndarray) -> Trial:
    done = max(1, report[kernels.STEPS_DONE]) / len(schedule.steps)
    whole = report[kernels.WORK] * SECONDS_A_MULTIPLICATION / done
    unmeasured = report[kernels.WORK_UNMEASURED] * SECONDS_A_MULTIPLICATION
    if not unmeasured:  # it stopped before its first measurement
        unmeasured = 0 if schedule.style.early else whole
    shared = 0.0 if has_draws(program) else unmeasured
    repeated = _SHARE_AFTER_AN_ERROR * (1 - report[kernels.ERROR_FREE]) * shared
    each, finished = whole - shared + repeated, bool(done == 1)
    return Trial(schedule, shared, each, finished, report[kernels.ENTRIES])


def has_draws(program: Program) -> bool:
    """Whether each shot has angles of its own."""
    return bool(program.drawn) and not program.drawn.keys().isdisjoint(program.columns)
