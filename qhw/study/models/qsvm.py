"""The tables that a study's classifier can name."""

from qhw.adapters.qsvm import TABLES

__all__ = ["TABLES"]
