"""The models that a study can name."""

from qhw.study.interface import Model
from qhw.study.models.fusion import FusionModel
from qhw.study.models.gan import GanModel
from qhw.study.models.qsvm import QsvmModel

MODELS: dict[str, type[Model]] = {"gan": GanModel, "qsvm": QsvmModel, "fusion": FusionModel}
