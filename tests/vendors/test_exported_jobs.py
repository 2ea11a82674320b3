"""Each model's job, through each vendor's validator and simulator."""

import json
from itertools import chain
from pathlib import Path
from types import SimpleNamespace

import cirq
import numpy as np
import pandas as pd
import pytest
from vendor_emulators import assert_drawn_from, run

import qhw
from qhw import gan, hardware, qsvm, roundtrip

ROUTES = [
    ("ibm", "ibm-hanoi"),
    ("google", "google-willow"),
    ("iqm", "iqm-garnet"),
    ("ionq", "ionq-forte"),
    ("quantinuum", "quantinuum-h2"),
    ("braket", "iqm-garnet"),
    ("braket", "rigetti-ankaa"),
    ("braket", "ionq-forte"),
]


def export_gan(folder, device, route):
    model = gan.QCGAN.load(Path(__file__).parents[1] / "fixtures" / "gan-1.npz")
    real = np.random.default_rng(0).random((4, 8, 8))
    roundtrip.export_gan(model, folder, device, real, count=2, route=route)


def export_classifier(folder, device, route):
    X = np.random.default_rng(0).uniform(0, 3, (3, 3))
    model = qsvm.KernelQSVC(device, 1000, bandwidth=1.0, C=1).fit(X[:2], [0, 1])
    roundtrip.export_classifier(model, folder, X[2:], route=route)


def rows_of(folder, device):
    """Each row as it is submitted, with the qubits that it reads and what Cirq makes of it."""
    entries = json.loads((folder / "job.json").read_text())["circuits"]
    parts = chain.from_iterable(hardware.jobs_to_submit(folder))
    submitted = ((part.text, row) for part in parts for row in part.rows)
    for entry in entries:
        read = [int(bit["physical"]) for bit in entry["bits"] if bit["physical"].isdigit()]
        target = SimpleNamespace(device=qhw.load_device(device), measured=read)
        for _, angles in pd.read_csv(folder / entry["angles"], index_col="row").iterrows():
            yield target, *next(submitted), folder / entry["cirq"], dict(angles)
    assert next(submitted, None) is None


def chances_by_cirq(file, angles):
    circuit = cirq.read_json(file)
    [read] = [op.qubits for op in circuit.all_operations() if cirq.is_measurement(op)]
    order = [*read, *circuit.all_qubits() - set(read)]
    state = cirq.final_state_vector(
        circuit, param_resolver=angles, qubit_order=order, ignore_terminal_measurements=True
    )
    return (abs(state) ** 2).reshape(2 ** len(read), -1).sum(axis=1)


@pytest.mark.parametrize("export", [export_gan, export_classifier])
@pytest.mark.parametrize(("route", "device"), ROUTES)
def test_the_last_row_of_a_models_job(request, tmp_path, route, device, export):
    pytest.importorskip("braket.circuits")
    export(tmp_path, device, route)
    for target, text, values, *for_cirq in list(rows_of(tmp_path, device))[-1:]:
        counts = run(request, route, target, text, values).counts
        assert_drawn_from(counts, chances_by_cirq(*for_cirq))


@pytest.mark.parametrize(("route", "device"), ROUTES[:6])
def test_fusions_twirled_neuron_fires_as_it_should(request, tmp_path, route, device):
    pytest.importorskip("braket.circuits")
    images = np.random.default_rng(0).integers(256, size=(2, 3, 3), dtype=np.uint8)
    roundtrip.export_fusion(*images, tmp_path, device, twirls=1, route=route)
    fires = pd.read_csv(tmp_path / "prediction.csv")["output1"]
    rows = list(rows_of(tmp_path, device))
    for row, bit in ((fires.idxmin(), "0"), (fires.idxmax(), "1")):
        counts = run(request, route, *rows[row][:3], shots=5).counts
        assert counts[bit] == pytest.approx(5)
