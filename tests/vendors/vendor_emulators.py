"""Each vendor's own validator, and then its simulator without noise. Nothing of qhw reads a file here."""

import json
import math
import os
import subprocess
from collections import Counter
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cirq
import numpy as np
import pytest

SHOTS = 4000
GOOGLES = {"google-rainbow": "rainbow", "google-weber": "weber", "google-willow": "willow_pink"}
BRAKETS = {
    "iqm-garnet": "iqm/garnet_2026-05-05.json",
    "rigetti-ankaa": "rigetti/ankaa-3_2026-04-01.json",
    "ionq-forte": "ionq/forte-enterprise_2026-05-03.json",
}


class Ran(NamedTuple):
    """
    Attributes:
        counts: By bit string, the first bit of the result first.
        pairs: The qubits of each two-qubit gate, by the names that the vendor's SDK reports.
    """

    counts: Counter
    pairs: list


class IqmProcess(subprocess.Popen):
    @classmethod
    @contextmanager
    def started(cls):
        if not (python := os.environ.get("QHW_IQM_PYTHON")):
            pytest.skip("needs QHW_IQM_PYTHON, an interpreter with requirements-iqm.txt")
        here, pipe = Path(__file__).parent, subprocess.PIPE
        names = os.environ | {"PYTHONPATH": str(here)}
        with cls(
            [python, here / "iqm_side.py"], stdin=pipe, stdout=pipe, text=True, env=names
        ) as it:
            yield it

    def call(self, *arguments):
        print(json.dumps(arguments), file=self.stdin, flush=True)
        answer = json.loads(self.stdout.readline())
        assert "error" not in answer, answer["error"]
        return answer["value"]


def _from_qiskit(counts):
    """The register c is declared first, so it is the last word."""
    found = Counter()
    for key, count in counts.items():
        found[key.split()[-1][::-1]] += count
    return found


@cache
def fake_ibm(name, fractional=False):
    provider = pytest.importorskip("qiskit_ibm_runtime.fake_provider")
    chip = "Fake" + name.removeprefix("ibm-").title()
    backend = (getattr(provider, chip + "V2", None) or getattr(provider, chip))()
    if not fractional:
        return backend.target
    from qiskit_ibm_runtime.utils.backend_converter import convert_to_target

    configuration = backend.configuration()
    configuration.basis_gates = [*configuration.basis_gates, "rx", "rzz"]
    return convert_to_target(configuration, backend.properties(), include_fractional_gates=True)


def on_ibm(text, device, values, shots, fractional=False):
    target = fake_ibm(device, fractional)
    pytest.importorskip("qiskit_qasm3_import")
    from qiskit import qasm3
    from qiskit_aer import AerSimulator
    from qiskit_ibm_runtime.utils.validations import validate_isa_circuits

    circuit = qasm3.loads(text)
    validate_isa_circuits([circuit], target)
    simulator = AerSimulator(shot_branching_enable=True)
    result = simulator.run(
        circuit.assign_parameters(values), shots=shots, seed_simulator=0
    ).result()
    gates = (one for one in circuit.data if one.name in ("cz", "cx", "ecr", "rzz"))
    pairs = [tuple(str(circuit.find_bit(q).index) for q in one.qubits) for one in gates]
    return Ran(_from_qiskit(result.get_counts()), pairs)


def on_iqm(process, text, values, shots):
    sent, counts = process.call("run", text, values, shots)
    pairs = [tuple(q.removeprefix("QB") for q in locus) for name, locus, _ in sent if name == "cz"]
    return Ran(_from_qiskit(counts), pairs)


@cache
def google_device(name):
    google = pytest.importorskip("cirq_google", minversion="1.6")
    return google.engine.create_device_from_processor_id(GOOGLES[name])


def on_google(text, device, values, shots):
    chip, circuit = google_device(device), cirq.read_json(json_text=text)
    from cirq_google import CIRCUIT_SERIALIZER

    chip.validate_circuit(circuit)
    received = CIRCUIT_SERIALIZER.deserialize(CIRCUIT_SERIALIZER.serialize(circuit))
    bound = cirq.resolve_parameters(received, values)
    result = cirq.Simulator(seed=0).run(cirq.defer_measurements(bound), repetitions=shots)
    bits = np.hstack([result.measurements[key] for key in sorted(result.measurements)])
    gates = (op for op in received.all_operations() if not cirq.is_measurement(op))
    pairs = [tuple(f"{q.row}_{q.col}" for q in op.qubits) for op in gates if len(op.qubits) == 2]
    return Ran(Counter("".join(map(str, shot)) for shot in bits.tolist()), pairs)


def braket_properties(shared_data, device):
    return (shared_data / "calibrations" / BRAKETS[device]).read_text()


@cache
def braket_emulator(shared_data, device):
    module = pytest.importorskip("braket.emulation.local_emulator")
    return module.LocalEmulator.from_json(braket_properties(shared_data, device))


def on_braket(shared_data, text, device, values, shots):
    emulator = braket_emulator(shared_data, device)
    from braket.circuits import Circuit, Gate
    from braket.devices import LocalSimulator
    from braket.experimental_capabilities import EnableExperimentalCapability
    from braket.ir.openqasm import Program

    with EnableExperimentalCapability():
        circuit = Circuit.from_ir(text)
        emulator.validate(circuit)
    np.random.seed(0)  # noqa: NPY002
    result = LocalSimulator().run(Program(source=text, inputs=values), shots=shots).result()
    gates = (one for one in circuit.instructions if isinstance(one.operator, Gate))
    pairs = [tuple(str(int(q)) for q in one.target) for one in gates if len(one.target) == 2]
    return Ran(Counter(result.measurement_counts), pairs)


def ionq_chances(document):
    """By qubit, from the last to qubit 0, as IonQ's own gates give them. It has no offline tools."""
    ionq = pytest.importorskip("qiskit_ionq")
    from qiskit import QuantumCircuit
    from qiskit.quantum_info import Statevector
    from qiskit_ionq.helpers import qiskit_circ_to_ionq_circ

    circuit = QuantumCircuit(document["qubits"])
    for gate in document["circuit"]:
        if gate["gate"] == "zz":
            assert 0 <= gate["angle"] <= 0.25
            circuit.append(ionq.ZZGate(gate["angle"]), gate["targets"])
        else:
            assert -1 <= gate["phase"] <= 1
            kind = {"gpi": ionq.GPIGate, "gpi2": ionq.GPI2Gate}[gate["gate"]]
            circuit.append(kind(gate["phase"]), [gate["target"]])
    theirs = qiskit_circ_to_ionq_circ(circuit, "native")[0]
    assert document == {"gateset": "native", "qubits": circuit.num_qubits, "circuit": theirs}
    return Statevector(circuit).probabilities()


def on_ionq(text, read, shots):
    """IonQ measures every qubit, and `read` are those of the result."""
    document, counts = json.loads(text), Counter()
    for number, chance in enumerate(ionq_chances(document)):
        counts["".join(str(number >> qubit & 1) for qubit in read)] += shots * chance
    pairs = [tuple(map(str, gate["targets"])) for gate in document["circuit"] if "targets" in gate]
    return Ran(counts, pairs)


def on_quantinuum(text, shots):
    quantinuum = pytest.importorskip("pytket.extensions.quantinuum")
    from pytket.qasm import circuit_from_qasm_str

    circuit = circuit_from_qasm_str(text)
    assert quantinuum.QuantinuumBackend("H2-1").valid_circuit(circuit)
    result = quantinuum.QuantinuumBackend("H2-1LE").run_circuit(circuit, shots, seed=1)
    seen = result.get_counts(circuit.get_c_register("c").to_list())
    gates = (one for one in circuit if one.op.type.name == "ZZPhase")
    pairs = [tuple(str(q.index[0]) for q in one.qubits) for one in gates]
    return Ran(Counter({"".join(map(str, bits)): count for bits, count in seen.items()}), pairs)


def run(request, route, compiled, text, values=None, shots=SHOTS):
    """`request` is pytest's, for the fixtures that only some routes need."""
    device, values = compiled.device.name, values or {}
    if route == "iqm":
        return on_iqm(request.getfixturevalue("iqm"), text, values, shots)
    if route == "braket":
        return on_braket(request.getfixturevalue("shared_data"), text, device, values, shots)
    if route == "ionq":
        return on_ionq(text, compiled.measured, shots)
    if route == "quantinuum":
        return on_quantinuum(text, min(shots, 600))
    return {"ibm": on_ibm, "google": on_google}[route](text, device, values, shots)


def assert_drawn_from(counts, chances):
    """Each count is within five standard deviations, on the scale where those are all alike."""
    shots, width = sum(counts.values()), round(math.log2(len(chances)))
    assert {len(bits) for bits in counts} == {width}
    seen = np.array([counts[f"{outcome:0{width}b}"] for outcome in range(len(chances))])
    np.testing.assert_allclose(np.sqrt(seen), np.sqrt(shots * abs(chances)), atol=2.5)
