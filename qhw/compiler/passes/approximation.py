"""Dropping or simplifying interactions whose gates would do more harm than leaving them out."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import product

from qhw.circuit.angles import Angle
from qhw.circuit.ops import ZERO, Angles, Interaction, LogicalOp, is_symbolic
from qhw.circuit.two_qubit import GateCount, reduced
from qhw.compiler.compiled import Approximation
from qhw.compiler.passes.logical import Logical


def approximated(circuit: Logical, cost: GateCount, gate_error: float) -> Logical:
    """Takes a simplified circuit, and returns the very same one if no change pays.

    Changes to one pair are taken to add up in amplitude, as they do over a Trotter circuit's steps.
    """
    ops: list[LogicalOp] = []
    changes: list[Approximation] = []
    turned: dict[frozenset[int], float] = defaultdict(float)
    for op in circuit.ops:
        exact, paulis = reduced(op) if isinstance(op, Interaction) else (None, [])
        if exact is None or is_symbolic(exact):
            ops.append(op)
            continue
        wanted, so_far = _radians(exact.angles), turned[frozenset(op.qubits)]
        options = []
        for angles in _simpler(exact.angles):
            miss = math.dist(wanted, _radians(angles))
            error, saved = ((so_far + miss) ** 2 - so_far**2) / 4, cost(exact.angles) - cost(angles)
            options.append(Approximation(op.qubits, wanted, _radians(angles), saved, error))
        best = min(options, key=lambda change: change.error - change.gates_saved * gate_error)
        if best.error >= best.gates_saved * gate_error:
            ops.append(op)
            continue
        changes.append(best)
        turned[frozenset(op.qubits)] += math.dist(wanted, best.after)
        x, y, z = map(Angle, best.after)
        simpler, more = reduced(Interaction(op.qubits, (x, y, z)))
        ops += [*([simpler] if simpler else []), *more, *paulis]
    return Logical(ops, circuit.ends, tuple(changes)) if changes else circuit


def _simpler(angles: Angles) -> Iterator[Angles]:
    """With any of the angles left out, or rounded to the quarter turn that one gate does."""
    choices = (
        (angle, ZERO, Angle(math.copysign(math.pi / 2, angle.constant)))
        if angle != ZERO
        else (ZERO,)
        for angle in angles
    )
    return ((x, y, z) for x, y, z in product(*choices))


def _radians(angles: Angles) -> tuple[float, ...]:
    return tuple(float(angle.constant) for angle in angles)
