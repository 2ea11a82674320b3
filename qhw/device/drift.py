"""The same chip on another day."""

from dataclasses import replace
from numbers import Integral, Real

import numpy as np

from qhw.core.errors import InputError
from qhw.device.catalogue import DeviceLike, load_device
from qhw.device.model import Device


def drifted_device(device: DeviceLike, spread: float = 0.3, seed: int | None = 0) -> Device:
    """Each error rate, lifetime and shift times a log-normal factor, and each angle error moved.

    Mitigations go on assuming the calibration from before the drift.

    Args:
        spread: The deviation of the factors' logarithms. An angle error moves by that fraction
            of the chip's root-mean-square one.
    """
    if seed is not None and (not isinstance(seed, Integral) or seed < 0):
        raise InputError(f"seed must be a whole number of at least 0, not {seed!r}.")
    if not isinstance(spread, Real) or not 0 <= float(spread) <= 2:
        raise InputError(f"spread must be from 0 to 2, not {spread!r}.")
    device, rng = load_device(device), np.random.default_rng(seed)

    def error(value: float, most: float) -> float:
        return float(min(value * rng.lognormal(0, spread), max(value, most)))

    qubits = []
    for qubit in device.qubits:
        t1, t2 = (t and float(t * rng.lognormal(0, spread)) for t in (qubit.t1_us, qubit.t2_us))
        room = max(0.0, 1 - 2 * qubit.readout_error) / 3
        up, down = (error(e, e + room) for e in (qubit.readout_0_to_1, qubit.readout_1_to_0))
        qubits.append(
            replace(
                qubit,
                t1_us=t1,
                t2_us=min(t2, 2 * t1) if t1 and t2 else t2,
                pauli_error=error(qubit.pauli_error, 0.5),
                readout_0_to_1=up,
                readout_1_to_0=down,
            )
        )
    angles = np.array([(c.theta_error, c.phi_error) for c in device.couplers]).reshape(-1, 2)
    size = np.sqrt((angles**2).sum(axis=0) / max(1, len(angles)))
    moved = (angles + spread * size * rng.normal(size=angles.shape)).tolist()
    couplers = [
        replace(c, pauli_error=error(c.pauli_error, 0.75), theta_error=theta, phi_error=phi)
        for c, (theta, phi) in zip(device.couplers, moved, strict=True)
    ]
    shifts = {pair: float(khz * rng.lognormal(0, spread)) for pair, khz in device.zz_khz.items()}
    couplers = [
        replace(c, zz_khz=shifts[min(c.qubits), max(c.qubits)])
        if c.zz_khz and c.qubits != "all"
        else c
        for c in couplers
    ]
    qubits = [replace(q, jitter_khz=float(q.jitter_khz * rng.lognormal(0, spread))) for q in qubits]
    note = f"Every figure has drifted at random from {device.name}'s, with a spread of {spread:g}."
    return replace(
        device,
        name=f"{device.name}-drifted",
        qubits=tuple(qubits),
        couplers=tuple(couplers),
        assumptions=(*device.assumptions, note),
        layered_error=error(device.layered_error, 0.75),
        assumed=device.assumed or device,
    )
