"""A verdict in plain sentences."""

import math
from collections.abc import Iterator
from typing import Any

from qhw.device import Device
from qhw.verdicts.blame import ALL_BY_RATES, Blame
from qhw.verdicts.breaking import LARGEST_SCALE
from qhw.verdicts.kept import INCONCLUSIVE, NO_SIGNAL, Interval
from qhw.verdicts.settling import FIT

SOURCE_TITLES = {
    "one_qubit": "one-qubit gates",
    "two_qubit": "two-qubit gates",
    "layer": "gates that run together",
    "idle": "waiting",
    "coherent": "miscalibrated angles",
    "zz": "static ZZ coupling",
}
_NOTABLE_SHARE = 0.2
_LEADS = {"survives": "Survives on", "fails": "Fails on", INCONCLUSIVE: "Inconclusive on"}


def verdict_sentences(verdict: Any) -> Iterator[str]:
    name = verdict.device.name
    if verdict.reasons:
        yield f"Fails on {name}, which cannot run it: {'; '.join(verdict.reasons[:3])}."
        return
    ideal, chance, noisy = _figures(verdict, verdict.ideal, verdict.chance, verdict.noisy)
    if verdict.verdict == NO_SIGNAL:
        yield (
            f"No signal on {name}: even without noise, the {verdict.metric} ({ideal}) does not "
            f"clearly beat that of random bits ({chance}) at {verdict.shots:,} shots."
        )
    else:
        yield f"{_LEADS[verdict.verdict]} {name}: it {outcome(verdict)}, and {_need(verdict)}."
        yield (
            f"The {verdict.metric} is {noisy} at {verdict.shots:,} shots, against {ideal} without "
            f"noise and {chance} on random bits."
        )
        yield range_sentence(verdict.device)
    if verdict.settled_by:
        yield settling_sentence(verdict.settled_by)
    if verdict.blame and verdict.blame.terms:
        yield blame_sentence(verdict.blame)
    if verdict.breaks_at:
        yield breaking_sentence(verdict.breaks_at)


def outcome(verdict: Any) -> str:
    if verdict.error is None:
        return f"{share_kept(verdict, ' of its lead over chance')}"
    value, low, high = verdict.error
    return f"is off by {value:z.2g} ({low:z.2g} to {high:z.2g})"


def share_kept(verdict: Any, of: str = "") -> str:
    if math.isnan(verdict.kept):
        return "no figure"
    digits = int(verdict.high - verdict.low < 0.03)
    kept, low, high = (f"{s:z.{digits}%}" for s in (verdict.kept, verdict.low, verdict.high))
    return f"keeps {kept}{of} ({low} to {high})"


def range_sentence(device: Device) -> str:
    if (ends := device.noise_range) is None:
        return "The device gives no range for its noise, so its figures are taken as stated."
    return f"The interval spans {ends.low:g} to {ends.high:g} times the calibrated noise."


def settling_sentence(settling: Any) -> str:
    by, count, verdict = settling
    if by == FIT:
        return (
            "More shots would not settle it, since it depends on where in that range the chip is. "
            f"A fit would: run the {count:,} circuits of qhw.probe_circuits, then qhw.fit_device."
        )
    if verdict == INCONCLUSIVE:
        return f"About {count:,} {by} would show a signal."
    return f"About {count:,} {by} would settle it, most likely as “{verdict}”."


def blame_sentence(blame: Blame) -> str:
    first, *others = blame.by_source
    if not blame.share(first):
        return "No one source of error stands out from the scatter of the shots."
    site, share = blame.worst_site(first)
    place = ("qubit " if len(site) == 1 else "coupler ") + "-".join(map(blame.device.label, site))
    where = "all of it on" if share > 0.995 else f"{share:.0%} of that on"
    text = f"{blame.share(first):.0%} of the loss comes from {_title(first)}, {where} {place}"
    for source in others[:1]:
        if blame.share(source) >= _NOTABLE_SHARE:
            text += f", and {blame.share(source):.0%} from {_title(source)}"
    return f"Judging by error rates alone, {text}." if blame.method == ALL_BY_RATES else f"{text}."


def breaking_sentence(scale: Interval) -> str:
    if math.isinf(scale.value) and math.isfinite(scale.low):
        return (
            f"It is expected to hold up to {LARGEST_SCALE:g} times the calibrated noise, but may "
            f"break from {two_digits(scale.low)} times."
        )
    if math.isinf(scale.value):
        return f"It holds up to {LARGEST_SCALE:g} times the calibrated noise at least."
    if not scale.value:
        return "It would fall short even without noise."
    high = f"beyond {LARGEST_SCALE:g}" if math.isinf(scale.high) else two_digits(scale.high)
    interval = f"{two_digits(scale.low)} to {high}"
    return f"It breaks at {two_digits(scale.value)} times the calibrated noise ({interval})."


def two_digits(value: float) -> str:
    return f"{float(f'{value:.2g}'):,g}"


def _need(verdict: Any) -> str:
    if verdict.error is not None:
        return f"must be within {verdict.criterion.within:g}"
    margin = verdict.criterion.margin
    if verdict.high > 1 + margin and verdict.both_sides:
        return f"needs {100 * (1 - margin):g}% to {100 * (1 + margin):g}%"
    return f"needs {100 * (1 - margin):g}%"


def _title(source: str) -> str:
    return SOURCE_TITLES.get(source, source)


def _figures(verdict: Any, *values: float) -> list[str]:
    """With enough decimals to show what the verdict turns on."""
    size = verdict.criterion.within or max(map(abs, values)) / 100 or 1
    decimals = max(0, 1 - math.floor(math.log10(size)))
    return [f"{value:z.{decimals}f}" for value in values]
