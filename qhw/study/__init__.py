"""Studies: models run ideally and on devices, stored, tabulated and reported."""

from qhw.study.interface import (
    Condition,
    Metric,
    Model,
    Outcome,
    Score,
    accuracy_outcome,
    mean_outcome,
)
from qhw.study.models import CircuitModel, FusionModel, GanModel, QsvmModel
from qhw.study.output import write_outputs
from qhw.study.preview import preview_study
from qhw.study.results import Results, load_results
from qhw.study.runner import run_study
from qhw.study.specification import Study, load_study, study_names
from qhw.study.verdict import Verdict, verdict_table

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
