"""Shortening a circuit of one- and two-qubit gates, with symbols or without."""

from collections import defaultdict

from qhw.circuit.one_qubit import OneQubitRun
from qhw.circuit.ops import ZERO, Gate, Interaction, Op, Rotation, moved
from qhw.circuit.two_qubit import Cost, merge_pair, reduced


def simplify(ops: list[Op], cost: Cost) -> list[Op]:
    """Merges until nothing more cancels. Every two-qubit gate of the result is an `Interaction`."""
    ops = merge_runs(ops, cost)
    while True:
        before = _interactions(ops)
        ops = merge_commuting(ops)
        if _interactions(ops) == before:
            return ops
        ops = merge_runs(ops, cost)


def merge_runs(ops: list[Op], cost: Cost) -> list[Op]:
    """Rewrites each run of gates that stays on one pair of qubits."""
    items: list[list[Op]] = []
    open_run: dict[int, list[Op]] = {}
    singles: dict[int, list[Op]] = defaultdict(list)
    for op in ops:
        mergeable = isinstance(op, Gate | Rotation | Interaction)
        if mergeable and len(op.qubits) == 1:
            singles[op.qubits[0]].append(op)
            continue
        before = [single for qubit in op.qubits for single in singles.pop(qubit, ())]
        run = open_run.get(op.qubits[0])
        if mergeable and run is not None and run is open_run.get(op.qubits[1]):
            run += [*before, op]
            continue
        items += [*([single] for single in before), [op]]
        for qubit in op.qubits:
            open_run.pop(qubit, None)
            if mergeable:
                open_run[qubit] = items[-1]

    result: list[Op] = []
    for run in items:
        pair = run[0].qubits
        if len(run) > 1 or (len(pair) == 2 and isinstance(run[0], Gate | Rotation)):
            run = moved(merge_pair(moved(run, {pair[0]: 0, pair[1]: 1}), cost), pair)
        result += run
    return result + [op for rest in singles.values() for op in rest]


def merge_commuting(ops: list[Op]) -> list[Op]:
    """Merges one-qubit runs, and ZZ interactions with only commuting gates between them.

    Phases and bit flips are carried forward through ZZ interactions. So in the result, two of
    those commute on a wire whenever no one-qubit gate stands between them.
    """
    result: list[Op] = []
    runs: dict[int, OneQubitRun] = defaultdict(OneQubitRun)
    stretch: dict[int, int] = defaultdict(int)  # counts the non-commuting gates on each wire
    earlier: dict[tuple[int, ...], int] = {}
    merged: set[int] = set()
    for op in ops:
        if len(op.qubits) == 1 and isinstance(op, Gate | Rotation):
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
        if not diagonal:
            result.append(op)
            continue
        angle = -op.angles[2] if negated else op.angles[2]
        a, b = sorted(op.qubits)
        at = earlier.setdefault((a, b, stretch[a], stretch[b]), len(result))
        if at < len(result):
            result[at] = Interaction(op.qubits, (ZERO, ZERO, result[at].angles[2] + angle))
            merged.add(at)
        else:
            result.append(Interaction(op.qubits, (ZERO, ZERO, angle)) if negated else op)
    for at in sorted(merged):
        result[at], paulis = reduced(result[at])
        result[at] = [result[at], *paulis] if result[at] else paulis
    flat = [op for item in result for op in (item if isinstance(item, list) else [item])]
    return flat + [op for qubit, run in runs.items() for op in run.ops(qubit)]


def _interactions(ops: list[Op]) -> int:
    return sum(isinstance(op, Interaction) for op in ops)
