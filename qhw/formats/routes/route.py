"""What a route to a vendor is, and what it is given."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from qhw.circuit.dynamic import unconditioned
from qhw.circuit.native import DeviceOp, NativeOp
from qhw.circuit.ops import Measurement, Wait
from qhw.device import Device


class Native(NamedTuple):
    """A compiled circuit, with the fields of the same names.

    Attributes:
        spans_ns: The start and the length of each operation, until a route rewrites them.
        duration_ns: Up to the last measurement.
    """

    device: Device
    ops: Sequence[DeviceOp]
    symbols: Sequence[str]
    end: Sequence[int]
    measurements: Sequence[Measurement]
    measured: Sequence[int]
    recorded: Sequence[int | None]
    spans_ns: Sequence[tuple[float, float]]
    duration_ns: float

    @property
    def touched(self) -> list[int]:
        return sorted({qubit for op in self.ops for qubit in op.qubits}.union(self.measured))

    @property
    def gates(self) -> list[NativeOp]:
        """Those with a condition too, without it."""
        return [op for op in map(unconditioned, self.ops) if isinstance(op, NativeOp)]


class Route(NamedTuple):
    """
    Attributes:
        serves: Whether the device is one that this vendor runs.
        obstacles: Why the format cannot hold a circuit for such a device.
        rewritten: The circuit in the gates that the format has.
        text: Of a rewritten circuit. A symbol that is not among its `symbols` stands for a number
            that is filled in later, and is written as its bare name.
        has_symbols: Whether a file can leave values to be bound.
        scheduling: The vendor's own for a device, if no file can impose another.
        radians_per_unit: Of the angles in its files.
    """

    suffix: str
    serves: Callable[[Device], bool]
    obstacles: Callable[[Native], Iterable[str]]
    rewritten: Callable[[Native], Native]
    text: Callable[[Native], str]
    has_symbols: bool = True
    scheduling: Callable[[Device], str | None] = lambda _: None
    radians_per_unit: float = 1.0


def has_gates(device: Device, pulse: str, *two_qubit_gates: str) -> bool:
    return device.one_qubit_gates[0] == pulse and {*device.two_qubit_gates} <= {*two_qubit_gates}


def is_ionq(device: Device) -> bool:
    return has_gates(device, "gpi2", "zz")


def is_iqm(device: Device) -> bool:
    """IQM counts its qubits from 1."""
    return has_gates(device, "phased_x", "cz") and min(device.qubit) == 1


def lacking_delays(native: Native) -> Iterable[str]:
    if any(isinstance(op, Wait) and op.duration_ns for op in native.ops):
        yield "it has no delays, which waits and decoupling need"


def lacking_identity(native: Native) -> Iterable[str]:
    if any(op.name == "id" for op in native.gates):
        yield "it has no pulse that does nothing"


def lacking_invert_masks(native: Native) -> Iterable[str]:
    if any(any(read.inverted) for read in native.measurements):
        yield "it has no invert mask, so put an X gate before the measurement"
