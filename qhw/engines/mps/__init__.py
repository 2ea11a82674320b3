"""Wide circuits of low entanglement, as trajectories of matrix-product states."""

from qhw.engines.mps.engine import MatrixProductState

__all__ = ["MatrixProductState"]
