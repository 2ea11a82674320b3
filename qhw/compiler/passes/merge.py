"""Shortening a circuit of one- and two-qubit gates, with symbols or without."""

from collections import defaultdict
from collections.abc import Sequence

from qhw.circuit.angles import Angle
from qhw.circuit.one_qubit import OneQubitRun
from qhw.circuit.ops import ZERO, Interaction, LogicalOp, Op, PlainGate, UnitaryOp, Wait, moved
from qhw.circuit.two_qubit import GateCount, merge_pair, reduced


def simplify(ops: Sequence[LogicalOp], cost: GateCount) -> list[LogicalOp]:
    """Merges until nothing more cancels. Every two-qubit gate of the result is an `Interaction`."""
    ops = merge_runs(ops, cost)
    while True:
        before = _interactions(ops)
        ops = merge_commuting(ops)
        if _interactions(ops) == before:
            return ops
        ops = merge_runs(ops, cost)


def merge_runs(ops: Sequence[LogicalOp], cost: GateCount) -> list[LogicalOp]:
    """Rewrites each run of gates that stays on one pair of qubits."""
    items: list[list[UnitaryOp] | Wait] = []
    open_run: dict[int, list[UnitaryOp]] = {}
    singles: dict[int, list[UnitaryOp]] = defaultdict(list)
    for op in ops:
        if len(op.qubits) == 1 and not isinstance(op, Wait):
            singles[op.qubits[0]].append(op)
            continue
        before = [single for qubit in op.qubits for single in singles.pop(qubit, ())]
        run = open_run.get(op.qubits[0])
        if not isinstance(op, Wait) and run is not None and run is open_run.get(op.qubits[1]):
            run += [*before, op]
            continue
        items += ([single] for single in before)
        if isinstance(op, Wait):
            items.append(op)
            for qubit in op.qubits:
                open_run.pop(qubit, None)
        else:
            run = open_run[op.qubits[0]] = open_run[op.qubits[1]] = [op]
            items.append(run)

    result: list[LogicalOp] = []
    for item in items:
        if isinstance(item, Wait):
            result.append(item)
            continue
        pair = item[0].qubits
        if len(item) > 1 or (len(pair) == 2 and isinstance(item[0], PlainGate)):
            item = moved(merge_pair(moved(item, {pair[0]: 0, pair[1]: 1}), cost), pair)
        result += item
    return result + [op for rest in singles.values() for op in rest]


def merge_commuting(ops: Sequence[Op]) -> list[Op | UnitaryOp]:
    """Merges one-qubit runs, and ZZ interactions with only commuting gates between them.

    Phases and bit flips are carried forward through ZZ interactions. So in the result, two of
    those commute on a wire whenever no one-qubit gate stands between them.
    """
    result: list[Op | UnitaryOp] = []
    runs: dict[int, OneQubitRun] = defaultdict(OneQubitRun)
    stretch: dict[int, int] = defaultdict(int)  # counts the non-commuting gates on each wire
    earlier: dict[tuple[int, ...], tuple[int, Angle]] = {}  # a position, and its angle so far
    merged: dict[int, Interaction] = {}
    for op in ops:
        if len(op.qubits) == 1 and isinstance(op, PlainGate):
            runs[op.qubits[0]].add(op)
            continue
        diagonal = isinstance(op, Interaction) and op.is_diagonal
        negated = False
        for qubit in op.qubits:
            flipped = runs[qubit].flips() if diagonal else None
            if flipped is None:
                result += runs.pop(qubit, OneQubitRun()).ops(qubit)
                stretch[qubit] += 1
            else:
                negated ^= flipped
        if not (diagonal and isinstance(op, Interaction)):
            result.append(op)
            continue
        angle = -op.angles[2] if negated else op.angles[2]
        a, b = sorted(op.qubits)
        key = a, b, stretch[a], stretch[b]
        if key in earlier:
            at, so_far = earlier[key]
            earlier[key] = at, so_far + angle
            merged[at] = Interaction(op.qubits, (ZERO, ZERO, so_far + angle))
        else:
            earlier[key] = len(result), angle
            result.append(Interaction(op.qubits, (ZERO, ZERO, angle)) if negated else op)
    flat: list[Op | UnitaryOp] = []
    for at, kept in enumerate(result):
        if at in merged:
            interaction, paulis = reduced(merged[at])
            flat += [interaction, *paulis] if interaction else paulis
        else:
            flat.append(kept)
    return flat + [op for qubit, run in runs.items() for op in run.ops(qubit)]


def _interactions(ops: Sequence[LogicalOp]) -> int:
    return sum(isinstance(op, Interaction) for op in ops)
