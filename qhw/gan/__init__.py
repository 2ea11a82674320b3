"""The hybrid GAN of Shu, Xu, Yung and Cui (arXiv 2402.01791)."""

from qhw.gan.circuit import generator_circuit
from qhw.gan.digits import classify_digits, load_mnist
from qhw.gan.metrics import confident_fraction, digit_frechet_distance, frechet_distance
from qhw.gan.model import QCGAN

__all__ = [
    "QCGAN",
    "classify_digits",
    "confident_fraction",
    "digit_frechet_distance",
    "frechet_distance",
    "generator_circuit",
    "load_mnist",
]
