"""The ways to simulate a program, behind one protocol and one selector."""

from qhw.engines.protocol import Batch, DistributionEngine, Engine, Job, Reading
from qhw.engines.selection import ENGINES, EngineLike, candidates, choose
from qhw.engines.summaries import Outcomes, Parities, Summary, from_counts

__all__ = [
    "ENGINES",
    "Batch",
    "DistributionEngine",
    "Engine",
    "EngineLike",
    "Job",
    "Outcomes",
    "Parities",
    "Reading",
    "Summary",
    "candidates",
    "choose",
    "from_counts",
]
