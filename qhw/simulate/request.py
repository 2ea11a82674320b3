"""All that a chip must run for one result, as one value."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from qhw.compiler.variants import Bases
from qhw.core.angles import Params
from qhw.core.estimate import Estimate
from qhw.noise import Noise, Target
from qhw.noise.settings import CALIBRATED
from qhw.noise.targets import fixed, logical_qubits
from qhw.simulate.api import Seed, expectations, probabilities
from qhw.simulate.jobs import Job, job_of
from qhw.simulate.mitigation import Mitigation
from qhw.simulate.observables import Observable, Terms, settings_of, terms_of


class Request(NamedTuple):
    """A model hands this to the simulator, to the bill and to the export for hardware alike.

    Attributes:
        observables: None asks for all probabilities.
    """

    target: Target
    observables: Sequence[Observable] | None = None
    params: Params | None = None
    shots: int | None = None
    mitigation: str | None = None

    def simulate(
        self, noise: Noise | None = None, engine: str | None = None, seed: Seed = None
    ) -> Estimate:
        options: dict[str, Any] = {"shots": self.shots, "mitigation": self.mitigation}
        options |= {"noise": noise, "engine": engine, "seed": seed}
        if self.observables is None:
            return probabilities(self.target, self.params, **options)
        return expectations(self.target, self.observables, self.params, **options)

    def few_exact(self, rows: int) -> "Request":
        """About that many of the batch's rows, evenly spread, without shots or mitigation."""
        params = {
            name: value[:: -(-len(value) // rows)] if getattr(value, "ndim", 0) else value
            for name, value in (self.params or {}).items()
        }
        return Request(self.target, self.observables, params)

    def terms(self) -> Terms | None:
        return (
            None
            if self.observables is None
            else terms_of(self.observables, logical_qubits(self.target))[0]
        )

    def job(self) -> Job:
        methods = Mitigation.parse(self.mitigation, self.target)
        return job_of(fixed(self.target), self.terms(), CALIBRATED, methods, self.shots)

    def circuits(self) -> list[tuple[int, Bases | None, int]]:
        """The fold factor, bases and shots of each circuit that runs for a row, in the job's order."""
        terms, runs = self.terms(), Mitigation.parse(self.mitigation, self.target).runs(self.shots)
        settings = [None] if terms is None else [setting.bases for setting in settings_of(terms)[0]]
        return [(fold, bases, shots or 0) for bases in settings for fold, _, shots in runs]
