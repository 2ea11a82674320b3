"""Rebuilds tests/fixtures/vendors with the SDKs: python scripts/build_vendor_fixtures.py IQM_PYTHON

It needs tests/vendors/requirements.txt, and IQM_PYTHON needs requirements-iqm.txt.
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from braket.circuits import Circuit
from braket.circuits.serialization import IRType
from braket.default_simulator import StateVectorSimulator
from braket.program_sets import ProgramSet
from pytket.extensions.quantinuum import QuantinuumAPIOffline, QuantinuumBackend
from pytket.qasm import circuit_from_qasm_str

TESTS = Path(__file__).parent.parent / "tests"
FOLDER = TESTS / "fixtures" / "vendors"
SHOTS = 20

sys.path.append(str(TESTS))
from lopsided import GARNET_QUBITS, QASM  # noqa: E402

if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    either, one, zero = GARNET_QUBITS
    circuit = Circuit().prx(either, np.pi / 2, 0).prx(one, np.pi, 0).prx(zero, 0, 0)
    programs = ProgramSet([circuit], shots_per_executable=SHOTS).to_ir()
    backend = QuantinuumBackend("H2-1LE", api_handler=QuantinuumAPIOffline())
    native = backend.get_compiled_circuit(circuit_from_qasm_str(QASM), 0)
    texts = {
        "braket-task": StateVectorSimulator()
        .run(circuit.to_ir(IRType.OPENQASM), shots=SHOTS)
        .json(),
        "braket-program-set": StateVectorSimulator().run(programs, shots=SHOTS).json(),
        "pytket": json.dumps(backend.run_circuit(native, SHOTS, seed=1).to_dict()),
    }
    for name, text in texts.items():
        (FOLDER / f"{name}.json").write_text(text + "\n")
    iqm = [sys.argv[1], TESTS / "vendors" / "iqm_samples.py", FOLDER]
    subprocess.run(iqm, input=QASM, text=True, check=True)
