"""The time and memory that jobs will take, worked out before any of them runs."""

import math
from collections.abc import Iterable

from qhw.core.progress import Waiting, require_within_limits
from qhw.engines.protocol import Batch, DistributionEngine, Engine, Job
from qhw.engines.selection import case_of

_KEPT_BELOW = 0.01  # seconds; beside a longer job, asking its engine again costs nothing


def waiting_for(
    what: str, parts: Iterable[tuple[Engine, Job, Batch]], *, gradient: bool = False, runs: int = 1
) -> Waiting:
    """Refuses these jobs if they are past the limits. If not, they should run in this context.

    Args:
        runs: How often each will run.
    """
    seconds = memory = 0.0
    counts: dict[str, int] = {}
    for engine, job, batch in parts:
        its_seconds, its_memory = _needs(engine, job, batch, gradient)
        seconds, memory = seconds + runs * its_seconds, max(memory, its_memory)
        counts["rows"] = len(batch.angles)
        if batch.shots and engine.samples and not isinstance(engine, DistributionEngine):
            counts["shots"] = batch.shots
    require_within_limits(seconds, memory, counts)
    return Waiting(what, seconds)


def _needs(engine: Engine, job: Job, batch: Batch, gradient: bool) -> tuple[float, float]:
    """In seconds and in bytes."""

    def asked() -> tuple[float, float]:
        seconds = engine.least_cost(job, batch)
        # An engine that was named may have no cost to compete with.
        if gradient and 0 < (usual := engine.cost(job, batch)) < math.inf:
            seconds *= engine.gradient_cost(job, batch) / usual
        return seconds, engine.memory(job, batch)

    case = engine.name, case_of(batch), batch.stderr, batch.tolerance, gradient
    kept = job.derived(case, asked)
    return kept if kept[0] < _KEPT_BELOW else asked()
