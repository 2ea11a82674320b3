"""Sums of Pauli strings at the end of a circuit, with the threshold lowered until they settle."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from qhw.core import limits
from qhw.core.progress import tick, ticking
from qhw.core.threads import cores, map_in_threads
from qhw.engines.fuse import Factor
from qhw.engines.lanes.simd import LANES
from qhw.engines.pauli.convergence import RUNGS, Rung, gradient_doubts, value_error
from qhw.engines.pauli.propagation import Strings, TooMuchWorkError, propagated
from qhw.engines.pauli.replay import replay
from qhw.engines.pauli.steps import BLUR, Derivative, Steps
from qhw.engines.protocol import Slopes

Result = TypeVar("Result")
Work = Callable[[int], float]
"""The most branches to follow for a group of that many rows."""

# Thresholds are shares of an output's largest weight.
_FIRST_THRESHOLD, _NO_THRESHOLD = 2.0**-3, 2.0**-40
# A job that needs no more than this, in all and for each step, runs with no threshold.
_WORK_OF_A_SMALL_JOB, _WORK_OF_A_STEP = 2**16, 2**7
_WORK_THAT_IS_FELT, _ROUNDING = 2**17, 1e-7
_LEAST_GROWTH = 2  # of the work, from one threshold to the next
_MOST_PARTS = 8  # of one sum; not the number of cores, on which no result should depend
_FEWEST_TO_SHARE, _MOST_TO_SHARE, _MOST_NUMBERS = 4, 256, 2**25
# Rows share a tape if that loses little more than running alone at a threshold this much higher.
_TRIAL_THRESHOLD, _WORTH_SHARING = 2.0**-5, 3


def _no_limit(rows: int) -> float:
    return np.inf


class _Output(NamedTuple):
    """
    Attributes:
        parts: Strings that lie close together, and so are likely to merge.
        largest, length: Of its weights.
        reach: No value can be larger.
    """

    parts: list[Strings]
    largest: float
    length: float
    reach: float


class PauliSums:
    """The values of weighted sums of strings after a list of transfer factors, and their gradients.

    Args:
        letters: [strings, wires], with 0 to 3 for I, X, Y and Z.
        weights: [strings, outputs].
        reaches: For each output, the most that its size can be.
    """

    def __init__(
        self,
        factors: Sequence[Factor],
        letters: np.ndarray,
        weights: np.ndarray,
        reaches: np.ndarray,
    ) -> None:
        self._steps = Steps(letters.shape[1], factors)
        order = np.argsort(np.where(letters > 0, self._steps.ranks, len(letters.T)).min(axis=1))
        self._outputs = []
        for column, reach in zip(weights.T, reaches, strict=True):
            used = order[column[order] != 0]
            shares = np.array_split(used, min(len(used), _MOST_PARTS)) if len(used) else []
            parts = [Strings(letters[share], column[share]) for share in shares]
            sizes = np.abs(column).max(), np.linalg.norm(column), reach
            self._outputs.append(_Output(parts, *map(float, sizes)))

    def values(
        self, angles: np.ndarray, tolerance: float, most_work: Work = _no_limit
    ) -> tuple[np.ndarray, np.ndarray]:
        """[rows, outputs] of values and of errors, which exceed the tolerance if work ran out."""
        values, errors = np.zeros((2, len(angles), len(self._outputs)))
        for rows, found in self._by_group(angles, most_work, lambda g, _: g.values(tolerance)):
            values[rows], errors[rows], _ = found
        return values, errors

    def gradient(
        self,
        angles: np.ndarray,
        upstream: np.ndarray,
        tolerance: float,
        share: float,
        most_work: Work = _no_limit,
    ) -> Slopes:
        """Of Σ upstream · values: to that share of its length, or to the tolerance if that is more."""
        slopes, doubts, converged = np.zeros(angles.shape), np.zeros((RUNGS, *angles.shape)), True
        for rows, found in self._by_group(
            angles, most_work, lambda group, rows: group.gradient(upstream[rows], tolerance, share)
        ):
            slopes[rows], doubts[:, rows] = found.value, found.doubts
            converged &= found.converged
        return Slopes(slopes, doubts, converged)

    def gradient_at_settled_values(
        self, angles: np.ndarray, upstream: np.ndarray, tolerance: float
    ) -> np.ndarray:
        """One sweep, at the thresholds where the values are within the tolerance."""

        def sweep(group: _Group, rows: np.ndarray) -> np.ndarray:
            thresholds = group.values(tolerance)[2]
            return group.rungs(thresholds, np.inf, upstream[rows], blurred=False)[1]

        slopes = np.zeros(angles.shape)
        for rows, found in self._by_group(angles, _no_limit, sweep):
            slopes[rows] = found
        return slopes

    def _by_group(
        self, angles: np.ndarray, most_work: Work, run: Callable[["_Group", np.ndarray], Result]
    ) -> Iterator[tuple[np.ndarray, Result]]:
        """The cores take a group of rows each or, if there are few, share each group's parts."""
        most = int(np.clip(_MOST_NUMBERS // self._steps.numbers_a_row, LANES, _MOST_TO_SHARE))
        blocks = np.array_split(np.arange(len(angles)), -(-len(angles) // most))
        groups = [group for block in blocks for group in self._alike(angles, block)]
        threads, inner = (cores(), _in_turn) if len(groups) >= cores() else (1, map_in_threads)

        def of(rows: np.ndarray) -> Result:
            work = min(most_work(len(rows)), limits.PAULI_BRANCHES)
            return run(_Group(self._steps, self._outputs, angles[rows], work, inner), rows)

        shares = [groups[first::threads] for first in range(threads)]
        found = map_in_threads(lambda share: [(rows, of(rows)) for rows in ticking(share)], shares)
        return (pair for share in found for pair in share)

    def _alike(self, angles: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
        """Splits the rows into groups that need much the same strings."""
        if len(rows) < _FEWEST_TO_SHARE:
            return list(rows[:, None])
        longest = max(self._outputs, key=lambda output: output.length)
        trial = [longest._replace(parts=longest.parts[len(longest.parts) // 2 :][:1])]

        def lost(these: np.ndarray, threshold: float) -> np.ndarray:
            group = _Group(self._steps, trial, angles[these], np.inf, _in_turn)
            return group.rungs({0: threshold}, np.inf)[0][0].lost

        together = lost(rows, _TRIAL_THRESHOLD / _WORTH_SHARING)
        worst = rows[together.argmax()]
        negligible = (_TRIAL_THRESHOLD * trial[0].largest) ** 2
        if together.max() <= 2 * lost(worst[None], _TRIAL_THRESHOLD)[0] + 16 * negligible:
            return [rows]
        distances = np.linalg.norm(angles[rows] - angles[worst], axis=1)
        halves = np.array_split(rows[np.argsort(distances)], 2)
        return [group for half in halves for group in self._alike(angles, half)]


def _in_turn(function: Callable[[Any], Result], items: Sequence[Any]) -> list[Result]:
    return [function(item) for item in items]


class _Group:
    """Rows that share their propagations, and a limit of work."""

    def __init__(
        self,
        steps: Steps,
        outputs: list[_Output],
        angles: np.ndarray,
        most_work: float,
        mapped: Callable[[Any, Any], list[Any]],
    ) -> None:
        self._steps, self._outputs, self._angles, self._mapped = steps, outputs, angles, mapped
        self._table, self._left, self._spent = steps.table(angles), most_work, 0
        self._lanes = _in_lanes(self._table)
        self._entries: dict[bool, np.ndarray] = {}

    def values(self, tolerance: float) -> tuple[np.ndarray, np.ndarray, dict[int, float]]:
        """[rows, outputs] of values and of errors, and each output's last threshold."""
        values = np.zeros((len(self._angles), len(self._outputs)))
        errors = values + [output.reach for output in self._outputs]
        histories: dict[int, list[Rung]] = {at: [] for at in range(len(self._outputs))}
        thresholds = {}
        for threshold, rungs, _ in self._descent(histories):
            for at, rung in rungs.items():
                histories[at].append(rung)
                values[:, at], thresholds[at] = rung.values.sum(axis=0), threshold
                most = np.abs(values[:, at]) + self._outputs[at].reach
                errors[:, at] = np.minimum(value_error(histories[at]), most)
                if errors[:, at].max() <= self._aim(tolerance):
                    del histories[at]
        return values, errors, thresholds

    def gradient(self, upstream: np.ndarray, tolerance: float, share: float) -> Slopes:
        sizes = np.abs(upstream)
        wanted = dict.fromkeys(np.flatnonzero(sizes.any(axis=0)).tolist())
        shape = (RUNGS, *self._angles.shape)
        unknown = (sizes @ [output.reach for output in self._outputs])[:, None] + np.zeros(shape)
        found, slopes, lost = Slopes(np.zeros(shape[1:]), unknown, not wanted), [], []
        for _, rungs, gradient in self._descent(wanted, upstream):
            slopes.append(gradient)
            lost.append(np.sum([sizes[:, at] ** 2 * r.lost for at, r in rungs.items()], axis=0))
            bound = np.sum([sizes[:, at] * r.bound for at, r in rungs.items()], axis=0) / BLUR
            doubts = bound[:, None] / np.sqrt(shape[2]) + np.zeros(shape)
            if len(slopes) >= RUNGS:
                unseen = np.linalg.norm([sizes[:, at] * r.step for at, r in rungs.items()], axis=0)
                doubts = min(doubts, gradient_doubts(slopes, lost, unseen), key=_longest)
            allowed = max(share * _longest(gradient[None]), tolerance * _longest(upstream[None]))
            found = Slopes(gradient, doubts, _longest(doubts) <= allowed)
            if _longest(doubts) <= self._aim(allowed):
                break
        return found

    def _aim(self, allowed: float) -> float:
        """While a lower threshold costs next to nothing, it is worth having."""
        return allowed if self._spent > _WORK_THAT_IS_FELT else min(allowed, _ROUNDING)

    def _descent(
        self, wanted: dict[int, Any], upstream: np.ndarray | None = None
    ) -> Iterator[tuple[float, dict[int, Rung], np.ndarray]]:
        """At ever lower thresholds, for as long as work is left and any output is in `wanted`."""
        with suppress(TooMuchWorkError):
            parts = sum(len(self._outputs[at].parts) for at in wanted)
            whole = dict.fromkeys(wanted, _NO_THRESHOLD)
            allowed = (_WORK_OF_A_SMALL_JOB + _WORK_OF_A_STEP * self._steps.count) / (parts or 1)
            if wanted:
                yield _NO_THRESHOLD, *self.rungs(whole, allowed, upstream)
            return
        threshold, before = _FIRST_THRESHOLD, 0.0
        with suppress(TooMuchWorkError):
            while wanted and threshold >= _NO_THRESHOLD and _LEAST_GROWTH * before < self._left:
                tick()
                count = len(wanted)
                yield threshold, *self.rungs(dict.fromkeys(wanted, threshold), self._left, upstream)
                self._left -= self._spent
                threshold, before = threshold / 2, self._spent * len(wanted) / count

    def rungs(
        self,
        thresholds: dict[int, float],
        most_work: float,
        upstream: np.ndarray | None = None,
        *,
        blurred: bool = True,
    ) -> tuple[dict[int, Rung], np.ndarray]:
        """These outputs at their thresholds, and the gradient of Σ upstream · their values."""
        steps, rows = self._steps, len(self._angles)
        blurred &= upstream is not None
        if blurred not in self._entries:
            self._entries[blurred] = steps.entries(self._table, gradient=blurred)
        recording, no_lanes = rows > 1 or upstream is not None, self._lanes[:0]

        def run(task: tuple[int, Strings]) -> tuple[np.ndarray, int, np.ndarray]:
            at, strings = task
            threshold = thresholds[at] * self._outputs[at].largest
            value, lost, bound, work, tape = propagated(
                steps, self._entries[blurred], strings, threshold, most_work, recording=recording
            )
            if tape is None:
                return np.array([[value], [lost], [bound]]), work, no_lanes
            back = no_lanes if upstream is None else _in_lanes(tape.scale * upstream[:, at, None])
            slopes = np.zeros_like(self._lanes[: len(back)])
            each = replay(*tape[:3], self._lanes, back, slopes)
            values, own = (lanes.ravel()[:rows].astype(float) for lanes in each)
            # A row unlike the others can lose more than the recording expected.
            return np.array([tape.scale * values, lost + own, bound + np.sqrt(own)]), work, slopes

        tasks = [(at, part) for at in thresholds for part in self._outputs[at].parts]
        results = self._mapped(run, tasks)
        self._spent, numbers, rungs = sum(work for _, work, _ in results), iter(results), {}
        for at, threshold in thresholds.items():
            output = self._outputs[at]
            parts = np.array([next(numbers)[0] for _ in output.parts]).reshape(-1, 3, rows)
            rungs[at] = Rung(threshold * output.length, parts[:, 0], *parts[:, 1:].sum(axis=0))
        if upstream is None:
            return rungs, np.empty(0)
        slopes = sum((result[2] for result in results), np.zeros(self._lanes.shape))
        by_row = slopes.reshape(len(slopes), -1, LANES).swapaxes(1, 2).reshape(-1, steps.slots)
        gradient = np.zeros(self._angles.shape)
        for derivative in self._derivatives:
            derivative.add_chained(by_row[:rows], gradient)
        return rungs, gradient

    @cached_property
    def _derivatives(self) -> list[Derivative]:
        return self._steps.derivatives(self._angles)


def _in_lanes(table: np.ndarray) -> np.ndarray:
    """From [rows, k] to [chunks, k × lanes]."""
    padded = np.zeros((-(-len(table) // LANES) * LANES, table.shape[1]), np.float32)
    padded[: len(table)] = table
    chunks = padded.reshape(-1, LANES, table.shape[1]).swapaxes(1, 2)
    return np.ascontiguousarray(chunks).reshape(len(chunks), -1)


def _longest(doubts: np.ndarray) -> float:
    return float(np.linalg.norm(doubts, axis=(1, 2)).max())
