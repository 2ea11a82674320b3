"""Each module against Python's integers, on every small input and on random large ones."""

import cirq
import numpy as np
import pytest
import qsimcirq

from qhw import fusion
from qhw.fusion.addressing import AROUND
from qhw.simulate import run_reversible


def neighbourhood(seed, x_width, y_width):
    image = np.random.default_rng(seed).integers(2, size=(2**y_width, 2**x_width))

    def does(x, y, pulses):
        near = [image[(y + r) % 2**y_width, (x + c) % 2**x_width] for r, c in ((0, 0), *AROUND)]
        return {"pulses": pulses ^ sum(int(bit) << k for k, bit in enumerate(near))}

    return fusion.Neighbourhood(tuple(image.ravel().tolist()), x_width), does, ["pulses"]


def load(bits, width):
    values = tuple(np.random.default_rng(bits).integers(2**width, size=2**bits).tolist())
    return fusion.Load(values, width), lambda address, data: {"data": data ^ values[address]}, []


def adder(n):
    return fusion.Adder(n), lambda a, b, carry: {"b": a + b, "carry": carry ^ (a + b) >> n}, []


def multiplier(n, m):
    return fusion.Multiplier(n, m), lambda a, b, product: {"product": a * b}, ["product"]


def comparator(n):
    return fusion.Comparator(n), lambda a, b, e1, e0: {"e1": e1 ^ (a > b), "e0": e0 ^ (a < b)}, []


def shift(n, step):
    return fusion.CyclicShift(n, step), lambda coordinate: {"coordinate": coordinate + step}, []


def convolution(weight, width):
    def does(pulses, edge, corner, total):
        return {
            "total": total
            + (pulses & 0x55).bit_count() * edge
            + (pulses & 0xAA).bit_count() * corner
        }

    return fusion.Convolution(weight, width), does, []


# A module, what it does to its registers, and those besides scratch that must start as zeros.
SMALL = [
    *(adder(n) for n in (1, 2, 4)),
    (fusion.Adder(1, carry=False), lambda a, b, carry: {"b": a + b}, []),
    *(multiplier(*widths) for widths in ((1, 1), (3, 1), (2, 3))),
    *(comparator(n) for n in (1, 4)),
    *(shift(n, step) for n in (1, 2, 3, 5) for step in (1, -1)),
    *(load(*widths) for widths in ((1, 1), (3, 4))),
    neighbourhood(1, 1, 1),
    neighbourhood(0, 2, 1),
    convolution(1, 3),
    (fusion.Initialise(3, 5), lambda target: {"target": target ^ 5}, []),
]
LARGE = [adder(40), multiplier(20, 13), comparator(30), shift(12, -1), load(7, 20)]
LARGE += [neighbourhood(2, 3, 3), convolution(16, 19)]


def starts(module, blank):
    """Every input if there are few, and otherwise 300 random ones, as {register: value}."""
    free = {n: w for n, w in module.registers.items() if n not in ("scratch", *blank)}
    size, rng = sum(free.values()), np.random.default_rng(0)
    numbers = range(2**size) if size <= 13 else [int.from_bytes(rng.bytes(12)) for _ in range(300)]
    rows = []
    for number in numbers:
        rows.append(dict.fromkeys(module.registers, 0))
        for name, width in free.items():
            number, rows[-1][name] = divmod(number, 2**width)
    return rows


def bits(module, row):
    return [row[name] >> k & 1 for name, width in module.registers.items() for k in range(width)]


def after(does, row):
    return row | does(**{name: value for name, value in row.items() if name != "scratch"})


def named(case):
    return f"{type(case[0]).__name__}-{case[0].num_qubits()}"


@pytest.mark.parametrize("case", SMALL + LARGE, ids=named)
def test_it_computes_its_function_and_leaves_all_else_alone(case):
    module, does, blank = case
    line, rows = cirq.LineQubit.range(module.num_qubits()), starts(module, blank)
    inputs = dict(zip(line, np.array([bits(module, row) for row in rows]).T, strict=True))
    found = run_reversible(cirq.Circuit(module(*line)), inputs).value.T
    np.testing.assert_array_equal(found, [bits(module, after(does, row)) for row in rows])


@pytest.mark.parametrize("case", SMALL, ids=named)
def test_on_a_superposition_it_gives_the_right_state_vector_on_qsim(case):
    module, does, blank = case
    line, rows = cirq.LineQubit.range(module.num_qubits()), starts(module, blank)
    plain = cirq.X, cirq.CNOT, cirq.TOFFOLI, cirq.SWAP
    gates = cirq.decompose(
        module(*line), keep=lambda op: op.gate in plain, on_stuck_raise=ValueError
    )
    amplitudes = cirq.testing.random_superposition(len(rows), random_state=0)
    start, wanted = np.zeros((2, 2 ** len(line)), np.complex64)
    start[[cirq.big_endian_bits_to_int(bits(module, row)) for row in rows]] = amplitudes
    wanted[[cirq.big_endian_bits_to_int(bits(module, after(does, row))) for row in rows]] = (
        amplitudes
    )
    found = qsimcirq.QSimSimulator().simulate(
        cirq.Circuit(gates), qubit_order=line, initial_state=start
    )
    np.testing.assert_allclose(found.final_state_vector, wanted, atol=1e-5)
