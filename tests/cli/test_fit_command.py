"""`qhw fit`, and `qhw compare` on its folder."""

import json
from pathlib import Path

import numpy as np
import pytest
from qiskit import qasm3
from qiskit.circuit import QuantumCircuit
from qiskit.quantum_info import Statevector

import qhw
from qhw.circuit.angles import natural_key

DEVICE = "--device", "ibm-manila"
FIT = "fit", "probes", "counts.json", *DEVICE, "--bit-order", "qiskit"
DETUNING_KHZ, ZZ_KHZ = (35, -20), -70


def run_in_qiskit(file):
    """On a chip whose only errors are the shifts of its levels, which act during delays."""
    chip, rate = QuantumCircuit(2), -2e-6 * np.pi
    circuit = qasm3.load(file)
    for item in circuit.data:
        on = [circuit.find_bit(qubit).index for qubit in item.qubits]
        if item.name == "delay":
            chip.p(rate * DETUNING_KHZ[on[0]] * item.params[0], on[0])
            chip.cp(rate * ZZ_KHZ * item.params[0] / 2, 0, 1)  # each qubit has a delay of its own
        elif item.name != "measure":
            chip.append(item.operation, on)
    return {bits: round(2000 * p) for bits, p in Statevector(chip).probabilities_dict().items()}


@pytest.fixture
def counts(cli):
    assert "Run each unchanged" in cli("fit", "probes", *DEVICE, "--qubits", "0,1").out
    found = {file.stem: run_in_qiskit(file) for file in sorted(Path("probes").glob("*.qasm"))}
    Path("counts.json").write_text(json.dumps(found))
    return found


def test_the_whole_trip_finds_the_shifts_that_qiskit_simulated(cli, counts):
    ran = cli(*FIT, "--out", "fitted.json")
    assert "detuning_khz" in ran.out
    assert "held out" in ran.out
    fitted = qhw.load_device("fitted.json")
    assert [qubit.detuning_khz for qubit in fitted.qubits[:2]] == pytest.approx(DETUNING_KHZ, abs=3)
    assert fitted.zz_khz[0, 1] == pytest.approx(ZZ_KHZ, abs=3)

    compare = "compare", "probes", "counts.json", "--bit-order", "qiskit", "--json", "--device"
    before, after = (json.loads(cli(*compare, d).out) for d in ("ibm-manila", "fitted.json"))
    assert [run["run"] for run in after["runs"]] == list(counts)
    assert after["mean"]["unexplained"] < before["mean"]["unexplained"] / 3


def test_a_table_of_counts_gives_the_same_as_json(cli, counts):
    rows = [f"{name},{bits},{n}" for name, one in counts.items() for bits, n in one.items()]
    Path("counts.csv").write_text("\n".join(["circuit,bits,count", *rows]))
    first, second = (
        cli("compare", "probes", file, *DEVICE, "--bit-order", "qiskit").out
        for file in ("counts.json", "counts.csv")
    )
    assert "unexplained" in first
    assert first == second


def test_compare_takes_one_circuits_expectation_values(cli, counts):
    Path("z.json").write_text("[1, 1]")
    ran = cli("compare", "probes/probe00-zeros.qasm", "z.json", *DEVICE, "--json")
    misread = [qubit.readout_0_to_1 for qubit in qhw.load_device("ibm-manila").qubits[:2]]
    assert json.loads(ran.out)["mean"]["distance"] == pytest.approx(sum(misread), abs=1e-5)


def test_mistakes_are_named_and_lose_nothing(cli, counts):
    Path("few.json").write_text(json.dumps(dict(list(counts.items())[1:])))
    kept = {file: file.read_bytes() for file in Path().rglob("*.*")}
    for command, message in [
        (FIT, "--out"),
        ((*FIT, "-o", "counts.json"), "is an input"),
        ((*FIT, "-o", "probes/probe00-zeros.json"), "among the inputs"),
        ((*FIT, "-o", "d.json", "--qubits", "0"), "--qubits and --route are for"),
        (("fit", "probes", "few.json", *DEVICE, "-o", "d.json"), "missing for probe00-zeros"),
        (("fit", "probes", *DEVICE), "Give --qubits"),
        (("fit", "probes", *DEVICE, "--qubits", "2,3"), "holds other circuits"),
        (("fit", "new", *DEVICE, "--qubits", "0,9"), "no working qubit '9'"),
        (("fit", "new", *DEVICE, "--qubits", "0", "-o", "d.json"), "are for a fit"),
        (("compare", "probes", "counts.json", *DEVICE, "--param", "t=1"), "--param"),
    ]:
        ran = cli(*command)
        assert (ran.code, message in ran.err) == (2, True), ran.err
    assert {file: file.read_bytes() for file in Path().rglob("*.*")} == kept


def test_the_vendors_files_are_compared_from_one_saved_sampler_result(cli):
    from qiskit_aer.primitives import SamplerV2
    from qiskit_ibm_runtime import RuntimeEncoder

    names = json.loads(cli("fit", "again", *DEVICE, "--qubits", "0,1", "--json").out)["circuits"]
    circuits = [qasm3.load(f"again/ibm/{name}.qasm") for name in sorted(names, key=natural_key)]
    result = SamplerV2(seed=1).run(circuits, shots=2000).result()
    Path("result.json").write_text(json.dumps(result, cls=RuntimeEncoder))
    runs = json.loads(cli("compare", "again", "result.json", *DEVICE, "--json").out)["runs"]
    assert max(run["ideal_distance"] for run in runs) < 0.05
