"""Dense groups of commuting ZZ interactions as a parity network on a line.

Instead of bringing each pair of qubits together, CNOTs make some wire hold each pair's parity in
turn, where a free Z rotation does the interaction. All pairs of n qubits take n² − 1 CNOTs, against
about 1.5 n² for a swap network.
"""

from collections import defaultdict
from graphlib import CycleError, TopologicalSorter

import networkx as nx

from qhw.circuit.matrices import CNOT
from qhw.circuit.ops import ZERO, Gate, Interaction, LogicalOp, Rotation, moved
from qhw.compiler.passes.logical import Logical


def with_parity_networks(circuit: Logical) -> Logical:
    """Takes a simplified circuit, and returns the very same one if no group is dense."""
    ops = circuit.ops
    groups = _dense_groups(ops)
    if not groups:
        return circuit
    node = {at: group[0] for group in groups for at in group}
    order: TopologicalSorter[int] = TopologicalSorter()
    latest: dict[int, int] = {}
    for at, op in enumerate(ops):
        here = node.get(at, at)
        order.add(here, *(latest[q] for q in op.qubits if latest.get(q, here) != here))
        latest.update(dict.fromkeys(op.qubits, here))
    try:
        sequence = list(order.static_order())
    except CycleError:  # some other gate must run in the middle of a group
        return circuit
    members = {group[0]: [ops[at] for at in group] for group in groups}
    result: list[LogicalOp] = []
    wire_of = list(range(len(circuit.ends)))
    for at in sequence:
        if at not in members:
            result += moved([ops[at]], wire_of)
            continue
        group = moved(members[at], wire_of)
        line = sorted({qubit for op in group for qubit in op.qubits})
        result += _network(group, line)
        mirrored = dict(zip(line, reversed(line), strict=True))
        wire_of = [mirrored.get(wire, wire) for wire in wire_of]
    return Logical(result, [wire_of[wire] for wire in circuit.ends])


def _dense_groups(ops: list[LogicalOp]) -> list[list[int]]:
    """The positions of interactions that commute, and cover most pairs of at least four wires."""
    stretch: dict[int, int] = defaultdict(int)
    graph = nx.Graph()
    for at, op in enumerate(ops):
        if isinstance(op, Interaction) and op.is_diagonal:
            graph.add_edge(*((qubit, stretch[qubit]) for qubit in op.qubits), at=at)
        else:
            stretch.update({qubit: stretch[qubit] + 1 for qubit in op.qubits})
    groups = []
    for part in nx.connected_components(graph):
        size, edges = len(part), graph.edges(part, "at")
        if size >= 4 and len({wire for wire, _ in part}) == size and len(edges) >= size**2 / 4:
            groups.append(sorted(at for *_, at in edges))
    return groups


def _network(group: list[LogicalOp], line: list[int]) -> list[LogicalOp]:
    """Leaves the wires in reverse order.

    Pass k carries qubit k down the line, leaving its parity with each later qubit behind it.
    """
    angles = {tuple(sorted(op.qubits)): op.angles[2] for op in group if type(op) is Interaction}
    ops: list[LogicalOp] = []
    for k, first in enumerate(line):
        for a, b, second in zip(line, line[1:], line[k + 1 :], strict=False):
            turn = Rotation((a,), "Z", angles.get((first, second), ZERO))
            ops += [Gate((b, a), CNOT), turn, Gate((a, b), CNOT)]
    return ops + [Gate(pair, CNOT) for pair in zip(line[::-1], line[-2::-1], strict=False)]
