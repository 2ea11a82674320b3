"""The circuits to run for a result, and how their results combine into it.

Simulating, training, the bill and the export all work from a plan, and a mitigation turns one plan
into another.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from qhw.circuit.matrices import TO_Z
from qhw.circuit.ops import Gate, Measurement
from qhw.compiler import Bases, Compiled, in_bases
from qhw.core.errors import InputError
from qhw.core.estimate import Estimate
from qhw.engines import Outcomes, Parities, Reading, Summary
from qhw.noise import CALIBRATED, Noise, Runnable, measured_qubits
from qhw.simulate.ensembles import Ensemble
from qhw.simulate.observables import Terms, settings_of

_FEWEST_SHOTS = 2  # with fewer, a circuit's scatter is unknown
_ROUNDING = 1e-6
_ALL = slice(None)

Point = tuple[Bases | None, float]
"""A set of bases and a noise factor."""

Fit = Callable[["Plan", Mapping[Point, np.ndarray], slice], tuple[np.ndarray, Mapping[Point, Any]]]
"""From the weighted sum at each point, for some outputs, to the result and its slope by each."""


@dataclass(frozen=True, eq=False)
class Run:
    """One circuit, which runs for each row of parameters.

    Attributes:
        circuit: With its measurement. In a plan that is mitigated, always a `Compiled`.
        summary: What its reported bits add to the outputs, before the weight.
        bases: The logical qubits that it measures, by position, each with its Pauli; None for the
            circuit's own measurement. The runs with the same bases share the shots.
        noise_factor: By how much a mitigation has amplified its noise.
        offset: Is added to the summary's outputs, before the weight.
        ensemble: Runs at one point that share this name are independent draws of a random circuit.
    """

    circuit: Runnable
    summary: Summary
    weight: float = 1.0
    bases: Bases | None = None
    noise_factor: float = 1
    offset: np.ndarray | None = None
    ensemble: str | None = None

    @property
    def compiled(self) -> Compiled:
        """Its circuit, which must be on a device."""
        if not isinstance(self.circuit, Compiled):
            raise InputError("This needs a device. Compile the circuit, or give device=.")
        return self.circuit

    @property
    def point(self) -> Point:
        return self.bases, self.noise_factor

    def weighted(self, value: np.ndarray, outputs: slice = _ALL) -> np.ndarray:
        """What it adds to the plan's sum, from its summary's values."""
        shifted = value if self.offset is None else value + self.offset[outputs]
        return shifted if self.weight == 1 else self.weight * shifted


@dataclass(frozen=True, eq=False)
class Plan:
    """The result is `constants` + Σ weight · summary, over the runs.

    Attributes:
        bounds: The least and the most that each output can be for any state.
        noise: What a mitigation may assume, along with the device's `assumed` calibration.
        fit: Takes the place of the sum over the points, where the result is not linear in them.
    """

    runs: tuple[Run, ...]
    constants: np.ndarray
    bounds: tuple[np.ndarray, np.ndarray]
    symbols: tuple[str, ...]
    noise: Noise = CALIBRATED
    fit: Fit | None = None

    @staticmethod
    def of(circuit: Runnable, terms: Terms | None, noise: Noise = CALIBRATED) -> "Plan":
        """Without mitigation, for observables or, if `terms` is None, for all probabilities."""
        if terms is None:
            run = Run(circuit, Outcomes.of(len(measured_qubits(circuit))))
            return Plan((run,), np.zeros(1), (np.zeros(1), np.ones(1)), circuit.symbols, noise)
        settings, constants = settings_of(terms)
        runs = tuple(
            Run(_measured_in(circuit, s.bases), Parities.of(s.strings, s.weights), bases=s.bases)
            for s in settings
        )
        reach = sum((np.abs(setting.weights).sum(axis=0) for setting in settings), np.zeros(1))
        return Plan(runs, constants, (constants - reach, constants + reach), circuit.symbols, noise)

    @property
    def outputs(self) -> int:
        """How many numbers a row gives."""
        return self.runs[0].summary.outputs if self.runs else len(self.constants)

    def replacing(self, rule: Callable[[Run], Iterable[Run]]) -> "Plan":
        """The plan with each run replaced by those that the rule gives for it."""
        return replace(self, runs=tuple(new for run in self.runs for new in rule(run)))

    def shares(self, shots: int | None) -> list[int | None]:
        """The shots of each run, when each set of bases gets that many."""
        return [None] * len(self.runs) if shots is None else list(self.shots_of_runs(shots))

    def shots_of_runs(self, shots: int) -> list[int]:
        """Sharing them in proportion to the weights gives the least variance."""
        shares = [shots] * len(self.runs)
        for members in self._sharing:
            sizes = np.array([abs(self.runs[at].weight) for at in members])
            given, needed = self._least_shots(members)
            if shots < needed:
                raise InputError(
                    f"The mitigation shares its shots among {len(members)} circuits, and needs at "
                    f"least {needed}."
                )
            edges = np.round((shots - given * len(members)) * np.cumsum([0, *sizes]) / sizes.sum())
            for at, share in zip(members, np.diff(edges).tolist(), strict=True):
                shares[at] = given + int(share)
        return shares

    def total(self, values: Iterable[np.ndarray], rows: int, outputs: slice = _ALL) -> np.ndarray:
        """The result, from each run's [rows, outputs]. It takes one run's at a time.

        Args:
            outputs: Those that the values hold. For a single one, they may be any matrix.
        """
        return self._result(self._sums(values, outputs), rows, outputs)[0]

    def slopes(self, values: Iterable[np.ndarray]) -> list[Any]:
        """The derivative of `total` by each run's values, which only a plan with a fit reads."""
        if self.fit is None or not self.runs:
            return [run.weight for run in self.runs]
        slopes = self.fit(self, self._sums(values), _ALL)[1]
        return [run.weight * slopes[run.point] for run in self.runs]

    def upstreams(
        self, upstream: np.ndarray, values: Iterable[np.ndarray] = ()
    ) -> list[np.ndarray]:
        """From the gradient of `total` to that of each run's values. A fit needs the values too."""
        return [slope * upstream for slope in self.slopes(values)]

    def combine(self, readings: Iterable[Reading], rows: int) -> Estimate:
        """The result and its standard error, from what each run gave."""
        variances: dict[Point, Any] = defaultdict(float)
        ensembles: dict[tuple[Point, Point, str], Ensemble] = defaultdict(Ensemble)
        engines = dict[str, None]()
        dropped: dict[Point, Any] = defaultdict(float)

        def values() -> Iterable[np.ndarray]:
            for run, reading in zip(self.runs, readings, strict=True):
                at, own = self._summed_at(run), run.weight**2 * reading.variance
                if run.ensemble is None:
                    variances[at] += own
                else:
                    ensembles[at, run.point, run.ensemble].add(run.weighted(reading.value), own)
                dropped[at] += abs(run.weight) * reading.truncation
                engines.update(dict.fromkeys(reading.engine.split("+")))
                yield reading.value

        value, slopes = self._result(self._sums(values()), rows)
        for (at, *_), ensemble in ensembles.items():
            variances[at] += ensemble.variance()
        variance = np.zeros((rows, self.outputs))
        for at, slope in slopes.items():
            variance += slope**2 * variances[at]
        truncation = sum(abs(slope) * dropped[at] for at, slope in slopes.items())
        stderr, names = np.sqrt(variance, out=variance), "+".join(engines) or "none"
        return Estimate(value, stderr, names, truncation=truncation)

    def is_physical(self, value: np.ndarray) -> bool:
        """Whether some state could give each of these outputs."""
        low, high = self.bounds
        return not ((value < low - _ROUNDING) | (value > high + _ROUNDING)).any()

    @cached_property
    def error_gain(self) -> float:
        """The result's standard error if each run's is 1."""
        return sum(run.weight**2 for run in self.runs) ** 0.5 or 1.0

    @property
    def fewest_shots(self) -> int:
        """That `shares` accepts."""
        return max((self._least_shots(members)[1] for members in self._sharing), default=1)

    def _least_shots(self, members: list[int]) -> tuple[int, int]:
        """What each of these runs gets before the rest is shared, and what they need in all.

        By its weight alone, a rare instance would get a few shots only out of very many.
        """
        if any(self.runs[at].ensemble for at in members):
            return _FEWEST_SHOTS, _FEWEST_SHOTS * len(members)
        sizes = np.array([abs(self.runs[at].weight) for at in members])
        return 0, int(np.ceil(_FEWEST_SHOTS * sizes.sum() / sizes.min()))

    def _sums(self, values: Iterable[np.ndarray], outputs: slice = _ALL) -> dict[Point, np.ndarray]:
        sums: dict[Point, np.ndarray] = {}
        for run, value in zip(self.runs, values, strict=True):
            at, weighted = self._summed_at(run), run.weighted(value, outputs)
            sums[at] = sums[at] + weighted if at in sums else weighted
        return sums

    def _summed_at(self, run: Run) -> Point:
        """Without a fit, one sum serves all runs."""
        return run.point if self.fit else (None, 1)

    def _result(
        self, sums: Mapping[Point, np.ndarray], rows: int, outputs: slice = _ALL
    ) -> tuple[np.ndarray, Mapping[Point, Any]]:
        """The result, and its slope by each sum."""
        constants = self.constants[outputs]
        if not sums:
            return np.tile(constants, (rows, 1)), {}
        total, slopes = (
            self.fit(self, sums, outputs) if self.fit else (sums[None, 1], dict.fromkeys(sums, 1.0))
        )
        return total + constants if constants.any() else total, slopes

    @cached_property
    def _sharing(self) -> list[list[int]]:
        """The positions of each group of runs that share their shots."""
        groups: dict[Bases | None, list[int]] = {}
        for at, run in enumerate(self.runs):
            groups.setdefault(run.bases, []).append(at)
        return [members for members in groups.values() if len(members) > 1]


@lru_cache(maxsize=32)
def _measured_in(circuit: Runnable, bases: Bases) -> Runnable:
    """Kept, so that plans with and without a mitigation share their programs."""
    if isinstance(circuit, Compiled):
        return in_bases(circuit, bases)
    turns = [Gate((qubit,), TO_Z[pauli]) for qubit, pauli in bases if pauli != "Z"]
    read = Measurement(tuple(qubit for qubit, _ in bases), "m", (False,) * len(bases))
    return replace(circuit, ops=[*circuit.ops, *turns], measurements=(read,))
