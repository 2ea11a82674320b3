"""Reordering interactions that commute, so that more of them run at once."""

from collections import defaultdict
from collections.abc import Sequence

from qhw.circuit.ops import Interaction, LogicalOp
from qhw.circuit.two_qubit import GateCount


def in_parallel(ops: Sequence[LogicalOp], cost: GateCount) -> list[LogicalOp]:
    """Each ZZ interaction takes the first gap that both of its qubits have among those before it."""
    free: dict[int, int] = defaultdict(int)  # when each qubit's last operation ends
    opens: dict[int, int] = defaultdict(int)  # the same for those that do not commute
    busy: dict[int, int] = defaultdict(int)  # a bit for each step since then
    starts = []
    for op in ops:
        steps = cost(op.angles) if isinstance(op, Interaction) else 0
        if steps and isinstance(op, Interaction) and op.is_diagonal:
            a, b = op.qubits
            start, span = max(opens[a], opens[b]), (1 << steps) - 1
            while (busy[a] >> start - opens[a] | busy[b] >> start - opens[b]) & span:
                start += 1
            for qubit in op.qubits:
                busy[qubit] |= span << start - opens[qubit]
                free[qubit] = max(free[qubit], start + steps)
        else:
            start = max([free[qubit] for qubit in op.qubits])
            for qubit in op.qubits:
                free[qubit], opens[qubit], busy[qubit] = start + steps, start + steps, 0
        starts.append(start)
    return [ops[at] for at in sorted(range(len(ops)), key=starts.__getitem__)]
