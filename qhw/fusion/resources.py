"""What one iteration of the paper's rule takes, counted from its circuits."""

from collections import Counter, defaultdict
from typing import NamedTuple

import cirq
import numpy as np
from scipy.special import digamma

from qhw.circuit.lowering import lower
from qhw.circuit.wide_gates import RELATIVE_PHASE_TOFFOLI, classical_name
from qhw.core import limits
from qhw.core.errors import require_count
from qhw.fusion.dpcnn import Neuron, PaperRule


class Resources(NamedTuple):
    """
    Attributes:
        two_qubit_gates: Native ones on an all-to-all device, where swaps are free.
        depth: In X, CNOT, Toffoli and SWAP gates.
        runs: Of the circuit, to learn one shot of every pixel.
    """

    qubits: int
    toffolis: int
    two_qubit_gates: int
    depth: int
    runs: int


def resources(n: int, d: int) -> dict[str, Resources]:
    """For a 2^n × 2^n image and d bits of precision. Loads are those of random data.

    "free loads" is the paper's way of counting: a QRAM load is one call, and reading is left out.
    """
    side, rng = 2 ** require_count("n", n, 15), np.random.default_rng(0)
    neuron = Neuron(PaperRule(precision=d))
    found = {"per-pixel": _counted(neuron.per_pixel, side**2)}
    if side**2 <= limits.SUPERPOSED_PIXELS:
        dark = np.zeros((side, side), int)
        found["free loads"] = _counted(neuron.superposed(dark, dark, dark, dark)[0], 1)
        data = (
            rng.integers(2**bits, size=(side, side)) for bits in (8, 8, len(neuron.threshold), 1)
        )
        # Each shot gives one pixel at random, so seeing all takes N times the harmonic number.
        shots = round(side**2 * (digamma(side**2 + 1) + np.euler_gamma))
        found["superposed"] = _counted(neuron.superposed(*data)[0], shots)
    return found


def _counted(circuit: cirq.AbstractCircuit, runs: int) -> Resources:
    lowered = lower(circuit)
    counts = Counter(map(classical_name, lowered.ops))
    depth: dict[int, int] = defaultdict(int)
    for op in lowered.ops:
        depth.update(dict.fromkeys(op.qubits, 1 + max(depth[qubit] for qubit in op.qubits)))
    native = counts["cnot"] + counts["toffoli"] * sum(
        len(op.qubits) == 2 for op in RELATIVE_PHASE_TOFFOLI
    )
    return Resources(len(lowered.qubits), counts["toffoli"], native, max(depth.values()), runs)
