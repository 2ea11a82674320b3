"""Arithmetic in place, and one iteration of the paper's neuron, against Python's integers."""

import math

import cirq
import numpy as np
import pytest

from qhw.fusion.dpcnn import Neuron, PaperRule
from qhw.fusion.workspace import Number, Workspace
from qhw.simulate import run_reversible

COUNT = 600


def drawn(rng, register):
    """Of every magnitude, with the ends of the range."""
    top = 2 ** len(register)
    values = rng.integers(top, size=COUNT) >> rng.integers(len(register), size=COUNT)
    values = np.where(rng.random(COUNT) < 0.3, top - 1 - values, values)
    return tuple(register), values


def after(ops, given, *registers):
    inputs = {q: values >> k & 1 for qubits, values in given for k, q in enumerate(qubits)}
    circuit = cirq.Circuit(cirq.I.on_each(inputs), ops)
    qubits = sorted(circuit.all_qubits() | {q for register in registers for q in register})
    found = run_reversible(circuit + cirq.measure(*qubits, key="m"), inputs).value.astype(int)
    bits = dict(zip(qubits, found, strict=True))
    return [sum(bits[q] << k for k, q in enumerate(register)) for register in registers]


@pytest.mark.parametrize("seed", range(12))
def test_sums_and_products_leave_their_terms_and_their_scratch_as_they_were(seed):
    rng, work = np.random.default_rng(seed), Workspace()
    given = [drawn(rng, work.take(rng.integers(1, 8))) for _ in range(2)]
    (x, y), (xs, ys) = ([Number.of(q) for q, _ in given], [values for _, values in given])
    first, second = rng.integers(1, 200, size=2).tolist()
    total = work.weighted_sum([(first, x), (second, y)])
    product = work.multiply(total, y)
    blank = work.take(8)
    found = after(work.ops, given, total.bits, product.bits, x.bits, y.bits, blank)
    wanted = first * xs + second * ys
    np.testing.assert_array_equal(found[0] << total.shift, wanted)
    np.testing.assert_array_equal(found[1] << product.shift, wanted * ys)
    np.testing.assert_array_equal(found[2:], [xs, ys, 0 * xs])


@pytest.mark.parametrize("places", [1, 2, 3, 5, 6, 11])
def test_a_register_loses_its_own_higher_bits(places):
    rng, work = np.random.default_rng(places), Workspace()
    (bits, values), ((borrow,), borrowed) = given = [drawn(rng, work.take(n)) for n in (13, 1)]
    work.subtract(Number.of(bits).without_lowest(places), bits, borrow)
    (found,) = after(work.ops, given, bits)
    np.testing.assert_array_equal(found, (values - (values >> places) - borrowed) % 2**13)


@pytest.mark.parametrize(
    ("bits", "coupling"),
    [(5, 0), (5, 1), (6, 1 / 32), (7, 0.3), (8, 1 / 32), (8, 1), (9, 1 / 64), (14, 0.1)],
)
def test_one_iteration_from_any_state(bits, coupling):
    """Noise can leave any threshold and any pulses, not only those of an ideal run."""
    neuron, one = Neuron(PaperRule(bits, coupling=coupling)), 2**bits
    rng = np.random.default_rng(bits)
    registers = neuron.first, neuron.second, neuron.around, neuron.pulse, neuron.threshold
    given = [drawn(rng, register) for register in registers]
    a, b, around, pulse, threshold = (values for _, values in given)
    threshold[::3] = rng.integers(2 * one, 2.4 * one, size=COUNT // 3)  # where it is close

    weights = [round(coupling * one), round(coupling * 0.707 * one)] * 4
    linking = sum(weight * (around >> k & 1) for k, weight in enumerate(weights))
    first, second = (
        one + round(0.1 * one) * (np.minimum(pixel * one // 255, one - 1) + linking) // one
        for pixel in (a, b)
    )
    activity = first * second // one + one
    decayed = threshold * int(math.exp(-1 / 83) * one) // one
    wanted = (decayed + 4000 * one * pulse) % (4096 * one)

    outputs = np.split(np.array(neuron.outputs), [1, 1 + len(neuron.threshold)])
    found = after(neuron.iteration, given, *outputs)
    np.testing.assert_array_equal(found, [activity > wanted, wanted, activity])
    assert 0.05 < found[0].mean() < 0.95
