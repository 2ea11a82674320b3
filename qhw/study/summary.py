"""A study's verdicts in sentences and tables, for the report and the terminal."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from qhw.study.records import Remedy
from qhw.study.titles import mitigation_title, source_title
from qhw.study.verdict import A_TENTH, Lead, Listed, Verdict
from qhw.verdicts import FAILS, INCONCLUSIVE, NO_SIGNAL, SURVIVES, Interval, Kept, words
from qhw.verdicts.advice.remedy import needed_sentence
from qhw.verdicts.settling import FIT

_MOST_PARAGRAPHS = 4
_IS = {
    FAILS: "fails",
    INCONCLUSIVE: "is inconclusive",
    NO_SIGNAL: "shows no signal",
    SURVIVES: "survives",
}


class Paragraph(NamedTuple):
    """And the line of code that applies its remedy, if it has one."""

    text: str
    code: str = ""


def opening(verdicts: Sequence[Verdict]) -> list[Paragraph]:
    """For one model: each verdict, its cause and its remedy. Of many, a tally and the worst."""
    if len(verdicts) <= _MOST_PARAGRAPHS:
        return [*map(_paragraph, verdicts), *_trailing(verdicts)]
    has_counts = len({v.shots for v in verdicts}) > 1
    tally = [
        f"It {verb} on {'; '.join(places)}."
        for kind, verb in _IS.items()
        if (
            places := [_where(v) if has_counts else v.device for v in verdicts if v.verdict == kind]
        )
    ]
    worst = min(verdicts, key=lambda v: (list(_IS).index(v.verdict), v.kept))
    text, code = _paragraph(worst)
    return [
        Paragraph(" ".join(tally)),
        Paragraph(f"The worst case: {text}", code),
        *_trailing(verdicts),
    ]


def details(verdict: Verdict) -> str:
    """Its verdict, and what the opening leaves out."""
    said = [_outcome(verdict)]
    if verdict.noise_range:
        low, high = verdict.noise_range
        said.append(f"That interval spans {low:g} to {high:g} times the noise.")
        if verdict.verdict != NO_SIGNAL:
            said.append(f"Without that range, it keeps {_share(verdict.stated)}.")
    said += [*_settling(verdict), *_cause(verdict)]
    said += [words.breaking_sentence(verdict.breaks_at)] if verdict.breaks_at else []
    said += [_lead_sentence(verdict.lead)] if verdict.lead else []
    said += _limits(verdict)
    if verdict.finding and verdict.remedies is not None:
        said.append(f"The search simulated {verdict.finding.tried} options.")
    return " ".join(said)


def verdict_table(verdicts: list[Verdict]) -> pd.DataFrame:
    """The verdicts in words."""
    headings = ["model", "device", "shots", "verdict", "quality kept", "cause", "best remedy"]
    return pd.DataFrame(
        [
            [
                v.title or f"{v.model} {v.variant}",
                v.device,
                f"{v.shots:,}",
                v.verdict,
                _quality(v),
                _cause_cell(v),
                _remedy_cell(v),
                _breaking_cell(v),
                _scale(v.finding.below_baseline, v.largest_scale)
                if v.finding and v.finding.below_baseline
                else _interpolated(v.below_baseline, v.largest_scale),
                _signed(v.lead.gap) if v.lead else "–",
            ]
            for v in verdicts
        ],
        columns=[*headings, "breaks at", "below baseline at", "lead over best baseline"],
    )


def remedy_table(verdict: Verdict) -> pd.DataFrame:
    """Those that its search confirmed, and then those that the study lists."""
    found = [
        [r.changes, r.verdict, _share(r.kept), str(r.bill), r.code] for r in verdict.remedies or ()
    ]
    found += [
        [
            f"Listed: {mitigation_title(one.name)}, as calibrated.",
            _gain(one),
            _share(one.kept),
            str(one.bill or "–"),
            "",
        ]
        for one in verdict.mitigations
    ]
    return pd.DataFrame(found, columns=["Remedy", "Result", "Quality kept", "Bill", "Code"])


def _paragraph(verdict: Verdict) -> Paragraph:
    said = [_outcome(verdict)]
    if verdict.verdict != SURVIVES:
        said += [*_settling(verdict), *_cause(verdict), *_remedy(verdict)]
        if not verdict.remedies or verdict.remedies[0].verdict == FAILS:
            said += _limits(verdict)
    elif verdict.breaks_at:
        said.append(words.breaking_sentence(verdict.breaks_at))
    return Paragraph(" ".join(said), verdict.remedies[0].code if verdict.remedies else "")


def _trailing(verdicts: Sequence[Verdict]) -> Iterator[Paragraph]:
    """Surviving is not winning, so the opening says if even the best run trails a baseline."""
    leads = [verdict.lead for verdict in verdicts if verdict.lead]
    if leads and all(lead.gap.high < 0 for lead in leads):
        best = _lead_sentence(max(leads, key=lambda lead: lead.gap.value))
        yield Paragraph(best if len(leads) == 1 else f"Even at its best, i{best[1:]}")


def _where(verdict: Verdict) -> str:
    return f"{verdict.device} with {verdict.shots:,} shot{'s' * (verdict.shots > 1)}"


def _outcome(verdict: Verdict) -> str:
    start = f"On {_where(verdict)} it {_IS[verdict.verdict]}"
    if math.isnan(verdict.kept):
        return f"{start}: even without noise, it does not clearly beat chance."
    kept = f"it keeps {_share(Kept(verdict.kept, verdict.low, verdict.high))}"
    if verdict.chance is None:
        return f"{start}: {kept} of its score, counted from zero."
    return (
        f"{start}: {kept} of its lead over chance in {_in_a_sentence(verdict.metric_title)}, "
        f"and needs {100 * (1 - verdict.margin):g}%."
    )


def _settling(verdict: Verdict) -> Iterator[str]:
    if (settling := verdict.settled_by) and settling.by == FIT:
        # No word on shots here: a model that takes a majority of them may well gain from more.
        circuits = f"the {settling.count:,} circuits of " if settling.count else ""
        yield (
            "It depends on where in its range of noise the chip is. A fit would settle that: run "
            f"{circuits}qhw.probe_circuits, then qhw.fit_device."
        )
    elif settling:
        yield words.settling_sentence(settling)


def _cause(verdict: Verdict) -> Iterator[str]:
    if verdict.blame is None or verdict.verdict == NO_SIGNAL:
        return
    if not verdict.blames_metric:
        yield f"The largest source of error in its results is {_cause_cell(verdict)}."
    elif verdict.blame.terms:
        yield words.blame_sentence(verdict.blame)
    else:
        yield "As calibrated, no loss stands out from the scatter."


def _remedy(verdict: Verdict) -> Iterator[str]:
    if verdict.remedies:
        best = verdict.remedies[0]
        now = f" (now {verdict.bill.in_short})" if verdict.bill else ""
        yield f"The best remedy is to {best.changes[0].lower()}{best.changes[1:]}"
        yield f"It then keeps {_share(best.kept)} and {_then(best, verdict)}, for {best.bill}{now}."
    elif listed := _best_listed(verdict):
        cost = f", for {listed.bill}" if listed.bill else ""
        yield (
            f"The best of the listed mitigations is {mitigation_title(listed.name)}. As calibrated, "
            f"it keeps {_share(listed.kept)}{cost}."
        )


def _then(remedy: Remedy, verdict: Verdict) -> str:
    return "still " * (remedy.verdict == verdict.verdict == FAILS) + _IS[remedy.verdict]


def _limits(verdict: Verdict) -> Iterator[str]:
    """What a search could not mend, and the error rates that would."""
    if verdict.finding is None:
        return
    here = [remedy for remedy in verdict.remedies or () if remedy.device == verdict.device]
    if any(remedy.verdict == SURVIVES for remedy in here):
        return
    if verdict.remedies is not None:
        does = "makes it sure to survive" if here else "helps"
        yield f"Nothing that was tried {does} on this chip."
    if verdict.finding.too_slow:
        yield "A higher effort would try more."
    if verdict.breaks_at and (needed := verdict.finding.needed_errors):
        yield needed_sentence(verdict.breaks_at.value, needed)


def _best_listed(verdict: Verdict) -> Listed | None:
    helping = (one for one in verdict.mitigations if one.gain.low > 0 and not one.is_one_training)
    return next(helping, None)


def _gain(listed: Listed) -> str:
    if listed.is_one_training:
        return "one training, whose scatter was not measured"
    value, low, high = listed.gain
    effect = "helps" if low > 0 else "hurts" if high < 0 else "no clear change"
    return f"{effect}: {value:+z.0%} ({low:+z.0%} to {high:+z.0%})"


def _lead_sentence(lead: Lead) -> str:
    relation = "beats" if lead.gap.low > 0 else "trails" if lead.gap.high < 0 else "is level with"
    return (
        f"It {relation} the best classical baseline ({lead.baseline}): its lead in "
        f"{_in_a_sentence(lead.metric)} is {_signed(lead.gap)}."
    )


def _in_a_sentence(title: str) -> str:
    """Without its capital, unless that belongs to a name or an abbreviation."""
    is_name = title.startswith(("Fréchet", "Qabf")) or not title[1:2].islower()
    return title if is_name else title[0].lower() + title[1:]


def _share(kept: Kept | None) -> str:
    return "–" if kept is None else "{:z.0%} ({:z.0%} to {:z.0%})".format(*kept)


def _signed(gap: Interval) -> str:
    return "{:+z.3f} ({:+z.3f} to {:+z.3f})".format(*gap)


def _quality(verdict: Verdict) -> str:
    if math.isnan(verdict.kept):
        return "–"
    share = _share(Kept(verdict.kept, verdict.low, verdict.high))
    return share + ", from zero" * (verdict.chance is None)


def _cause_cell(verdict: Verdict) -> str:
    if not verdict.source or not verdict.source_share:
        return "no clear loss" if verdict.blames_metric else "–"
    of = "loss" if verdict.blames_metric else "error"
    return f"{source_title(verdict.source)}, {verdict.source_share:.0%} of the {of}"


def _remedy_cell(verdict: Verdict) -> str:
    if verdict.remedies:
        return f"{verdict.remedies[0].changes} Keeps {_share(verdict.remedies[0].kept)}"
    if listed := _best_listed(verdict):
        return f"{mitigation_title(listed.name)}, keeps {_share(listed.kept)} as calibrated"
    return "–" if verdict.remedies is None else "none helps"


def _breaking_cell(verdict: Verdict) -> str:
    if verdict.breaks_at:
        return _scale(verdict.breaks_at, verdict.largest_scale)
    text = _interpolated(verdict.loses_tenth, verdict.largest_scale)
    return text if verdict.margin == A_TENTH or text == "–" else f"loses 10%: {text}"


def _scale(scale: Interval, largest: float) -> str:
    value, low, high = (_times(end, largest) for end in scale)
    return value if low == high else f"{value} ({low} to {high})".replace("(even ideally", "(0")


def _interpolated(value: float | None, largest: float) -> str:
    if value is None or math.isnan(value):
        return "–"
    return _times(value, largest) + ", interpolated" * (0 < value < math.inf)


def _times(value: float, largest: float) -> str:
    if not value:
        return "even ideally"
    return f"beyond ×{largest:g}" if math.isinf(value) else f"×{words.two_digits(value)}"
