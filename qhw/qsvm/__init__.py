"""The quantum support vector machines of Havlíček et al. (arXiv 1804.11326)."""

from qhw.qsvm.base import load_classifier
from qhw.qsvm.classical import TunedRbfSVC
from qhw.qsvm.data import paper_data
from qhw.qsvm.density_classifier import DensityMatrixSVC
from qhw.qsvm.evaluation import cross_validate, draw_classifier
from qhw.qsvm.feature_map import overlap_circuit, zz_feature_map
from qhw.qsvm.kernel import QuantumKernel
from qhw.qsvm.kernel_classifier import ConcentrationWarning, KernelQSVC
from qhw.qsvm.table import read_table
from qhw.qsvm.variational import VariationalQSVC

CLASSIFIERS = {"kernel": KernelQSVC, "variational": VariationalQSVC, "density": DensityMatrixSVC}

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
