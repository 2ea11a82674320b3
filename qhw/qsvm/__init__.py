"""The quantum support vector machine of Havlíček et al. (arXiv 1804.11326)."""

from qhw.qsvm.classical import tuned_rbf_svm
from qhw.qsvm.data import paper_data
from qhw.qsvm.feature_map import zz_feature_map
from qhw.qsvm.kernel import QuantumKernel, overlap_circuit
from qhw.qsvm.kernel_classifier import KernelQSVC

__all__ = [
    "KernelQSVC",
    "QuantumKernel",
    "overlap_circuit",
    "paper_data",
    "tuned_rbf_svm",
    "zz_feature_map",
]
