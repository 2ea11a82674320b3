"""Random dynamic circuits, and their exact results from Cirq's channels and conditions."""

from collections import defaultdict

import cirq
import numpy as np
import sympy

import qhw
from qhw.circuit.angles import natural_key

TIMES = {"reset_ns": 700.0, "feedback_ns": 500.0}
PERFECT = {"one_qubit_error": 0, "two_qubit_error": 0, "readout_error": 0}


def chip(qubits=5, **figures):
    return qhw.what_if_device("line", qubits, **TIMES | figures)


def random_dynamic(seed, width=4, steps=14):
    """Every qubit is entangled first, so that each later step matters."""
    rng, qubits = np.random.default_rng(seed), cirq.LineQubit.range(width)
    circuit = cirq.Circuit(cirq.ry(rng.uniform(0.5, 2.5))(q) for q in qubits)
    sizes = {}

    def on(count):
        return [qubits[at] for at in rng.permutation(width)[:count]]

    def gate():
        angle = rng.uniform(0.3, 1.7)
        kinds = [cirq.H, cirq.X, cirq.Y**angle, cirq.Z**angle, cirq.CNOT, cirq.CNOT, cirq.SWAP]
        kinds += [cirq.CZ**angle, cirq.ISWAP**angle, cirq.XX**angle, cirq.TOFFOLI]
        kind = kinds[rng.integers(len(kinds))]
        return kind(*on(kind.num_qubits()))

    def condition():
        key, other = (str(name) for name in rng.choice(list(sizes), 2))
        value, symbol = int(rng.integers(2 ** sizes[key])), sympy.Symbol(key)
        return [
            key,
            sympy.Eq(symbol, value),
            sympy.Ne(symbol, value),
            symbol + sympy.Symbol(other) >= 2,
            cirq.BitMaskKeyCondition(key, target_value=value & 1, equal_target=True, bitmask=1),
        ][rng.integers(5)]

    for draw in rng.random(steps):
        if draw < 0.22 and sum(sizes.values()) < 3:
            key = f"m{len(sizes)}"
            sizes[key] = int(rng.integers(1, 3))
            flips = tuple(bool(flip) for flip in rng.random(sizes[key]) < 0.3)
            circuit.append(cirq.measure(*on(sizes[key]), key=key, invert_mask=flips))
        elif 0.22 <= draw < 0.3:
            circuit.append(cirq.reset(*on(1)))
        elif draw < 0.6 and sizes:
            circuit.append(gate().with_classical_controls(condition()))
        else:
            circuit.append(gate())
    return circuit + cirq.measure(*on(2), key="z")


def branches(circuit):
    """The unnormalised density matrix for each history of measurements."""
    qubits = sorted(circuit.all_qubits())
    width = len(qubits)
    start = cirq.one_hot(index=(0,) * 2 * width, shape=(2,) * 2 * width, dtype=complex)
    states = {(): start}

    def applied(operators, op, rho):
        left = [qubits.index(q) for q in op.qubits]
        shaped = [k.reshape((2,) * 2 * len(left)) for k in operators]
        right = [width + at for at in left]
        return sum(cirq.targeted_conjugate_about(k + 0j, rho, left, right) for k in shaped)

    def holds(op, history):
        store = cirq.ClassicalDataDictionaryStore()
        for key, bits in history:
            store.record_measurement(cirq.MeasurementKey(key), bits, qubits[: len(bits)])
        return all(condition.resolve(store) for condition in op.classical_controls)

    for op in circuit.all_operations():
        if cirq.is_measurement(op):
            flips, split = op.gate.full_invert_mask(), {}
            for value, projector in enumerate(cirq.kraus(op)):
                bits = cirq.big_endian_int_to_bits(value, bit_count=len(flips))
                seen = (op.gate.key, tuple(b ^ f for b, f in zip(bits, flips, strict=True)))
                split |= {(*h, seen): applied([projector], op, rho) for h, rho in states.items()}
            states = split
        else:
            kraus = cirq.kraus(op.without_classical_controls())
            states = {
                h: applied(kraus, op, rho) if holds(op, h) else rho for h, rho in states.items()
            }
    return {history: rho.reshape(2**width, -1) for history, rho in states.items()}


def exact_probabilities(circuit):
    found = defaultdict(float)
    for history, rho in branches(circuit).items():
        ordered = sorted(history, key=lambda entry: natural_key(entry[0]))
        found[tuple(bit for _, bits in ordered for bit in bits)] += rho.trace().real
    return np.array([found[bits] for bits in sorted(found)])


def exact_expectation(circuit, observable):
    matrix = observable.matrix(sorted(circuit.all_qubits()))
    return (sum(branches(circuit).values()) @ matrix).trace().real
