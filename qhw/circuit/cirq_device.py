"""A device in Cirq's terms."""

from functools import cached_property

import cirq
import networkx as nx

from qhw.circuit.dynamic_native import any_as_native
from qhw.circuit.native import Wiring, physical_qubits
from qhw.core.errors import LimitError

_MOST_QUBITS_ALL_PAIRED = 1_000  # half a million edges


class CirqDevice(cirq.Device):
    """Validates as `qhw.compile(circuit, device, as_is=True)` does, raising `ValueError`."""

    def __init__(self, device: Wiring) -> None:
        self._device = device

    @cached_property
    def metadata(self) -> cirq.DeviceMetadata:
        """Made on request, since it lists every pair."""
        device, names = self._device, physical_qubits(self._device)
        live = [name for qubit, name in names.items() if device.is_live(qubit)]
        if getattr(device, "is_all_to_all", False) and len(live) > _MOST_QUBITS_ALL_PAIRED:
            raise LimitError(
                f"Cirq's metadata would list every pair of {len(live):,} qubits; the limit is "
                f"{_MOST_QUBITS_ALL_PAIRED:,} qubits. Use the qhw.Device's live_qubits."
            )
        graph = nx.Graph((names[a], names[b]) for a, b in device.live_pairs)
        graph.add_nodes_from(live)
        return cirq.DeviceMetadata(live, graph)

    def validate_operation(self, operation: cirq.Operation) -> None:
        self.validate_circuit(cirq.Circuit(operation))

    def validate_circuit(self, circuit: cirq.AbstractCircuit) -> None:
        if circuit.all_qubits():
            any_as_native(circuit, self._device)

    def __repr__(self) -> str:
        return f"{self._device!r}.to_cirq()"
