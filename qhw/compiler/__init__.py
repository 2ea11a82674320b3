"""From any Cirq circuit to native gates on a device's live couplers."""

from qhw.circuit.lowering import barrier
from qhw.compiler.compatibility import Check, check, rank_devices
from qhw.compiler.compiled import Compiled
from qhw.compiler.pipeline import compile
from qhw.formats.reading import read_circuit

__all__ = ["Check", "Compiled", "barrier", "check", "compile", "rank_devices", "read_circuit"]
