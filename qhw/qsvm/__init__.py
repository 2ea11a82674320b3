"""The quantum support vector machines of Havlíček et al. (arXiv 1804.11326)."""

# What is not in __all__ is for qhw's other packages, and may change.
# ruff: noqa: F401
from qhw.qsvm.base import QuantumClassifier, load_classifier
from qhw.qsvm.classical import TunedRbfSVC
from qhw.qsvm.data import paper_data
from qhw.qsvm.density_classifier import DensityMatrixSVC
from qhw.qsvm.evaluation import cross_validate, draw_classifier, fold_scores, require_classes
from qhw.qsvm.feature_map import overlap_circuit, zz_feature_map
from qhw.qsvm.kernel import QuantumKernel, named, per_order
from qhw.qsvm.kernel_classifier import ConcentrationWarning, KernelQSVC
from qhw.qsvm.table import read_table, spelled_as
from qhw.qsvm.variational import VariationalQSVC

CLASSIFIERS: dict[str, type[QuantumClassifier]] = {
    "kernel": KernelQSVC,
    "variational": VariationalQSVC,
    "density": DensityMatrixSVC,
}

__all__ = [
    "CLASSIFIERS",
    "ConcentrationWarning",
    "DensityMatrixSVC",
    "KernelQSVC",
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
