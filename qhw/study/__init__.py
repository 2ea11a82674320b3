"""Studies: models run ideally and on devices, stored, tabulated and reported."""

from qhw.study.output import write_outputs
from qhw.study.results import Results, load_results
from qhw.study.runner import run_study
from qhw.study.specification import Study, load_study, study_names

__all__ = [
    "Results",
    "Study",
    "load_results",
    "load_study",
    "run_study",
    "study_names",
    "write_outputs",
]
