"""The last rewrite: simplified operations on neighbouring qubits, as the chip's own gates."""

from collections import defaultdict
from collections.abc import Sequence

from qhw.circuit.native import DeviceOp, NativeOp
from qhw.circuit.one_qubit import OneQubitRun
from qhw.circuit.ops import Interaction, LogicalOp, PlainGate, moved
from qhw.circuit.pulses import pulses
from qhw.circuit.symbolic_euler import in_euler_angles
from qhw.compiler.chip import Chip
from qhw.compiler.passes.merge import merge_commuting
from qhw.compiler.passes.synthesis import dress, expand


def native_gates(
    ops: Sequence[LogicalOp], chip: Chip, merge_symbols: bool = False
) -> list[DeviceOp]:
    """The qubits are named by their ids."""

    def fewest_pulses(run: OneQubitRun, qubit: int) -> list[NativeOp]:
        found = pulses(run, qubit, chip.one_qubit_gates)
        if not (merge_symbols and len(run.steps) > 1):
            return found
        merged = pulses(in_euler_angles(run), qubit, chip.one_qubit_gates)
        return min(found, merged, key=lambda ops: sum(op.name != "rz" for op in ops))

    expanded: list[LogicalOp | NativeOp] = []
    for op in ops:
        if isinstance(op, Interaction):
            expanded += moved(expand(op.angles, chip.link(op.qubits)[0]), op.qubits)
        else:
            expanded.append(op)

    result: list[DeviceOp] = []
    runs: dict[int, OneQubitRun] = defaultdict(OneQubitRun)
    for merged in merge_commuting(expanded):
        parts: Sequence[PlainGate | DeviceOp]
        if isinstance(merged, Interaction):
            gate, pair = chip.link(merged.qubits)
            parts = moved(dress(merged.angles[2], gate), pair)
        else:
            parts = [merged]
        for part in parts:
            if isinstance(part, PlainGate):
                runs[part.qubits[0]].add(part)
                continue
            is_diagonal = isinstance(part, NativeOp) and part.name in ("cz", "zz")
            for qubit in part.qubits:
                if qubit in runs and not (is_diagonal and runs[qubit].flips() is False):
                    result += fewest_pulses(runs.pop(qubit), qubit)
            result.append(part)
    for qubit, run in sorted(runs.items()):
        result += fewest_pulses(run, qubit)
    return result
