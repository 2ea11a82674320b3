"""`qhw.advise`."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from qhw.circuit.angles import Params
from qhw.core import limits
from qhw.core.errors import DoesNotFitError, InputError, require_count
from qhw.core.progress import Waiting, stretch
from qhw.core.seeds import Seed, random_generator
from qhw.device import Device, DeviceLike, device_names, load_device
from qhw.hardware import bill
from qhw.noise import Noise
from qhw.simulate import MitigationLike, ReadoutCorrection, Rescaling, in_order
from qhw.verdicts.advice.bench import Bench, Days
from qhw.verdicts.advice.confirming import Confirmation, finalists, in_order_of_merit
from qhw.verdicts.advice.elsewhere import COMPILED_DEVICES, best_elsewhere
from qhw.verdicts.advice.option import Option
from qhw.verdicts.advice.remedy import Advice, Remedy
from qhw.verdicts.advice.search import Search
from qhw.verdicts.api import SEEDS, criterion_of, devices_of, subject_of
from qhw.verdicts.blame import blame_by_rates, blame_of
from qhw.verdicts.breaking import Resolution, breaking_scale
from qhw.verdicts.circuits import Score
from qhw.verdicts.effort import runs_for_scales, seconds_to_compile
from qhw.verdicts.judge import Criterion, Judge
from qhw.verdicts.kept import NO_SIGNAL, SURVIVES
from qhw.verdicts.subject import Setup, Subject
from qhw.verdicts.verdict import Verdict, not_fitting, scales_of, verdict_of

USUAL_DRIFT = 0.3

# Of simulation, as `effort_of` estimates it. The usual time stretches to the longest so as to hold
# enough simulations, and beyond it only for the fewest.
_SECONDS, _LONGEST_SECONDS = 17.0, 24.0
_ENOUGH_SIMULATIONS, _FEWEST_SIMULATIONS = 60, 14
# The days of the search and of its confirmation, where the effort pays for so many simulations.
_DAYS = ((600, 4, 8), (200, 2, 5), (60, 1, 3), (0, 1, 2))
_SIMULATIONS_FOR_BLAME = 8
_TRIFLE = 1.0  # second
_MOST_EFFORT = 1000


def advise(
    circuit: Any,
    device: DeviceLike,
    observables: Any = None,
    params: Params | None = None,
    score: Score | None = None,
    shots: int = 1000,
    seed: Seed = None,
    *,
    data: Any = None,
    within: float | None = None,
    margin: float | None = None,
    mitigation: MitigationLike = None,
    others: Iterable[DeviceLike] | None = None,
    drift: float = USUAL_DRIFT,
    effort: float = 1.0,
) -> Advice:
    """The `Remedy`s that help, best first; none if nothing does. Print it to read why.

    Args:
        mitigation: The one in use now, which the remedies must beat.
        others: The devices that it may move to; by default the catalogue, and for [] none.
        drift: How far the simulated chip is from the calibration that the mitigations assume, as
            in `qhw.drifted_device`.
        effort: Multiplies the work of the search. The other arguments are those of `qhw.assess`.
    """
    shots, criterion = require_count("shots", shots, limits.SHOTS), criterion_of(margin, within)
    if not isinstance(effort, Real) or not 0 < float(effort) <= _MOST_EFFORT:
        raise InputError(f"effort must be above 0 and at most {_MOST_EFFORT}, not {effort!r}.")
    if not isinstance(drift, Real) or not 0 <= float(drift) <= 2:
        raise InputError(f"drift must be from 0 to 2, not {drift!r}.")
    chip, rng = load_device(device), random_generator(seed)
    subject = subject_of(circuit, observables, params, score, data, int(rng.integers(SEEDS)))
    if isinstance(others, Iterable) and not isinstance(others, str):
        others = list(others)
    if others and not subject.can_move:
        raise InputError("A Compiled cannot move to other devices. Give its circuit instead.")
    others = device_names() if others is None and subject.can_move else others
    elsewhere = [other for other in devices_of(others) if other != chip] if others else []
    adviser = _Adviser(subject, criterion, shots, drift, rng)
    try:
        compiled = subject.compile(chip)
    except DoesNotFitError as error:
        before = not_fitting(chip, shots, criterion, error.reasons or [str(error)])
        return Advice(adviser.only_elsewhere(elsewhere), before)
    mitigation = subject.mitigation if mitigation is None else mitigation
    with Waiting("searching for remedies", effort * _SECONDS), stretch(0, 0):
        return adviser.advice(Setup(compiled, shots, mitigation), elsewhere, effort)


class _Adviser:
    def __init__(
        self,
        subject: Subject,
        criterion: Criterion,
        shots: int,
        drift: float,
        rng: np.random.Generator,
    ) -> None:
        self.subject, self.criterion, self.shots = subject, criterion, shots
        self.drift, self.rng = drift, rng

    def advice(self, first: Setup, elsewhere: list[Device], effort: float) -> Advice:
        one = self.subject.effort(first).seconds
        wanted = min(max(_SECONDS, _ENOUGH_SIMULATIONS * one), _LONGEST_SECONDS)
        seconds = effort * max(wanted, _FEWEST_SIMULATIONS * one)
        searched, confirmed = next(days[1:] for days in _DAYS if seconds / one >= days[0])
        days, ends = self._days(first, searched), self._runs_for_ends(first)
        judge = days.judge
        before = verdict_of(judge, first, explain=False)
        if before.verdict == NO_SIGNAL:
            return Advice(self._instead(first, before), verdict_of(judge, first))
        compilations = 1 + COMPILED_DEVICES * bool(elsewhere)
        seconds -= one * (1 + ends + confirmed) + compilations * seconds_to_compile(first.compiled)
        standing = judge.standing(first)
        if _SIMULATIONS_FOR_BLAME * one < seconds / 3:
            blame = blame_of(judge, first, standing)
            seconds -= _SIMULATIONS_FOR_BLAME * one
        else:
            blame = blame_by_rates(self.subject, first, standing)

        bench = Bench(days, first, seconds, confirmed + ends)
        search = Search(bench, blame)
        search.at_equal_time()
        search.with_more_time()
        if moved := best_elsewhere(self.subject, first.compiled, elsewhere):
            for option in _usual_options(Option(moved)):
                bench.trying(option, always=not option.methods)

        remedies = self._confirmed(bench, self._days(first, confirmed))
        before = replace(before, blame=blame)
        here = [remedy for remedy in remedies if remedy.device == before.device]
        if all(found.verdict != SURVIVES for found in (before, *here)):
            scale = breaking_scale(
                lambda scale: judge.standing(first, Noise(scale)),
                Resolution.for_errors(first.compiled.loss),
            )
            before = replace(before, breaks_at=scale)
        skipped = {option.changes(first, 0): why for option, why in bench.skipped.items()}
        ordered = in_order_of_merit(remedies, first)
        for other in self._instead(first, before):
            is_beaten = any(r.equal_time and _gain(r, other) > 0 for r in here)
            ordered.insert(len(ordered) if is_beaten or other.verdict != SURVIVES else 0, other)
        return Advice(ordered, before, first.compiled, len(bench.tried), skipped)

    def only_elsewhere(self, devices: list[Device]) -> list[Remedy]:
        """For a circuit that its own device cannot run."""
        if (moved := best_elsewhere(self.subject, None, devices)) is None:
            return []
        there = Setup(moved, self.shots)
        tried = Bench(self._days(there, 1), there, 0, 0).trying(Option(moved), always=True)
        confirmation = Confirmation(self._days(there, _DAYS[-1][-1]), None)
        remedy = tried and confirmation.remedy(tried, f"Move to {moved.device.name}.")
        return [remedy] if remedy else []

    def _instead(self, first: Setup, before: Verdict) -> list[Remedy]:
        """Another model, if it does well enough there. Its verdict is against its own ideal run."""
        if (other := self.subject.alternative(first)) is None:
            return []
        adviser = _Adviser(other.subject, self.criterion, self.shots, self.drift, self.rng)
        setup = first._replace(compiled=other.subject.compile(first.compiled.device))
        option = Option(setup.compiled, methods=in_order(first.mitigation))
        tried = Bench(adviser._days(setup, 1), setup, 0, 0).trying(option, always=True)
        confirmation = Confirmation(adviser._days(setup, _DAYS[-1][-1]), None)
        remedy = tried and confirmation.remedy(tried, other.changes)
        if not remedy or _gain(remedy, before) <= -self.criterion.margin * other.only_saves_time:
            return []
        is_quicker = remedy.bill.seconds <= bill(self.subject.request(first)).seconds
        return [replace(remedy, equal_time=is_quicker)]

    def _confirmed(self, bench: Bench, days: Days) -> list[Remedy]:
        """Once one on this chip is confirmed, the others there get a turn while the effort lasts."""
        first, remedies = bench.first, list[Remedy]()
        confirmation, simulated = Confirmation(days, first), set[Hashable]()
        thrifty = [tried for tried in bench.tried if tried.option not in bench.wasteful]
        for tried in finalists(thrifty, first):
            simulations = len(days.seeds) + self._runs_for_ends(tried.setup)
            seconds = simulations * tried.effort.beyond(simulated)
            is_here = tried.setup.compiled.device == first.compiled.device
            if is_here and remedies and seconds > max(bench.seconds_left, _TRIFLE):
                continue
            bench.seconds_left -= seconds
            simulated.update(tried.effort.once)
            changes = tried.option.changes(first, tried.setup.shots)
            if remedy := confirmation.remedy(tried, changes):
                remedies.append(remedy)
        return remedies

    def _runs_for_ends(self, setup: Setup) -> float:
        return runs_for_scales(self.subject.request(setup), scales_of(setup.compiled.device)[1:])

    def _days(self, first: Setup, count: int) -> Days:
        """With seeds that nothing else has used."""
        seed, *drifts = self.rng.integers(SEEDS, size=1 + count).tolist()
        judge = Judge(self.subject, first.compiled, self.criterion, [seed])
        return Days(judge, self.shots, self.drift, drifts)


def _gain(one: Verdict, other: Verdict) -> float:
    """By how much it scores better on the chip, as a share of its ideal lead over chance."""
    return (one.noisy - other.noisy) / (one.ideal - one.chance)


def _usual_options(plain: Option) -> list[Option]:
    """Those that need no further circuit."""
    corrected = plain.adding(ReadoutCorrection())
    return [plain, corrected, corrected.adding(Rescaling())]
