"""From a circuit to numbers: plans, mitigation, gradients and the error budget."""

from qhw.engines import ENGINES
from qhw.simulate.api import expectations, probabilities, sample
from qhw.simulate.budget import ErrorBudget, error_budget
from qhw.simulate.function import QuantumFunction
from qhw.simulate.mitigation import MITIGATIONS
from qhw.simulate.plan import Plan, Run
from qhw.simulate.request import Request
from qhw.simulate.reversible import run_reversible

__all__ = [
    "ENGINES",
    "MITIGATIONS",
    "ErrorBudget",
    "Plan",
    "QuantumFunction",
    "Request",
    "Run",
    "error_budget",
    "expectations",
    "probabilities",
    "run_reversible",
    "sample",
]
