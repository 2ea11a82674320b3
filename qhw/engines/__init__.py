"""The ways to simulate a program, behind one protocol and one selector."""

from qhw.engines.averaging import stacked
from qhw.engines.batched import amplitudes, real_part_gradient
from qhw.engines.distributions import normalised, require_result_size
from qhw.engines.fuse import Factor, transfer_factor
from qhw.engines.needs import waiting_for
from qhw.engines.overlaps import split_products, state_overlaps, states
from qhw.engines.parts import Part, Split, choose_parts, read_parts, slopes_of_parts
from qhw.engines.pauli import readout_matrix, sums_after
from qhw.engines.pauli_vectors import ZStrings
from qhw.engines.protocol import (
    GRADIENT_SHARE,
    USUAL_STDERR,
    USUAL_TOLERANCE,
    Batch,
    DistributionEngine,
    Engine,
    Job,
    Reading,
    Slopes,
)
from qhw.engines.qsim.trajectories import Trajectories
from qhw.engines.selection import ENGINES, EngineLike, candidates, choose
from qhw.engines.shots import Spread, variance_of_mean
from qhw.engines.summaries import Outcomes, Parities, Summary, from_counts, from_shots

__all__ = [
    "ENGINES",
    "GRADIENT_SHARE",
    "USUAL_STDERR",
    "USUAL_TOLERANCE",
    "Batch",
    "DistributionEngine",
    "Engine",
    "EngineLike",
    "Factor",
    "Job",
    "Outcomes",
    "Parities",
    "Part",
    "Reading",
    "Slopes",
    "Split",
    "Spread",
    "Summary",
    "Trajectories",
    "ZStrings",
    "amplitudes",
    "candidates",
    "choose",
    "choose_parts",
    "from_counts",
    "from_shots",
    "normalised",
    "read_parts",
    "readout_matrix",
    "real_part_gradient",
    "require_result_size",
    "slopes_of_parts",
    "split_products",
    "stacked",
    "state_overlaps",
    "states",
    "sums_after",
    "transfer_factor",
    "variance_of_mean",
    "waiting_for",
]
