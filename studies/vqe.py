"""A VQE from a Qiskit ansatz with SciPy, and whether a chip can give its energy to a tolerance.

python studies/vqe.py [--device NAME] [--tolerance ENERGY] [--shots N] [--effort E]

The model is a transverse-field Ising chain of four spins. It needs Qiskit.
"""

import argparse

import numpy as np
from qiskit.circuit.library import real_amplitudes
from qiskit.quantum_info import SparsePauliOp
from scipy.optimize import minimize

import qhw

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--device", default="ibm-kingston")
parser.add_argument("--tolerance", type=float, default=0.1)
parser.add_argument("--shots", type=int, default=40_000)
parser.add_argument("--effort", type=float, default=1.0)
options = parser.parse_args()

bonds = [("ZZ", [at, at + 1], -1.0) for at in range(3)]
field = [("X", [at], -1.0) for at in range(4)]
hamiltonian = SparsePauliOp.from_sparse_list(bonds + field, num_qubits=4)
ansatz = real_amplitudes(4, entanglement="linear", reps=3)

energy = qhw.QuantumFunction(ansatz, hamiltonian)
start = np.random.default_rng(0).normal(0, 0.3, ansatz.num_parameters)
best = minimize(energy.value_and_grad, start, jac=True)
exact = np.linalg.eigvalsh(hamiltonian.to_matrix())[0]
print(f"Without noise the energy is {best.fun:.4f}, and the ground state's is {exact:.4f}.\n")

advice = qhw.advise(
    ansatz,
    options.device,
    hamiltonian,
    best.x,
    within=options.tolerance,
    shots=options.shots,
    effort=options.effort,
    others=[],
    seed=0,
)
print(advice)
if advice:
    print(
        f"\nWith the first remedy, one run gives {float(advice[0].request.simulate(seed=0)):.4f}."
    )
