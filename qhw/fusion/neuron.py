"""One neuron of the select rule as a reversible circuit: does A + 2 Σ pulses exceed B + 4?"""

import cirq

A = tuple(cirq.NamedQubit.range(3, prefix="a"))
"""The first image's activity at the pixel, lowest bit first."""
B = tuple(cirq.NamedQubit.range(3, prefix="b"))
PULSES = tuple(cirq.NamedQubit.range(4, prefix="p"))
"""The last pulses of the four neighbours."""
INPUTS = (*A, *B, *PULSES)

_CARRIES = cirq.NamedQubit.range(5, prefix="c")


def neuron_circuit() -> cirq.Circuit:
    """15 qubits, of which the one measured as "pulse" holds the answer; the rest are scratch.

    With B's bits inverted the question is whether A + (7 − B) + 2 Σ pulses reaches 12. Full adders
    reduce the bits of each weight to carries. That leaves five bits of weight 4, and the sum reaches
    12 exactly if most of them are set.
    """
    c = _CARRIES
    return cirq.Circuit(
        cirq.X.on_each(B),
        cirq.TOFFOLI(A[0], B[0], c[0]),
        # Seven bits of weight 2. Their last sum bit cannot matter.
        _add(PULSES[0], PULSES[1], PULSES[2], carry=c[1]),
        _add(A[1], B[1], c[0], carry=c[2]),
        _majority(PULSES[3], PULSES[2], into=c[0]),
        # Five bits of weight 4: two carries and a sum bit, of which two must be set.
        _add(A[2], B[2], c[1], carry=c[3]),
        _add(c[2], c[0], c[1], carry=c[4]),
        _majority(c[3], c[4], into=c[1]),
        cirq.measure(c[1], key="pulse"),
    )


def _add(x: cirq.Qid, y: cirq.Qid, z: cirq.Qid, carry: cirq.Qid) -> cirq.OP_TREE:
    """Leaves the sum bit of x + y + z in z, and its carry in the blank qubit."""
    return [
        cirq.TOFFOLI(x, y, carry),
        cirq.CNOT(x, y),
        cirq.TOFFOLI(y, z, carry),
        cirq.CNOT(y, z),
    ]


def _majority(x: cirq.Qid, y: cirq.Qid, into: cirq.Qid) -> cirq.OP_TREE:
    return [cirq.CNOT(into, x), cirq.CNOT(into, y), cirq.TOFFOLI(x, y, into)]
