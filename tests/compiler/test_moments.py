"""The schedule of a chip that runs its gates in lockstep."""

from collections import defaultdict
from dataclasses import replace
from itertools import pairwise

import cirq
import numpy as np
import pytest

import qhw
from qhw.circuit.native import NativeOp
from qhw.circuit.ops import Wait
from qhw.compiler.timing import schedule

FIGURES = {"two_qubit_gate": "cz", "one_qubit_gates": ("sx", "x")}
FREE = qhw.what_if_device("line", 4, one_qubit_ns=25, two_qubit_ns=42, **FIGURES)
LOCKSTEP = replace(FREE, scheduling="moments")


def test_a_pulse_beside_a_longer_gate_waits_for_it():
    a, b, c = cirq.LineQubit.range(3)
    circuit = cirq.Circuit([cirq.X(c)] * 3, cirq.CZ(a, b))
    free, lockstep = (qhw.compile(circuit, one, as_is=True).schedule for one in (FREE, LOCKSTEP))
    assert (free.duration_ns, lockstep.duration_ns) == (75, 25 + 25 + 42)
    assert sum(map(sum, lockstep.idle_ns)) == 42 - 25


@pytest.mark.parametrize("seed", range(30))
def test_moments_do_not_overlap_and_no_wait_is_cut_short(seed):
    rng, ops, lengths = np.random.default_rng(seed), [], []
    for _ in range(40):
        q, held = int(rng.integers(3)), float(rng.choice([0, rng.uniform(0, 120)]))
        kinds = [(NativeOp((q,), "x"), 25), (NativeOp((q, q + 1), "cz"), 42)]
        kinds += [(Wait((q, 3)[: rng.integers(1, 3)], held), held), (NativeOp((q,), "rz"), 0)]
        op, length = kinds[rng.choice([0, 0, 1, 1, 2, 3])]
        ops.append(op)
        lengths.append(length)
    found, free, moments = schedule(ops, LOCKSTEP), defaultdict(float), defaultdict(float)
    for op, length, left in zip(ops, lengths, found.before_end_ns, strict=True):
        start = found.duration_ns - left
        assert start >= max(free[q] for q in op.qubits) - 1e-6
        free.update(dict.fromkeys(op.qubits, start + length))
        if length and isinstance(op, NativeOp):
            moments[start] = max(moments[start], start + length)
    assert all(moments[one] <= after + 1e-6 for one, after in pairwise(sorted(moments)))
    assert max(free.values()) <= found.duration_ns + 1e-6
