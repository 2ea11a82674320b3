"""A device fitted to runs, and how well it predicts those that were held out."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import stdtrit

from qhw.core import limits
from qhw.device import Device, DeviceLike, NoiseRange, Uncertainty, load_device
from qhw.hardware.agreement import RunsComparison, compared
from qhw.hardware.fitting.figures import Figures, FittedFigure
from qhw.hardware.fitting.response import Quantities
from qhw.hardware.fitting.search import Evidence, Posterior, refined, search
from qhw.hardware.runs import Measured, measured_runs, narrowest_cone

_HELD_OUT_EVERY = 5
_MOST_NEW_JITTERS = 2  # in one light cone: each multiplies the draws
_SIGNIFICANT = 3  # standard errors
_EXPLAINED = 1.2  # times the shot noise
_LEAST_SIGNAL = 0.1
_LEAST_MARGIN = 0.1  # of a noise range, since a chip drifts after it is fitted


@dataclass(frozen=True)
class DeviceFit:
    """
    Attributes:
        device: Fitted to all the runs.
        figures: All that were fitted.
        calibrated, fitted: The held-out runs under the calibration, and under a fit to the other
            runs alone. None if there is only one run.
    """

    device: Device
    figures: tuple[FittedFigure, ...]
    calibrated: RunsComparison | None
    fitted: RunsComparison | None


def fit_device(device: DeviceLike, runs: Any, bit_order: str | None = None) -> Device:
    """The device whose figures best explain runs on the chip, with its calibration as the prior.

    It has `uncertainties`, and a `noise_range` whose source gives the error on held-out runs.

    Args:
        runs: (Compiled, result) pairs, in a list or by name. A result is counts, as for
            `compare_counts`; ⟨Z⟩ of each measured bit, the first bit first; or Z strings with
            their expectation values, as in {"IZZ": 0.9}. Probabilities, as IonQ gives, take the
            number of their shots as a third item.
        bit_order: Of bit strings and Z strings: "qiskit" (the first measured bit is last) or "cirq".
    """
    return fit_and_validate(device, runs, bit_order).device


def fit_and_validate(device: DeviceLike, runs: Any, bit_order: str | None = None) -> DeviceFit:
    """As `fit_device`, with the comparison of each held-out run."""
    calibration = load_device(device)
    measured = measured_runs(runs, calibration, bit_order)
    for run in measured:
        run.compiled.require_static(f"A fit to the run {run.name}")
    quantities = _quantities(calibration, measured)
    evidence = [Evidence(run, quantities) for run in measured]
    # At random, since a list of runs often repeats a pattern.
    order = np.random.default_rng(0).permutation(len(measured)).tolist()
    held_out = sorted(order[1::_HELD_OUT_EVERY])
    found = search([run for at, run in enumerate(evidence) if at not in held_out], quantities)

    figures, before, after = quantities.figures, None, None
    if held_out:
        trial, tests = figures.device(figures.values(found.point)), [measured[k] for k in held_out]
        before = compared(tests)
        after = compared(replace(run, compiled=run.compiled.with_device(trial)) for run in tests)
        found = refined(evidence, quantities, found)
        if after.mean() > _EXPLAINED * after.mean("shot_noise"):
            # That may be a false minimum, which fewer runs make more often.
            found = min(found, search(evidence, quantities), key=lambda end: end.surprise)
    if unseen := _unseen_jitters(figures, found):
        figures.switch_off(unseen)
        found = refined(evidence, quantities, found)
    return _described(figures, found, len(measured), before, after)


def _quantities(device: Device, runs: list[Measured]) -> Quantities:
    """With a jitter for every qubit if the runs are as simple as probes; otherwise it is too slow."""
    circuits = [run.compiled for run in runs]
    quantities = Quantities(Figures(device, circuits, jitter=True), circuits)
    for run in runs:
        program = next(quantities.programs(run.compiled))
        for window in run.windows(program, limits.FIT_QUBITS):
            columns = narrowest_cone(program, window.bits).columns
            if len({program.drawn[column][0] for column in columns}) > _MOST_NEW_JITTERS:
                return Quantities(Figures(device, circuits, jitter=False), circuits)
    return quantities


def _unseen_jitters(figures: Figures, found: Posterior) -> list[int]:
    """Those that neither the calibration nor the runs show. They would only slow simulations.

    What the runs show is a jitter's square, whose relative error is twice its own.
    """
    return [
        at
        for at in figures.named("jitter_khz")
        if not figures.calibration.qubit[figures.each[at].qubits[0]].jitter_khz
        and 2 * _SIGNIFICANT * figures.each[at].width * found.covariance[at, at] ** 0.5 > 1
    ]


def _described(
    figures: Figures,
    found: Posterior,
    runs: int,
    before: RunsComparison | None,
    after: RunsComparison | None,
) -> DeviceFit:
    device = figures.device(figures.values(found.point))
    ids = [figures.each[at].qubits[0] for at in figures.named("detuning_khz")]
    scope = (
        f"Qubits {', '.join(map(device.label, ids))} were fitted to {runs} run{'s' * (runs > 1)}"
    )
    noise_range, check = device.noise_range, "None was held out, so the fit is unchecked."
    if before and after:
        check = (
            f"On {len(after.runs)} held out, the mean error was {after.mean():.3f}: the calibration's "
            f"was {before.mean():.3f}, and shot noise gives {after.mean('shot_noise'):.3f}."
        )
        source = f"{scope}. {check} The range holds for those qubits, on the day of the runs."
        noise_range = _noise_range(after, source) or noise_range
    each = tuple(figures.fitted(found.point, np.sqrt(found.covariance.diagonal())))
    new = [Uncertainty(figure=one.figure, qubits=one.qubits, stderr=one.stderr) for one in each]
    refitted = {(one.figure, one.qubits) for one in new}
    kept = [one for one in device.uncertainties if (one.figure, one.qubits) not in refitted]
    device = replace(
        device,
        name=device.name.removesuffix("-fitted") + "-fitted",
        noise_range=noise_range,
        uncertainties=(*kept, *new),
        assumptions=(*device.assumptions, f"{scope}, with their couplers. {check}"),
        assumed=None,
    )
    return DeviceFit(device, each, before, after)


def _noise_range(held_out: RunsComparison, source: str) -> NoiseRange | None:
    """For four runs in five, as a family's is; None if no run has a signal to lose.

    A share k of the signal becomes k^scale, so a change of scale moves it by k log k times as much.
    """
    signals = [run.signal for run in held_out.runs]
    signals = [s for s in signals if s.size > _LEAST_SIGNAL and _LEAST_SIGNAL < s.predicted < 1]
    if not signals:
        return None
    _, predicted, measured, stderr = np.array(signals).T
    unexplained = max(0, np.sum((measured - predicted) ** 2 - stderr**2))
    deviation = np.sqrt(unexplained / np.sum((predicted * np.log(predicted)) ** 2))
    high = round(1 + max(_LEAST_MARGIN, float(stdtrit(len(signals), 0.9) * deviation)), 2)
    return NoiseRange(low=round(1 / high, 2), high=high, source=source)
