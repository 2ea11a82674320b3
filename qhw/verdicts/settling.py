"""What would settle a verdict that is inconclusive, or that shows no signal."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from qhw.core import limits
from qhw.verdicts.judge import Standing
from qhw.verdicts.kept import FAILS, INCONCLUSIVE, NO_SIGNAL, SURVIVES, Trial

SHOTS, SEEDS, CASES, FIT = "shots", "seeds", "test cases", "fit"

_ROOM = 1.3  # since the interval's centre is an estimate too
_TRIES = 3
_NEAREST = 0.01  # of the margin: the least distance from it that is counted on


class Settling(NamedTuple):
    """
    Attributes:
        by: "shots", "seeds", "test cases" or "fit".
        count: How many in all; for a fit, the circuits that it takes.
        verdict: The one that it is expected to give; None for a fit, which may give either.
    """

    by: str
    count: int  # type: ignore[assignment]
    verdict: str | None = None


def rounded_up(count: float) -> int:
    """To 1, 2 or 5 times a power of ten."""
    power = 10 ** math.floor(math.log10(max(count, 1)))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= count)


def times_as_many(ends: Sequence[Standing]) -> float | None:
    """By how much all sampling must grow, for the standings at each end of the range of noise.

    None if no amount will do, since the ends lie on both sides of the margin.
    """
    if len({end.shortfalls[1] > end.margin for end in ends}) > 1:
        return None
    factors = []
    for end in ends:
        assert end.closeness is not None
        reach = (end.closeness.high - end.closeness.low) / 2
        factors.append(reach / max(abs(end.shortfalls[1] - end.margin), _NEAREST * end.margin))
    return _ROOM * max(1.0, *factors) ** 2


def settling_of(
    ends: Sequence[Standing],
    trials: Sequence[Trial],
    shots: int,
    probes: Callable[[], int],
    verdict_with: Callable[[int], str] | None = None,
) -> Settling | None:
    """For an inconclusive verdict, or one without a signal.

    Args:
        ends: The standings as calibrated, and then at the ends of the range of noise.
        trials: Those of the first.
        probes: Counts the circuits of a fit.
        verdict_with: The verdict with another number of shots, to check what they would do.
    """
    if ends[0].verdict == NO_SIGNAL:
        return _by_shots(shots, 10, verdict_with, NO_SIGNAL) if verdict_with else None
    if (factor := times_as_many(ends)) is None:
        return Settling(FIT, probes())
    likely = FAILS if ends[0].shortfalls[1] > ends[0].margin else SURVIVES
    if verdict_with and (found := _by_shots(shots, factor, verdict_with, INCONCLUSIVE)):
        return found
    noisy = trials[0].noisy
    if len(trials) == 1 and noisy.cases:
        return Settling(CASES, rounded_up(factor * noisy.cases), likely)
    if len(trials) > 1 or len(noisy.resamples):
        return Settling(SEEDS, math.ceil(factor * len(trials)), likely)
    return None if verdict_with else Settling(SHOTS, rounded_up(factor * shots), likely)


def _by_shots(
    shots: int, factor: float, verdict_with: Callable[[int], str], unsettled: str
) -> Settling | None:
    for more in (factor * 4**step for step in range(_TRIES)):
        count = rounded_up(more * shots)
        if count > limits.SHOTS:
            break
        if (verdict := verdict_with(count)) != unsettled:
            return Settling(SHOTS, count, verdict)
    return None
