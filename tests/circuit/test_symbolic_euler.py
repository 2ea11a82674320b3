import math

import cirq
import numpy as np
import pytest
import sympy
from helpers import assert_equivalent

import qhw
from qhw.compiler.stored import compiled_from_data, compiled_to_data
from qhw.core.errors import InputError

QUBIT = cirq.LineQubit(0)
TURNS = (cirq.rx, cirq.ry, cirq.rz)


def run(length):
    symbols = sympy.symbols(f"t:{length}")
    return cirq.Circuit(TURNS[at % 3](symbol)(QUBIT) for at, symbol in enumerate(symbols))


def merged(circuit, device="ibm-manila"):
    return qhw.compile(circuit, device, merge_symbols=True)


def pulses(compiled):
    return sum(op.name != "rz" for op in compiled.ops)


def points(names):
    """A random one, and those at which the run is a phase or a bit flip."""
    rows = [np.random.default_rng(0).uniform(-4, 4, len(names)), np.zeros(len(names))]
    return [dict(zip(names, row, strict=True)) for row in [*rows, math.pi * np.eye(len(names))[0]]]


def assert_same_results(compiled, circuit):
    for values in points(compiled.symbols):
        state = cirq.resolve_parameters(circuit, values).final_state_vector()
        paulis = [pauli(QUBIT) for pauli in (cirq.X, cirq.Y, cirq.Z)]
        found = qhw.expectations(compiled, paulis, params=values, noise=qhw.Noise(scale=0)).value
        assert found == pytest.approx(cirq.bloch_vector_from_state_vector(state, 0), abs=1e-5)


def test_nine_rotations_take_two_pulses():
    compiled = merged(run(9))
    assert pulses(compiled) == 2
    assert_same_results(compiled, run(9))


@pytest.mark.parametrize(("device", "fewest"), [("ibm-manila", 2), ("google-willow", 1)])
@pytest.mark.parametrize("seed", range(3))
def test_random_runs_keep_their_unitary(device, fewest, seed):
    rng, circuit = np.random.default_rng(seed), cirq.Circuit()
    for symbol in sympy.symbols("t:3"):
        fixed = cirq.MatrixGate(cirq.testing.random_unitary(2, random_state=int(rng.integers(99))))
        circuit += TURNS[rng.integers(3)](symbol)(QUBIT), fixed(QUBIT)
    compiled = merged(circuit[: 5 + seed % 2], device)
    assert pulses(compiled) == fewest
    assert_equivalent(circuit[: 5 + seed % 2], compiled, points(compiled.symbols)[0])


def test_a_saved_and_an_exported_circuit_hold_the_run(tmp_path):
    compiled = merged(run(4))
    assert_same_results(compiled_from_data(compiled_to_data(compiled)), run(4))
    text = compiled.to_qasm()
    angles = [line[3 : line.rindex(")")] for line in text.splitlines() if line.startswith("rz(")]
    functions = {name: getattr(np, name) for name in ("sin", "cos", "sqrt", "arctan", "pi")}
    for values in points(compiled.symbols):
        first, tilt, last = (cirq.rz(eval(angle, functions | values)) for angle in angles)
        found = cirq.Circuit(g(QUBIT) for g in (first, cirq.X**0.5, tilt, cirq.X**0.5, last))
        wanted = cirq.resolve_parameters(run(4), values).unitary()
        cirq.testing.assert_allclose_up_to_global_phase(found.unitary(), wanted, atol=1e-7)


def test_gradients_are_right_or_refused():
    plain = qhw.QuantumFunction(run(4), cirq.X(QUBIT))
    short = qhw.QuantumFunction(merged(run(4)), cirq.X(QUBIT), noise=qhw.Noise(scale=0))
    for weights in ([0.3, -1.1, 2.0, 0.7], [0.01, 0.01, 0, 0]):
        wanted = plain.value_and_grad(np.array(weights))[1]
        assert short.value_and_grad(np.array(weights))[1] == pytest.approx(wanted, abs=1e-4)
    with pytest.raises(InputError, match="merge_symbols"):
        short.value_and_grad(np.zeros(4))
