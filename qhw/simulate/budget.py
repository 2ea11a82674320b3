"""Where a compiled circuit's deviation from its ideal result comes from."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from qhw.circuit.angles import Params, bind
from qhw.circuit.native import physical_qubits
from qhw.compiler import Compiled
from qhw.core import display
from qhw.core.errors import InputError, LimitError
from qhw.core.progress import ticking
from qhw.device import Device
from qhw.engines import waiting_for
from qhw.noise import SOURCES, Noise, noise_or_default
from qhw.simulate.api import checked_tolerance
from qhw.simulate.effects import Site, Term, effects_of, runs_for_effects
from qhw.simulate.misreadings import misreadings_by_source
from qhw.simulate.observables import Observable, terms_of
from qhw.simulate.simulation import Simulation, Work, simulation_of

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class ErrorBudget:
    """
    Attributes:
        quantity: What `deviation` measures.
        deviation: How far the noisy result is from the ideal one.
        terms: For each source of error at each qubit or coupler (by the device's ids), by how much
            the deviation would fall without it while all other errors stay. A term is negative
            where an error happens to offset others.
        method: "adjoint" or "switching off".
        truncation: How far Pauli propagation may have left the deviation off; 0 if it is exact.
    """

    device: Device
    quantity: str
    deviation: float
    terms: dict[Term, float]
    method: str
    truncation: float = 0.0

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
        lines = [f"  {name:<10} {value:8.4f}" for name, value in self._parts.items()]
        return "\n".join([self._headline, *lines])

    def __repr__(self) -> str:
        return f"<ErrorBudget: {self._headline}>"

    def _repr_html_(self) -> str:
        from matplotlib.figure import Figure

        figure = Figure(figsize=(7, 4.5), layout="constrained")
        self.draw(figure.subplots())
        parts = sorted(self._parts.items(), key=lambda part: (part[0] == "remainder", -part[1]))
        rows = [
            (name, f"{value:z.4f}", f"{value / self.deviation:z.0%}" if self.deviation else "–")
            for name, value in parts
            if value
        ]
        return display.view(
            display.title(self._headline.replace(self.quantity, self.quantity.capitalize(), 1)),
            display.table(["source", "deviation", "share"], rows),
            display.picture(figure, "Where on the chip the error comes from"),
        )

    @property
    def _headline(self) -> str:
        return f"{self.quantity} on {self.device.name}: {self.deviation:.4f}"

    @property
    def _parts(self) -> dict[str, float]:
        return self.by_source | {"remainder": self.remainder}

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
    tolerance: float | None = None,
) -> ErrorBudget:
    """Splits the deviation from the ideal result by source of error, qubit and coupler.

    The deviation is the total variation distance of the probabilities or, given observables, the
    mean absolute error of their expectations; for a batch, its mean. Both are linear in the result
    once the sign of each error is fixed, so one adjoint sweep gives the effect of removing every
    single noise step. Beyond nine qubits, observables get that sweep from Pauli propagation, unless
    a run with each term switched off is quick; probabilities always take those runs.

    Args:
        tolerance: As in `qhw.expectations`, for the noisy result and the ideal one.
    """
    if not isinstance(compiled, Compiled):
        raise InputError("error_budget takes the result of qhw.compile(circuit, device).")
    terms = None if observables is None else terms_of(observables, compiled.qubits)[0]
    noisy, ideal = (simulation_of(compiled, terms, n) for n in (noise_or_default(noise), Noise(0)))
    values, _ = bind(compiled.symbols, params)
    tolerance = checked_tolerance(tolerance, terms)
    work = _work(noisy, values, tolerance)
    jobs = [part for parts in work for part in parts]
    runs = max((runs_for_effects(job) for _, job, _ in jobs), default=1)
    waiting = waiting_for("making an error budget", jobs, runs=runs)
    result = noisy.estimate(work, len(values))
    target = ideal.estimate(_work(ideal, values, tolerance), len(values))
    errors, truncation = result.value - target.value, np.mean(result.truncation + target.truncation)
    upstream = np.sign(errors) / (2 * len(values) if terms is None else errors.size)
    ids = {name: id_ for id_, name in physical_qubits(compiled.device).items()}
    found: dict[Term, float] = defaultdict(float)
    method = "adjoint"
    with waiting:
        for parts, back in zip(ticking(work), noisy.plan.upstreams(upstream), strict=True):
            for engine, job, batch in ticking(parts):
                allowed = batch.most_truncation if engine.truncates else None
                effects, by_adjoint = effects_of(job, batch.angles, back, allowed)
                method = method if by_adjoint else "switching off"
                program = job.program
                read = {w: compiled.device.qubit[ids[program.wires[w]]] for w in program.measured}
                own = misreadings_by_source(engine, job, batch, back, noise_or_default(noise), read)
                if own:
                    compiled.require_static("A budget with your own source of misreading")
                    effects = {term: e for term, e in effects.items() if term[0] != "readout"}
                for (source, wires), effect in [*effects.items(), *own.items()]:
                    found[source, tuple(sorted(ids[job.program.sites[w]] for w in wires))] += effect
    quantity = "total variation distance" if terms is None else "mean absolute error"
    deviation = float((upstream * errors).sum())
    return ErrorBudget(compiled.device, quantity, deviation, dict(found), method, float(truncation))


def _work(simulation: Simulation, values: np.ndarray, tolerance: float | None) -> Work:
    work = simulation.work(values, simulation.steady_engines(), tolerance=tolerance)
    for engine, job, batch in (part for parts in work for part in parts):
        if not (engine.is_exact(batch) or engine.truncates):
            raise LimitError(
                f"A budget of probabilities needs exact noise, and they depend on "
                f"{len(job.program.wires)} qubits; 13 always fit. Give observables instead."
            )
    return work
