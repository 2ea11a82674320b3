"""Where a compiled circuit's deviation from its ideal result comes from."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from qhw.compiler import Compiled
from qhw.compiler.native import physical_qubits
from qhw.core.angles import Params, bind
from qhw.core.errors import InputError, LimitError
from qhw.device import Device
from qhw.noise import SOURCES, Noise, Program
from qhw.noise.program import Turn
from qhw.noise.settings import noise_or_default
from qhw.simulate import engines
from qhw.simulate.fuse import Factor, transfer_factor
from qhw.simulate.jobs import Job, job_of
from qhw.simulate.measure import Options, Parities, Probabilities, Summary, read
from qhw.simulate.mitigation import Mitigation
from qhw.simulate.observables import Observable, terms_of
from qhw.simulate.transfer import Transfer

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

Site = tuple[int, ...]
Term = tuple[str, Site]

_MOST_ADJOINT_QUBITS = 9


@dataclass(frozen=True, eq=False)
class ErrorBudget:
    """
    Attributes:
        quantity: What `deviation` measures.
        deviation: How far the noisy result is from the ideal one.
        terms: For each source of error at each qubit or coupler (by the device's ids), by how much
            the deviation would fall without it while all other errors stay. A term is negative
            where an error happens to offset others.
        method: "adjoint" or "switching off".
    """

    device: Device
    quantity: str
    deviation: float
    terms: dict[Term, float]
    method: str

    @property
    def remainder(self) -> float:
        """What the terms do not add up to, because errors overlap. It is of second order."""
        return self.deviation - sum(self.terms.values())

    @property
    def by_source(self) -> dict[str, float]:
        return dict.fromkeys(SOURCES, 0.0) | self._summed(lambda source, _: source)

    @property
    def by_qubit(self) -> dict[int, float]:
        sums = self._summed(lambda _, site: site)
        return {site[0]: value for site, value in sums.items() if len(site) == 1}

    @property
    def by_coupler(self) -> dict[Site, float]:
        return {s: value for s, value in self._summed(lambda _, site: site).items() if len(s) == 2}

    def table(self) -> "pd.DataFrame":
        """One row a term, the largest first, and a last row for the remainder."""
        import pandas as pd

        rows = [
            (source, "-".join(map(self.device.label, site)), value)
            for (source, site), value in sorted(self.terms.items(), key=lambda term: -term[1])
        ]
        rows.append(("remainder", "", self.remainder))
        table = pd.DataFrame(rows, columns=["source", "qubits", "deviation"])
        return table.assign(share=table["deviation"] / (self.deviation or np.nan))

    def draw(self, axes: "Axes | None" = None) -> "Axes":
        """The terms on the chip's map."""
        from qhw.device.chart import draw_chip

        return draw_chip(
            self.device, self.by_qubit, self.by_coupler, self.quantity, axes, zoom=True
        )

    def __str__(self) -> str:
        lines = [f"{self.quantity} on {self.device.name}: {self.deviation:.4f}"]
        parts = self.by_source | {"remainder": self.remainder}
        return "\n".join(lines + [f"  {name:<10} {value:8.4f}" for name, value in parts.items()])

    def _summed(self, key: Callable[[str, Site], Hashable]) -> dict[Any, float]:
        sums: dict[Any, float] = defaultdict(float)
        for term, value in self.terms.items():
            sums[key(*term)] += value
        return dict(sums)


def error_budget(
    compiled: Compiled,
    observables: Observable | Iterable[Observable] | None = None,
    params: Params | None = None,
    *,
    noise: Noise | None = None,
) -> ErrorBudget:
    """Splits the deviation from the ideal result by source of error, qubit and coupler.

    The deviation is the total variation distance of the probabilities or, given observables, the
    mean absolute error of their expectations; for a batch, its mean. Both are linear in the result
    once the sign of each error is fixed, so one adjoint sweep gives the effect of removing every
    single noise step. Beyond nine qubits, each term takes a run with it switched off.
    """
    if not isinstance(compiled, Compiled):
        raise InputError("error_budget takes the result of qhw.compile(circuit, device).")
    terms = None if observables is None else terms_of(observables, compiled.qubits)[0]
    noisy, ideal = (
        job_of(compiled, terms, setting, Mitigation(), None)
        for setting in (noise_or_default(noise), Noise(0))
    )
    values, _ = bind(noisy.symbols, params)
    errors = _value(noisy, values) - _value(ideal, values)
    upstream = np.sign(errors) / (2 * len(values) if terms is None else errors.size)
    ids = {name: id_ for id_, name in physical_qubits(compiled.device).items()}
    found: dict[Term, float] = defaultdict(float)
    method = "adjoint"
    for summary, *_ in noisy.runs:
        angles = summary.program.angles(values)
        try:
            effects = _by_adjoint(summary, angles, upstream)
        except LimitError:
            method, effects = "switching off", _by_switching_off(summary, angles, upstream)
        for (source, wires), effect in (effects | _of_readout(summary, angles, upstream)).items():
            found[source, tuple(sorted(ids[summary.program.wires[w]] for w in wires))] += effect
    quantity = "total variation distance" if terms is None else "mean absolute error"
    return ErrorBudget(
        compiled.device, quantity, float((upstream * errors).sum()), dict(found), method
    )


def _value(job: Job, values: np.ndarray) -> np.ndarray:
    parts = (_exact(run.summary, run.summary.program.angles(values)) for run in job.runs)
    return sum(parts, np.tile(job.constants, (len(values), 1)))


def _exact(summary: Summary, angles: np.ndarray) -> np.ndarray:
    if engines.choose(summary.program, len(angles), None) is engines.TRAJECTORIES:
        raise LimitError(
            f"An error budget needs exact noise, and the result depends on "
            f"{len(summary.program.wires)} qubits; 13 always fit. Give observables on a few qubits."
        )
    return read(summary, angles, Options(None, None, 1.0, lambda: np.random.default_rng(0))).value


def _by_adjoint(summary: Summary, angles: np.ndarray, upstream: np.ndarray) -> dict[Term, float]:
    """A noise step M becomes M + (M − 1) sin t, whose gradient at t = 0 is what it changes."""
    program = summary.program
    if len(program.wires) > _MOST_ADJOINT_QUBITS:
        raise LimitError("too wide")
    columns: dict[Term, int] = {}
    factors = []
    for op, source, site, _ in program.steps:
        factor = transfer_factor(op)
        if source is not None:
            column = columns.setdefault((source, site), angles.shape[1] + len(columns))
            if isinstance(op, Turn):  # to first order, removing it turns back by its whole angle
                factors.append(factor)
                continue
            change = factor.matrix - np.eye(len(factor.matrix))
            factor = Factor(op.qubits, np.array([factor.matrix, 0 * change, change]), column)
        factors.append(factor)
    angles = np.pad(angles, ((0, 0), (0, len(columns))))
    varying = frozenset(range(angles.shape[1]))
    engine = Transfer(
        len(program.wires), factors, program.measured, *summary.as_z_strings(), varying
    )
    gradient = engine.gradient(angles, upstream)
    effects = {term: float(gradient[:, column].sum()) for term, column in columns.items()}
    for op, source, site, _ in program.steps:
        if source is not None and isinstance(op, Turn):
            effects[source, site] += float(gradient[:, op.column] @ angles[:, op.column])
    return effects


def _by_switching_off(
    summary: Summary, angles: np.ndarray, upstream: np.ndarray
) -> dict[Term, float]:
    program, whole = summary.program, _exact(summary, angles)
    effects = {}
    for term in dict.fromkeys((s.source, s.site) for s in program.steps if s.source is not None):
        steps = tuple(step for step in program.steps if (step.source, step.site) != term)
        without = _exact(_with(summary, replace(program, steps=steps)), angles)
        effects[term] = float((upstream * (whole - without)).sum())
    return effects


def _of_readout(summary: Summary, angles: np.ndarray, upstream: np.ndarray) -> dict[Term, float]:
    """Readout comes after the state, so one simulation serves every qubit."""
    program = summary.program
    distributions = engines.choose(program, len(angles), None).distributions
    assert distributions is not None
    true = np.concatenate(list(distributions(program, angles)))
    effects: dict[Term, float] = {}
    for bit in program.readout:
        if bit.zero_to_one or bit.one_to_zero:
            clean = tuple(b.without_error() if b is bit else b for b in program.readout)
            change = summary.exact(true) - _with(summary, replace(program, readout=clean)).exact(
                true
            )
            effects["readout", (bit.wire,)] = float((upstream * change).sum())
    return effects


def _with(summary: Summary, program: Program) -> Summary:
    if isinstance(summary, Probabilities):
        return Probabilities(program, corrected=False)
    return Parities(program, summary.strings, summary.weights, corrected=False)
