"""Real matrices applied to eight vectors at once, with gradients, in Numba.

The Pauli-transfer engine and the batched state vector both run on this.
"""

from qhw.engines.lanes.sweep import LANES, Sweep

__all__ = ["LANES", "Sweep"]
