"""Image fusion by a pulse-coupled network, after Wang and Xu (doi 10.12178/1001-0548.2022101)."""

# What is not in __all__ is for qhw's other packages, and may change.
# ruff: noqa: F401
from qhw.core.pictures import read_picture, write_picture
from qhw.fusion.addressing import CyclicShift, Load, Neighbourhood
from qhw.fusion.arithmetic import Adder, Comparator, Convolution, Initialise, Multiplier
from qhw.fusion.colour import blended, decided
from qhw.fusion.dpcnn import PaperRule
from qhw.fusion.images import (
    brain_pair,
    checked_images,
    eight_bit_grey,
    focus_pair,
    focus_truth,
    unrounded_grey,
)
from qhw.fusion.metrics import (
    edge_gain,
    highlights,
    mutual_information,
    qabf,
    quantum_mutual_information,
    rmse,
    score_fusion,
    ssim,
    vifb_scores,
)
from qhw.fusion.multiband import activities
from qhw.fusion.network import USUAL_SHOTS, Fusion, circuit_of, compiled_neuron, fuse
from qhw.fusion.neuron import INPUTS
from qhw.fusion.reference import classical_dpcnn
from qhw.fusion.resources import resources
from qhw.fusion.select import LAYERS, glows, iterate, patterns_of, stimuli

__all__ = [
    "Adder",
    "Comparator",
    "Convolution",
    "CyclicShift",
    "Fusion",
    "Initialise",
    "Load",
    "Multiplier",
    "Neighbourhood",
    "PaperRule",
    "brain_pair",
    "circuit_of",
    "classical_dpcnn",
    "edge_gain",
    "eight_bit_grey",
    "focus_pair",
    "focus_truth",
    "fuse",
    "highlights",
    "mutual_information",
    "qabf",
    "quantum_mutual_information",
    "read_picture",
    "resources",
    "rmse",
    "score_fusion",
    "ssim",
    "vifb_scores",
    "write_picture",
]
