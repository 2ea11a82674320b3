import cirq
import numpy as np
import pytest
import sympy

import qhw
from qhw.noise import program_of


def chain(width, steps, after_each_pair=lambda pair: ()):
    q = cirq.LineQubit.range(width)
    pairs = [q[at : at + 2] for start in (0, 1) for at in range(start, width - 1, 2)]
    couplings = [[cirq.ZZ(*pair) ** 0.3, *after_each_pair(pair)] for pair in pairs]
    return cirq.Circuit([cirq.rx(0.6).on_each(q), couplings] * steps)


def width_of(circuit, bit):
    return len(program_of(circuit).light_cone([bit], commuting=True).wires)


def test_an_ising_chain_spreads_by_one_qubit_a_step():
    assert len(program_of(chain(50, 8)).light_cone([25]).wires) == 32
    assert width_of(chain(50, 8), 25) == 2 * 7 + 1  # the last couplings commute with Z


@pytest.mark.parametrize(
    "errors",
    [
        lambda pair: [cirq.CZ(*pair) ** 0.01],
        lambda pair: cirq.amplitude_damp(0.01).on_each(pair),
        lambda pair: cirq.depolarize(0.01).on_each(pair),
    ],
    ids=["static zz", "relaxation", "depolarising"],
)
def test_errors_that_commute_do_not_widen_it(errors):
    assert width_of(chain(30, 4, errors), 15) == 7


def test_a_devices_errors_do_not_widen_it_and_keep_their_couplers():
    q = cirq.LineQubit.range(12)
    layer = [cirq.CZ(q[at], q[at + 1]) for start in (0, 1) for at in range(start, 11, 2)]
    circuit = cirq.Circuit([cirq.ry(0.7).on_each(q), layer] * 2)
    device = qhw.what_if_device("line", 12, two_qubit_error=0.02, readout_error=0.0)
    compiled, noise = qhw.compile(circuit, device), qhw.Noise(zz_crosstalk_khz=50)
    whole = program_of(compiled, noise)
    assert len(whole.light_cone([6], commuting=True).wires) < len(whole.light_cone([6]).wires)
    bits = qhw.probabilities(compiled, noise=noise).value.reshape(2**6, 2, -1).sum(axis=(0, 2))
    found = qhw.expectations(compiled, cirq.Z(q[6]), noise=noise)
    assert found.value == pytest.approx(bits[0] - bits[1], abs=1e-5)
    terms = qhw.error_budget(compiled, cirq.Z(q[6])).terms
    assert {len(site) for source, site in terms if source == "two_qubit"} == {2}


@pytest.mark.parametrize("seed", range(12))
def test_a_cone_gives_what_the_whole_circuit_does(seed):
    rng, q, t = np.random.default_rng(seed), cirq.LineQubit.range(7), sympy.Symbol("t")
    singles = [cirq.H, cirq.S, cirq.T, cirq.rx(t), cirq.rz(t), cirq.ry(0.4), cirq.X**0.5]
    singles += [cirq.amplitude_damp(0.3), cirq.phase_damp(0.3), cirq.bit_flip(0.2)]
    doubles = [cirq.CZ, cirq.CNOT, cirq.ZZ**t, cirq.XX**0.3, cirq.CZ**0.4, cirq.SWAP]
    doubles += [cirq.depolarize(0.2, n_qubits=2)]
    circuit = cirq.Circuit(cirq.ry(0.3 + 0.2 * at)(qubit) for at, qubit in enumerate(q))
    for at in rng.integers(6, size=12):
        circuit += rng.choice(np.array(singles))(q[rng.integers(7)])
        circuit += rng.choice(np.array(doubles))(*rng.permutation(q[at : at + 2]))
    observables = [pauli(q[3]) * cirq.Z(q[4]) for pauli in (cirq.X, cirq.Y, cirq.Z)]
    wanted = cirq.DensityMatrixSimulator().simulate_expectation_values(
        circuit, observables, {t: 0.7}
    )
    found = qhw.expectations(circuit, observables, {t: 0.7})
    np.testing.assert_allclose(found.value, np.real(wanted), atol=1e-5)


def test_a_string_that_swaps_carry_from_wire_to_wire_is_followed():
    """A swap-like gate can leave a wire with fewer letters than it had."""
    line, rng = cirq.LineQubit.range(8), np.random.default_rng(0)
    gates = [cirq.ISWAP, cirq.SWAP, cirq.CZ, cirq.CNOT, cirq.H, cirq.X**0.5, cirq.T, cirq.Y**0.3]
    for _ in range(150):
        circuit = cirq.Circuit(cirq.ry(rng.normal())(qubit) for qubit in line)
        for gate in rng.choice(gates, 25):
            circuit.append(gate(*rng.choice(line[:5], gate.num_qubits(), replace=False)))
        state = circuit.final_state_vector(dtype=np.complex64).reshape(2, -1)
        wanted = (np.abs(state) ** 2).sum(axis=1)
        found = qhw.probabilities(circuit + cirq.measure(line[0])).value
        np.testing.assert_allclose(found, wanted, atol=1e-5)
