"""A verdict on one device, and how it is reached."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from qhw import hardware
from qhw.core import display
from qhw.device import Device
from qhw.noise import Noise
from qhw.verdicts import words
from qhw.verdicts.blame import Blame, blame_of
from qhw.verdicts.breaking import Resolution, breaking_scale
from qhw.verdicts.judge import Criterion, Judge, Standing, worst
from qhw.verdicts.kept import FAILS, INCONCLUSIVE, NO_SIGNAL, Interval, Kept
from qhw.verdicts.settling import Settling, settling_of
from qhw.verdicts.subject import Samples, Setup

_UNKNOWN = Kept(math.nan, math.nan, math.nan)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Verdict:
    """Whether a subject survives on a device. It prints as a few sentences.

    Attributes:
        verdict: "survives" if that holds even at the pessimistic end of the device's range of
            noise, "fails" if that holds even at the optimistic end, and else "inconclusive".
            "no signal" if the ideal run does not clearly beat chance.
        kept: (noisy − chance) / (ideal − chance), as calibrated. NaN without a signal.
        low, high: Where 95% of runs fall, from one end of that range to the other.
        stated: The same three for the calibration alone.
        metric: The one that does worst, with its values `noisy`, `ideal` and `chance`.
        both_sides: Whether passing the ideal value counts as an error too.
        error: Given `within`, by how much the metric is off, with an interval like that of `kept`.
        blame: What costs that metric most.
        breaks_at: The noise scale at which the subject stops surviving, with its interval.
        settled_by: What would settle a verdict that is inconclusive or shows no signal.
        reasons: Why the device cannot run the circuit at all. It then "fails", with no figures.
    """

    device: Device
    shots: int
    criterion: Criterion
    verdict: str
    kept: float = math.nan
    low: float = math.nan
    high: float = math.nan
    stated: Kept = _UNKNOWN
    metric: str = ""
    both_sides: bool = False
    noisy: float = math.nan
    ideal: float = math.nan
    chance: float = math.nan
    error: Interval | None = None
    blame: Blame | None = None
    breaks_at: Interval | None = None
    settled_by: Settling | None = None
    reasons: tuple[str, ...] = ()

    def __str__(self) -> str:
        return " ".join(words.verdict_sentences(self))

    def __repr__(self) -> str:
        return f"<{self.device.name}: {self.verdict}, {words.share_kept(self)}>"

    def _repr_html_(self) -> str:
        first, *rest = words.verdict_sentences(self)
        return display.view(display.title(first, self.verdict), display.paragraph(" ".join(rest)))

    def as_dict(self) -> dict[str, Any]:
        """Plain data, with None for a figure that is not finite."""
        names = ("shots", "verdict", "kept", "low", "high", "metric", "noisy", "ideal", "chance")
        data = {"device": self.device.name} | {name: getattr(self, name) for name in names}
        for name in ("stated", "error", "breaks_at", "settled_by"):
            data[name] = (part := getattr(self, name)) and part._asdict()
        label = self.device.label
        data["blame"] = self.blame and {
            "by_source": self.blame.by_source,
            "by_qubit": {label(qubit): cost for qubit, cost in self.blame.by_qubit.items()},
            "by_coupler": {"-".join(map(label, p)): c for p, c in self.blame.by_coupler.items()},
        }
        return _finite(data | asdict(self.criterion) | {"reasons": self.reasons, "text": str(self)})


class Verdicts(list[Verdict]):
    """A list that prints a paragraph for each."""

    def __str__(self) -> str:
        return "\n\n".join(map(str, self))

    def _repr_html_(self) -> str:
        return display.view(*(verdict._repr_html_() for verdict in self))


def scales_of(device: Device) -> list[float]:
    """1, and the ends of its range of noise."""
    ends = (device.noise_range.low, device.noise_range.high) if device.noise_range else ()
    return list(dict.fromkeys([1.0, *ends]))


def over_range(judge: Judge, by_scale: Sequence[list[Samples]], shots: int) -> list[Standing]:
    """The standing at each of `scales_of`, for the metric that does worst over all of them."""
    return worst_over_range([judge.standings(one, shots) for one in by_scale])


def worst_over_range(by_scale: Sequence[Sequence[Standing]]) -> list[Standing]:
    """`over_range`, from each metric's standing at each scale."""
    by_metric = list(zip(*by_scale, strict=True))
    spans = [ends[0].spanning(ends) for ends in by_metric]
    return list(by_metric[spans.index(worst(spans))])


def figures_of(ends: Sequence[Standing], criterion: Criterion) -> dict[str, Any]:
    """The fields of a `Verdict` that follow from `over_range`."""
    stated, whole = ends[0], ends[0].spanning(ends)
    figures = dict(zip(("kept", "low", "high"), whole.kept or _UNKNOWN, strict=True))
    figures |= {name: getattr(stated, name) for name in ("metric", "noisy", "ideal", "chance")}
    rest = {"verdict": whole.verdict, "stated": stated.kept or _UNKNOWN, "criterion": criterion}
    return figures | rest | {"error": whole.error, "both_sides": stated.goal.both_sides}


def verdict_of(judge: Judge, setup: Setup, *, explain: bool = True) -> Verdict:
    """With `explain`, also its blame, where it breaks, and what would settle it."""
    device = setup.compiled.device

    def run(shots: int) -> tuple[list[Samples], list[Standing]]:
        these = setup._replace(shots=shots)
        by_scale = [judge.samples_unaware(these, scale) for scale in scales_of(device)]
        return by_scale[0], over_range(judge, by_scale, shots)

    samples, ends = run(setup.shots)
    fields = figures_of(ends, judge.criterion)
    if explain and fields["verdict"] in (INCONCLUSIVE, NO_SIGNAL):
        fields["settled_by"] = settling_of(
            ends,
            judge.trials(samples, setup.shots, ends[0].metric),
            setup.shots,
            lambda: len(hardware.probe_circuits(device, setup.compiled)),
            lambda shots: figures_of(run(shots)[1], judge.criterion)["verdict"],
        )
    if explain and fields["verdict"] != NO_SIGNAL:
        fields["blame"] = blame_of(judge, setup, ends[0])
        fields["breaks_at"] = breaking_scale(
            lambda scale: judge.standing(setup, Noise(scale)),
            Resolution.for_errors(setup.compiled.loss),
        )
    return Verdict(device=device, shots=setup.shots, **fields)


def not_fitting(device: Device, shots: int, criterion: Criterion, why: Sequence[str]) -> Verdict:
    return Verdict(device=device, shots=shots, criterion=criterion, verdict=FAILS, reasons=(*why,))


def _finite(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _finite(value) for key, value in data.items()}
    return None if isinstance(data, float) and not math.isfinite(data) else data
