"""Runs in IQM's environment: each line of input is a call, and each line of output its answer."""

import contextlib
import json
import sys
import traceback

from without_network import no_network


def run(text, values, shots):
    """What IQM's server would be sent, and the counts without noise."""
    from iqm.qiskit_iqm.fake_backends.fake_garnet import IQMFakeGarnet
    from iqm.qiskit_iqm.iqm_circuit_validation import validate_circuit
    from iqm.qiskit_iqm.qiskit_to_iqm import serialize_instructions
    from qiskit import qasm3
    from qiskit_aer import AerSimulator

    if "garnet" not in KEPT:
        KEPT["garnet"] = IQMFakeGarnet()
    backend, circuit = KEPT["garnet"], qasm3.loads(text).assign_parameters(values)
    gates = backend.architecture.gates
    gates["cc_prx"] = gates["prx"]  # the real Garnet has this, and its fake does not
    validate_circuit(circuit, backend)
    names = {at: backend.index_to_qubit_name(at) for at in range(backend.num_qubits)}
    sent = [(op.name, op.locus, op.args) for op in serialize_instructions(circuit, names)]
    simulator = AerSimulator(shot_branching_enable=True)
    return sent, simulator.run(circuit, shots=shots, seed_simulator=0).result().get_counts()


def script(code, folder):
    with contextlib.chdir(folder):
        exec(code, {})


KEPT = {}
for line in sys.stdin:
    name, *arguments = json.loads(line)
    with no_network() as attempts, contextlib.redirect_stdout(sys.stderr):
        try:
            answer = {"value": {"run": run, "script": script}[name](*arguments)}
            assert not attempts
        except Exception:
            answer = {"error": traceback.format_exc()}
    print(json.dumps(answer), flush=True)
