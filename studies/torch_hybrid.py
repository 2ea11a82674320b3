"""A PyTorch classifier of 8 × 8 digits with a circuit in the middle, trained under a chip's noise.

It is compared with the same model trained without noise, and with one that has a linear layer in
place of the circuit. All are tested on the same images.
"""

import argparse
import itertools

import cirq
import sympy
import torch
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import qhw
from qhw.training import TorchLayer

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--device", default="rigetti-ankaa")
parser.add_argument("--qubits", type=int, default=5)
parser.add_argument("--epochs", type=int, default=30)
parser.add_argument("--shots", type=int, default=200)
options = parser.parse_args()

qubits, x = cirq.LineQubit.range(options.qubits), sympy.symbols(f"x:{options.qubits}")
w, circuit = sympy.numbered_symbols("w"), cirq.Circuit()
circuit.append(cirq.ry(angle)(qubit) for angle, qubit in zip(x, qubits, strict=True))
for _ in range(2):
    circuit.append(itertools.starmap(cirq.CZ, itertools.pairwise(qubits)))
    circuit.append(turn(next(w))(qubit) for qubit in qubits for turn in (cirq.rz, cirq.ry))

images, labels = load_digits(return_X_y=True)
parts = train_test_split(images.astype("float32") / 16, labels, stratify=labels, random_state=0)
train_images, test_images, train_labels, test_labels = map(torch.tensor, parts)


def quantum(**settings: object) -> TorchLayer:
    return TorchLayer(qhw.QuantumFunction(circuit, list(map(cirq.Z, qubits)), x, **settings))


def hybrid(middle: torch.nn.Module) -> torch.nn.Module:
    width = options.qubits
    return torch.nn.Sequential(torch.nn.Linear(64, width), middle, torch.nn.Linear(width, 10))


def trained(model: torch.nn.Module) -> torch.nn.Module:
    optimiser = torch.optim.Adam(model.parameters(), 0.02)
    for _ in range(options.epochs):
        for rows in torch.randperm(len(train_images)).split(64):
            optimiser.zero_grad()
            loss = torch.nn.functional.cross_entropy(model(train_images[rows]), train_labels[rows])
            loss.backward()
            optimiser.step()
    return model


@torch.no_grad()
def report(title: str, model: torch.nn.Module) -> None:
    print(f"{title:<48}{(model(test_images).argmax(1) == test_labels).float().mean():.1%}")


chip = {"device": options.device, "shots": options.shots, "seed": 0}
torch.manual_seed(0)
ideal = trained(hybrid(quantum()))
report("Trained and tested without noise", ideal)

moved = hybrid(quantum(**chip))
moved.load_state_dict(ideal.state_dict())
report(f"The same weights on {options.device}", moved)

torch.manual_seed(0)
report(f"Trained and tested on {options.device}", trained(hybrid(quantum(**chip))))

torch.manual_seed(0)
linear = torch.nn.Linear(options.qubits, options.qubits)
report("A linear layer in place of the circuit", trained(hybrid(linear)))
