"""The device format, the vendors' importers, the catalogue and what-if devices."""

import json
from pathlib import Path
from statistics import median

import cirq
import networkx as nx
import pytest
import qiskit_ibm_runtime
from vendor_files import braket_properties, google_calibration, ibm_properties, loaded

import qhw
from qhw.core.errors import InputError, LimitError
from qhw.device.summary import summary

SNAPSHOTS = sorted(Path(qiskit_ibm_runtime.__file__).parent.glob("fake_provider/**/props_*.json"))


def test_ibm_errors_become_pauli_errors_and_repairs_are_listed(tmp_path):
    device = loaded(tmp_path, ibm_properties())
    first, _, last = device.qubits
    assert (first.pauli_error, first.t2_us) == pytest.approx((3e-4, 100))
    assert (first.readout_0_to_1, first.readout_1_to_0, last.t1_us) == (0.01, 0.03, 100)
    assert device.coupler("ecr", (1, 0)).pauli_error == pytest.approx(0.01)
    assert device.coupler("ecr", (0, 1)) is None
    assert device.live_pairs == ((0, 1),)
    said = " ".join(device.assumptions)
    for part in ("above 2 T1 on qubits 0", "t1_us is missing on qubits 2", "Couplers 1-2"):
        assert part in said


@pytest.mark.parametrize("wrap", [lambda data: data, json.dumps])
def test_braket_picks_the_gate_by_name_and_knows_uncalibrated_ones(tmp_path, wrap):
    device = loaded(tmp_path, wrap(braket_properties()))
    assert device.live_pairs == ((1, 2),)
    assert device.coupler("cz", (2, 1)).pauli_error == pytest.approx(0.005)
    qubit = device.qubit[1]
    assert (qubit.t1_us, qubit.pauli_error, qubit.readout_1_to_0) == pytest.approx(
        (40, 1.5e-3, 0.03)
    )
    assert "No durations are published" in device.assumptions[0]


def test_google_cycle_error_loses_its_one_qubit_gates(tmp_path):
    device = loaded(tmp_path, google_calibration())
    assert device.couplers[0].pauli_error == pytest.approx(5e-3)
    dephasing_us = 0.025 / (3 * (1e-3 - 0.025 / (3 * 20)))
    assert 1 / device.qubits[0].t2_us == pytest.approx(1 / 40 + 1 / dephasing_us)
    assert device.to_cirq().metadata.qubit_set == {cirq.GridQubit(4, 5), cirq.GridQubit(4, 6)}


@pytest.mark.parametrize("path", SNAPSHOTS, ids=lambda path: path.stem)
def test_every_ibm_snapshot_loads_or_is_refused_for_a_reason(path):
    refusal = None
    try:
        device = qhw.load_device(path)
    except InputError as error:
        refusal = str(error)
    if refusal is None:
        assert len(device.qubits) == len(json.loads(path.read_text())["qubits"])
    else:
        assert any(why in refusal for why in ("no working qubit", "gives no", "none of its"))


@pytest.mark.parametrize(
    ("file", "qubits", "two_qubit_error"),
    [
        ("iqm/garnet_2026-05-05.json", 20, 1.25 * 4.1e-3),
        ("rigetti/ankaa-3_2026-04-01.json", 82, 1.25 * 1.5e-2),
        ("ionq/forte-enterprise_2026-05-03.json", 36, 1.25 * 7.5e-3),
        ("google/willow_pink_d7v1-2024_08_16_calibration.json", 105, 2.5e-3),
        ("ibm/props_sherbrooke.json", 127, 1.25 * 7.5e-3),
    ],
)
def test_real_calibrations_give_the_known_medians(shared_data, file, qubits, two_qubit_error):
    device = qhw.load_device(shared_data / "calibrations" / file)
    assert len(device.qubits) == qubits
    live = median(coupler.pauli_error for coupler in device.couplers if not coupler.dead)
    assert live == pytest.approx(two_qubit_error, rel=0.04)


@pytest.mark.parametrize("name", qhw.device_names())
def test_catalogue_survives_saving(name, tmp_path):
    device = qhw.load_device(name)
    qhw.save_device(device, tmp_path / "copy.json")
    assert qhw.load_device(tmp_path / "copy.json") == device
    assert device.name == name
    assert device.date is not None
    if not name.startswith(("google", "ibm")):
        assert "summary" in (device.source + " ".join(device.assumptions)).lower()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.update(version=4), "Upgrade qhw"),
        (lambda d: d.update(readout=1), "readout is not a known key"),
        (lambda d: d["qubits"][0].update(t2_us=1e9), "at most twice"),
        (lambda d: d["qubits"][1].update(pauli_error=float("nan")), r"qubits\[1\].pauli_error"),
        (lambda d: d["couplers"][0].update(qubits=[0, 9]), "two different qubits"),
        (lambda d: d["qubits"].append(d["qubits"][0]), "listed 2 times"),
    ],
)
def test_a_wrong_device_file_names_the_entry(tmp_path, change, message):
    qhw.save_device(qhw.load_device("ibm-manila"), tmp_path / "good.json")
    data = json.loads((tmp_path / "good.json").read_text())
    change(data)
    with pytest.raises(InputError, match=message):
        loaded(tmp_path, data)


@pytest.mark.parametrize(
    ("topology", "most"), [("line", 2), ("grid", 4), ("heavy-hex", 3), ("all-to-all", 99)]
)
@pytest.mark.parametrize("size", [2, 7, 30, 100])
def test_what_if_devices_are_connected_at_any_size(topology, most, size):
    device = qhw.what_if_device(topology, size, two_qubit_error=0.02)
    graph = nx.Graph(device.live_pairs)
    assert len(graph) == size
    assert nx.is_connected(graph)
    assert max(degree for _, degree in graph.degree) <= most
    assert summary(device)["two_qubit_error"] == 0.02


def test_a_huge_what_if_device_is_refused():
    with pytest.raises(LimitError):
        qhw.what_if_device("grid", 10**9)


def test_cirq_device_accepts_only_what_the_chip_runs():
    device = qhw.load_device("ibm-manila").to_cirq()
    a, b, c = cirq.LineQubit.range(3)
    device.validate_circuit(cirq.Circuit(cirq.X(a), cirq.CNOT(a, b), cirq.measure(a, b)))
    for operation in (cirq.CNOT(a, c), cirq.CZ(a, b), cirq.ry(0.3)(a), cirq.X(cirq.LineQubit(7))):
        with pytest.raises(ValueError, match="does not fit"):
            device.validate_operation(operation)


def test_commands_import_show_and_list(cli):
    Path("props.json").write_text(json.dumps(ibm_properties()))
    assert "Assumed: T2" in cli("devices", "import", "props.json", "-o", "mine.json").out
    assert "ibm-tiny" in cli("devices", "show", "mine.json", "-o", "map.svg").out
    assert "<svg" in Path("map.svg").read_text()
    assert len(json.loads(cli("devices", "list", "--json").out)) == 13
    assert cli("devices", "import", "props.json", "-o", "props.json").code == 2
    assert "Did you mean 'ibm-manila'" in cli("devices", "show", "ibm-manilla").err
