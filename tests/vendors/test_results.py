"""Results as each vendor's own SDK and emulator make them."""

import json
import os
import subprocess
from pathlib import Path

import cirq
import numpy as np
import pytest
from lopsided import GARNET_QUBITS, OUTCOMES, QASM, on_garnet, read

import qhw
from qhw.core.errors import InputError
from qhw.hardware.counts import each_result


def braket_circuit(turn=np.pi):
    from braket.circuits import Circuit

    either, one, zero = GARNET_QUBITS
    return Circuit().prx(either, np.pi / 2, 0).prx(one, turn, 0).prx(zero, 0, 0)


def saved(tmp_path, text):
    (tmp_path / "result.json").write_text(text)
    return tmp_path / "result.json"


@pytest.mark.parametrize("measured", [(), GARNET_QUBITS, GARNET_QUBITS[::-1]])
def test_a_braket_task_in_any_order_of_measurement(tmp_path, measured):
    LocalSimulator = pytest.importorskip("braket.devices").LocalSimulator
    from braket.circuits.serialization import IRType
    from braket.default_simulator import StateVectorSimulator

    circuit = braket_circuit().measure(measured) if measured else braket_circuit()
    result = LocalSimulator().run(circuit, shots=100).result()
    stored = StateVectorSimulator().run(circuit.to_ir(IRType.OPENQASM), shots=100)
    for form in (result, stored, saved(tmp_path, stored.json())):
        found = read(form, on_garnet())
        assert (found.keys(), sum(found.values())) == (OUTCOMES, 100)
    with pytest.raises(InputError, match="Braket's result has its own bit order"):
        read(result, on_garnet(), "qiskit")


def test_a_braket_batch_and_program_set_keep_their_order(tmp_path):
    LocalSimulator = pytest.importorskip("braket.devices").LocalSimulator
    from braket.circuits import FreeParameter
    from braket.default_simulator import StateVectorSimulator
    from braket.program_sets import CircuitBinding, ProgramSet

    swept = CircuitBinding(braket_circuit(FreeParameter("t")), {"t": [0, np.pi]})
    programs = ProgramSet([swept, braket_circuit(0)], shots_per_executable=60)
    task = LocalSimulator().run(programs, shots=180)
    stored = StateVectorSimulator().run(programs.to_ir(), shots=180)
    batch = [LocalSimulator().run(braket_circuit(t), shots=60).result() for t in (0, np.pi, 0)]
    for form in (task.result(), json.loads(stored.json()), batch):
        found = [read(one, on_garnet()).keys() for one in each_result(form)]
        assert found == [{"000", "100"}, OUTCOMES, {"000", "100"}]
    with pytest.raises(InputError, match="give its result"):
        read(task, on_garnet())


def test_pytket_and_quantinuums_emulator(tmp_path):
    quantinuum = pytest.importorskip("pytket.extensions.quantinuum")
    from pytket.extensions.quantinuum.backends.quantinuum import _convert_result
    from pytket.qasm import circuit_from_qasm_str

    backend = quantinuum.QuantinuumBackend("H2-1LE", api_handler=quantinuum.QuantinuumAPIOffline())
    circuit = backend.get_compiled_circuit(circuit_from_qasm_str(QASM), 0)
    result = backend.run_circuit(circuit, 40, seed=1)
    for form in (result, result.to_dict(), saved(tmp_path, json.dumps(result.to_dict()))):
        assert read(form).keys() == OUTCOMES
    # Bare tuples have pytket's order of registers, by name, which only the user can put right.
    as_declared = [*circuit.get_c_register("top"), *circuit.get_c_register("a")]
    assert (
        read(result.get_counts(as_declared)) == read(result.get_shots(as_declared)) == read(result)
    )

    by_register = {"top": ["0", "1", "1"], "a": ["01", "01", "10"]}
    assert read(by_register) == read(_convert_result(by_register)) == {"010": 1, "110": 1, "101": 1}


def test_ionqs_keys_as_its_two_adapters_read_them():
    """IonQ has no offline emulator."""
    results = pytest.importorskip("cirq_ionq.results")
    from cirq_ionq.job import _little_endian_to_big
    from qiskit_ionq.ionq_job import map_output

    histogram = {"16": 0.25, "528": 0.625, "32": 0.125}
    by_qiskit = map_output(histogram, list(GARNET_QUBITS), 10)
    wanted = {f"{key:03b}"[::-1]: 80 * chance for key, chance in by_qiskit.items()}
    assert wanted == {"010": 20, "110": 50, "001": 10}
    turned = {_little_endian_to_big(int(key), 10): chance for key, chance in histogram.items()}
    on_chip = results.QPUResult({key: int(80 * p) for key, p in turned.items()}, 10, {})
    for form in (on_chip, results.SimulatorResult(turned, 10, {}, 80)):
        assert read(form, on_garnet()) == wanted
    assert read(histogram, on_garnet(), shots=80) == wanted


def test_googles_virtual_machine(tmp_path):
    cirq_google = pytest.importorskip("cirq_google")
    either, one, zero = cirq.GridQubit(5, 5), cirq.GridQubit(4, 4), cirq.GridQubit(4, 5)
    circuit = cirq.Circuit(cirq.X(either) ** 0.5, cirq.X(one))
    circuit += cirq.Moment(cirq.measure(zero, key="m10"), cirq.measure(either, one, key="m2"))
    engine = cirq_google.engine.create_noiseless_virtual_engine_from_latest_templates()
    results = engine.get_processor("weber").run_sweep(circuit, repetitions=50).results()
    compiled = qhw.compile(circuit, "google-weber", as_is=True)
    for form in (results, results[0], saved(tmp_path, cirq.to_json(results))):
        assert read(form, compiled).keys() == OUTCOMES


def test_iqms_fake_garnet_and_quality_metrics(tmp_path):
    if not (python := os.environ.get("QHW_IQM_PYTHON")):
        pytest.skip("QHW_IQM_PYTHON does not name a Python with iqm-client")
    script = Path(__file__).with_name("iqm_samples.py")
    subprocess.run([python, script, tmp_path], input=QASM, text=True, check=True)
    found, *others = (read(tmp_path / f"iqm-{form}.json") for form in ("qiskit", "shots", "counts"))
    assert others == [found, found]
    assert min(found[outcome] for outcome in OUTCOMES) > 60
    assert qhw.load_device(tmp_path / "iqm-metrics.json").live_pairs == ((1, 2),)
