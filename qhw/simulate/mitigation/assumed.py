"""What a mitigation may know: the errors that the assumed calibration predicts."""

from dataclasses import replace
from functools import reduce
from numbers import Integral
from typing import Any

import numpy as np

from qhw.compiler import Compiled
from qhw.core import limits
from qhw.core.errors import InputError
from qhw.engines import Outcomes, Summary
from qhw.noise import Depolarize, Fading, Noise, Readout, Relax, Timeline, readout_of
from qhw.simulate.plan import Run

_MEAN_ANGLE = np.pi / 4  # of a ZZ gate whose angle is a symbol


def assumed_readout(circuit: Compiled, noise: Noise) -> list[Readout]:
    """Of each bit of the result."""
    known = replace(noise, extra=(), without=set(noise.without) & {"readout"})
    device = circuit.device.assumed or circuit.device
    return [
        readout_of(device.qubit[qubit], known, 0, inverted)
        for qubit, inverted in zip(circuit.measured, circuit.inverted, strict=True)
    ]


def of_true_bits(run: Run, noise: Noise) -> Summary:
    """The run's summary, with the assumed readout errors taken in."""
    readout = assumed_readout(run.compiled, noise)
    return run.summary.after(np.array([bit.confusion for bit in readout]))


def without_signal(summary: Summary) -> np.ndarray:
    """Its outputs for uniformly random bits."""
    if isinstance(summary, Outcomes):
        return reduce(np.kron, summary.maps.mean(axis=2))
    return np.where(summary.strings, summary.values.mean(axis=1), 1).prod(axis=1) @ summary.weights


def assumed_errors(circuit: Compiled, noise: Noise) -> list[list[Depolarize | Relax]]:
    """The incoherent errors that follow each operation, up to its qubits' next one."""
    circuit.require_static('The mitigation "rescale" or "pec"')
    device = circuit.device.assumed or circuit.device
    known = circuit if device is circuit.device else replace(circuit, device=device)
    sources = [
        (source, strength)
        for source, strength in noise.acting
        if not (source.coherent or source in noise.extra)
        and source.acts_on(device, circuit.touched)
    ]
    found = []
    for event in Timeline.of(known, by_start=False).events:
        errors: list[Any] = []
        for source, strength in sources:
            errors += source.after_gate(event, device, strength) if event.calibration else ()
            for qubit, wait_ns in zip(event.op.qubits, event.waits_ns, strict=True):
                if wait_ns:
                    errors += source.during_wait(device.qubit[qubit], wait_ns, strength)
        fixed = (_fixed(error) if isinstance(error, Fading) else error for error in errors)
        found.append([error for error in fixed if isinstance(error, Depolarize | Relax)])
    return found


def require_instances(mitigation: Any, fewest: int) -> None:
    """Checks its `instances` and `seed`, and makes them plain integers."""
    for name, least, most in (("instances", fewest, limits.INSTANCES), ("seed", 0, 2**63)):
        value = getattr(mitigation, name)
        if not isinstance(value, Integral) or not least <= int(value) <= most:
            raise InputError(
                f"{name} must be a whole number from {least} to {most:,}, not {value!r:.60}."
            )
        object.__setattr__(mitigation, name, int(value))


def _fixed(error: Fading) -> Depolarize:
    angle = _MEAN_ANGLE if error.angle.terms else error.angle.constant
    return Depolarize.losing(error.qubits, float(error.growth.loss(angle)))
