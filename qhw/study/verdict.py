"""Whether a model survives on a device, and what else a researcher asks first."""

import itertools
import math
from dataclasses import dataclass, field
from typing import NamedTuple

from qhw.device import Device
from qhw.hardware import Bill
from qhw.study.comparison import Comparison, Place
from qhw.study.records import CHANCE, Entry, Finding, Remedy, Row
from qhw.study.runs import Runs
from qhw.study.titles import control_title, model_title
from qhw.verdicts import INCONCLUSIVE, Blame, Interval, Kept, Settling, Standing, settling_of
from qhw.verdicts.breaking import LARGEST_SCALE

A_TENTH = 0.1
_UNKNOWN = Kept(math.nan, math.nan, math.nan)


class Listed(NamedTuple):
    """A mitigation that the study lists, on the chip as calibrated.

    Attributes:
        gain: Over no mitigation, in the verdict's metric, as a share of the ideal run's lead.
        is_one_training: Whether it trained anew just once, with nothing to show how that scatters.
    """

    name: str
    kept: Kept
    gain: Interval
    bill: Bill | None
    is_one_training: bool


class Lead(NamedTuple):
    """Of the noisy model over the best classical baseline, in that metric. Above 0 is better."""

    baseline: str
    metric: str
    gap: Interval


@dataclass(frozen=True)
class Verdict:
    """Quality is a model's lead over chance: over its own score when the chip returns random bits.

    Attributes:
        verdict: "survives" or "fails" if the interval is wholly above or below 1 − margin, and
            otherwise "inconclusive". "no signal" if the ideal run does not clearly beat chance.
        kept: (noisy − chance) / (ideal − chance); NaN if there is no signal.
        low, high: Its paired 95% interval, from one end of `noise_range` to the other.
        stated: The same three without that range.
        noise_range: The device's; None if it has none, or if its ends did not run.
        metric: The one that keeps least, of those that the model is judged on.
        chance: Its score on random bits. None if that did not run: `kept` then counts from zero,
            and the verdict is "inconclusive".
        blame: By source, qubit and coupler, what costs that metric most or, unless
            `blames_metric`, what causes most error in the results.
        source, source_share: The first of its sources.
        settled_by: What would settle an inconclusive verdict. The count for a fit needs a search.
        remedies: What a search confirmed, best first; None if none ran.
        mitigations: Those that the study lists, by the low ends of their intervals.
        remedy, remedy_kept: The first of those.
        breaks_at: The noise scale at which it loses the margin, by search; None if none ran.
        loses_tenth, below_baseline: The noise scale at which that happens. It is 0 if it holds
            without noise, and infinite if not by `largest_scale`. Without a search, it is
            interpolated between the study's scales.
        lead: Over the best classical baseline.
        finding: All that its search stored.
    """

    model: str
    variant: str
    device: str
    shots: int
    verdict: str
    kept: float
    low: float
    high: float
    source: str | None
    source_share: float | None
    remedy: str | None
    remedy_kept: float | None
    loses_tenth: float
    below_baseline: float | None
    largest_scale: float
    metric: str = ""
    chance: float | None = None
    stated: Kept = _UNKNOWN
    noise_range: tuple[float, float] | None = None
    blame: Blame | None = field(default=None, repr=False, compare=False)
    blames_metric: bool = False
    settled_by: Settling | None = None
    remedies: tuple[Remedy, ...] | None = field(default=None, hash=False)
    mitigations: tuple[Listed, ...] = ()
    breaks_at: Interval | None = None
    lead: Lead | None = None
    finding: Finding | None = field(default=None, repr=False, compare=False)
    title: str = ""
    metric_title: str = ""
    margin: float = A_TENTH
    bill: Bill | None = None


def verdicts_of(
    entry: Entry,
    rows: list[Row],
    further: list[Row],
    findings: list[Finding],
    devices: dict[str, Device],
    margin: float,
) -> list[Verdict]:
    listed, every = Comparison(rows), Comparison(rows + further)
    found = {(one.device, one.noise, one.shots): one for one in findings}
    verdicts = []
    for place, shots in itertools.product(listed.headline()[1:], listed.shots):
        if (runs := Runs(entry, every, shots, margin)).seeds(place):
            finding = found.get((place.name, place.noise, shots))
            verdicts.append(_verdict(runs, listed, place, devices[place.name], finding))
    return verdicts


def _verdict(
    runs: Runs, listed: Comparison, place: Place, device: Device, finding: Finding | None
) -> Verdict:
    entry, first = runs.entry, runs.comparison.rows(place, runs.shots)[0]
    spanned = runs.over_range(place, device)
    ends = spanned or [runs.standing(place)]
    stated, whole = ends[0], ends[0].spanning(ends)
    # An older folder never ran the ends, and says so. Here they were to run, and failed.
    is_unfinished = spanned is None and entry.further_cells is not None
    is_judged = runs.has_chance and not is_unfinished
    settled_by = finding.settled_by if finding else None
    if is_judged and whole.verdict == INCONCLUSIVE and finding is None:
        settled_by = settling_of(ends, runs.trials(stated.metric, place), runs.shots, lambda: 0)

    searched = finding.blame if finding else None
    terms = {(source, site): cost for source, site, cost in first.blame}
    terms = terms if searched is None else {(source, site): c for source, site, c in searched}
    blame = Blame(device, terms, "effects") if terms or searched is not None else None
    source = next(iter(blame.by_source), None) if blame else None

    mitigations = _listed(runs, listed, place, stated)
    best = next((one for one in mitigations if not one.is_one_training), None)
    chance = runs.comparison.score(stated.metric, Place(CHANCE), runs.shots)
    noise_range = spanned and device.noise_range
    return Verdict(
        entry.model,
        entry.variant,
        str(place),
        runs.shots,
        whole.verdict if is_judged else INCONCLUSIVE,
        *(whole.kept or _UNKNOWN),
        source,
        blame.share(source) if blame and source else None,
        best.name if best else None,
        best.kept.share if best else None,
        *_scales(runs, listed, place, finding),
        metric=stated.metric,
        chance=chance.value if chance else None,
        stated=stated.kept or _UNKNOWN,
        noise_range=(noise_range.low, noise_range.high) if noise_range else None,
        blame=blame,
        blames_metric=searched is not None,
        settled_by=settled_by,
        remedies=None if not finding or finding.remedies is None else tuple(finding.remedies),
        mitigations=tuple(mitigations),
        breaks_at=finding.breaks_at if finding else None,
        lead=_lead(runs, place),
        finding=finding,
        title=model_title(entry),
        metric_title=entry.metrics[stated.metric].title,
        margin=runs.margin,
        bill=first.cost.bill if first.cost else None,
    )


def _listed(runs: Runs, listed: Comparison, place: Place, stated: Standing) -> list[Listed]:
    found = []
    for at in listed.calibrated():
        is_mitigated = at != place and at._replace(mitigation="none") == place
        if not is_mitigated or "drifted" in at.mitigation or not runs.seeds(at):
            continue
        kept, gap = runs.standing(at).kept, runs.gap(stated.metric, at, place)
        if kept and gap and stated.kept:
            cost = runs.comparison.rows(at, runs.shots)[0].cost
            sign = 1 if runs.entry.metrics[stated.metric].higher_is_better else -1
            gain = _times(gap, sign / abs(stated.ideal - stated.chance))
            is_one = runs.retrains_once(at) and not runs.has_retrainings
            found.append(Listed(at.mitigation, kept, gain, cost.bill if cost else None, is_one))
    return sorted(found, key=lambda one: -one.kept.low)


def _lead(runs: Runs, place: Place) -> Lead | None:
    name, (title, higher) = next(iter(runs.entry.metrics.items()))
    if (best := runs.best_baseline()) is None or (gap := runs.gap(name, place, best)) is None:
        return None
    return Lead(control_title(runs.entry, best.name), title, _times(gap, 1 if higher else -1))


def _times(interval: Interval, factor: float) -> Interval:
    return Interval(factor * interval.value, *sorted(factor * end for end in interval[1:]))


def _scales(
    runs: Runs, listed: Comparison, place: Place, finding: Finding | None
) -> tuple[float, float | None, float]:
    """A verdict's `loses_tenth`, `below_baseline` and `largest_scale`."""
    if finding and finding.loses_tenth is not None:
        below = finding.below_baseline
        return finding.loses_tenth, below.value if below else None, LARGEST_SCALE
    scaled = [at for at in listed.curve(place) if runs.seeds(at)]
    shares = {at.noise_scale: kept.share for at in scaled if (kept := runs.standing(at).kept)}
    has_signal = place.noise_scale in shares
    loses_tenth = _crossing(shares | {0: 1}, 1 - A_TENTH) if has_signal else math.nan
    metric, (_, higher) = next(iter(runs.entry.metrics.items()))
    leads = {
        at.noise_scale: gap.value if higher else -gap.value
        for at in scaled
        if (baseline := runs.named_baseline()) and (gap := runs.gap(metric, at, baseline))
    }
    return loses_tenth, _crossing(leads, 0) if leads else None, scaled[-1].noise_scale


def _crossing(curve: dict[float, float], level: float) -> float:
    """The first noise scale at which the curve is below the level."""
    if curve[0] < level:
        return 0.0
    for (left, above), (right, below) in itertools.pairwise(sorted(curve.items())):
        if below < level:
            return left + (right - left) * (above - level) / (above - below)
    return math.inf
