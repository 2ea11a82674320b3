"""The circuits that probe a chip."""

import cirq
import networkx as nx
import pytest
from qiskit import qasm3

import qhw
from qhw.core.errors import InputError
from qhw.hardware import named_probes, read_runs, write_circuits


def patch(device, size):
    graph = nx.Graph(device.live_pairs)
    return list(nx.bfs_tree(graph, min(max(nx.connected_components(graph), key=len))))[:size]


@pytest.mark.parametrize("name", ["ibm-kingston", "ibm-sherbrooke", "ibm-miami"])
def test_probing_twenty_qubits_takes_under_a_minute_at_ibms_usual_pause(name):
    device = qhw.load_device(name)
    probes = qhw.probe_circuits(device, patch(device, 20))
    assert qhw.bill(probes, 2000, reset_us=250).seconds < 60  # ibm-miami's own is 4,000 µs


@pytest.mark.parametrize("name", ["ibm-sherbrooke", "iqm-garnet", "google-weber", "ionq-forte"])
def test_the_written_probes_are_read_back_with_the_same_predictions(name, tmp_path):
    device = qhw.load_device(name)
    probes = named_probes(device, patch(device, 3))
    write_circuits(probes, tmp_path)
    runs = read_runs(tmp_path, dict.fromkeys(probes, ()), device)
    for key, probe in probes.items():
        from_json = qhw.compile(cirq.read_json(tmp_path / f"{key}.json"), device, as_is=True)
        for back in (runs[key][0], from_json):
            assert back.duration_ns == pytest.approx(probe.duration_ns)
            expected = qhw.probabilities(probe).value
            assert qhw.probabilities(back).value == pytest.approx(expected, abs=1e-5)


def test_qiskit_reads_native_gates_and_delays_on_the_chips_clock():
    from qiskit_ibm_runtime.fake_provider import FakeSherbrooke

    target, delays = FakeSherbrooke().target, []
    for probe in qhw.probe_circuits("ibm-sherbrooke", [0, 1]):
        circuit = qasm3.loads(probe.to_qasm())
        for item in circuit.data:
            on = tuple(circuit.find_bit(qubit).index for qubit in item.qubits)
            assert item.name == "barrier" or target.instruction_supported(item.name, on)
            delays += item.params if item.name == "delay" else []
    steps = [1e-9 * delay / target.dt / target.granularity for delay in delays]
    assert steps
    assert steps == pytest.approx([round(step) for step in steps])


def test_qubits_are_ids_or_names_or_those_of_a_circuit():
    a, b = cirq.LineQubit.range(2)
    job = qhw.compile(cirq.Circuit(cirq.H(a), cirq.CNOT(a, b)), "ibm-manila", layout=[3, 2])
    for qubits in ([3, 2], cirq.LineQubit.range(2, 4), job):
        assert {probe.measured for probe in qhw.probe_circuits("ibm-manila", qubits)} == {(2, 3)}


@pytest.mark.parametrize("qubits", [[], [0, 99], 3, "01", [cirq.GridQubit(0, 0)]])
def test_what_names_no_working_qubits_is_refused(qubits):
    with pytest.raises(InputError, match="qubit"):
        qhw.probe_circuits("ibm-manila", qubits)
