"""The depolarising after gates, which makes up whatever the other figures leave of an error."""

import math
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from qhw.circuit.native import NativeOp
from qhw.compiler import Compiled, calibration
from qhw.device import Device
from qhw.noise import CALIBRATED, Depolarize, Event, Fading, Source, Timeline


class Depolarisings:
    """Each distinct channel that the sources put after the gates of some circuits.

    Args:
        circuits: On a device that is noisy enough to have every such channel.
    """

    def __init__(self, circuits: list[Compiled]) -> None:
        gates: dict[tuple, Event] = {}
        for circuit in circuits:
            for event in Timeline.of(circuit, by_start=False).events:
                if event.calibration:
                    assert isinstance(event.op, NativeOp)
                    angles = event.op.angles if len(event.op.qubits) == 2 else ()
                    gates[event.op.qubits, event.op.name, angles, event.in_layer] = event
        # For each source and gate's qubits, the position of each exponent that it has there.
        self._positions: dict[tuple, dict[float, int]] = defaultdict(dict)
        self._asked: list[tuple[Source, Event]] = []
        for gate in gates.values():
            for source, _ in CALIBRATED.acting:
                known = self._positions[source.name, gate.op.qubits]
                exponent = _exponent(source.after_gate(gate, circuits[0].device, 1.0))
                if exponent and exponent not in known:
                    known[exponent] = len(self._asked)
                    self._asked.append((source, gate))

    def position(self, source: str | None, site: tuple[int, ...], channel: Depolarize) -> int:
        """Of a channel after a gate on those qubits. A light cone may have narrowed it."""
        known, exponent = self._positions[source, site], _exponent([channel])
        return known[min(known, key=lambda one: abs(one - exponent))]

    def exponents(self, device: Device) -> np.ndarray:
        """Of each channel on another device; 0 where it has no such channel."""
        gates = ((s, g._replace(calibration=calibration(g.op, device))) for s, g in self._asked)
        return np.array([_exponent(source.after_gate(gate, device, 1.0)) for source, gate in gates])


def _exponent(errors: Iterable[object]) -> float:
    """−log of the decay of the depolarising among one source's errors, alike on all its qubits."""
    for error in errors:
        if isinstance(error, Fading):
            return -math.log1p(-error.growth.loss(error.angle.constant))
        if isinstance(error, Depolarize):
            return -math.log1p(-error.pauli_error / Depolarize.losing(error.qubits, 1).pauli_error)
    return 0.0
