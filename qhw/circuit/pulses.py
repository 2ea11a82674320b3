"""A run of one-qubit gates as the fewest native pulses, with free Z rotations between them."""

import math
from functools import lru_cache

import numpy as np

from qhw.circuit.angles import Angle
from qhw.circuit.matrices import as_key, euler_angles
from qhw.circuit.native import NativeOp
from qhw.circuit.one_qubit import OneQubitRun
from qhw.circuit.ops import HALF_TURN, QUARTER_TURN, ZERO, PlainGate

_Pulse = tuple[str, tuple[Angle, ...]]


def pulses(run: OneQubitRun, qubit: int, gates: tuple[str, ...]) -> list[NativeOp]:
    """The run in one of `qhw.device.model.ONE_QUBIT_GATE_SETS`, or in that and then "rx"."""
    found = _pulses(run, gates) if run.steps else _fixed(as_key(run.last, 12), gates)
    return [NativeOp((qubit,), name, angles) for name, angles in found]


def native_gate(gate: PlainGate, gates: tuple[str, ...]) -> list[NativeOp]:
    """A one-qubit gate in a device's `one_qubit_gates`."""
    run = OneQubitRun()
    run.add(gate)
    return pulses(run, gate.qubits[0], gates)


@lru_cache(maxsize=2**14)
def _fixed(matrix: bytes, gates: tuple[str, ...]) -> list[_Pulse]:
    return _pulses(OneQubitRun(np.frombuffer(matrix, dtype=complex).reshape(2, 2)), gates)


def _pulses(run: OneQubitRun, gates: tuple[str, ...]) -> list[_Pulse]:
    # The run is Rz(phases[0]), Rx(tilts[0]), Rz(phases[1]), ..., Rz(phases[-1]).
    phases, tilts = [ZERO], list[Angle]()

    def tilt(angle: Angle) -> None:
        tilts.append(angle)
        phases.append(ZERO)

    # Both cases below use Rx(θ) = Rz(π/2) Rx(π/2) Rz(θ + π) Rx(π/2) Rz(π/2).
    has_rx = gates[-1] == "rx"
    gates, any_angle = gates[:-1] if has_rx else gates, has_rx or len(gates) == 1
    for matrix, symbolic in [*run.steps, (run.last, ZERO)]:
        before, theta, after = euler_angles(matrix)
        phases[-1] += before
        if any_angle and _is(Angle(theta), QUARTER_TURN) and tilts and _is(tilts[-1], QUARTER_TURN):
            tilts[-1] = phases.pop() + -math.pi
            phases[-1] += -math.pi / 2
            phases.append(-QUARTER_TURN)
        elif theta and (any_angle or theta == math.pi or _is(Angle(theta), QUARTER_TURN)):
            tilt(Angle(theta))
        elif theta:
            phases[-1] += QUARTER_TURN
            tilt(QUARTER_TURN)
            phases[-1] += theta + math.pi
            tilt(QUARTER_TURN)
            phases[-1] += QUARTER_TURN
        phases[-1] += symbolic + after

    result: list[_Pulse] = []
    carried = ZERO
    for index, (phase, angle) in enumerate(zip(phases, tilts, strict=False)):
        carried += phase
        name = gates[-1] if _is(angle, HALF_TURN) else gates[0]
        if name == "phased_xz":
            z = carried + phases[-1] if index == len(tilts) - 1 else carried
            result.append((name, (angle, _wrapped(-carried), _wrapped(z))))
            carried = carried + -z
        elif name in ("phased_x", "gpi2", "gpi"):
            if _is(angle, HALF_TURN) and index == len(tilts) - 1:
                # A half turn absorbs the last phase in its axis.
                axis = (phases[-1] + -carried) * 0.5
                carried = -phases[-1]
            else:
                axis = -carried
            result.append(
                (name, (angle, _wrapped(axis)) if name == "phased_x" else (_wrapped(axis),))
            )
        elif has_rx and not (_is(angle, QUARTER_TURN) or _is(angle, HALF_TURN)):
            result += [*_rz(carried), ("rx", (_wrapped(angle),))]
            carried = ZERO
        elif name == "rx90" and _is(carried, HALF_TURN):
            result.append(("rx270", ()))
        else:
            result += [*_rz(carried), (name, ())]
            carried = ZERO
    return result + _rz(carried + phases[-1])


def _is(angle: Angle, other: Angle) -> bool:
    return (angle + -other).is_multiple_of(2 * math.pi)


def _wrapped(angle: Angle) -> Angle:
    constant = math.remainder(angle.constant, 2 * math.pi)
    return Angle(constant if abs(constant) > 1e-11 else 0.0, angle.terms)


def _rz(angle: Angle) -> list[_Pulse]:
    return [] if _is(angle, ZERO) else [("rz", (_wrapped(angle),))]
