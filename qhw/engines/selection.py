"""The engines by name, and the one place that chooses among them."""

from collections.abc import Hashable, Sequence

from qhw.core.errors import unknown
from qhw.engines.averaging import averaging, stacked
from qhw.engines.batched import BatchedStateVector
from qhw.engines.mps import MatrixProductState
from qhw.engines.pauli import PauliPropagation
from qhw.engines.protocol import Batch, Engine, Job
from qhw.engines.qsim.density import DensityMatrix
from qhw.engines.qsim.state_vector import StateVector
from qhw.engines.qsim.trajectories import Trajectories
from qhw.engines.stabilizer import Stabilizer
from qhw.engines.transfer import PauliTransfer

STATE_VECTOR, BATCHED = StateVector(), BatchedStateVector()
DENSITY, TRAJECTORIES, TRANSFER = DensityMatrix(), Trajectories(), PauliTransfer()
PAULI, MPS, STABILIZER = PauliPropagation(), MatrixProductState(), Stabilizer()

ENGINES: dict[str, Engine] = {
    engine.name: engine
    for engine in (STATE_VECTOR, BATCHED, DENSITY, TRAJECTORIES, TRANSFER, PAULI, MPS, STABILIZER)
}
"""By name. One that is added here can be named anywhere, and competes by its cost."""

EngineLike = str | Engine | Sequence[Engine] | None


def candidates(engine: EngineLike) -> tuple[Engine, ...]:
    """Those that `engine=` allows: for None all, and for "qsim" all of qsim's."""
    if engine is None:
        return tuple(ENGINES.values())
    if engine == "qsim":
        return STATE_VECTOR, DENSITY, TRAJECTORIES
    if isinstance(engine, str) and engine in ENGINES:
        return (ENGINES[engine],)
    listed = tuple(engine) if isinstance(engine, list | tuple) else (engine,)
    if not listed or not all(isinstance(one, Engine) for one in listed):
        raise unknown("engine", engine, [*ENGINES, "qsim"])
    return tuple(one for one in listed if isinstance(one, Engine))


def choose(job: Job, batch: Batch, among: tuple[Engine, ...]) -> Engine:
    """The cheapest exact engine that is meant for the job; failing that, the next best."""
    return job.derived(
        (among, case_of(batch)), lambda: averaging(_cheapest(job, stacked(job, batch), among), job)
    )


def case_of(batch: Batch) -> Hashable:
    """What a choice depends on."""
    return len(batch.angles), batch.shots, batch.gradient, batch.varying, batch.trained


def cost_of(engine: Engine, job: Job, batch: Batch) -> float:
    return (engine.gradient_cost if batch.gradient else engine.cost)(job, batch)


def _cheapest(job: Job, batch: Batch, among: tuple[Engine, ...]) -> Engine:
    meant = [engine for engine in among if engine.is_meant_for(job, batch)]
    exact = [engine for engine in meant if engine.is_exact(batch)]
    for group in (exact, meant, among):
        able = [engine for engine in group if engine.supports(job, batch)]
        if able:
            return min(able, key=lambda one: cost_of(one, job, batch)) if len(able) > 1 else able[0]
    refusal = max(meant or among, key=lambda engine: engine.most_qubits).refusal(job, batch)
    assert refusal is not None
    raise refusal
