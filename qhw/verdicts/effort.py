"""About how long a simulation takes. It is worked out, not timed, so one seed gives one result."""

from collections.abc import Container, Hashable, Sequence
from typing import NamedTuple

from qhw.compiler import Compiled
from qhw.engines import DistributionEngine
from qhw.noise import Noise, program_of
from qhw.simulate import Request
from qhw.verdicts.repeats import MOST_DRAWN_VALUES, groups_left_out, prepared, work_of

# Measured on circuits of 4 to 10 qubits. The engines' own costs leave out fusing and copying.
_OVER_AN_ENGINE_S_COST = 3
_SECONDS_A_STEP, _SECONDS_A_CIRCUIT, _SECONDS_A_DRAWN_VALUE = 3e-5, 2e-3, 6e-8
_SECONDS_TO_PLACE, _SECONDS_TO_ROUTE_A_GATE = 0.3, 0.008
_USUAL_RUNS = 200


class Effort(NamedTuple):
    """In seconds.

    Attributes:
        once: For each circuit's distribution, which is not worked out twice.
        always: For all else.
    """

    once: dict[Hashable, float]
    always: float

    @property
    def seconds(self) -> float:
        return self.always + sum(self.once.values())

    def beyond(self, simulated: Container[Hashable]) -> float:
        """The seconds, if these circuits' distributions are known."""
        return self.always + sum(each for key, each in self.once.items() if key not in simulated)


def seconds_to_compile(like: Compiled) -> float:
    return _SECONDS_TO_PLACE + _SECONDS_TO_ROUTE_A_GATE * like.two_qubit_count


def runs_for_scales(request: Request, scales: Sequence[float]) -> float:
    """How many calibrated runs those at these scales are worth. Larger phases take more draws."""
    assert isinstance(request.target, Compiled)
    if program_of(request.target).draws is None:
        return len(scales)
    scaled = sum(effort_of(request, Noise(scale)).seconds for scale in scales)
    return scaled / effort_of(request).seconds


def effort_of(request: Request, noise: Noise | None = None) -> Effort:
    simulation, values = prepared(request, noise)
    once, always, drawn = dict[Hashable, float](), 0.0, 0
    for run, parts in zip(simulation.plan.runs, work_of(simulation, values, request), strict=True):
        for engine, job, batch in parts:
            always += _SECONDS_A_CIRCUIT + _SECONDS_A_STEP * len(job.program.steps)
            seconds = _OVER_AN_ENGINE_S_COST * engine.cost(job, batch)
            if isinstance(engine, DistributionEngine):
                once[hash((run.compiled.ops, run.compiled.measured))] = seconds / (
                    1 + groups_left_out(job)
                )
                drawn += _USUAL_RUNS * len(values) * 2 ** len(job.program.readout)
            else:
                always += seconds
    return Effort(once, always + _SECONDS_A_DRAWN_VALUE * min(drawn, MOST_DRAWN_VALUES))
