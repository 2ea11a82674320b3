"""From a prediction to a real chip and back: the bill, exported jobs, and measured counts."""

# What is not in __all__ is for qhw's other packages, and may change.
# ruff: noqa: F401
from qhw.hardware.agreement import RunsComparison, compare_runs
from qhw.hardware.as_run import as_run
from qhw.hardware.billing import Bill, bill, rough_time
from qhw.hardware.comparison import CountsComparison, compare_counts
from qhw.hardware.counts import load_counts
from qhw.hardware.fitting import (
    DeviceFit,
    fit_and_validate,
    fit_device,
    named_probes,
    probe_circuits,
)
from qhw.hardware.folder import (
    CONTEXT,
    MODEL,
    export_request,
    job_files,
    jobs_to_submit,
    measured_values,
    reading_job,
    room_for_job,
    write_job,
)
from qhw.hardware.run_folder import read_runs, write_circuits
from qhw.hardware.runs import is_expectations
from qhw.hardware.submitting import JobPart
from qhw.hardware.training_cost import GradientSize, Trainability, trainability

__all__ = [
    "Bill",
    "CountsComparison",
    "DeviceFit",
    "GradientSize",
    "JobPart",
    "RunsComparison",
    "Trainability",
    "bill",
    "compare_counts",
    "compare_runs",
    "export_request",
    "fit_and_validate",
    "fit_device",
    "jobs_to_submit",
    "measured_values",
    "probe_circuits",
    "trainability",
]
