"""The noise scale at which a subject stops surviving, by search."""

import math
from collections.abc import Callable
from typing import NamedTuple

from qhw.verdicts.judge import Standing
from qhw.verdicts.kept import Interval

LARGEST_SCALE = 20.0
_MOST_STEPS = 8
_FASTEST_GROWTH = 4


class Resolution(NamedTuple):
    """
    Attributes:
        unit: The scale to try first.
        close: A search ends within this share of the margin or of the scale.
        floor: It also ends below this share of the unit.
    """

    unit: float = 1.0
    close: float = 0.04
    floor: float = 0.04

    @staticmethod
    def for_errors(in_a_shot: float) -> "Resolution":
        """Fine enough for a circuit that breaks at a fraction of one of its errors."""
        return Resolution(floor=FINE.floor / max(1.0, in_a_shot))


FINE = Resolution()


def breaking_scale(
    standing_at: Callable[[float], Standing], resolution: Resolution = FINE
) -> Interval:
    """Where the expected loss passes the margin, and where the ends of its interval do.

    It is 0 if that holds without noise, and infinite if not by `LARGEST_SCALE`.
    """
    known = {scale: standing_at(scale) for scale in (0.0, resolution.unit)}

    def crossing(which: int) -> float:
        def excess(scale: float) -> float:
            if scale not in known:
                known[scale] = standing_at(scale)
            return known[scale].shortfalls[which] / known[scale].margin - 1

        return first_root(excess, sorted(known), resolution)

    expected, least, most = crossing(1), crossing(0), crossing(2)
    return Interval(expected, min(most, expected), max(least, expected))


def first_root(
    excess: Callable[[float], float], tried: list[float], resolution: Resolution = FINE
) -> float:
    """The least scale at which `excess` is above 0, starting from the scales already tried."""
    if excess(0.0) > 0:
        return 0.0
    above = next((scale for scale in tried if excess(scale) > 0), math.inf)
    below = max(scale for scale in tried if scale < above)
    while math.isinf(above):
        if below >= LARGEST_SCALE:
            return math.inf
        # A little past where a straight line would cross, so that the next try is likely beyond.
        risen = max(excess(below) - excess(0.0), 1e-12)
        growth = min(max(-1.2 * excess(0.0) / risen, 1.3), _FASTEST_GROWTH)
        scale = min(below * growth, LARGEST_SCALE)
        below, above = (below, scale) if excess(scale) > 0 else (scale, above)
    unit, close, floor = resolution
    for step in range(_MOST_STEPS):
        under, over = excess(below), excess(above)
        scale = below + (above - below) * under / (under - over)
        if min(-under, over) < close or above - below < close * above or above < floor * unit:
            break
        if step % 2:  # a curve that flattens keeps straight lines on one side of its root
            scale = math.sqrt(scale * max(below, scale / _FASTEST_GROWTH))
        below, above = (below, scale) if excess(scale) > 0 else (scale, above)
    return scale
