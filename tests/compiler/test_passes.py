import itertools

import cirq
import numpy as np
import pytest
import sympy
from helpers import (
    SYMBOLS,
    assert_equivalent,
    device_with,
    random_values,
)

import qhw

a, b = sympy.symbols("a b")
q = cirq.LineQubit.range(12)
LINE = device_with("cz", qubits=12)
COMPLETE = device_with("cz", "all-to-all", 12)


@pytest.mark.parametrize(
    ("ops", "count"),
    [
        ([cirq.CNOT(q[0], q[1])] * 2, 0),
        ([cirq.SWAP(q[0], q[1])], 0),
        ([cirq.CNOT(q[0], q[1]), cirq.CNOT(q[0], q[2]), cirq.CNOT(q[0], q[1])], 1),
        ([cirq.ZZ(q[0], q[1]) ** a, cirq.CZ(q[1], q[2]), cirq.ZZ(q[0], q[1]) ** b], 3),
        ([cirq.XX(*q[:2]) ** a, cirq.YY(*q[:2]) ** b, cirq.ZZ(*q[:2]) ** (a * b)], 3),
        ([cirq.CNOT(*q[:2]), cirq.rz(a)(q[1]), cirq.CNOT(*q[:2]), cirq.ZZ(*q[:2]) ** b], 2),
        ([cirq.ry(a)(q[1]).controlled_by(q[0])], 2),
        ([cirq.TOFFOLI(*q[:3])], 7),
        ([cirq.TOFFOLI(*q[:3]), cirq.rz(a)(q[2]), cirq.TOFFOLI(q[1], q[0], q[2])], 6),
        ([cirq.CNOT(*q[:2]), qhw.barrier(*q[:2]), cirq.CNOT(*q[:2])], 2),
    ],
)
def test_known_gate_counts_on_a_line(ops, count):
    circuit = cirq.Circuit(ops)
    compiled = qhw.compile(circuit, LINE)
    assert_equivalent(circuit, compiled, random_values(circuit, 0))
    assert compiled.two_qubit_count == count


@pytest.mark.parametrize("seed", range(12))
def test_toffolis_are_paired_only_where_their_phases_cancel(seed):
    rng = np.random.default_rng(seed)

    def draw(gates, count):
        chosen = [gates[i] for i in rng.integers(len(gates), size=count)]
        return [g.on(*(q[i] for i in rng.permutation(4)[: g.num_qubits()])) for g in chosen]

    compute = draw([cirq.TOFFOLI, cirq.TOFFOLI, cirq.CNOT, cirq.X, cirq.SWAP], 5)
    between = draw([cirq.H, cirq.T, cirq.X, cirq.CNOT, cirq.CZ], 2)
    circuit = cirq.Circuit(compute, between, compute[::-1])
    assert_equivalent(circuit, qhw.compile(circuit, COMPLETE))


def test_a_symbolic_rotation_is_one_pulse_where_pulses_take_any_angle():
    circuit = cirq.Circuit(cirq.rz(b)(q[0]), cirq.ry(a)(q[0]), cirq.ry(b)(q[0]), cirq.T(q[0]))
    assert qhw.compile(circuit, "google-willow").gate_counts == {"phased_xz": 1}
    assert qhw.compile(circuit, "ibm-manila").gate_counts["sx"] == 2


@pytest.mark.parametrize("gate", ["cz", "iswap"])
@pytest.mark.parametrize("seed", range(3))
def test_dense_commuting_interactions_become_a_parity_network(gate, seed):
    rng, line = np.random.default_rng(seed), cirq.LineQubit.range(7)
    circuit = cirq.Circuit()
    for symbol in SYMBOLS[:2]:
        pairs = list(itertools.combinations(line, 2))
        chosen = [pairs[at] for at in rng.permutation(len(pairs))[seed % 2 :]]
        circuit += cirq.H.on_each(line), [cirq.CZ(*p) ** (rng.random() * symbol) for p in chosen]
    compiled = qhw.compile(circuit, device_with(gate, qubits=7))
    assert compiled.two_qubit_count <= 2 * 7**2  # a swap network takes about 115
    assert_equivalent(circuit, compiled, random_values(circuit, seed))
