"""Decoupling and twirling, which change the circuits and leave the sum over them alone."""

from dataclasses import dataclass, replace
from itertools import count

from qhw.compiler import decoupled, sequence_named, twirled
from qhw.simulate.mitigation.assumed import require_instances
from qhw.simulate.plan import Plan, Run


@dataclass(frozen=True)
class Decoupling:
    """Echoes away detuning and ZZ, in the gaps where the assumed calibration says that it pays.

    Attributes:
        sequence: "XX", or "XY4", whose four pulses also cancel their own over-rotation.
    """

    sequence: str = "XX"

    def __post_init__(self) -> None:
        object.__setattr__(self, "sequence", sequence_named(self.sequence))

    def __call__(self, plan: Plan) -> Plan:
        def filled(run: Run) -> list[Run]:
            return [replace(run, circuit=decoupled(run.compiled, self.sequence, read_next=True))]

        return plan.replacing(filled)


@dataclass(frozen=True)
class Twirling:
    """Shares the shots among instances with random Paulis around each two-qubit gate.

    Attributes:
        instances: Of each circuit. One that is already drawn at random is twirled once.
    """

    instances: int = 16
    seed: int = 0

    def __post_init__(self) -> None:
        require_instances(self, fewest=2)

    def __call__(self, plan: Plan) -> Plan:
        numbers = count()

        def drawn(run: Run) -> list[Run]:
            if not run.compiled.two_qubit_count:
                return [run]
            copies = 1 if run.ensemble else self.instances
            share = replace(run, weight=run.weight / copies, ensemble=run.ensemble or "twirl")
            return [
                replace(share, circuit=twirled(run.compiled, (self.seed, next(numbers))))
                for _ in range(copies)
            ]

        return plan.replacing(drawn)
