"""All that a chip must run for one result, as one value."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from qhw.circuit.parameters import Params, by_name
from qhw.core.estimate import Estimate
from qhw.core.seeds import Seed
from qhw.noise import Noise, Target, runnable
from qhw.simulate.api import checked_tolerance, expectations, probabilities
from qhw.simulate.mitigation import MitigationLike, mitigated, mitigations_of
from qhw.simulate.observables import Observable, Terms, terms_of
from qhw.simulate.plan import Plan


class Request(NamedTuple):
    """A model hands this to the simulator, to the bill and to the export for hardware alike.

    Attributes:
        observables: None asks for all probabilities.
    """

    target: Target
    observables: Sequence[Observable] | None = None
    params: Params | None = None
    shots: int | None = None
    mitigation: MitigationLike = None

    def simulate(
        self,
        noise: Noise | None = None,
        engine: str | None = None,
        seed: Seed = None,
        tolerance: float | None = None,
    ) -> Estimate:
        options: dict[str, Any] = {"shots": self.shots, "mitigation": self.mitigation}
        options |= {"noise": noise, "engine": engine, "seed": seed}
        if self.observables is None:
            checked_tolerance(tolerance, None)
            return probabilities(self.target, self.params, **options)
        return expectations(
            self.target, self.observables, self.params, tolerance=tolerance, **options
        )

    def few_exact(self, rows: int) -> "Request":
        """About that many of the batch's rows, evenly spread, without shots or mitigation."""
        params = {
            name: value[:: -(-len(value) // rows)] if getattr(value, "ndim", 0) else value
            for name, value in by_name(runnable(self.target).symbols, self.params).items()
        }
        return Request(self.target, self.observables, params)

    def terms(self) -> Terms | None:
        if self.observables is None:
            return None
        return terms_of(self.observables, runnable(self.target).qubits)[0]

    def plan(self) -> Plan:
        """The circuits that run for each row, and how their results combine."""
        circuit = runnable(self.target)
        return mitigated(Plan.of(circuit, self.terms()), mitigations_of(self.mitigation, circuit))
