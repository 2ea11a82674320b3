"""How well the noise model predicts many runs, and what it leaves unexplained."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import scipy  # which loads scipy.stats, a second's work, only on use

from qhw.device import DeviceLike, load_device
from qhw.engines import Batch, Job, Outcomes, candidates, choose, normalised
from qhw.hardware.runs import Measured, Tally, Window, measured_runs, narrowest_cone
from qhw.noise import Noise, Program, program_of

_WHOLE_QUBITS, _WIDEST_PAIR = 10, 8
_ROUNDING = 1e-12


class Signal(NamedTuple):
    """How much is left of what sets the ideal result apart from a uniform one.

    Attributes:
        size: The length of that difference.
        predicted, measured: The share of it that is left.
        stderr: Of `measured`, from the shots.
    """

    size: float
    predicted: float
    measured: float
    stderr: float


class RunComparison(NamedTuple):
    """Total variation distances from the counts, or mean errors of the expectation values.

    Attributes:
        ideal_distance, distance: Of the prediction without noise, and with it.
        shot_noise: The mean of `distance`, were the prediction true.
        in_parts: The circuit is wide, so these are means over a few neighbouring bits at a time.
    """

    name: str
    ideal_distance: float
    distance: float
    shot_noise: float
    in_parts: bool
    signal: Signal

    @property
    def unexplained(self) -> float:
        """What is left of the distance without the shot noise, which adds in squares."""
        return max(0.0, self.distance**2 - self.shot_noise**2) ** 0.5


class QubitResidual(NamedTuple):
    """Measured less predicted ⟨Z⟩ of a qubit: the mean over runs, and the root of the mean square."""

    qubit: str
    bias: float
    rms: float


@dataclass(frozen=True)
class RunsComparison:
    """
    Attributes:
        qubits: The worst predicted first.
    """

    runs: tuple[RunComparison, ...]
    qubits: tuple[QubitResidual, ...]

    def mean(self, figure: str = "distance") -> float:
        """Of one of a `RunComparison`'s figures."""
        return float(np.mean([getattr(run, figure) for run in self.runs]))


def compare_runs(
    runs: Any, device: DeviceLike | None = None, bit_order: str | None = None
) -> RunsComparison:
    """Compares many circuits' counts or expectation values with their predictions.

    Args:
        runs, bit_order: As for `fit_device`.
        device: By default, the one that each circuit was compiled for.
    """
    return compared(measured_runs(runs, None if device is None else load_device(device), bit_order))


def compared(runs: Iterable[Measured]) -> RunsComparison:
    rows, residuals = [], defaultdict(list)
    for run in runs:
        program = program_of(run.compiled)
        is_whole = not run.parities and len(program.light_cone().wires) <= _WHOLE_QUBITS
        every = tuple(range(len(program.readout)))
        windows = (
            [Window(every, [run.tally(every)])] if is_whole else run.windows(program, _WIDEST_PAIR)
        )
        tallies = [tally for window in windows for tally in window.tallies]
        noisy = list(_predicted(program, windows))
        ideal = list(_predicted(program_of(run.compiled, Noise(0)), windows))
        to_ideal, distance, shot_noise = np.mean(list(map(_distances, tallies, noisy, ideal)), 0)
        in_parts, signal = not (is_whole or run.parities), _signal(tallies, noisy, ideal)
        rows.append(RunComparison(run.name, to_ideal, distance, shot_noise, in_parts, signal))
        for bit, residual in dict(chain(*map(_z_residuals, tallies, noisy))).items():
            residuals[run.compiled.device.label(run.compiled.measured[bit])].append(residual)
    qubits = [
        QubitResidual(qubit, float(np.mean(each)), float(np.mean(np.square(each)) ** 0.5))
        for qubit, each in residuals.items()
    ]
    return RunsComparison(tuple(rows), tuple(sorted(qubits, key=lambda qubit: -qubit.rms)))


def _distances(tally: Tally, noisy: np.ndarray, ideal: np.ndarray) -> np.ndarray:
    gaps = [tally.frequencies - ideal, tally.frequencies - noisy, _shot_noise(noisy, tally.shots)]
    return np.abs(gaps).sum(axis=1) / (1 if tally.is_parity else 2)


def _signal(tallies: list[Tally], noisy: list[np.ndarray], ideal: list[np.ndarray]) -> Signal:
    sums = np.zeros(4)
    for tally, chances, exact in zip(tallies, noisy, ideal, strict=True):
        signal = exact - 1 / len(exact)
        variance = max(0, chances @ signal**2 - (chances @ signal) ** 2) / tally.shots
        sums += signal @ signal, chances @ signal, tally.frequencies @ signal, variance
    square, predicted, measured, variance = sums.tolist()
    whole = max(square, _ROUNDING)
    return Signal(square**0.5, predicted / whole, measured / whole, variance**0.5 / whole)


def _predicted(program: Program, windows: list[Window]) -> Iterator[np.ndarray]:
    """For each tally."""
    for bits, tallies in windows:
        job = Job(narrowest_cone(program, bits), Outcomes.of(len(bits)))
        batch = Batch(program.angles(np.zeros((1, 0))), rng=lambda: np.random.default_rng(0))
        chances = normalised(choose(job, batch, candidates(None)).expectations(job, batch).value[0])
        yield from (tally.sums(bits) @ chances for tally in tallies)


def _shot_noise(chances: np.ndarray, shots: float) -> np.ndarray:
    """The mean absolute error of each frequency, by de Moivre's formula."""
    count, chances = max(1, round(shots)), np.minimum(chances, 1)
    above = np.floor(count * chances) + 1
    return 2 * above * (1 - chances) * scipy.stats.binom.pmf(above, count, chances) / count


def _z_residuals(tally: Tally, chances: np.ndarray) -> Iterator[tuple[int, float]]:
    if tally.is_parity and len(tally.bits) > 1:
        return
    for at, bit in enumerate(tally.bits):
        zero, one = (tally.frequencies - chances).reshape(2**at, 2, -1).sum(axis=(0, 2))
        yield bit, float(zero - one)
