"""IBM: OpenQASM 3 that Qiskit loads as a circuit for the backend's own instruction set."""

from collections.abc import Iterator

from qhw.circuit.ops import Wait
from qhw.device import Device
from qhw.formats.qasm_out import Dialect, input_names, write_qasm
from qhw.formats.routes.delays import padded
from qhw.formats.routes.inputs import beyond_arithmetic
from qhw.formats.routes.route import Native, Route, has_gates, lacking_invert_masks


def _serves(device: Device) -> bool:
    return has_gates(device, "sx", "cz", "cx", "ecr")


def _obstacles(native: Native) -> Iterator[str]:
    yield from lacking_invert_masks(native)
    yield from beyond_arithmetic(native)


def _rewritten(native: Native) -> Native:
    """Qiskit loads `id` as a gate that no chip has. On the chip it is a delay anyway."""
    ops = [
        Wait(op.qubits, length) if getattr(op, "name", None) == "id" else op
        for op, (_, length) in zip(native.ops, native.spans_ns, strict=True)
    ]
    return padded(native._replace(ops=ops))


def _text(native: Native) -> str:
    clock = native.device.clock
    dialect = Dialect(
        notes=("Run it as it is, without transpiling.",),
        inputs=input_names(native.symbols, pad=True),
        dt_ns=clock.dt_ns if clock else None,
    )
    return write_qasm(
        native.ops, native.measured, native.symbols, native.device, 3, native.recorded, dialect
    )


IBM = Route(".qasm", _serves, _obstacles, _rewritten, _text)
