"""A device in Cirq's terms."""

import cirq
import networkx as nx

from qhw.circuit.native import Wiring, physical_qubits
from qhw.circuit.recognition import as_native


class CirqDevice(cirq.Device):
    """Validates as `qhw.compile(circuit, device, as_is=True)` does, raising `ValueError`."""

    def __init__(self, device: Wiring) -> None:
        self._device = device
        names = physical_qubits(device)
        graph = nx.Graph((names[a], names[b]) for a, b in device.live_pairs)
        graph.add_nodes_from(names[qubit] for qubit in names if device.is_live(qubit))
        self._metadata = cirq.DeviceMetadata(graph.nodes, graph)

    @property
    def metadata(self) -> cirq.DeviceMetadata:
        return self._metadata

    def validate_operation(self, operation: cirq.Operation) -> None:
        self.validate_circuit(cirq.Circuit(operation))

    def validate_circuit(self, circuit: cirq.AbstractCircuit) -> None:
        if circuit.all_qubits():
            as_native(circuit, self._device)

    def __repr__(self) -> str:
        return f"{self._device!r}.to_cirq()"
