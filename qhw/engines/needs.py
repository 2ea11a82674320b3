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
    likely = least = memory = 0.0
    counts: dict[str, int] = {}
    for engine, job, batch in parts:
        seconds, fewest, needed = _needs(engine, job, batch, gradient)
        likely, least, memory = likely + seconds, least + fewest, max(memory, needed)
        counts["rows"] = len(batch.angles)
        if batch.shots and engine.samples and not isinstance(engine, DistributionEngine):
            counts["shots"] = batch.shots
    require_within_limits(runs * least, memory, counts)
    return Waiting(what, runs * likely)


def _needs(engine: Engine, job: Job, batch: Batch, gradient: bool) -> tuple[float, float, float]:
    """The seconds that are likely, the fewest, and the bytes."""

    def asked() -> tuple[float, float, float]:
        least, likely = engine.least_cost(job, batch), engine.cost(job, batch)
        if not 0 < likely < math.inf:  # an engine that would not have competed was named
            return least, least, engine.memory(job, batch)
        runs = engine.gradient_cost(job, batch) / likely if gradient else 1
        return runs * likely, runs * least, engine.memory(job, batch)

    kept = job.derived(
        (engine.name, case_of(batch), batch.stderr, batch.tolerance, gradient), asked
    )
    return kept if kept[0] < _KEPT_BELOW else asked()
