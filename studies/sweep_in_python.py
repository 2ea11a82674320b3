"""A study of your own circuit, written in Python: a GHZ state on a real chip and a what-if one."""

import sys

import cirq

import qhw
from qhw.study import CircuitModel, Study, run_study, verdict_table

line = cirq.LineQubit.range(5)
ghz = cirq.Circuit(cirq.H(line[0]), [cirq.CNOT(line[0], other) for other in line[1:]])

study = Study(
    name="ghz",
    devices=["ibm-manila", qhw.what_if_device("grid", 9, two_qubit_error=1e-3)],
    noise_scales=[1, 2, 4],
    effort=0.2,
    models=[CircuitModel(file=ghz, name="ghz", shots=4000, mitigation="readout")],
)
results = run_study(study, sys.argv[1] if sys.argv[1:] else None)
print(verdict_table(results.verdicts()).to_string(index=False))
