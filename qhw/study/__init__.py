"""Studies: models run ideally and on devices, stored, tabulated and reported."""

# What is not in __all__ is for qhw's other packages, and may change.
# ruff: noqa: F401
from qhw.adapters.circuit import CircuitModel
from qhw.adapters.fusion import FusionModel
from qhw.adapters.gan import GanModel
from qhw.adapters.interface import (
    Condition,
    Metric,
    Model,
    Outcome,
    Score,
    accuracy_outcome,
    mean_outcome,
)
from qhw.adapters.qsvm import QsvmModel
from qhw.study.comparison import Comparison, score_table
from qhw.study.folder import OUTPUTS
from qhw.study.output import write_outputs
from qhw.study.preview import preview_study
from qhw.study.results import Results, load_results
from qhw.study.runner import run_study
from qhw.study.specification import Study, load_study, study_names
from qhw.study.store import StudyProgress
from qhw.study.summary import opening, verdict_table
from qhw.study.titles import model_title
from qhw.study.verdict import Verdict

__all__ = [
    "CircuitModel",
    "Condition",
    "FusionModel",
    "GanModel",
    "Metric",
    "Model",
    "Outcome",
    "QsvmModel",
    "Results",
    "Score",
    "Study",
    "Verdict",
    "accuracy_outcome",
    "load_results",
    "load_study",
    "mean_outcome",
    "preview_study",
    "run_study",
    "study_names",
    "verdict_table",
    "write_outputs",
]
