"""Devices that do not exist, from a few numbers."""

import itertools
import math
from collections.abc import Callable, Iterator

from qhw.core import limits
from qhw.core.errors import require_count, unknown
from qhw.core.records import validate
from qhw.device.model import DIRECTED_GATES, Device

Position = tuple[int, int]


def what_if_device(
    topology: str,
    qubits: int,
    *,
    one_qubit_error: float = 3e-4,
    two_qubit_error: float = 3e-3,
    readout_error: float | tuple[float, float] = 1e-2,
    t1_us: float | None = None,
    t2_us: float | None = None,
    one_qubit_gates: tuple[str, ...] = ("phased_xz",),
    two_qubit_gate: str = "cz",
    one_qubit_ns: float = 25.0,
    two_qubit_ns: float = 50.0,
    readout_ns: float = 1000.0,
    reset_ns: float | None = None,
    feedback_ns: float | None = None,
    transport_error: float = 0.0,
    zz_khz: float = 0.0,
    jitter_khz: float = 0.0,
    layered_error: float = 0.0,
    name: str | None = None,
) -> Device:
    """A device whose qubits, and whose couplers, are all alike.

    Args:
        topology: "line", "grid" (as square as can be, filled row by row), "heavy-hex" or
            "all-to-all".
        one_qubit_error, two_qubit_error: Pauli errors.
        readout_error: One chance for both directions, or (0 read as 1, 1 read as 0).
        t1_us, t2_us: By default qubits do not decay, so the three errors are the only noise.
            Given `t1_us` alone, T2 is twice T1.
        reset_ns, feedback_ns: Give these for a chip that resets qubits, or conditions gates.
        zz_khz, jitter_khz, layered_error: Static ZZ, the spread of detuning from shot to shot, and
            the error of gates that run together, as in a device file.
    """
    require_count("qubits", qubits, limits.DEVICE_QUBITS)
    shape = str(topology).lower().replace("_", "-")
    if shape not in (*_LATTICES, "all-to-all"):
        raise unknown("topology", topology, [*_LATTICES, "all-to-all"])
    positions: list[Position | None] = [None] * qubits
    pairs: list[tuple[int, ...] | str] = ["all"]
    if shape in _LATTICES:
        index = {
            site: i for i, site in enumerate(itertools.islice(_LATTICES[shape](qubits), qubits))
        }
        positions = list(index)
        pairs = [
            pair[::step]
            for (row, column), i in index.items()
            for near in ((row, column + 1), (row + 1, column))
            if near in index and (pair := (i, index[near]))
            for step in ((1, -1) if two_qubit_gate in DIRECTED_GATES else (1,))
        ]
    up, down = readout_error if isinstance(readout_error, tuple | list) else [readout_error] * 2
    qubit = {
        "t1_us": t1_us,
        "t2_us": 2 * t1_us if t1_us and t2_us is None else t2_us,
        "pauli_error": one_qubit_error,
        "duration_ns": one_qubit_ns,
        "readout_0_to_1": up,
        "readout_1_to_0": down,
        "jitter_khz": jitter_khz,
    }
    coupler = {
        "gate": two_qubit_gate,
        "pauli_error": two_qubit_error,
        "duration_ns": two_qubit_ns,
        "zz_khz": zz_khz,
    }
    fields = {
        "name": name or f"{shape}-{qubits}",
        "source": "A what-if device",
        "date": None,
        "one_qubit_gates": one_qubit_gates,
        "readout_ns": readout_ns,
        "reset_ns": reset_ns,
        "feedback_ns": feedback_ns,
        "transport_error": transport_error,
        "layered_error": layered_error,
        "assumptions": ["This chip does not exist: every figure is assumed."],
        "qubits": [{"id": i, "position": site, **qubit} for i, site in enumerate(positions)],
        "couplers": [{"qubits": pair, **coupler} for pair in pairs],
    }
    return validate(Device, fields, "what_if_device")


def _line(qubits: int) -> Iterator[Position]:
    return ((0, column) for column in range(qubits))


def _grid(qubits: int) -> Iterator[Position]:
    columns = math.ceil(math.sqrt(qubits))
    return (divmod(index, columns) for index in range(qubits))


def _heavy_hex(qubits: int) -> Iterator[Position]:
    """Rows joined by bridges at every fourth column, in an order that stays connected."""
    columns = 4 * max(1, round(math.sqrt(qubits) / 3)) + 3
    yield from ((0, column) for column in range(columns))
    for row in itertools.count(1, 2):
        first = row % 4 - 1
        yield from ((row, column) for column in range(first, columns, 4))
        yield from ((row + 1, c) for c in sorted(range(columns), key=lambda c: abs(c - first)))


_LATTICES: dict[str, Callable[[int], Iterator[Position]]] = {
    "line": _line,
    "grid": _grid,
    "heavy-hex": _heavy_hex,
}
