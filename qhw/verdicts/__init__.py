"""Whether a circuit or a model survives on a device, why not, and what to change."""

# What is not in __all__ is for qhw's other packages, and may change.
# ruff: noqa: F401
from qhw.verdicts.advice.api import advise
from qhw.verdicts.advice.remedy import Advice, Remedy
from qhw.verdicts.api import assess
from qhw.verdicts.blame import Blame, blame_of
from qhw.verdicts.breaking import breaking_scale
from qhw.verdicts.chance import ONLY_READOUT, flipping_coins
from qhw.verdicts.circuits import CircuitSubject
from qhw.verdicts.judge import Criterion, Judge, Standing, standing_of
from qhw.verdicts.kept import (
    FAILS,
    INCONCLUSIVE,
    NO_SIGNAL,
    SURVIVES,
    Interval,
    Kept,
    Sample,
    Trial,
    gap_of,
    judged,
    kept_of,
    worst_of,
)
from qhw.verdicts.measured import Measured
from qhw.verdicts.settling import Settling, settling_of
from qhw.verdicts.subject import Goal, Setup, Subject
from qhw.verdicts.verdict import Verdict, Verdicts, verdict_of

__all__ = ["Advice", "Blame", "Goal", "Remedy", "Sample", "Subject", "Verdict", "advise", "assess"]
