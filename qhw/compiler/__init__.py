"""From any Cirq circuit to native gates on a device's live couplers."""

from qhw.circuit.lowering import barrier
from qhw.circuit.pulses import native_gate
from qhw.compiler import stored
from qhw.compiler.bases import Bases, in_bases, plainly_read
from qhw.compiler.compatibility import Check, Ranking, check, rank_devices, ranked
from qhw.compiler.compiled import Approximation, Compiled
from qhw.compiler.export import native_for, route_for, served_route
from qhw.compiler.folding import folded, reached_factor
from qhw.compiler.passes.decoupling import decoupled, sequence_named
from qhw.compiler.passes.gate_forms import require_reversible
from qhw.compiler.passes.twirling import Flip, twirled, with_flips
from qhw.compiler.pipeline import compile, compiled_once
from qhw.compiler.stages import Pass, run_after_scheduling
from qhw.compiler.stored import circuit_from_data, circuit_to_data
from qhw.compiler.suppression import suppressing_passes
from qhw.compiler.timing import calibration
from qhw.formats import read_circuit

__all__ = [
    "Approximation",
    "Bases",
    "Check",
    "Compiled",
    "Flip",
    "Pass",
    "Ranking",
    "barrier",
    "calibration",
    "check",
    "circuit_from_data",
    "circuit_to_data",
    "compile",
    "compiled_once",
    "decoupled",
    "folded",
    "in_bases",
    "native_for",
    "native_gate",
    "plainly_read",
    "rank_devices",
    "ranked",
    "reached_factor",
    "read_circuit",
    "require_reversible",
    "route_for",
    "run_after_scheduling",
    "sequence_named",
    "served_route",
    "stored",
    "suppressing_passes",
    "twirled",
    "with_flips",
]
