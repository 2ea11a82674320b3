"""Dense groups of ZZ interactions as a parity network on a line.

Instead of bringing each pair of qubits together, CNOTs make some wire hold each pair's parity in
turn, where a free Z rotation does the interaction. All pairs of n qubits take n² − 1 CNOTs, against
about 1.5 n² for a swap network, and a depth of about 4 n.

There is also a moment at which each qubit's value is in a single wire's parity, so that it can be
turned about X. A group may therefore hold one such turn for each qubit, as a Fourier transform
does (Klaver and others, "SWAP-less implementation of quantum algorithms", 2024).
"""

from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

import networkx as nx

from qhw.circuit.angles import Angle
from qhw.circuit.matrices import CNOT, euler_angles, flips
from qhw.circuit.ops import ZERO, Gate, Interaction, LogicalOp, Rotation, moved
from qhw.compiler.passes.logical import Logical

_Stretch = tuple[int, int]
"""A wire, and the number of a run of ZZ interactions on it that nothing else interrupts."""
_Edge = tuple[_Stretch, _Stretch, int]


class _Group(NamedTuple):
    """The positions of its operations, and which wires must come before which on the line."""

    members: list[int]
    order: nx.DiGraph


def with_parity_networks(circuit: Logical) -> Logical:
    """Takes a simplified circuit, and returns the very same one if no group is dense."""
    ops = circuit.ops
    groups = {group.members[0]: group for group in _dense_groups(ops)}
    if not groups:
        return circuit
    node = {at: first for first, group in groups.items() for at in group.members}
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
    result: list[LogicalOp] = []
    wire_of = list(range(len(circuit.ends)))
    for at in sequence:
        if at not in groups:
            result += moved([ops[at]], wire_of)
            continue
        members, before = groups[at]
        line = [
            wire_of[q] for q in nx.lexicographical_topological_sort(before, wire_of.__getitem__)
        ]
        result += _network(moved([ops[member] for member in members], wire_of), line)
        mirrored = dict(zip(line, reversed(line), strict=True))
        wire_of = [mirrored.get(wire, wire) for wire in wire_of]
    return circuit._replace(ops=result, ends=[wire_of[wire] for wire in circuit.ends])


def _dense_groups(ops: list[LogicalOp]) -> list[_Group]:
    """Groups that cover most pairs of at least four wires."""
    stretch: dict[int, int] = defaultdict(int)
    after: dict[_Stretch, list[int]] = defaultdict(list)  # what stands between it and the next
    edges: list[_Edge] = []
    for at, op in enumerate(ops):
        if isinstance(op, Interaction) and op.is_diagonal:
            for wire in op.qubits:
                stretch[wire] += (wire, stretch[wire]) in after
            a, b = op.qubits
            edges.append(((a, stretch[a]), (b, stretch[b]), at))
        else:
            for wire in op.qubits:
                after[wire, stretch[wire]].append(at)

    groups, waiting = [], _connected(edges)
    while waiting:
        part = waiting.pop()
        stretches = {end for edge in part for end in edge[:2]}
        first = {wire: number for wire, number in sorted(stretches, reverse=True)}
        if len(first) < 4 or len({frozenset(ops[at].qubits) for *_, at in part}) < 4:
            continue
        turning = {w for w, n in first.items() if _is_one_turn([ops[at] for at in after[w, n]])}
        allowed = {*first.items(), *((wire, first[wire] + 1) for wire in turning)}
        early: dict[frozenset[int], _Edge] = {}  # each pair meets once
        for edge in part:
            if allowed.issuperset(edge[:2]):
                early.setdefault(frozenset(ops[edge[2]].qubits), edge)
        if group := _as_group(list(early.values()), after):
            groups.append(group)
            waiting += _connected(sorted(set(part) - set(early.values()), key=lambda edge: edge[2]))
    return groups


def _connected(edges: list[_Edge]) -> list[list[_Edge]]:
    joined = nx.utils.UnionFind()
    for a, b, _ in edges:
        joined.union(a, b)
    parts = defaultdict(list)
    for edge in edges:
        parts[joined[edge[0]]].append(edge)
    return list(parts.values())


def _as_group(edges: list[_Edge], after: dict[_Stretch, list[int]]) -> _Group | None:
    """A wire meets those before it on the line before its turn, and the others after it."""
    stretches = {end for edge in edges for end in edge[:2]}
    order = nx.DiGraph()
    order.add_nodes_from(sorted({wire for wire, _ in stretches}))
    if len(order) < 4 or len(edges) < len(order) ** 2 / 4:
        return None
    for *ends, _ in edges:
        for (wire, number), (other, _) in (ends, ends[::-1]):
            if (wire, number + 1) in stretches:
                order.add_edge(other, wire)
            elif (wire, number - 1) in stretches:
                order.add_edge(wire, other)
    if not nx.is_directed_acyclic_graph(order):
        return None
    turns = [at for w, n in stretches if (w, n + 1) in stretches for at in after[w, n]]
    return _Group(sorted([*turns, *(at for *_, at in edges)]), order)


def _is_one_turn(run: list[LogicalOp]) -> bool:
    """Whether it is one fixed one-qubit gate between phases."""
    others = [op for op in run if not _is_phase(op)]
    return len(others) == 1 and isinstance(others[0], Gate) and len(others[0].qubits) == 1


def _is_phase(op: LogicalOp) -> bool:
    if isinstance(op, Gate):
        return len(op.qubits) == 1 and flips(op.matrix) is False
    return isinstance(op, Rotation) and op.word == "Z"


def _network(group: list[LogicalOp], line: list[int]) -> list[LogicalOp]:
    """Leaves the wires in reverse order.

    Pass k carries qubit k down the line, leaving its parity with each later qubit behind it.
    """
    mirrored = dict(zip(line, reversed(line), strict=True))
    angles: dict[frozenset[int], Angle] = defaultdict(Angle)
    tilts: dict[int, float] = {}
    ops: list[LogicalOp] = []
    closing: list[LogicalOp] = []
    for op in group:
        if isinstance(op, Interaction):
            angles[frozenset(op.qubits)] += op.angles[2]
        elif isinstance(op, Gate) and not _is_phase(op):
            before, tilts[op.qubits[0]], later = euler_angles(op.matrix)
            ops.append(Rotation(op.qubits, "Z", Angle(before)))
            closing.append(Rotation(op.qubits, "Z", Angle(later)))
        else:
            (closing if op.qubits[0] in tilts else ops).append(op)
    for k, first in enumerate(line):
        if first in tilts:
            ops.append(Rotation((line[0],), "X", Angle(tilts[first])))
        for a, b, second in zip(line, line[1:], line[k + 1 :], strict=False):
            turn = Rotation((a,), "Z", angles.get(frozenset((first, second)), ZERO))
            ops += [Gate((b, a), CNOT), turn, Gate((a, b), CNOT)]
    ops += [Gate(pair, CNOT) for pair in zip(line[::-1], line[-2::-1], strict=False)]
    return ops + moved(closing, mirrored)
