"""The bill."""

import json
from dataclasses import asdict, replace

import cirq
import numpy as np
import pytest
from pydantic import TypeAdapter

import qhw
from qhw import qsvm
from qhw.core.errors import InputError
from qhw.device import Price, Service
from qhw.hardware import Bill

a, b = cirq.LineQubit.range(2)
BELL = cirq.Circuit(cirq.H(a), cirq.CX(a, b), cirq.measure(a, b))


def test_a_kernels_bill_counts_every_pair():
    X = np.random.default_rng(0).normal(size=(300, 2))
    model = qsvm.KernelQSVC("ibm-kingston", 1000, bandwidth=0.3, C=1).fit(X[:200], X[:200, 0] > 0)
    request = model.request(X[200:])
    found = qhw.bill(request)
    assert (found.circuits, found.shots, found.jobs) == (2 * 40_000, 40_000 * 1000, 4)
    seconds = 4e7 * (request.target.duration_ns * 1e-9 + 250e-6) + 800 + 4 * 2
    assert (found.seconds, found.cost) == (
        pytest.approx(seconds),
        {"USD": pytest.approx(1.6 * seconds)},
    )
    mitigated = qhw.bill(request._replace(mitigation="zne"))
    assert (mitigated.circuits, mitigated.shots) == (3 * found.circuits, found.shots)


@pytest.mark.parametrize(
    ("device", "jobs", "words"),
    [
        ("ibm-miami", 15, "about 45 h and $260,000"),
        ("iqm-garnet", 800, "and $58,000"),
        ("ionq-forte", 80_000, "and $3.2 million"),
        ("google-willow", 1, "at an unknown price"),
    ],
)
def test_that_kernels_shots_on_each_chip(device, jobs, words):
    found = qhw.bill(qhw.compile(BELL, device), 500, rows=80_000)
    assert found.jobs == jobs
    assert str(found).endswith(words)


def test_braket_charges_for_each_task_and_for_at_least_its_fewest_shots():
    compiled = qhw.compile(BELL, "ionq-forte")
    assert qhw.bill(compiled, 12_000).cost == {"USD": pytest.approx(12_000 * 0.08 + 3 * 0.3)}
    few = qhw.bill(compiled, 10)
    assert (few.shots, few.money) == (100, "$8.30")
    assert "ionq-forte runs at least 100 shots a circuit." in few.assumptions
    assert "0.08 USD a shot" in few.assumptions[-1]
    assert "2026-05-03" in few.assumptions[-1]


def test_quantinuums_credits_follow_its_formula():
    pulse = cirq.PhasedXPowGate(phase_exponent=0.2, exponent=0.5)
    gates = [pulse(a), cirq.Z(a), cirq.ZZ(a, b) ** 0.5, pulse(a), pulse(b), cirq.measure(b)]
    compiled = qhw.compile(cirq.Circuit(gates), "quantinuum-h2", as_is=True)
    found = qhw.bill(compiled, 25_000)
    assert found.cost == {"HQC": pytest.approx(3 * 5 + 25_000 * (3 + 10 * 1 + 5 * (2 + 1)) / 5000)}
    assert found.money == "160 HQC"


def test_a_users_price_and_pause_replace_the_devices():
    compiled = qhw.compile(BELL, "ibm-miami")
    found = qhw.bill(
        compiled, 1000, reset_us=1000, load_ms=0, price=Price(currency="EUR", per_second=2)
    )
    seconds = 2 + 1000 * (1e-3 + compiled.duration_ns / 1e9)
    assert found.cost == {"EUR": pytest.approx(2 * seconds)}
    with pytest.raises(InputError, match=r"qhw.Price\(per_shot"):
        qhw.bill(compiled, price=1.6)


def test_a_sum_has_a_price_only_if_all_its_terms_have():
    compiled = qhw.compile(BELL, "iqm-garnet")
    known = qhw.bill(compiled)
    unknown = qhw.bill(compiled.with_device(replace(compiled.device, service=Service())))
    assert ((known + known).money, (known + known).jobs) == ("$3.50", 2)
    assert (known + unknown).money == "unknown"


def test_a_bill_is_stored_whole_and_an_earlier_one_opens():
    found, adapter = qhw.bill(qhw.compile(BELL, "iqm-garnet")), TypeAdapter(Bill)
    assert adapter.validate_json(json.dumps(asdict(found))) == found
    earlier = adapter.validate_python({"circuits": 1, "shots": 5, "seconds": 3, "assumptions": []})
    assert str(earlier) == "1 circuit and 5 shots, about 3 s at an unknown price"


def test_a_list_of_circuits_shares_its_jobs():
    compiled = qhw.compile(BELL, "ibm-manila")
    one, three = qhw.bill(compiled), qhw.bill([compiled] * 3)
    assert (three.jobs, three.seconds) == (1, pytest.approx(2 + 3 * one.running_seconds))
    with pytest.raises(InputError, match="for one device"):
        qhw.bill([compiled, qhw.compile(BELL, "iqm-garnet")])
