"""Doing one search: for a verdict's cause, the noise at which it turns, and its remedies."""

import math

from qhw import hardware
from qhw.adapters.interface import Shared
from qhw.compiler import Compiled
from qhw.core.progress import quiet
from qhw.noise import CALIBRATED, Noise
from qhw.study.cells import Search, versions
from qhw.study.comparison import Comparison, Place
from qhw.study.evaluation import explained
from qhw.study.records import IDEAL, Cell, Finding, Remedy, Row, entry_of
from qhw.study.runs import Runs
from qhw.study.subject import ModelSubject
from qhw.study.verdict import A_TENTH
from qhw.verdicts import (
    FAILS,
    INCONCLUSIVE,
    NO_SIGNAL,
    SURVIVES,
    Criterion,
    Interval,
    Judge,
    Kept,
    Setup,
    Standing,
    advise,
    blame_of,
    breaking_scale,
    gap_of,
    settling_of,
)
from qhw.verdicts.advice.remedy import needed_errors
from qhw.verdicts.breaking import FINE, Resolution, first_root
from qhw.verdicts.verdict import over_range, scales_of

_PLENTY = 100  # times the shots
_SWAMPING = 20  # errors in a shot, at which hardly one in 10^9 has none


@quiet()
def run_search(search: Search, rows: list[Row], shared: dict[int, Shared | None]) -> Cell:
    """Nothing here touches the study's folder. If a step raises, those before it are kept."""
    if any(row.failed and row.shots for row in rows):
        return failed_search(search, "Its search waits for the runs that failed.")
    model, condition = search.groups[0].model, search.condition
    assert condition.device is not None
    entry, label = entry_of(model, [], []), condition.label
    runs = Runs(entry, Comparison(rows), condition.shots, search.margin)
    place = Place(condition.device.name, label.noise_scale, noise=label.noise)
    if not runs.seeds(place) or not (ends := runs.over_range(place, condition.device)):
        return Cell(rows=[], versions=versions(), calibrated=None)  # the model does not fit
    finding, curve = Finding(device=place.name, noise=label.noise, shots=runs.shots), list[Row]()
    try:
        prepared = {
            seed: model.prepare(seed, lambda *_: None) if work is None else work
            for seed, work in shared.items()
        }
        subject = ModelSubject(model, entry, condition, prepared, rows)
        curve = subject.curve
        _Inquiry(search, subject, runs, place, ends, finding).run()
    except Exception as error:  # the verdict stands, though the model cannot take what was tried
        finding.stopped = explained(error)
    return Cell(rows=curve, finding=finding, versions=versions(), calibrated=condition.device.date)


def failed_search(search: Search, why: str) -> Cell:
    """The next run tries it again."""
    group, device = search.groups[0], search.condition.device
    assert device is not None
    row = Row(variant=group.model.variant, device=device.name, seed=group.seed, failed=why)
    return Cell(rows=[row], versions=versions(), calibrated=device.date)


class _Inquiry:
    """Fills in a finding, step by step."""

    def __init__(
        self,
        search: Search,
        subject: ModelSubject,
        runs: Runs,
        place: Place,
        ends: list[Standing],
        finding: Finding,
    ) -> None:
        self.search, self.subject, self.runs, self.place = search, subject, runs, place
        self.ends, self.finding = ends, finding
        self.setup = Setup(subject.compiled, runs.shots)
        self.judge = self._judge(search.margin)
        # Then neither more shots nor a chip without one source of error would show any gain.
        self.is_swamped = not subject.model.RUNS_REQUESTS and subject.compiled.loss > _SWAMPING
        # It then breaks at a few errors in a shot, and each run is slow.
        loss = subject.compiled.loss
        self.resolution = Resolution(2 / loss, 0.25, 0.25) if self.is_swamped else FINE

    def run(self) -> None:
        finding, verdict = self.finding, self.ends[0].spanning(self.ends).verdict
        if verdict in (INCONCLUSIVE, NO_SIGNAL):
            self._settle(verdict)
        if verdict == NO_SIGNAL:
            return
        finding.breaks_at = self._breaking(self.judge)
        finding.loses_tenth = self._breaking(self._judge(A_TENTH)).value
        finding.below_baseline = self._below_baseline()
        if self.search.condition.noise != CALIBRATED:  # blame and advice know only its sources
            return
        if self.is_swamped and verdict == FAILS:
            finding.needed_errors = needed_errors(self.subject.compiled, finding.breaks_at.value)
        else:
            self._blame()
            # With no loss to win back, only more sampling stands between it and surviving.
            likely = finding.settled_by and finding.settled_by.verdict
            is_unhurt = not finding.blame and likely == SURVIVES
            if verdict != SURVIVES and not is_unhurt and self.search.effort:
                self._advise()

    def _judge(self, margin: float) -> Judge:
        seeds = self.runs.seeds(self.place)
        return Judge(self.subject, self.subject.compiled, Criterion(margin), seeds)

    def _breaking(self, judge: Judge) -> Interval:
        return breaking_scale(
            lambda scale: judge.standing(self.setup, Noise(scale)), self.resolution
        )

    def _settle(self, verdict: str) -> None:
        compiled, shots = self.setup.compiled, self.setup.shots

        def verdict_with(count: int) -> str:
            setup = Setup(compiled, count)
            noises = (Noise(self.place.noise_scale * end) for end in scales_of(compiled.device))
            ends = over_range(self.judge, [self.judge.samples(setup, n) for n in noises], count)
            return ends[0].spanning(ends).verdict

        def unless_hopeless(count: int) -> str:
            """One try with plenty of shots saves several, each a run of the whole model."""
            return verdict if verdict_with(_PLENTY * shots) == verdict else verdict_with(count)

        self.finding.settled_by = settling_of(
            self.ends,
            self.runs.trials(self.ends[0].metric, self.place),
            shots,
            lambda: len(hardware.probe_circuits(compiled.device, compiled)),
            unless_hopeless if self.subject.model.RUNS_REQUESTS else None,
        )

    def _below_baseline(self) -> Interval | None:
        if (baseline := self.runs.named_baseline()) is None:
            return None
        metric = next(iter(self.subject.goals))
        theirs = self.runs.samples(metric, baseline, self.judge.seeds)
        trial = self.runs.trials(metric, self.place)[0]
        lead = trial.ideal.value - trial.chance.value  # negative if lower is better

        def crossing(which: int) -> float:
            def deficit(scale: float) -> float:
                ours = (run[metric] for run in self.judge.samples(self.setup, Noise(scale)))
                return -gap_of(list(zip(ours, theirs, strict=True)))[which] / lead

            tried = {0.0, 1.0, *(row.noise_scale for row in self.subject.curve)}
            return first_root(deficit, sorted(tried), self.resolution)

        expected, *ends = map(crossing, range(3))
        return Interval(expected, min(expected, *ends), max(expected, *ends))

    def _blame(self) -> None:
        """Where the loss is within the scatter, leaving a source out would show only luck."""
        stated = self.ends[0]
        gap = self.runs.gap(stated.metric, self.place, Place(IDEAL))
        assert gap is not None
        is_lost = gap.high < 0 if stated.goal.higher_is_better else gap.low > 0
        terms = blame_of(self.judge, self.setup, stated).terms if is_lost else {}
        self.finding.blame = [(source, site, cost) for (source, site), cost in terms.items()]

    def _advise(self) -> None:
        subject, search = self.subject, self.search
        subject.with_fresh_seeds()
        advice = advise(
            subject,
            subject.compiled.device,
            shots=self.setup.shots,
            seed=self.judge.seeds[0],
            margin=search.margin,
            effort=search.effort,
        )
        remedies = []
        for found in advice:
            compiled, name = found.request.target, subject.name_for(found.request.mitigation)
            assert isinstance(compiled, Compiled)
            remedy = Remedy(
                changes=found.changes,
                code=found.code,
                device=found.device.name,
                shots=found.shots,
                verdict=found.verdict,
                kept=None if math.isnan(found.kept) else Kept(found.kept, found.low, found.high),
                bill=subject.model.running(compiled).bill(found.device, found.shots, name),
            )
            remedies.append(remedy)
        self.finding.remedies, self.finding.tried = remedies, advice.tried
        self.finding.too_slow = sum("effort" in why for why in advice.skipped.values())
        # From the study's own breaking scale, which rests on all of its seeds.
        assert self.finding.breaks_at is not None
        self.finding.needed_errors = needed_errors(subject.compiled, self.finding.breaks_at.value)
