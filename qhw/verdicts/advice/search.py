"""Which options to try: one kind of change at a time, on top of the best so far."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from qhw.compiler import decoupled
from qhw.core import limits
from qhw.core.errors import DoesNotFitError
from qhw.simulate import (
    Decoupling,
    ErrorCancellation,
    Extrapolation,
    ReadoutCorrection,
    Rescaling,
    Twirling,
)
from qhw.verdicts.advice.bench import Bench, Tried
from qhw.verdicts.advice.option import ESTIMATORS, Option
from qhw.verdicts.blame import Blame
from qhw.verdicts.effort import seconds_to_compile
from qhw.verdicts.settling import rounded_up

_WORTH_TRYING = 0.05  # of the blame, on the errors that a remedy acts on
_DRIFTING_PHASES = ("detuning", "zz")
_COHERENT = ("coherent", *_DRIFTING_PHASES)
_OF_ROUTING = ("two_qubit", "layer", "idle", *_COHERENT)

# Each change must earn its place, by a share of the miss and by an amount.
_PRICE_OF_A_CHANGE, _LEAST_PRICE = 0.02, 5e-4
_SHARE_FOR_LOADING = 0.3  # of the chip's time; the rest is for shots
_TWIRLS, _CANCELLATIONS = (16, 8, 4), (64, 32, 16, 8)
_MOST_OVERHEAD, _MORE_TIME_TO_CANCEL = 100, 10
_FEWEST_MORE_SHOTS, _MOST_MORE_SHOTS = 5, 10**6  # times as many
_WORTH_MORE_SHOTS = 1.25  # five times the shots must shrink the miss by this much

# Those that share their circuits follow one another, and those with fewer come first.
_EXTRAPOLATIONS = (
    Extrapolation((1, 3), "exponential"),
    Extrapolation((1, 3), "linear"),
    Extrapolation((1, 2), "exponential"),
    Extrapolation((1, 2, 3), "exponential"),
    Extrapolation((1, 2, 3), "polynomial"),
    Extrapolation((1, 3, 5), "polynomial"),
    Extrapolation((1, 5), "exponential"),
    Extrapolation((1, 5), "linear"),
)


def merit(tried: Tried) -> float:
    """Less is better."""
    size = tried.option.size
    return tried.miss * (1 + _PRICE_OF_A_CHANGE * size) + _LEAST_PRICE * size


def best_of(tried: Sequence[Tried | None]) -> Tried | None:
    return min((one for one in tried if one and one.miss < math.inf), key=merit, default=None)


class Search:
    """Fills the bench's `tried`."""

    def __init__(self, bench: Bench, blame: Blame) -> None:
        self.bench, self.blame = bench, blame

    def at_equal_time(self) -> None:
        plain = Option(self.bench.first.compiled)
        self.bench.trying(plain, always=True)
        self.bench.trying(corrected := plain.adding(ReadoutCorrection()), always=True)
        self.bench.trying(corrected.adding(Rescaling()), always=True)
        placed = self._better(corrected, list(self._placements(corrected)))
        self.bench.trying(placed.without(ReadoutCorrection))
        quiet = self._better(placed, list(self._decouplings(placed)))
        self.bench.trying(quiet.adding(Rescaling()))
        self._extrapolations(quiet, _EXTRAPOLATIONS[:2])
        # What rescaling leaves grows with the noise, and a line takes most of that out.
        self._extrapolations(quiet.adding(Rescaling()), _EXTRAPOLATIONS[1:2])
        if self.blame.share(*_COHERENT) > _WORTH_TRYING:
            self._twirls(quiet)
        self._extrapolations(quiet, _EXTRAPOLATIONS[2:])
        self._cancellation(quiet)
        self._simplify()

    def with_more_time(self) -> None:
        """The options with the least bias, given the shots that their scatter asks for."""
        at_equal_time = [one for one in self.bench.tried if one.miss < math.inf]
        if (best := best_of(at_equal_time)) is None:
            return
        by_bias = sorted(at_equal_time, key=lambda one: abs(one.standing.shortfalls[1]))
        for tried in [best, *by_bias[:2]]:
            self._more_shots(tried)
        corrected = best.option.without(*ESTIMATORS).adding(ReadoutCorrection())
        self._cancellation(replace(corrected, more_time=_MORE_TIME_TO_CANCEL))

    def _better(self, option: Option, others: list[Option]) -> Option:
        best = best_of([self.bench.trying(one) for one in (option, *others)])
        return best.option if best else option

    def _placements(self, option: Option) -> Iterator[Option]:
        """Each on top of the best of those before it."""
        subject, best = self.bench.subject, option
        wanted: dict[str, Any] = {"observables": True}
        if self.blame.share(*_OF_ROUTING) > _WORTH_TRYING:
            wanted |= {"approximate": True} | ({"seed": 1} if self.bench.has_room else {})
        for name in (name for name in wanted if name in subject.placements()):
            placement = {**best.placement, name: wanted[name]}
            self.bench.seconds_left -= seconds_to_compile(option.compiled)
            try:
                compiled = subject.compile(option.compiled.device, **placement)
            except DoesNotFitError:
                continue
            if (compiled.ops, compiled.end) != (best.compiled.ops, best.compiled.end):
                best = self._better(best, [replace(best, compiled=compiled, placement=placement)])
                yield best

    def _decouplings(self, option: Option) -> Iterator[Option]:
        if self.blame.share(*_DRIFTING_PHASES) > _WORTH_TRYING / 2:
            for sequence in ("XX", "XY4") if self.bench.has_room else ("XX",):
                if decoupled(option.compiled, sequence, read_next=True) is not option.compiled:
                    yield option.adding(Decoupling(sequence))

    def _extrapolations(self, option: Option, methods: Sequence[Extrapolation]) -> None:
        plain = self.bench.trying(option)
        for method in methods:
            # Folding never makes a circuit quicker, so this spares building what cannot be run.
            least = plain.effort.seconds * len(method.factors) if plain else 0.0
            if self.bench.affords(least, option.adding(method), to_try=0.0):
                self.bench.trying(option.adding(method))

    def _twirls(self, option: Option) -> None:
        """Twirling makes coherent errors incoherent, so it is tried with what undoes those."""
        room = self.bench.circuits_that_fit(option, _SHARE_FOR_LOADING)
        for estimator, circuits in ((Rescaling(), 1), (_EXTRAPOLATIONS[0], 2)):
            counts = [count for count in _TWIRLS if count * circuits <= room] or _TWIRLS[-1:]
            twirled = (option.adding(estimator, Twirling(count)) for count in counts)
            if found := self._first_that_runs(twirled, counts, circuits):
                self.bench.trying(found.option.without(Rescaling))

    def _cancellation(self, option: Option) -> None:
        if self.bench.first.compiled.is_dynamic:
            self.bench.skipped[option.adding(ErrorCancellation())] = "It takes no dynamic circuit."
            return
        plan = self.bench.subject.request(self.bench.first._replace(mitigation=None)).plan()
        if (overhead := ErrorCancellation().overhead(plan)) > _MOST_OVERHEAD:
            why = f"It takes {overhead:,.3g} times the shots."
            self.bench.skipped[option.adding(ErrorCancellation())] = why
            return
        if option.more_time > 1:
            option = replace(option, more_time=rounded_up(option.more_time * overhead))
        room = self.bench.circuits_that_fit(option, _SHARE_FOR_LOADING)
        counts = [count for count in _CANCELLATIONS if count <= room] or _CANCELLATIONS[-1:]
        option = replace(option.without(Twirling), overhead=overhead)
        self._first_that_runs((option.adding(ErrorCancellation(n)) for n in counts), counts, 1)

    def _first_that_runs(
        self, options: Iterator[Option], counts: Sequence[int], circuits: int
    ) -> Tried | None:
        """Of options with ever fewer instances. Even building too many would take long."""
        plain = self.bench.tried[0].effort.seconds if self.bench.tried else 0.0
        for option, count in zip(options, counts, strict=True):
            affordable = self.bench.affords(count * circuits * plain, option)
            if affordable and (found := self.bench.trying(option)):
                return found
        return None

    def _simplify(self) -> None:
        """A change that helped early may add nothing to the winner."""
        if best := best_of(self.bench.tried):
            for method in best.option.methods:
                self.bench.trying(best.option.without(type(method)))

    def _more_shots(self, tried: Tried) -> None:
        closeness = tried.standing.closeness
        assert closeness is not None
        # Enough for the interval to take a third of the margin.
        times = (3 * (closeness.high - closeness.low) / 2 / tried.standing.margin) ** 2
        most_times = min(_MOST_MORE_SHOTS, limits.SHOTS // self.bench.first.shots)
        times = min(rounded_up(max(times, _FEWEST_MORE_SHOTS)), most_times)
        found = self.bench.trying(replace(tried.option, more_time=times)) if times > 1 else None
        while found and (times := rounded_up(times / 5)) >= _FEWEST_MORE_SHOTS:
            fewer = self.bench.trying(replace(tried.option, more_time=times))
            if fewer is None or fewer.miss > _WORTH_MORE_SHOTS * found.miss:
                break
            self.bench.wasteful.add(found.option)
            found = fewer
