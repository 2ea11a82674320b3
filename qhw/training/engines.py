"""The engines of the Keras layer: TensorFlow Quantum's where it exists, and qhw's own elsewhere."""

from dataclasses import dataclass

from qhw.core.errors import PlatformError, unknown
from qhw.engines import ENGINES, Batch, Engine, EngineLike, Job, Reading, Trajectories
from qhw.training import why_no_tfq
from qhw.training.engine_names import TFQ_ADJOINT, TFQ_ENGINES, USUAL_TRAJECTORIES


@dataclass(frozen=True)
class _CountedTrajectories(Trajectories):
    """qsim's, which stop at the standard error that so many give for values that scatter by 1."""

    trajectories: int

    def expectations(self, job: Job, batch: Batch) -> Reading:
        return super().expectations(job, batch._replace(stderr=self.trajectories**-0.5))


def layer_engines(name: str | None, trajectories: int, *, own: bool = False) -> EngineLike:
    """The engine of that name or, for None, those among which a layer chooses.

    Args:
        own: Choose only among qhw's.
    """
    if name is not None and name not in (*ENGINES, *TFQ_ENGINES):
        raise unknown("training engine", name, [*ENGINES, *TFQ_ENGINES])
    if name in ENGINES:
        named_trajectories = name == Trajectories.name and trajectories != USUAL_TRAJECTORIES
        return _CountedTrajectories(trajectories) if named_trajectories else ENGINES[name]
    if name is not None and (missing := why_no_tfq()):
        raise PlatformError(missing)
    if name is None and (own or why_no_tfq()):
        ideal = [ENGINES["batched-state-vector"], ENGINES["qsim-state-vector"]]
        sampling: list[Engine] = [_CountedTrajectories(trajectories)]
    else:
        from qhw.training.tfq_engines import engine_named

        ideal, sampling = ([engine_named(each, trajectories)] for each in TFQ_ENGINES)
    if name is not None:
        return ideal if name == TFQ_ADJOINT else sampling
    # One who has set the number of trajectories wants them.
    first = [ENGINES["pauli-propagation"]] * (trajectories == USUAL_TRAJECTORIES)
    return [*ideal, ENGINES["transfer"], *first, *sampling]
