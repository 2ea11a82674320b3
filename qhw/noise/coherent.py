"""Unitary errors: calibrated angle errors, over-rotation and ZZ crosstalk."""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

import cirq
import numpy as np

from qhw.compiler import Compiled
from qhw.compiler.matrices import rotation
from qhw.compiler.native import NATIVE_GATES, NativeOp
from qhw.compiler.ops import Gate, Op, Rotation
from qhw.compiler.schedule import calibration
from qhw.core.angles import Angle
from qhw.device import Coupler
from qhw.noise.settings import Noise

_PULSE_TURNS = {"sx": 0.5, "rx90": 0.5, "rx270": -0.5, "x": 1.0, "rx180": 1.0}
# The fSim angles, in half turns, of the gates in that family.
_FSIM_TURNS = {
    "cz": (0, -1),
    "iswap": (-0.5, 0),
    "sqrt_iswap": (-0.25, 0),
    "sqrt_iswap_inv": (0.25, 0),
    "syc": (0.5, 1 / 6),
}


def angle_errors(on: tuple[int, ...], coupler: Coupler, noise: Noise) -> list[Op]:
    """The fSim gate by which a coupler is calibrated to miss its target."""
    strength = noise.strength("coherent")
    theta, phi = strength * coupler.theta_error, strength * coupler.phi_error
    return [Gate(on, _fsim(theta, phi))] if theta or phi else []


def over_rotation(op: NativeOp, noise: Noise) -> list[Op]:
    """What follows the ideal gate if its drive stays on a fraction too long."""
    excess = noise.over_rotation * noise.strength("coherent")
    if not excess:
        return []
    if turns := NATIVE_GATES[op.name].turns:
        if op.name == "zz":
            return [Rotation(op.qubits, "ZZ", op.angles[0] * excess)]
        _, (_, angle), (_, axis) = turns(*op.angles)
        parts = [("Z", -axis), ("X", angle * excess), ("Z", axis)]
        return [Rotation(op.qubits, word, angle) for word, angle in parts]
    if op.name in _PULSE_TURNS:
        return [Rotation(op.qubits, "X", Angle(math.pi * _PULSE_TURNS[op.name] * excess))]
    if op.name in _FSIM_TURNS:
        return [Gate(op.qubits, _fsim(*(math.pi * t * excess for t in _FSIM_TURNS[op.name])))]
    # Both cross-resonance gates are a quarter turn about ZX, in the opposite sense to this.
    return [Gate(op.qubits, rotation("ZX", -math.pi / 2 * excess))]


def crosstalk(compiled: Compiled, noise: Noise) -> Iterator[tuple[int | None, list[Gate]]]:
    """The position of each operation, with the conditional phases that build up before it.

    With crosstalk the operations come in order of time, each acting at its start, and the last
    entry, None, is the measurement. A neighbour that is not in use stays in |0⟩ and adds nothing.
    """
    rate = 2e-6 * math.pi * noise.zz_crosstalk_khz * noise.strength("coherent")
    if not rate:
        yield from ((position, []) for position in range(len(compiled.ops)))
        return
    touched = set(compiled.touched)
    pairs = [pair for pair in compiled.device.live_pairs if touched.issuperset(pair)]
    pairs_of = defaultdict(list)
    for pair in pairs:
        for qubit in pair:
            pairs_of[qubit].append(pair)
    # Times count backwards from the measurement.
    times = compiled.schedule.before_end_ns
    since = dict.fromkeys(pairs, compiled.schedule.duration_ns)

    def built_up(among: list[tuple[int, int]], now: float) -> list[Gate]:
        spans = {pair: since[pair] - now for pair in among if since[pair] > now}
        since.update(dict.fromkeys(spans, now))
        return [Gate(pair, _fsim(0.0, rate * span)) for pair, span in spans.items()]

    for position in sorted(range(len(times)), key=lambda at: -times[at]):
        op = compiled.ops[position]
        record = calibration(op, compiled.device)
        near = [pair for qubit in op.qubits for pair in pairs_of[qubit]] if record else []
        yield position, built_up(near, times[position])
        if record and len(op.qubits) == 2:
            since[min(op.qubits), max(op.qubits)] -= record.duration_ns
    yield None, built_up(pairs, 0.0)


@lru_cache(maxsize=2**12)
def _fsim(theta: float, phi: float) -> np.ndarray:
    return cirq.unitary(cirq.FSimGate(theta, phi))
