"""Devices from other tools' objects, and from IQM's and Google's current files."""

import json
from dataclasses import replace
from pathlib import Path

import cirq
import pytest
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.transpiler import Target
from vendor_files import google_calibration, loaded

import qhw
from qhw.core.errors import InputError
from qhw.device import Clock, Service, device_to_dict
from qhw.study import Study

FIXTURES = Path(__file__).parent.parent / "fixtures"
a, b = cirq.LineQubit.range(2)
BELL = cirq.Circuit(cirq.H(a), cirq.CX(a, b), cirq.measure(a, b))


@pytest.fixture(scope="module")
def manila():
    from qiskit_ibm_runtime.fake_provider import FakeManilaV2

    return FakeManilaV2()


def test_an_ibm_backend_and_its_parts_equal_the_catalogues_entry(manila):
    wanted, properties = qhw.load_device("ibm-manila"), manila.properties()
    assert wanted.clock == Clock(
        dt_ns=2 / 9, granularity=16, min_length=64, pulse_alignment=16, acquire_alignment=16
    )
    for given in (
        (manila,),
        (properties, manila.configuration()),
        (properties.to_dict(), manila.configuration().to_dict()),
        (device_to_dict(wanted),),
    ):
        found = qhw.load_device(*given)
        assert found.clock.dt_ns == pytest.approx(manila.dt * 1e9)
        assert replace(found, source=wanted.source, clock=wanted.clock) == wanted
    assert qhw.load_device(properties.to_dict()).clock is None
    with pytest.raises(InputError, match="has its own"):
        qhw.load_device(manila, manila.configuration())


@pytest.mark.parametrize("gate", ["cx", "ecr", "cz"])
def test_a_target_has_qiskits_figures(gate):
    gates, pairs = ["rz", "sx", "x", gate], [[0, 1], [2, 1]]
    backend = GenericBackendV2(3, gates, coupling_map=pairs, seed=1, control_flow=gate == "cz")
    target, device = backend.target, qhw.load_device(backend)
    assert replace(qhw.load_device(target), name=device.name, source=device.source) == device
    for at, qubit in device.qubit.items():
        assert qubit.t1_us == pytest.approx(target.qubit_properties[at].t1 * 1e6)
        assert qubit.pauli_error == pytest.approx(1.5 * target["sx"][at,].error)
        assert qubit.readout_1_to_0 == target["measure"][at,].error
    coupler, listed = device.coupler(gate, (2, 1)), target[gate][2, 1]
    assert coupler.pauli_error == pytest.approx(1.25 * listed.error)
    assert coupler.duration_ns == pytest.approx(listed.duration * 1e9)
    assert (device.coupler(gate, (1, 2)) is None) == (device.feedback_ns is None) == (gate != "cz")
    assert (device.clock.dt_ns, device.service) == (pytest.approx(target.dt * 1e9), Service())


def test_an_object_goes_wherever_a_device_does(manila):
    assert qhw.compile(BELL, manila).device.name == "ibm-manila"
    for one in (manila.target, manila.properties().to_dict()):
        assert len(qhw.rank_devices(BELL, one)) == 1
        assert [len(verdict.device.qubits) for verdict in qhw.assess(BELL, one, seed=0)] == [5]


def test_a_study_tells_properties_from_a_what_if_table(manila):
    tables = [manila.properties().to_dict(), {"topology": "line", "qubits": 3}]
    study = Study(name="both", devices=tables, models=[{"model": "mirror"}])
    assert [len(device.qubits) for device in study.devices] == [5, 3]


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Target.from_configuration(["sx", "cz"], 2), "no calibration"),
        (
            lambda: GenericBackendV2(2, noise_info=False),
            "no calibration|will not invent|calibrated error",
        ),
        (lambda: GenericBackendV2(2, ["sx", "rz", "iswap"]), "needs cx, ecr or cz"),
        (lambda: {"qubits": 3}, "not a qhw device file"),
        (lambda: 7, "a Qiskit backend or Target"),
    ],
)
def test_what_is_no_calibrated_chip_is_refused(make, words):
    with pytest.raises(InputError, match=words):
        qhw.load_device(make())


def test_googles_calibration_object_equals_the_catalogues_entry():
    from cirq_google.engine import load_median_device_calibration

    found, wanted = map(
        qhw.load_device, (load_median_device_calibration("rainbow"), "google-rainbow")
    )
    assert (found.qubits, found.couplers) == (wanted.qubits, wanted.couplers)


def test_googles_current_keys(tmp_path):
    from cirq_google import Calibration

    left, right = cirq.GridQubit(4, 5), cirq.GridQubit(4, 6)
    singles = {
        "sq_rb_pauli_error": 4e-4,
        "zero_error": 0.004,
        "one_error": 0.01,
        "one_error_ERR": 0.3,
    }
    metrics = {name: {(left,): [value], (right,): [2 * value]} for name, value in singles.items()}
    calibration = Calibration(
        metrics=metrics | {"cz_inferred_gate_error_pauli": {(right, left): [3e-3]}}
    )
    cirq.to_json(calibration, tmp_path / "today.json")
    for form in (calibration, tmp_path / "today.json"):
        device = qhw.load_device(form)
        qubit = device.qubits[1]
        assert (qubit.pauli_error, qubit.readout_0_to_1, qubit.readout_1_to_0) == (
            8e-4,
            0.008,
            0.02,
        )
        assert [coupler.pauli_error for coupler in device.couplers] == [3e-3]
        assert f"T1 {qubit.t1_us:g} µs and T2 {qubit.t2_us:g} µs" in " ".join(device.assumptions)
    assert "Willow's medians" not in " ".join(loaded(tmp_path, google_calibration()).assumptions)


def test_iqms_observations(tmp_path):
    data = json.loads((FIXTURES / "vendors" / "iqm-metrics.json").read_text())
    device = loaded(tmp_path, data)
    qubit = device.qubit[3]
    assert (str(device.date), device.scheduling, device.live_pairs) == (
        "2026-07-01",
        "early",
        ((1, 2),),
    )
    assert (qubit.t1_us, qubit.t2_us, qubit.pauli_error) == pytest.approx((60, 20, 4.5e-3))
    assert (qubit.readout_0_to_1, qubit.readout_1_to_0, qubit.jitter_khz > 0) == (0.01, 0.03, True)
    assert device.couplers[0].pauli_error == pytest.approx(0.01)

    times = {"prx.drag.QB1": 16e-9, "cz.crf_crf.QB2__QB1": 60e-9, "measure.constant.QB1": 4e-7}
    data["observations"] += [
        {"dut_field": f"gates.{k}.duration", "value": s} for k, s in times.items()
    ]
    timed = qhw.load_device(data)
    found = timed.qubit[3].duration_ns, timed.couplers[0].duration_ns, timed.readout_ns
    assert found == pytest.approx((16, 60, 400))
    with pytest.raises(InputError, match="no CZ fidelity"):
        qhw.load_device(json.loads(json.dumps(data).replace("QB2__QB1", "QB2__COMPR1")))


def test_iqms_earlier_table(tmp_path):
    singles = {"t1_time": "4e-05", "t2_time": "2e-05", "fidelity_1qb_gates_averaged": "0.998"}
    singles["single_shot_readout_fidelity"] = "0.96"
    figures = {f"QB{k}.{name}": value for k in (1, 2) for name, value in singles.items()}
    figures["TC-1-2.cz_gate_fidelity"] = "0.98"
    metrics = {
        name: {"value": v, "unit": "s" * name.endswith("time")} for name, v in figures.items()
    }
    device = loaded(tmp_path, {"calibration_set_id": "made-up", "metrics": metrics})
    assert (device.live_qubits, device.qubit[2].readout_error) == ((1, 2), pytest.approx(0.04))
    assert [(c.gate, c.pauli_error) for c in device.couplers] == [("cz", pytest.approx(0.025))]


def test_a_version_2_file_has_the_same_calibration_and_no_terms():
    stored, today = qhw.load_device(FIXTURES / "device-2.json"), qhw.load_device("ibm-manila")
    assert stored == replace(today, clock=None, service=Service())
