"""Rotations about Pauli strings as one network of Clifford gates on a line.

A ladder of CNOTs gathers a string on one qubit, and is then undone. The network never undoes
anything: it goes on from wherever the last string left it, with the gates that also shorten the
coming strings most, and pays for the Clifford gate that is left over only once, at the end.
"""

import numpy as np

from qhw.circuit.matrices import PAULIS, frame
from qhw.circuit.ops import QUARTER_TURN, Gate, LogicalOp, PlainGate, Rotation
from qhw.circuit.wide_gates import narrow
from qhw.compiler.passes.logical import Logical
from qhw.compiler.passes.pauli_frame import PauliFrame
from qhw.compiler.routing.chance import dice_of, uniform
from qhw.core.jit import kernel

_MOST_WIRES = 62  # a string's X and Z parts are one word each
_MOST_ROTATIONS = 8000  # each gate turns all strings that are left
_WORK = 25_000  # gates tried, over all attempts
_MOST_ATTEMPTS = 40
_WINDOW = 40
_LETTERS = "IXZY"  # by x + 2 z
_X, _Z, _PHASE = range(3)


def with_pauli_network(circuit: Logical, most_gates: int, rng: np.random.Generator) -> Logical:
    """Takes a lowered circuit, and returns the very same one unless `most_gates` are enough."""
    wires = len(circuit.ends)
    gates = [op for op in circuit.ops if isinstance(op, PlainGate)]
    if len(gates) < len(circuit.ops) or not 3 <= wires <= _MOST_WIRES:
        return circuit
    if most_gates < len({q for op in gates if len(op.qubits) > 1 for q in op.qubits}) - 1:
        return circuit  # too few gates to join its wires
    found = PauliFrame(narrow(gates), wires)
    if found.entangling < most_gates / 4 or len(found.axes) > _MOST_ROTATIONS:
        return circuit
    strings = np.array([*found.axes, *(image for pair in found.images for image in pair)]).T.copy()
    best, lowest, work = None, np.inf, 0
    for attempt in range(_MOST_ATTEMPTS):
        rows = strings.copy()
        fade, haste = rng.uniform(0.6, 0.97), rng.uniform(0, 0.4)
        # An attempt that comes near the limit shows that another may get under it.
        limit, weights = 3 * most_gates // 2, np.cumprod([1.0] + [fade] * _WINDOW)
        steps, count, depth = _network(rows, wires, limit, weights, haste, dice_of(rng))
        score = count + depth * wires / 20
        if count <= most_gates and score < lowest:
            best, lowest = (steps, rows), score
        work += count
        if work > _WORK or (best is None and attempt >= 2 and count > 1.3 * most_gates):
            break
    if best is None:
        return circuit

    steps, rows = best
    ops: list[LogicalOp] = []
    for row, wire, first, second in steps.tolist():
        if row < 0:
            ops.append(Rotation((wire, wire + 1), _LETTERS[first] + _LETTERS[second], QUARTER_TURN))
        else:
            wire, letter, sign = _single(rows[:, row])
            ops.append(Rotation((wire,), letter, found.angles[row] * sign))
    places = []
    for row in range(len(found.axes), rows.shape[1], 2):
        (wire, x, x_sign), (_, z, z_sign) = _single(rows[:, row]), _single(rows[:, row + 1])
        ops.append(Gate((wire,), frame(z_sign * PAULIS[z], x_sign * PAULIS[x])))
        places.append(wire)
    return circuit._replace(ops=ops, ends=[places[wire] for wire in circuit.ends])


def _single(string: np.ndarray) -> tuple[int, str, int]:
    """The wire, letter and sign of a string that is on one wire."""
    x, z, phase = string.tolist()
    letter = _LETTERS[bool(x) + 2 * bool(z)]
    return (x | z).bit_length() - 1, letter, 1 - (phase - (letter == "Y")) % 4


@kernel(inline="always")
def _ones(bits: int) -> int:
    count = 0
    while bits:  # the compiler makes this one instruction
        bits, count = bits & bits - 1, count + 1
    return count


@kernel(inline="always")
def _length(support: int, anchor: int) -> int:
    """The gates that gather a string on one wire, which is that of the bit `anchor` unless it is 0.

    Each wire of its span takes one, and each gap in it another.
    """
    span = support | anchor
    lowest = span & -span
    for shift in (1, 2, 4, 8, 16, 32):
        span |= span >> shift
    return 2 * _ones(span & -lowest) - 1 - _ones(support)


@kernel(inline="always")
def _support_after(x: int, z: int, gate_x: int, gate_z: int) -> int:
    if _ones(x & gate_z ^ z & gate_x) & 1:
        return x ^ gate_x | z ^ gate_z
    return x | z


@kernel(nogil=True)
def _network(
    rows: np.ndarray, wires: int, limit: int, weights: np.ndarray, haste: float, dice: np.ndarray
) -> tuple[np.ndarray, int, int]:
    """Gathers each string in turn, and leaves it in `rows` as it was then. Stops past `limit` gates.

    Returns the steps, the number of gates and their depth. A step is (row, ...) for a rotation, or
    (−1, wire, letter, letter) for a quarter turn about two Paulis on that wire and the next.
    """
    total = rows.shape[1]
    rotations = total - 2 * wires
    xs, zs, phases = rows[_X], rows[_Z], rows[_PHASE]
    steps, taken, gates = np.zeros((limit + total + 1, 4), np.int64), 0, 0
    left, head = np.arange(total), 0  # left[head:] are the rows to gather, in order
    clock, latest = np.zeros(wires), 0.0
    low, high, anchor, kept = 0, wires - 1, 0, -1
    while head < total and gates <= limit:
        # The shortest rotation that may come next or, at the end, the qubit quickest to set free.
        pick, least = head, 10**6
        if head < rotations:
            for at in range(head, min(head + _WINDOW, rotations)):
                row = left[at]
                length = _length(xs[row] | zs[row], 0)
                for before in range(head, at if length < least else head):
                    if _ones(xs[row] & zs[left[before]] ^ zs[row] & xs[left[before]]) & 1:
                        length = least
                        break
                if length < least:
                    pick, least = at, length
        elif kept < 0:
            for at in range(head, total):
                row, other = left[at], rotations + (left[at] - rotations ^ 1)
                for end in (1 << low, 1 << high):
                    length = _length(xs[row] | zs[row], end) * 3
                    length += _length(xs[other] | zs[other], end) * 2
                    if length < least:
                        pick, least, anchor = at, length, end
        else:
            while left[pick] != rotations + (kept - rotations ^ 1):
                pick += 1
        target = left[pick]
        for at in range(pick, head, -1):
            left[at] = left[at - 1]
        left[head] = target

        length = _length(xs[target] | zs[target], anchor)
        while length and gates <= limit:
            best, chosen, support = np.inf, (0, 0, 0, 0, 0), xs[target] | zs[target]
            for wire in range(low, high):
                for letters in range(9 if support >> wire & 3 else 0):
                    first, second = 1 + letters // 3, 1 + letters % 3
                    gate_x = (first & 1 | (second & 1) << 1) << wire
                    gate_z = (first >> 1 | second & 2) << wire
                    after = _support_after(xs[target], zs[target], gate_x, gate_z)
                    if _length(after, anchor) >= length:
                        continue
                    if kept >= 0 and _support_after(xs[kept], zs[kept], gate_x, gate_z) != anchor:
                        continue
                    score = haste * max(max(clock[wire], clock[wire + 1]) - latest, -4.0)
                    score += 0.2 * uniform(dice)
                    for at in range(head + 1, min(head + 1 + _WINDOW, total)):
                        after = _support_after(xs[left[at]], zs[left[at]], gate_x, gate_z)
                        score += weights[at - head - 1] * _length(after, 0)
                    if score < best:
                        best, chosen = score, (wire, first, second, gate_x, gate_z)
            wire, first, second, gate_x, gate_z = chosen
            # A string P that anticommutes with the gate's axis G becomes −i G P.
            for at in range(head - (kept >= 0), total):
                row = left[at]
                if _ones(xs[row] & gate_z ^ zs[row] & gate_x) & 1:
                    phases[row] += 3 + _ones(gate_x & gate_z) + 2 * _ones(gate_z & xs[row])
                    xs[row] ^= gate_x
                    zs[row] ^= gate_z
            clock[wire] = clock[wire + 1] = max(clock[wire], clock[wire + 1]) + 1
            latest = max(latest, clock[wire])
            steps[taken, 0], steps[taken, 1], steps[taken, 2], steps[taken, 3] = (
                -1,
                wire,
                first,
                second,
            )
            taken, gates, length = taken + 1, gates + 1, length - 1

        head += 1
        if target < rotations:
            steps[taken, 0], taken = target, taken + 1
        elif kept < 0:
            kept = target
        else:
            kept = -1
            low, high = (low + 1, high) if anchor == 1 << low else (low, high - 1)
    return steps[:taken], gates, int(latest)
