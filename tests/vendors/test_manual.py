"""The very lines of docs/vendors.md, on each vendor's emulator, for a circuit and for a model."""

import json
import re
import runpy
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import cirq
import numpy as np
import pandas as pd
import pytest
from vendor_emulators import braket_properties, ionq_chances

import qhw
from qhw import hardware, qsvm, roundtrip
from qhw.simulate import Request

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "vendors.md").read_text(encoding="utf-8")
CASES = [
    ("IBM", "ibm-manila"),
    ("Google", "google-willow"),
    ("Braket", "iqm-garnet"),
    ("Braket", "rigetti-ankaa"),
    ("Braket", "ionq-forte"),
    ("IQM", "iqm-garnet"),
    ("IonQ", "ionq-forte"),
    ("Quantinuum", "quantinuum-h2"),
]


def blocks(heading):
    section = re.search(rf"^#+ {heading}\n(.*?)^#+ [A-Z]", PAGE, re.DOTALL | re.MULTILINE)[1]
    return re.findall(r"```python\n(.*?)```", section, re.DOTALL)


class IonqApi:
    """Stands in for the three requests of IonQ's client, since IonQ has no local emulator."""

    def __init__(self):
        self.histograms = []

    def post(self, url, json, **_):
        assert url.endswith("/v0.4/jobs")
        seen = np.random.default_rng(0).multinomial(json["shots"], ionq_chances(json["input"]))
        self.histograms.append(
            {str(k): n / json["shots"] for k, n in enumerate(seen.tolist()) if n}
        )
        return self._answer({"id": str(len(self.histograms) - 1)})

    def get(self, url, **_):
        job, is_result = re.search(r"/v0.4/jobs/(\d+)(/results/probabilities)?$", url).groups()
        place = {"probabilities": {"url": f"/v0.4/jobs/{job}/results/probabilities"}}
        status = {"status": "completed", "results": place}
        return self._answer(self.histograms[int(job)] if is_result else status)

    @staticmethod
    def _answer(body):
        return SimpleNamespace(status_code=200, json=lambda: body, text=json.dumps(body))


@pytest.fixture
def submit(request, tmp_path, monkeypatch):
    """Runs a section's lines on the folder job, and gives the names that they leave."""
    pytest.importorskip("braket.circuits")
    monkeypatch.chdir(tmp_path)

    def run(heading, device, names=None, more=False):
        names, (code, *others) = names or {"hardware": hardware}, blocks(heading)
        exec("import cirq", names)
        if heading == "Braket":
            properties = braket_properties(request.getfixturevalue("shared_data"), device)
            Path("properties.json").write_text(properties)
        elif heading == "IonQ":
            requests, api = pytest.importorskip("qiskit_ionq.ionq_client").requests, IonqApi()
            monkeypatch.setenv("IONQ_API_KEY", "none")
            monkeypatch.setattr(requests, "post", api.post)
            monkeypatch.setattr(requests, "get", api.get)
        elif heading == "IQM":
            request.getfixturevalue("iqm").call("script", code, str(tmp_path))
            code, others, names["results"] = others[0], [], "results.json"
        else:
            sdks = {"IBM": "qiskit_ibm_runtime", "Google": "cirq_google"}
            pytest.importorskip(sdks.get(heading, "pytket.extensions.quantinuum"))
        exec(others[0] if more else code, names)
        return names

    return run


@pytest.mark.parametrize(("heading", "device"), CASES)
def test_the_lines_submit_a_job_and_read_it_back(submit, heading, device):
    [start], names = blocks("Each vendor's route"), {}
    exec(start.replace('"ibm-manila", "ibm"', f'"{device}", "{heading.lower()}"'), names)
    ideal = np.zeros((2, 8))
    ideal[:, 0b001], ideal[:, 0b111] = np.cos([0.2, 1]) ** 2, np.sin([0.2, 1]) ** 2
    np.testing.assert_allclose(submit(heading, device, names)["measured"].value, ideal, atol=0.3)
    if heading == "Braket" and device != "ionq-forte":
        del names["measured"]
        found = submit(heading, device, names, more=True)
        np.testing.assert_allclose(found["measured"].value, ideal, atol=0.3)
        assert len(found["tasks"]) == 1


@pytest.mark.parametrize(("heading", "device"), CASES[:3] + CASES[5:])
def test_the_lines_serve_a_classifier_whose_jobs_are_split(submit, heading, device):
    chip = qhw.load_device(device)
    chip = replace(chip, service=replace(chip.service, max_job_circuits=5))
    X = np.array([[0.0, 0.1], [1, 0.7], [0.9, 1]])
    model = qsvm.KernelQSVC(chip, 600, bandwidth=0.3, C=1).fit(X[:2], [0, 1])
    roundtrip.export_classifier(model, "job", X[2:], [1], route=heading)
    assert len(list(hardware.jobs_to_submit("job"))) > 1
    names = submit(heading, device)
    predicted = pd.read_csv("job/prediction.csv", index_col="row")
    np.testing.assert_allclose(names["measured"].value, predicted, atol=0.17)
    results = names.get("results") or [task.result() for task in names["tasks"]]
    back = roundtrip.read_back("job", results, "ionq" if heading == "IonQ" else None)
    assert back.scores.loc["accuracy", "measured"] == 1


@pytest.mark.parametrize(("heading", "device"), [CASES[at] for at in (0, 1, 5, 7)])
def test_the_lines_serve_a_dynamic_circuit_without_symbols(submit, heading, device):
    a, b = cirq.LineQubit.range(2)
    circuit = cirq.Circuit(cirq.X(a), cirq.measure(a, key="m"), cirq.reset(a), cirq.X(b))
    circuit.append(cirq.measure(a, b, key="z", invert_mask=(False, True)))
    hardware.export_request(Request(qhw.compile(circuit, device), shots=100), "job")
    assert submit(heading, device)["measured"].value[0, 0b100] > 0.7


def test_the_example_of_a_round_trip(tmp_path, monkeypatch):
    pytest.importorskip("braket.circuits")
    monkeypatch.chdir(tmp_path)
    found = runpy.run_path(ROOT / "studies" / "round_trip.py", run_name="__main__")
    before, after = (abs(found[name] - found["measured"]).mean() for name in ("before", "after"))
    assert after < before / 2
