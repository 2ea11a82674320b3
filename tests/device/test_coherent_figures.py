"""Static ZZ, the layer fidelity, echo times and IBM's table, as the vendors write them."""

import json
import math
import re
from dataclasses import replace

import pytest
from qiskit_ibm_runtime.fake_provider import FakeManilaV2
from vendor_files import braket_properties, figure, ibm_properties

import qhw
from qhw.core.errors import InputError

TABLE = """"Qubit","T1 (us)","T2 (us)","Readout assignment error ","Prob meas0 prep1 ",\
"Prob meas1 prep0 ","Readout length (ns)","√x (sx) error ","ECR error ","Gate time (ns)","Operational"
"0","300","200","0.01","0.015","0.005","1200","0.0002","","","true"
"1","250","180","0.02","0.03","0.01","1200","0.0004","1_0:0.008;1_2:0.012","1_0:530;1_2:540","true"
"2","200","100","0.03","0.04","0.02","1200","0.0006","","","false"
"""


@pytest.fixture
def load(tmp_path):
    def load(content, name="calibration.json"):
        text = content if isinstance(content, str) else json.dumps(content, default=str)
        (tmp_path / name).write_text(text, encoding="utf-8")
        return qhw.load_device(tmp_path / name)

    return load


def test_ibms_zz_keeps_its_sign(load):
    properties = FakeManilaV2().properties().to_dict()
    given = {entry["name"]: entry["value"] for entry in properties["general"]}
    found = load(properties).zz_khz
    assert found == pytest.approx(
        {(a, a + 1): 1e6 * given[f"zz_{a}{a + 1}"] for a in range(4)}, 1e-5
    )
    assert max(found.values()) < -40


def test_a_zz_is_found_by_its_coupler_and_left_out_if_two_share_its_name(load):
    properties = ibm_properties()
    properties["qubits"] += [properties["qubits"][0]] * 10
    sx, *_, ecr, _ = properties["gates"]
    properties["gates"] += [sx | {"qubits": [qubit]} for qubit in range(3, 13)]
    properties["gates"].append(ecr | {"qubits": [12, 1]})
    properties["general"] = [figure("zz_01", -5.45e-5, "GHz"), figure("zz_112", 2e-5, "GHz")]
    assert load(properties).zz_khz == {(0, 1): -54.5, (1, 12): 20}
    properties["gates"].append(ecr | {"qubits": [11, 2]})
    device = load(properties)
    assert device.zz_khz == {(0, 1): -54.5}
    assert any("fits two pairs" in note for note in device.assumptions)


def test_the_layer_error_is_that_of_each_gate_on_the_longest_chain(load):
    chains = [figure("lf_4", 0.999), figure("lf_100", 0.98**99), figure("lf_99", 0.5)]
    assert load(ibm_properties() | {"general": chains}).layered_error == pytest.approx(0.02)


def test_iqms_t2_is_the_echo_and_the_rest_is_detuning(load):
    properties = braket_properties()
    labels = properties["standardized"]["oneQubitProperties"]
    properties["provider"] = {"properties": {"one_qubit": {k: {"T2_echo": 5e-5} for k in labels}}}
    device = load(properties)
    qubit = device.qubits[0]
    assert (device.scheduling, qubit.t2_us) == ("early", pytest.approx(50))
    assert 20 / 50 + (2e-3 * math.pi * qubit.jitter_khz * 20) ** 2 / 2 == pytest.approx(1)


@pytest.mark.parametrize("title", ["", "My chip\n\n"])
def test_ibms_table(load, title):
    device = load(title + TABLE, "ibm_tiny_calibrations_2024-04-11T09_23_14Z.csv")
    assert (device.name, str(device.date), device.live_qubits) == ("ibm-tiny", "2024-04-11", (0, 1))
    gates = [(c.gate, c.qubits, c.pauli_error, c.duration_ns) for c in device.couplers]
    assert gates == [
        ("ecr", (1, 0), pytest.approx(0.01), 530),
        ("ecr", (1, 2), pytest.approx(0.015), 540),
    ]
    first = device.qubit[0]
    assert (first.t1_us, first.readout_0_to_1, first.readout_1_to_0) == (300, 0.005, 0.015)
    assert first.pauli_error == pytest.approx(3e-4)


def test_decimal_commas_are_read_unless_they_may_group_thousands(load):
    with_commas = re.sub(r'"(\d+)\.(\d+)"', r'"\1,\2"', TABLE).replace('","', '";"')
    assert with_commas.count("0,0") > 6
    assert load(with_commas, "chip.csv") == load(TABLE, "chip.csv")
    with pytest.raises(InputError, match="'1,200' is not a number"):
        load(TABLE.replace('"1200"', '"1,200"'), "chip.csv")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("1_0:530;1_2:540", "02:08", "as it was downloaded"),
        ("1_0:530;1_2:540", "1:530;2:540", "taken 1:68 for a time"),
        ('"0.0004"', '"0,0004"', "decimal point"),
        ('"2","200"', '"1","200"', "each qubit once"),
        ('"false"', '"maybe"', "Yes or No"),
        ("ECR error", "Colour", "not IBM's calibration table"),
    ],
)
def test_a_damaged_table_is_refused(load, old, new, words):
    with pytest.raises(InputError, match=words):
        load(TABLE.replace(old, new), "chip.csv")


@pytest.mark.parametrize(
    ("table", "runs"),
    [("osaka_2024-04-11", "ibm-osaka-2024"), ("marrakesh_2026-05-05", "ibm-marrakesh-2026-05")],
)
def test_real_tables_give_the_figures_of_their_properties(shared_data, table, runs):
    found = qhw.load_device(shared_data / "calibrations" / "ibm" / f"{table}.csv")
    wanted = qhw.load_device(shared_data / "hardware" / runs / "calibration.json")

    def gates(device):
        return {c.qubits: (c.pauli_error, c.duration_ns) for c in device.couplers if not c.dead}

    assert gates(found) == gates(wanted)
    coupled = {qubit for pair in wanted.live_pairs for qubit in pair}
    for qubit in coupled:
        assert replace(found.qubit[qubit], position=None) == replace(
            wanted.qubit[qubit], position=None
        )


def test_each_family_has_its_range_and_one_with_no_runs_the_widest():
    ranges = {name: qhw.load_device(name).noise_range for name in qhw.device_names()}
    widest = ranges["google-willow"]
    assert all(widest.low <= one.low < 1 < one.high <= widest.high for one in ranges.values())
    assert ranges["ibm-miami"] == ranges["rigetti-ankaa"] == ranges["ionq-forte"] == widest
    assert "ibm_marrakesh" in ranges["ibm-kingston"].source
    assert "ibm_osaka" in ranges["ibm-sherbrooke"].source
    assert qhw.what_if_device("line", 2).noise_range is None
