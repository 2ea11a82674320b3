"""The models that a study's file, `qhw check` and an exported job can name."""

from qhw.adapters.adapter import Adapter
from qhw.adapters.circuit import CircuitModel
from qhw.adapters.fusion import FusionModel
from qhw.adapters.gan import GanModel, LatentGanModel
from qhw.adapters.mirror import MirrorModel
from qhw.adapters.qsvm import QsvmModel

ADAPTERS: dict[str, type[Adapter]] = {
    adapter.model_fields["model"].default: adapter
    for adapter in (GanModel, LatentGanModel, QsvmModel, FusionModel, CircuitModel, MirrorModel)
}
