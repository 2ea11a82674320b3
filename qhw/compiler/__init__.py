"""From any Cirq circuit to native gates on a device's live couplers."""

from qhw.compiler.compatibility import Check, check, rank_devices
from qhw.compiler.compiled import Compiled
from qhw.compiler.lower import barrier
from qhw.compiler.pipeline import compile
from qhw.compiler.reading import read_circuit

__all__ = ["Check", "Compiled", "barrier", "check", "compile", "rank_devices", "read_circuit"]
