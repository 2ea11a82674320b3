"""The other devices on which a circuit is likely to do best."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from qhw.compiler import Compiled
from qhw.core.errors import DoesNotFitError
from qhw.device import Device
from qhw.verdicts.subject import Subject

COMPILED_DEVICES = 2
_GATES_A_SWAP = 3
_GOOD_PART = 0.25  # a placement picks couplers and qubits from about the best quarter


def best_elsewhere(
    subject: Subject, here: Compiled | None, devices: Sequence[Device]
) -> Compiled | None:
    """Compiling is slow, so only the likeliest few by their typical errors are compiled for."""
    width = len(here.qubits) if here else 1
    wide_enough = [device for device in devices if len(device.live_qubits) >= width]
    found: list[Compiled] = []
    for device in sorted(wide_enough, key=lambda device: _likely_loss(here, device)):
        with suppress(DoesNotFitError):
            found.append(subject.compile(device))
        if len(found) == COMPILED_DEVICES:
            break
    return min(found, key=lambda compiled: compiled.loss, default=None)


def _likely_loss(here: Compiled | None, device: Device) -> float:
    gates, read = (here.two_qubit_count, len(here.measured)) if here else (1, 0)
    if here and device.is_all_to_all:
        gates = max(gates - _GATES_A_SWAP * here.swaps, gates // _GATES_A_SWAP)
    couplers = [coupler.pauli_error for coupler in device.couplers if not coupler.dead] or [1.0]
    readouts = [device.qubit[qubit].readout_error for qubit in device.live_qubits]
    gate = (
        max(float(np.quantile(couplers, _GOOD_PART)), device.layered_error)
        + 2 * device.transport_error
    )
    return float(gates * gate + read * np.quantile(readouts, _GOOD_PART))
