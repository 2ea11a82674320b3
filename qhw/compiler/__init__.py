"""From any Cirq circuit to native gates on a device's live couplers."""

from qhw.circuit.lowering import barrier
from qhw.compiler.compatibility import Check, check, rank_devices, ranked
from qhw.compiler.compiled import Compiled
from qhw.compiler.folding import Bases, folded, in_bases, native_gate
from qhw.compiler.passes.gate_forms import require_reversible
from qhw.compiler.pipeline import compile, compiled_once
from qhw.compiler.stored import circuit_from_data, circuit_to_data
from qhw.compiler.timing import calibration
from qhw.formats import read_circuit

__all__ = [
    "Bases",
    "Check",
    "Compiled",
    "barrier",
    "calibration",
    "check",
    "circuit_from_data",
    "circuit_to_data",
    "compile",
    "compiled_once",
    "folded",
    "in_bases",
    "native_gate",
    "rank_devices",
    "ranked",
    "read_circuit",
    "require_reversible",
]
