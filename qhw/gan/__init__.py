"""The hybrid GAN of Shu, Xu, Yung and Cui (arXiv 2402.01791), its rivals, data and metrics."""

from qhw.gan.circuit import generator_circuit
from qhw.gan.data import image_grid, load_images
from qhw.gan.digits import classify_digits, load_mnist
from qhw.gan.metrics import (
    class_coverage,
    confident_fraction,
    digit_frechet_distance,
    fid,
    frechet_distance,
    precision_recall,
    score_images,
)
from qhw.gan.model import QCGAN
from qhw.gan.recipe import Recipe
from qhw.gan.rivals import MODELS, make_gan

__all__ = [
    "MODELS",
    "QCGAN",
    "Recipe",
    "class_coverage",
    "classify_digits",
    "confident_fraction",
    "digit_frechet_distance",
    "fid",
    "frechet_distance",
    "generator_circuit",
    "image_grid",
    "load_images",
    "load_mnist",
    "make_gan",
    "precision_recall",
    "score_images",
]
