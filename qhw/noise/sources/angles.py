"""Gates that turn by the wrong angle."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from qhw.circuit.angles import Angle
from qhw.circuit.matrices import rotation
from qhw.circuit.native import NATIVE_GATES, PULSE_TURNS, NativeOp
from qhw.circuit.ops import Gate, Rotation
from qhw.device import Coupler, Device
from qhw.noise.channels import fsim
from qhw.noise.sources.source import Error, Source
from qhw.noise.timeline import Event

# The fSim angles, in half turns, of the gates in that family.
_FSIM_TURNS = {
    "cz": (0, -1),
    "iswap": (-0.5, 0),
    "sqrt_iswap": (-0.25, 0),
    "sqrt_iswap_inv": (0.25, 0),
    "syc": (0.5, 1 / 6),
}


@dataclass(frozen=True)
class CalibratedAngles(Source):
    """The fSim gate and the Z rotations by which a coupler is measured to miss its target."""

    name = "coherent"
    coherent = repeats = True

    def after_gate(self, gate: Event, device: Device, strength: float) -> Iterator[Error]:
        coupler = gate.calibration
        if not isinstance(coupler, Coupler):
            return
        if coupler.theta_error or coupler.phi_error:
            theta, phi = strength * coupler.theta_error, strength * coupler.phi_error
            yield Gate(gate.op.qubits, fsim(theta, phi))
        if coupler.qubits != "all":
            for qubit, phase in zip(coupler.qubits, coupler.phase_errors, strict=True):
                yield from [Rotation((qubit,), "Z", Angle(strength * phase))] if phase else ()


@dataclass(frozen=True)
class OverRotation(Source):
    """What follows the ideal gate if its drive stays on a `fraction` too long.

    With None, each qubit's pulses are off by its own figure.
    """

    fraction: float | None
    name = "coherent"
    coherent = True

    def acts_on(self, device: Device, qubits: tuple[int, ...]) -> bool:
        return bool(self.fraction) or any(device.qubit[qubit].over_rotation for qubit in qubits)

    def after_gate(self, gate: Event, device: Device, strength: float) -> list[Error]:
        op, own = gate.op, getattr(gate.calibration, "over_rotation", 0.0)
        assert isinstance(op, NativeOp)
        if not (excess := strength * (own if self.fraction is None else self.fraction)):
            return []
        if turns := NATIVE_GATES[op.name].turns:
            if op.name == "zz":
                return [Rotation(op.qubits, "ZZ", op.angles[0] * excess)]
            _, (_, angle), (_, axis) = turns(*op.angles)
            parts = [("Z", -axis), ("X", angle * excess), ("Z", axis)]
            return [Rotation(op.qubits, word, angle) for word, angle in parts]
        if op.name in PULSE_TURNS:
            return [Rotation(op.qubits, "X", Angle(math.pi * PULSE_TURNS[op.name] * excess))]
        if op.name in _FSIM_TURNS:
            return [Gate(op.qubits, fsim(*(math.pi * t * excess for t in _FSIM_TURNS[op.name])))]
        # Both cross-resonance gates are a quarter turn about ZX, in the opposite sense to this.
        return [Gate(op.qubits, rotation("ZX", -math.pi / 2 * excess))]
