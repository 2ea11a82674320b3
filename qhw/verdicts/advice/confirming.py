"""A search's winner may have been lucky, so the finalists run again on other days and seeds."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from qhw.hardware import bill
from qhw.verdicts.advice.bench import Day, Days, Tried, any_day
from qhw.verdicts.advice.option import ESTIMATORS
from qhw.verdicts.advice.remedy import Remedy
from qhw.verdicts.advice.search import best_of, merit
from qhw.verdicts.kept import SURVIVES, Sample
from qhw.verdicts.subject import Setup
from qhw.verdicts.verdict import figures_of, over_range, scales_of

_CLEAR_GAIN = 0.05  # of the miss, and of the margin
_WORTH_THE_TIME = 0.8  # what more shots must leave of the miss, at most
_RIVALS = 2
_ENOUGH = 2 / 3
_WEIGHT_OF_THE_WORST = 0.05  # so that, of two near equals, the one that a bad day hurts less wins
_WEIGHT_OF_OVERHEAD = 0.05  # and the one that spends less on starting jobs


def finalists(tried: Sequence[Tried], first: Setup) -> Iterator[Tried]:
    """The best at equal time, with more time and elsewhere; then the best of other kinds."""
    device = first.compiled.device
    here = [one for one in tried if one.setup.compiled.device == device]
    equal = [one for one in here if one.option.more_time == 1 and one.miss < math.inf]
    best_of_kind: dict[tuple[type, ...], Tried] = {}
    for one in sorted(equal, key=merit):
        kind = tuple(type(method) for method in one.option.methods if type(method) in ESTIMATORS)
        best_of_kind.setdefault(kind, one)
    winners = list(best_of_kind.values())
    yield from winners[:1]
    longer = best_of([one for one in here if one.option.more_time > 1])
    if longer and (not winners or longer.miss < _WORTH_THE_TIME * winners[0].miss):
        yield longer
    if moved := best_of([one for one in tried if one.setup.compiled.device != device]):
        yield moved
    yield from winners[1 : 1 + _RIVALS]


class Confirmation:
    """Of options against the first setup, on days that the search has not seen.

    Args:
        first: None if the device cannot run the circuit.
    """

    def __init__(self, days: Days, first: Setup | None) -> None:
        self.days, self.first = days, first
        before = days.run(first) if first else []
        self._miss = days.miss(first, before) if first else math.inf
        self._each_day = [days.miss(first, [day]) for day in before if first]

    def remedy(self, tried: Tried, changes: str) -> Remedy | None:
        """None unless it clearly does better, in all and on most days."""
        days, setup, judge = self.days, tried.setup, self.days.judge
        with np.errstate(invalid="ignore"):
            found = days.run(setup)
            miss = days.miss(setup, found)
            gain = _CLEAR_GAIN * max(min(self._miss, 1), judge.criterion.margin)
            pairs = zip(found, self._each_day, strict=False)
            better = [days.miss(setup, [day]) < before for day, before in pairs] or [True]
            if not miss < self._miss - gain or np.mean(better) <= 1 / 2:
                return None
            by_scale = self._at_each_end(setup, found)
        ends = over_range(judge, by_scale, days.yardstick(setup))
        request, device = judge.subject.request(setup), setup.compiled.device
        is_here = self.first is not None and device == self.first.compiled.device
        return Remedy(
            device=device,
            shots=setup.shots,
            changes=changes,
            bill=bill(request),
            request=request,
            code=tried.option.code(judge.subject, setup.shots),
            miss=miss,
            worst_miss=ends[0].spanning(ends).shortfalls[2],
            won_back=1 - miss / self._miss if self.first else math.nan,
            equal_time=is_here and tried.option.more_time == 1,
            **figures_of(ends, judge.criterion),
        )

    def _at_each_end(self, setup: Setup, found: list[Day]) -> list[Day]:
        """An end of the range runs on the first day only, and moves the others as much."""
        judge, stated = self.days.judge, any_day(found)
        by_scale = [stated]
        for scale in scales_of(setup.compiled.device)[1:]:
            at_end = judge.samples_unaware(self.days.on(setup, 0), scale)
            by_scale.append(
                [
                    {metric: _moved(every[metric], first[metric], end[metric]) for metric in every}
                    for every, first, end in zip(stated, found[0], at_end, strict=True)
                ]
            )
        return by_scale


def _moved(every_day: Sample, first_day: Sample, at_end: Sample) -> Sample:
    """What all days would give at an end, from what the first one gave there."""
    between_days = max(0.0, every_day.stderr**2 - first_day.stderr**2)
    stderr = math.sqrt(at_end.stderr**2 + between_days)
    resamples = np.asarray(at_end.resamples)
    if len(resamples):
        resamples = resamples + np.subtract(every_day.resamples, first_day.resamples)
    value = at_end.value + every_day.value - first_day.value
    return at_end._replace(value=value, stderr=stderr, resamples=resamples)


def in_order_of_merit(remedies: Sequence[Remedy], first: Setup | None) -> list[Remedy]:
    """Of those that are good enough, the least trouble first. Then the rest, by what they win."""

    def rank(remedy: Remedy) -> tuple[float, ...]:
        survives = remedy.verdict == SURVIVES
        risk = remedy.miss + _WEIGHT_OF_THE_WORST * remedy.worst_miss
        if remedy.bill.overhead_seconds:
            risk *= (remedy.bill.seconds / remedy.bill.running_seconds) ** _WEIGHT_OF_OVERHEAD
        is_close = remedy.won_back >= _ENOUGH and remedy.miss <= remedy.criterion.margin
        if not survives and not is_close:
            return 1, risk
        moves = first is None or remedy.device != first.compiled.device
        return 0, moves, not remedy.equal_time, not survives, risk

    def is_worth_its_time(remedy: Remedy) -> bool:
        return remedy.equal_time or all(
            remedy.miss < _WORTH_THE_TIME * other.miss
            or other.verdict != remedy.verdict == SURVIVES
            for other in remedies
            if other.equal_time and other.device == remedy.device
        )

    return sorted(filter(is_worth_its_time, remedies), key=rank)
