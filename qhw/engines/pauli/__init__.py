"""Pauli propagation: observables are carried back to the start, and their small terms dropped."""

from qhw.engines.pauli.engine import PauliPropagation, readout_matrix, sums_after

__all__ = ["PauliPropagation", "readout_matrix", "sums_after"]
