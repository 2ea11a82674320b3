import math

import cirq
import numpy as np
import pytest
import sympy

import qhw
from qhw.core.errors import InputError


def rotations(width, device=None, local=False):
    qubits = cirq.LineQubit.range(width)
    circuit = cirq.Circuit(cirq.rx(sympy.Symbol(f"w{q.x}"))(q) for q in qubits)
    parity = cirq.PauliString(dict.fromkeys(qubits, cirq.Z))
    return qhw.QuantumFunction(
        circuit, sum(map(cirq.Z, qubits)) if local else parity, device=device
    )


def test_a_global_observable_has_a_barren_plateau_and_a_local_one_none():
    """Π cos w has gradients of mean square 2^−n (cf. Cerezo et al. 2021), and Σ cos w of 1/2."""
    found = qhw.trainability(rotations, [2, 4, 6], samples=400, seed=0)
    for one in found.sizes:
        assert abs(one.gradient - 2 ** (-one.size / 2)) < 3 * one.stderr < 0.3 * one.gradient
        assert one.shot_noise**2 == pytest.approx((1 - 2**-one.size) / 2000, rel=0.15)
    assert found.decay == pytest.approx(2**-0.5, abs=0.03)
    local = qhw.trainability(lambda n: rotations(n, local=True), [2, 6], seed=0)
    assert local.decay == pytest.approx(1, abs=0.03)


def test_noise_flattens_a_deeper_circuit_by_its_decay():
    a, b = cirq.LineQubit.range(2)
    device = qhw.what_if_device("line", 2, one_qubit_error=0, two_qubit_error=0.15)

    def deep(depth):
        idle = [[cirq.CZ(a, b), qhw.barrier(a, b)]] * depth
        circuit = cirq.Circuit(cirq.rx(sympy.Symbol("w"))(a), idle)
        return qhw.QuantumFunction(circuit, cirq.Z(a), device=device)

    assert qhw.trainability(deep, [2, 22], seed=0).decay == pytest.approx(0.84, abs=0.01)


def test_the_bill_is_for_the_shots_that_reach_the_wanted_ratio():
    def build(width):
        return rotations(width, "ibm-manila")

    found = qhw.trainability(build, [3], signal_to_noise=10, steps=50, rows=4, seed=0)
    [one] = found.sizes
    assert (one.circuits_a_step, one.bill.circuits) == (4 * 7, 50 * 4 * 7)
    assert one.bill.shots == 50 * one.shots_a_step == 50 * 28 * one.shots_needed
    [again] = qhw.trainability(build, [3], shots=one.shots_needed, seed=0).sizes
    assert again.signal_to_noise == pytest.approx(10, rel=0.05)
    assert str(one.bill) in str(found)
    assert list(found.table()["weights"]) == [3]


def test_no_gradient_has_no_bill():
    a = cirq.LineQubit(0)
    flat = qhw.QuantumFunction(
        cirq.Circuit(cirq.rz(sympy.Symbol("w"))(a)), cirq.Z(a), (), "ibm-manila"
    )
    found = qhw.trainability(lambda _: flat, np.arange(2), samples=2)
    assert (found.sizes[0].shots_needed, found.sizes[0].bill, found.decay) == (math.inf, None, None)
    assert "No number of shots" in str(found)


@pytest.mark.parametrize(
    ("build", "sizes", "cause"),
    [(rotations, 3, "sizes"), (cirq.LineQubit, [2], "QuantumFunction"), (None, [2], "build")],
)
def test_bad_input_is_refused(build, sizes, cause):
    with pytest.raises(InputError, match=cause):
        qhw.trainability(build, sizes)
