"""The types that a model of your own is annotated with."""

from qhw.adapters.interface import Condition, Metric, Model, Outcome, Progress, Score, Shared

__all__ = ["Condition", "Metric", "Model", "Outcome", "Progress", "Score", "Shared"]
