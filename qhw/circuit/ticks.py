"""Waits that are counted in a device's dt, before the device is known."""

import cirq
import sympy

DT = sympy.Symbol("dt_ns")
"""The length of a tick in ns. Compiling for a device gives it its value."""


def is_in_ticks(gate: cirq.Gate | None) -> bool:
    return isinstance(gate, cirq.WaitGate) and DT.name in cirq.parameter_names(gate)
