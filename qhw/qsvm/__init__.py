"""The quantum support vector machines of Havlíček et al. (arXiv 1804.11326) and Huang et al."""

# What is not in __all__ is for qhw's other packages, and may change.
# ruff: noqa: F401
from qhw.qsvm.base import QuantumClassifier, load_classifier
from qhw.qsvm.classical import TunedRbfSVC
from qhw.qsvm.data import paper_data
from qhw.qsvm.density_classifier import DensityMatrixSVC
from qhw.qsvm.evaluation import (
    LOG_LOSS,
    cross_validate,
    draw_classifier,
    fold_scores,
    is_flat,
    require_classes,
    scores_of,
)
from qhw.qsvm.feature_map import overlap_circuit, zz_feature_map
from qhw.qsvm.kernel import QuantumKernel, named, per_order
from qhw.qsvm.kernel_classifier import ConcentrationWarning, KernelQSVC
from qhw.qsvm.metrics import METRICS, Answers, log_losses, metric_named
from qhw.qsvm.preparation import Preparation
from qhw.qsvm.projected import ProjectedKernel
from qhw.qsvm.projected_classifier import ProjectedQSVC
from qhw.qsvm.table import read_for, read_table, read_weighted, spelled_as
from qhw.qsvm.variational import VariationalQSVC

CLASSIFIERS: dict[str, type[QuantumClassifier]] = {
    "kernel": KernelQSVC,
    "variational": VariationalQSVC,
    "density": DensityMatrixSVC,
    "projected": ProjectedQSVC,
}

__all__ = [
    "CLASSIFIERS",
    "ConcentrationWarning",
    "DensityMatrixSVC",
    "KernelQSVC",
    "ProjectedKernel",
    "ProjectedQSVC",
    "QuantumKernel",
    "TunedRbfSVC",
    "VariationalQSVC",
    "cross_validate",
    "draw_classifier",
    "load_classifier",
    "overlap_circuit",
    "paper_data",
    "read_table",
    "zz_feature_map",
]
