"""From a circuit to numbers: plans, mitigation, gradients and the error budget."""

from qhw.engines import ENGINES
from qhw.simulate.api import expectations, probabilities, sample
from qhw.simulate.budget import ErrorBudget, error_budget
from qhw.simulate.effects import Site, Term, effects_of
from qhw.simulate.function import QuantumFunction
from qhw.simulate.mitigation import (
    MITIGATIONS,
    Decoupling,
    ErrorCancellation,
    Extrapolation,
    Mitigation,
    MitigationLike,
    ReadoutCorrection,
    Rescaling,
    Twirling,
    in_order,
    mitigated,
    mitigations_of,
    name_of,
)
from qhw.simulate.observables import Observable, observables_of, terms_of
from qhw.simulate.pairs import all_zeros, as_measured
from qhw.simulate.plan import Plan, Run
from qhw.simulate.request import Request
from qhw.simulate.reversible import (
    ENGINE,
    TWIRLED,
    exact_chances,
    loading_from_symbols,
    packed,
    run_packed,
    run_reversible,
    twirled_rows,
    unpacked,
)
from qhw.simulate.simulation import Simulation, Work, simulation_of

__all__ = [
    "ENGINE",
    "ENGINES",
    "MITIGATIONS",
    "TWIRLED",
    "Decoupling",
    "ErrorBudget",
    "ErrorCancellation",
    "Extrapolation",
    "Mitigation",
    "MitigationLike",
    "Observable",
    "Plan",
    "QuantumFunction",
    "ReadoutCorrection",
    "Request",
    "Rescaling",
    "Run",
    "Simulation",
    "Site",
    "Term",
    "Twirling",
    "Work",
    "all_zeros",
    "as_measured",
    "effects_of",
    "error_budget",
    "exact_chances",
    "expectations",
    "in_order",
    "loading_from_symbols",
    "mitigated",
    "mitigations_of",
    "name_of",
    "observables_of",
    "packed",
    "probabilities",
    "run_packed",
    "run_reversible",
    "sample",
    "simulation_of",
    "terms_of",
    "twirled_rows",
    "unpacked",
]
