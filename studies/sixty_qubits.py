"""Does a 60-qubit model survive? An Ising chain after a quench, judged by its magnetisation.

python studies/sixty_qubits.py [--steps N]
"""

import argparse

import cirq

import qhw

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=4, help="Trotter steps")
steps = parser.parse_args().steps

chain = cirq.LineQubit.range(60)
bonds = [cirq.ZZ(*chain[at : at + 2]) ** 0.2 for side in (0, 1) for at in range(side, 59, 2)]
circuit = cirq.Circuit([cirq.rx(0.4).on_each(chain), bonds] * steps)
magnetisation = sum(map(cirq.Z, chain)) / len(chain)

verdicts = qhw.assess(circuit, ["google-willow", "ibm-kingston"], magnetisation, seed=0)
print(verdicts)
