"""How a study's results were reached, in words for a paper. It names only what ran."""

from collections.abc import Iterable, Iterator

from qhw.device import Device
from qhw.study.records import RETRAINED
from qhw.study.results import Results
from qhw.verdicts.advice.api import USUAL_DRIFT


def how_checked(device: Device) -> str:
    if (ends := device.noise_range) is None:
        return (
            "It gives no range for its noise, so its figures are taken as stated, with no check "
            "against real runs."
        )
    expected = (
        f"Real runs are expected at {ends.low:g} to {ends.high:g} times the calibrated noise."
    )
    return f"{expected} {ends.source}"


def methods_paragraph(results: Results) -> str:
    return " ".join(_sentences(results))


def _sentences(results: Results) -> Iterator[str]:
    study, verdicts = results.manifest, results.verdicts()
    rows = [row for of_entry in results.rows for row in of_entry if row.scores]
    ran_on = (
        device for name, device in results.devices.items() if name in {r.device for r in rows}
    )
    chips = _joined(d.name + (f" (calibrated {d.date})" if d.date else "") for d in ran_on)
    if not chips:
        yield "No model ran on a device."
        return
    seeds = len({row.seed for row in rows})
    shots = _joined((f"{n:,}" for n in sorted({row.shots for row in rows} - {0})), "or")
    yield (
        f"Circuits were compiled for {chips} and simulated with qhw {study.versions.get('qhw', '')}, "
        f"under a noise model built from each device's figures, with {shots} shots and "
        f"{seeds} seed{'s' * (seeds > 1)}. qhw ran nothing on hardware."
    )
    if any(v.chance is not None for v in verdicts):
        yield (
            "The quality that a model keeps is (noisy − chance) / (ideal − chance), where chance is "
            "its score when the chip returns random bits. Its 95% interval is Fieller's, paired "
            "where runs share test cases"
            + (", and at least the t-interval over seeds." if seeds > 1 else ".")
            + f" A model survives if that interval is wholly above {1 - study.margin:.0%}, and fails "
            "if it is wholly below."
        )
    ranges = {v.device: ends for v in verdicts if (ends := v.noise_range)}
    spans = [f"{low:g} to {high:g} for {name}" for name, (low, high) in ranges.items()]
    if spans:
        yield f"The interval spans a range of multiples of the calibrated noise: {_joined(spans)}."
    if any(v.breaks_at for v in verdicts):
        yield "The noise scale at which a model breaks was found by a bracketing search."
    if any(v.blames_metric and v.source for v in verdicts):
        yield "Each source of noise was blamed by the change in the metric that it causes."
    if any(v.remedies is not None for v in verdicts):
        yield (
            "Remedies were compared at equal chip time, and then with more shots or on another "
            f"device, on simulated chips that had drifted by {USUAL_DRIFT:.0%} from the calibration "
            "that the mitigations assumed. The winners were confirmed on other drifted chips."
        )
    further = (row for of_entry in results.further for row in of_entry if row.scores)
    if again := len({row.seed for row in further if row.device == RETRAINED}):
        yield f"For remedies that train anew, intervals include the scatter of {again + 1} trainings."


def _joined(parts: Iterable[str], word: str = "and") -> str:
    *most, last = list(parts) or [""]
    return f"{', '.join(most)} {word} {last}" if most else last
