"""The ways to simulate a program, behind one protocol and one selector."""

from qhw.engines.averaging import stacked
from qhw.engines.distributions import normalised, require_result_size
from qhw.engines.fuse import Factor, transfer_factor
from qhw.engines.overlaps import split_products, state_overlaps, states
from qhw.engines.pauli_vectors import ZStrings
from qhw.engines.protocol import USUAL_STDERR, Batch, DistributionEngine, Engine, Job, Reading
from qhw.engines.selection import ENGINES, EngineLike, candidates, choose
from qhw.engines.shots import Spread, variance_of_mean
from qhw.engines.summaries import Outcomes, Parities, Summary, from_counts

__all__ = [
    "ENGINES",
    "USUAL_STDERR",
    "Batch",
    "DistributionEngine",
    "Engine",
    "EngineLike",
    "Factor",
    "Job",
    "Outcomes",
    "Parities",
    "Reading",
    "Spread",
    "Summary",
    "ZStrings",
    "candidates",
    "choose",
    "from_counts",
    "normalised",
    "require_result_size",
    "split_products",
    "stacked",
    "state_overlaps",
    "states",
    "transfer_factor",
    "variance_of_mean",
]
