"""From a prediction to a real chip and back: the bill, exported jobs, and measured counts."""

# What is not in __all__ is for qhw's other packages, and may change.
# ruff: noqa: F401
from qhw.hardware.as_run import as_run
from qhw.hardware.billing import Bill, bill, rough_time
from qhw.hardware.comparison import CountsComparison, compare_counts
from qhw.hardware.folder import (
    CONTEXT,
    MODEL,
    export_request,
    job_files,
    measured_values,
    reading_job,
    room_for_job,
    write_job,
)

__all__ = [
    "Bill",
    "CountsComparison",
    "bill",
    "compare_counts",
    "export_request",
    "measured_values",
]
