"""The engines behind one interface, with mitigation and the error budget."""

from qhw.simulate.api import expectations, probabilities, sample
from qhw.simulate.budget import ErrorBudget, error_budget
from qhw.simulate.engines import ENGINES
from qhw.simulate.reversible import run_reversible

__all__ = [
    "ENGINES",
    "ErrorBudget",
    "error_budget",
    "expectations",
    "probabilities",
    "run_reversible",
    "sample",
]
