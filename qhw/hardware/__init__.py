"""From a prediction to a real chip and back: the bill, exported jobs, and measured counts."""

from qhw.hardware.billing import Bill, bill
from qhw.hardware.comparison import CountsComparison, compare_counts
from qhw.hardware.folder import export_request, measured_values

__all__ = [
    "Bill",
    "CountsComparison",
    "bill",
    "compare_counts",
    "export_request",
    "measured_values",
]
