"""Vendors' flags, placeholders, units and gaps."""

import json
import math
from pathlib import Path

import pytest
from qiskit_ibm_runtime.models import BackendProperties
from vendor_files import (
    braket_properties,
    figure,
    google_calibration,
    ibm_properties,
    ionq_properties,
    loaded,
)

import qhw
from qhw.core.errors import InputError
from qhw.device.summary import summary

GAPS = [None, math.nan, math.inf, -1, 0]


def ibm_line(gate="cz"):
    """Three working qubits, with gates[3:] in both directions of 0-1 and 1-2."""
    data = ibm_properties()
    data["gates"][3:] = [
        {**data["gates"][3], "gate": gate, "qubits": pair}
        for pair in ([0, 1], [1, 0], [1, 2], [2, 1])
    ]
    return json.loads(json.dumps(data))


def test_a_qubit_that_qiskit_calls_faulty_is_dead(tmp_path):
    data = ibm_line()
    data["qubits"][0].append(figure("operational", 0))
    data["qubits"][1].append(figure("operational", 1))
    assert loaded(tmp_path, data).live_qubits == (1, 2)
    for entries in [*data["qubits"], *(gate["parameters"] for gate in data["gates"])]:
        for entry in entries:
            entry["date"] = data["last_update_date"]
    properties = BackendProperties.from_dict(data | {"backend_version": "1.0.0", "general": []})
    assert properties.faulty_qubits() == [0]


@pytest.mark.parametrize("at", [0, 3, 4])
def test_a_faulty_pulse_or_either_direction_of_a_cz_is_avoided(tmp_path, at):
    data = ibm_line()
    data["gates"][at]["parameters"].append(figure("operational", False))
    assert loaded(tmp_path, data).live_pairs == ((1, 2),)


@pytest.mark.parametrize("gate", ["x", "measure"])
def test_a_qubit_needs_its_other_instructions_too(tmp_path, gate):
    data = ibm_line()
    data["gates"].append({"gate": gate, "qubits": [2], "parameters": [figure("operational", 0)]})
    assert loaded(tmp_path, data).live_qubits == (0, 1)


def test_a_direction_that_the_configuration_lacks_is_avoided(tmp_path):
    (tmp_path / "props_a.json").write_text(json.dumps(ibm_line("ecr")))
    configuration = {"n_qubits": 3, "basis_gates": ["ecr"], "coupling_map": [[1, 0], [1, 2]]}
    (tmp_path / "conf_a.json").write_text(json.dumps(configuration))
    device = qhw.load_device(tmp_path / "props_a.json")
    assert [c.qubits for c in device.couplers if not c.dead] == [(1, 0), (1, 2)]


@pytest.mark.parametrize("gap", GAPS)
def test_ibms_gaps_never_look_like_good_figures(tmp_path, gap):
    data = ibm_line("cx")
    for entry in [*data["gates"][0]["parameters"], *data["qubits"][0]]:
        entry["value"] = gap
    data["qubits"][0].append(figure("readout_error", 0.04))
    data["gates"][3]["parameters"][0]["value"] = gap
    device = loaded(tmp_path, data)
    qubit = device.qubit[0]
    found = qubit.pauli_error, qubit.duration_ns, qubit.t1_us, qubit.readout_error
    assert found == pytest.approx((3e-4, 30, 150, 0.04))
    assert device.coupler("cx", (0, 1)) is None


def test_ibms_units_are_converted_or_refused(tmp_path):
    data = ibm_line()
    data["qubits"][0][2] = figure("T1", 0.05, "MS")
    assert loaded(tmp_path, data).qubit[0].t1_us == pytest.approx(50)
    for wrong in (figure("T1", 50), figure("T1", 50, "dt"), figure("readout_error", 0.9, "%")):
        data["qubits"][0][2] = wrong
        with pytest.raises(InputError, match=f"{wrong['name']} has the unit"):
            loaded(tmp_path, data)


def benchmark(name, fidelity, **more):
    return {"fidelityType": {"name": name}, "fidelity": fidelity, **more}


def braket_with(*figures):
    """The first qubit's figures after its isolated benchmark are replaced by these."""
    data = json.loads(json.dumps(braket_properties()))
    data["standardized"]["oneQubitProperties"]["1"]["oneQubitFidelity"][1:] = figures
    return data


@pytest.mark.parametrize(
    ("fidelity", "more", "error"),
    [
        *((gap, {}, 1.5e-3) for gap in (*GAPS, 0.5, 1)),
        (0.9, {"standardError": 1.0}, 1.5e-3),
        (0.99, {}, 1.5e-2),
    ],
)
def test_a_simultaneous_benchmark_counts_only_if_it_was_measured(tmp_path, fidelity, more, error):
    data = braket_with(benchmark("SIMULTANEOUS_RANDOMIZED_BENCHMARKING", fidelity, **more))
    figure = benchmark("SIMULTANEOUS_INTERLEAVED_RANDOMIZED_BENCHMARKING", fidelity, **more)
    gates = data["standardized"]["twoQubitProperties"]["1-2"]["twoQubitGateFidelity"]
    gates[:] = [{"gateName": "CZ", **figure}, {"gateName": "CZ", "fidelity": 0.999}]
    device = loaded(tmp_path, data)
    assert device.qubit[1].pauli_error == pytest.approx(error)
    assert device.coupler("cz", (1, 2)).pauli_error == pytest.approx(error * 1.25 / 1.5)


@pytest.mark.parametrize("gap", GAPS)
def test_brakets_unmeasured_readout_is_neither_perfect_nor_dead(tmp_path, gap):
    directions = (benchmark(f"READOUT_ERROR_{way}", gap) for way in ("0_TO_1", "1_TO_0"))
    for data, error in [
        (braket_with(benchmark("READOUT", 0.95), *directions), 0.05),
        (braket_with(benchmark("READOUT", gap)), 0.02),
    ]:
        qubit = loaded(tmp_path, data).qubit[1]
        assert (qubit.dead, qubit.readout_error) == (False, pytest.approx(error))


def test_what_braket_does_not_offer_is_avoided(tmp_path):
    data = braket_with()
    pairs = data["standardized"]["twoQubitProperties"]
    pairs["1-2"]["twoQubitGateFidelity"].append({"gateName": "ISWAP", "fidelity": 0.999})
    pairs["2-3"]["twoQubitGateFidelity"][1]["fidelity"] = 0.99
    data["paradigm"]["connectivity"] = {"connectivityGraph": {"2": ["1"]}}
    live = [(c.gate, c.qubits) for c in loaded(tmp_path, data).couplers if not c.dead]
    assert live == [("cz", (1, 2))]


@pytest.mark.parametrize("gap", GAPS)
def test_ionqs_unmeasured_mean_gives_way_to_the_standardized_one(tmp_path, gap):
    data = ionq_properties()
    data["provider"]["fidelity"]["2Q"]["mean"] = gap
    assert loaded(tmp_path, data).couplers[0].pauli_error == pytest.approx(0.0125)


def test_percentages_are_refused(tmp_path):
    with pytest.raises(InputError, match="not percentages"):
        loaded(tmp_path, braket_with(benchmark("READOUT", 98.5)))


@pytest.mark.parametrize("gap", GAPS)
def test_googles_unmeasured_parallel_figures_give_way_to_isolated_ones(tmp_path, gap):
    data = google_calibration()
    metrics = data["metrics"]["metrics"]
    metrics.append({**metrics[-1], "values": [{"doubleVal": gap}]})
    metrics[-2]["name"] = "two_qubit_cz_gate_xeb_pauli_error_per_cycle"
    metrics.append(
        {"name": "parallel_p11_error", "targets": ["4_5"], "values": [{"doubleVal": gap}]}
    )
    device = loaded(tmp_path, data)
    assert device.couplers[0].pauli_error == pytest.approx(5e-3)
    assert device.qubits[0].readout_1_to_0 == 0.05


def test_a_configuration_is_refused_where_it_has_no_use(tmp_path):
    device = qhw.load_device("ibm-manila")
    qhw.save_device(device, tmp_path / "mine.json")
    for source in (device, "ibm-manila", tmp_path / "mine.json"):
        with pytest.raises(InputError, match="A configuration is for"):
            qhw.load_device(source, "conf.json")


def test_no_command_writes_over_a_file_that_it_reads(cli):
    Path("props_a.json").write_text(json.dumps(ibm_line()))
    Path("conf_a.json").write_text("{}")
    Path("map.svg").symlink_to("props_a.json")
    assert "is an input" in cli("devices", "import", "props_a.json", "-o", "conf_a.json").err
    assert "is an input" in cli("devices", "show", "props_a.json", "-o", "map.svg").err


def test_a_large_ion_trap_is_summarised_without_listing_its_pairs():
    device = qhw.what_if_device("all-to-all", 300)
    assert summary(device)["live_pairs"] == 300 * 299 // 2
    assert "live_pairs" not in vars(device)
