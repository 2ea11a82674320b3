"""The hybrid GAN of Shu, Xu, Yung and Cui (arXiv 2402.01791), its rivals, data and metrics."""

# What is not in __all__ is for qhw's other packages, and may change.
# ruff: noqa: F401
from qhw.gan.circuit import generator_circuit
from qhw.gan.data import files_of, image_grid, load_images, unit_images
from qhw.gan.digits import classify_digits, load_mnist
from qhw.gan.held_out import DIGIT_SETS, images_to_judge_by, split_images, split_off_validation
from qhw.gan.latent import LatentQCGAN
from qhw.gan.metrics import (
    class_coverage,
    closeness,
    confident_fraction,
    digit_frechet_distance,
    features_for,
    features_of,
    fid,
    frechet_distance,
    precision_recall,
    resampled_distances,
    score_images,
)
from qhw.gan.model import QCGAN, RESCALE
from qhw.gan.recipe import LatentRecipe, Recipe
from qhw.gan.rivals import LATENT_MODELS, MODELS, make_gan
from qhw.gan.run_folder import RunFolder, model_files

__all__ = [
    "LATENT_MODELS",
    "MODELS",
    "QCGAN",
    "LatentQCGAN",
    "LatentRecipe",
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
