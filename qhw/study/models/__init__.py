"""The models that a study's file can name."""

from qhw.study.interface import Model
from qhw.study.models.circuit import CircuitModel
from qhw.study.models.fusion import FusionModel
from qhw.study.models.gan import GanModel
from qhw.study.models.mirror import MirrorModel
from qhw.study.models.qsvm import QsvmModel

__all__ = ["MODELS", "CircuitModel", "FusionModel", "GanModel", "QsvmModel"]

MODELS: dict[str, type[Model]] = {
    "gan": GanModel,
    "qsvm": QsvmModel,
    "fusion": FusionModel,
    "circuit": CircuitModel,
    "mirror": MirrorModel,
}
