"""From any Cirq circuit to native gates on a device's live couplers."""

from qhw.compiler.compiled import Compiled
from qhw.compiler.lower import barrier
from qhw.compiler.pipeline import compile

__all__ = ["Compiled", "barrier", "compile"]
