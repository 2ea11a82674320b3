"""The bill, and the round trip with Qiskit Aer playing an IBM chip from the exported folder alone."""

import json
from pathlib import Path

import cirq
import numpy as np
import pandas as pd
import pytest
import sympy
from PIL import Image
from qiskit import qasm3
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel
from qiskit_ibm_runtime.fake_provider import FakeManilaV2
from sklearn.datasets import load_iris

import qhw
from qhw import fusion, hardware, qsvm, roundtrip
from qhw.core.errors import InputError
from qhw.simulate.request import Request
from qhw.study.models.mirror import MirrorModel

FIXTURES = Path(__file__).parent / "fixtures"
a, b, c = cirq.LineQubit.range(3)
LOPSIDED = cirq.Circuit(
    cirq.ry(0.8)(a),
    cirq.CNOT(a, b),
    cirq.X(c),
    cirq.CNOT(b, c),
    cirq.CNOT(a, c),
    cirq.measure(b, c, a),
)


def run_on_aer(folder, backend=FakeManilaV2, **options):
    noise = backend and NoiseModel.from_backend(backend())
    simulator = AerSimulator(noise_model=noise, seed_simulator=0, **options)
    counts = {}
    for entry in json.loads((folder / "job.json").read_text())["circuits"]:
        circuit, angles = qasm3.load(folder / entry["qasm"]), pd.read_csv(folder / entry["angles"])
        binds = [{parameter: angles[parameter.name].tolist() for parameter in circuit.parameters}]
        result = simulator.run(circuit, parameter_binds=binds, shots=entry["shots"]).result()
        counts |= {f"{entry['name']}-{row}": dict(result.get_counts(row)) for row in angles["row"]}
    return counts


def test_a_kernels_bill_counts_every_pair():
    X = np.random.default_rng(0).normal(size=(300, 2))
    model = qsvm.KernelQSVC("ibm-kingston", 1000, bandwidth=0.3, C=1).fit(X[:200], X[:200, 0] > 0)
    request = model.request(X[200:])
    found = qhw.bill(request)
    assert (found.circuits, found.shots) == (2 * 40_000, 40_000 * 1000)
    assert found.seconds == pytest.approx(4e7 * (request.target.duration_ns * 1e-9 + 250e-6) + 800)
    mitigated = qhw.bill(request._replace(mitigation="zne"))
    assert (mitigated.circuits, mitigated.shots) == (3 * found.circuits, found.shots)


@pytest.mark.parametrize("observables", [None, [cirq.X(a) * cirq.X(b), cirq.Z(c) + 2]])
def test_counts_in_every_form_give_the_predicted_values(tmp_path, observables):
    circuit = cirq.Circuit(cirq.ry(sympy.sin(sympy.Symbol("t")))(a), LOPSIDED[1:-1], cirq.X(c))
    circuit += cirq.measure(b, c, a, invert_mask=(True,))
    request = Request(
        qhw.compile(circuit, "ibm-manila"), observables, {"t": [0.5, 2]}, 6000, "readout+zne"
    )
    folder = hardware.export_request(request, tmp_path / "job")
    counts = run_on_aer(folder)
    found = hardware.measured_values(folder, counts, "qiskit")
    predicted = pd.read_csv(folder / "prediction.csv").to_numpy()[:, 1:]
    assert (np.abs(found.value - predicted) < 4 * found.stderr + 0.01).all()

    rows = [(name, bits[::-1], n) for name, seen in counts.items() for bits, n in seen.items()]
    pd.DataFrame(rows, columns=["Circuit", "Bits", "Count"]).to_csv(
        tmp_path / "counts.csv", sep=";", index=False
    )
    results = [
        cirq.ResultDict(
            measurements={
                "m": np.repeat(
                    [list(map(int, bits[::-1])) for bits in seen], list(seen.values()), 0
                )
            }
        )
        for seen in counts.values()
    ]
    cirq.to_json(results, tmp_path / "results.json")
    for form in ((tmp_path / "counts.csv", "cirq"), (results,), (tmp_path / "results.json",)):
        np.testing.assert_allclose(hardware.measured_values(folder, *form).value, found.value)


def test_missing_and_mismatched_circuits_are_named(tmp_path):
    circuit = cirq.rx(sympy.Symbol("t"))(a) + LOPSIDED
    request = Request(qhw.compile(circuit, "ibm-manila"), None, {"t": [0, 1]}, 10)
    folder, good = hardware.export_request(request, tmp_path), {"010": 10}
    for counts, order, message in [
        (
            {"circuit0-0": good, "other": good},
            "cirq",
            "missing for circuit0-1. The job has no circuit other",
        ),
        ([good, {"10": 10}], "cirq", "circuit0-1 measures 3 bits"),
        ([good, {"010": 0.5}], "cirq", "not a count"),
        ([good], "cirq", "has 2 circuits"),
        ([good, good], None, "State the bit order"),
    ]:
        with pytest.raises(InputError, match=message):
            hardware.measured_values(folder, counts, order)
    with pytest.raises(InputError, match="not empty"):
        hardware.export_request(request, tmp_path)


def test_the_gans_round_trip(tmp_path, cli):
    model = FIXTURES / "gan-1.npz"
    options = (
        "--device",
        "ibm-manila",
        "--count",
        12,
        "--mitigation",
        "readout+rescale",
        "--classes",
        "0,1",
    )
    assert cli("gan", "sample", model, *options, "--export", "job").code == 0
    Path("counts.json").write_text(json.dumps(run_on_aer(tmp_path / "job")))
    found = roundtrip.read_back("job", "counts.json", "qiskit")
    wrong = roundtrip.read_back("job", "counts.json", "cirq")
    errors = [
        np.abs(back.outputs["measured"] - back.outputs["ideal"]).mean() for back in (found, wrong)
    ]
    assert errors[0] < 0.02 < errors[1]
    ran = cli("measured", "job", "counts.json", "--bit-order", "qiskit", "-o", "measured.png")
    assert ran.out.split()[:4] == ["metric", "ideal", "noisy", "measured"]
    assert Image.open("measured.png").size == (4 * 8, 3 * 8)


@pytest.mark.parametrize(
    "model",
    [
        qsvm.KernelQSVC("ibm-manila", 1000, qubits=2, bandwidth=0.33, C=10, normalise=True),
        qsvm.VariationalQSVC(
            "ibm-manila", 1000, qubits=2, mitigation="readout", restarts=1, steps=20
        ),
        qsvm.DensityMatrixSVC("ibm-manila", 1000, qubits=1, mitigation="readout"),
    ],
    ids=lambda model: type(model).__name__,
)
def test_the_classifiers_round_trip(model, tmp_path):
    X, y = (part[:100] for part in load_iris(return_X_y=True, as_frame=True))
    model.fit(X[::13], y[::13])
    bill = roundtrip.export_classifier(model, tmp_path, X[5::13], y[5::13])
    counts = run_on_aer(tmp_path)
    assert len(counts) == bill.circuits
    assert (roundtrip.read_back(tmp_path, counts, "qiskit").scores.loc["accuracy"] == 1).all()


@pytest.mark.slow
def test_fusions_round_trip(tmp_path):
    first = np.tile(np.uint8([0, 0, 200, 200]), (12, 1))
    second = np.full_like(first, 90)
    roundtrip.export_fusion(first, second, tmp_path, "ibm-hanoi", shots=4, votes=101, twirls=2)

    perfect = run_on_aer(tmp_path, None, method="matrix_product_state")
    found = roundtrip.read_back(tmp_path, perfect, "qiskit")
    assert found.scores.loc["pulse_error_rate", "measured"] == 0
    np.testing.assert_array_equal(found.outputs["measured"], fusion.fuse(first, second).image)
    flipped = [{1 - int(bit): n for bit, n in seen.items()} for seen in perfect.values()]
    assert (
        roundtrip.read_back(tmp_path, flipped, "qiskit").scores["measured"]["pulse_error_rate"]
        > 0.5
    )

    # The exported gates one by one, against the prediction from tables of whole blocks.
    exported = qhw.compile(qhw.read_circuit(tmp_path / "circuit0.json"), "ibm-hanoi", as_is=True)
    angles = pd.read_csv(tmp_path / "circuit0-angles.csv", index_col="row")
    noisy = qhw.sample(exported, 25, {name: angles[name].to_numpy() for name in angles}, seed=0)
    right = hardware.measured_values(tmp_path, perfect, "qiskit").value[:, 1]
    measured = hardware.measured_values(tmp_path, noisy).value[:, 1]
    predicted = pd.read_csv(tmp_path / "prediction.csv")["output1"]
    wrong, expected = np.abs(measured - right).mean(), np.abs(predicted - right).mean()
    assert 0.1 < expected < 0.2
    assert wrong == pytest.approx(expected, abs=3 * np.sqrt(expected * (1 - expected) / noisy.size))


@pytest.mark.parametrize("scale", [0.4, 1, 3])
def test_compare_recovers_the_true_noise_scale(scale):
    bits = qhw.sample(qhw.compile(LOPSIDED, "ibm-manila"), 50_000, noise=qhw.Noise(scale), seed=1)
    found = qhw.compare_counts(LOPSIDED, bits, "ibm-manila")
    low, high = found.scale_interval
    assert 0.85 * scale < low < scale < high < 1.15 * scale
    assert (found.distance < found.shot_noise_limit) == (scale == 1)


def test_the_compare_command_takes_a_compiled_file_as_written(cli):
    compiled = qhw.compile(LOPSIDED, "ibm-manila", layout=[2, 3, 4])
    Path("ran.qasm").write_text(compiled.to_qasm())
    simulator = AerSimulator(noise_model=NoiseModel.from_backend(FakeManilaV2()), seed_simulator=0)
    Path("counts.json").write_text(
        json.dumps(simulator.run(qasm3.load("ran.qasm"), shots=20_000).result().get_counts())
    )
    command = "compare", "ran.qasm", "counts.json", "--device", "ibm-manila"
    found = json.loads(cli(*command, "--bit-order", "qiskit", "--json").out)
    assert found["as_written"]
    assert found["scale"] == pytest.approx(1, abs=0.15)
    assert "State the bit order" in cli(*command).err


def test_a_mirror_circuit_succeeds_about_as_often_as_it_meets_no_error():
    model, device = (
        MirrorModel(qubits=6, layers=10, circuits=2),
        qhw.load_device("quantinuum-h2-2023"),
    )
    ideal, noisy = (
        model.evaluate(qhw.study.Condition(d, None, 20_000), 0, {}).scores["success"]
        for d in (None, device)
    )
    assert ideal.value == 1
    no_error = (1 - 1.25 * 1.93e-3) ** 60 * (1 - 1.5 * 2.2e-4) ** 120 * (1 - 1.55e-3) ** 6
    assert no_error - 0.01 < noisy.value < no_error + 0.025
