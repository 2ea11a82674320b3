"""IBM's 127-qubit kicked Ising experiment (Kim et al., Nature 618, 2023), beside its raw values.

python studies/kicked_ising.py FOLDER [--observables NAME ...] [--tolerance T]

FOLDER holds raw.csv, with the columns observable, steps, theta and gain_1. docs/wide.md says where
the values are published. Two models predict them: depolarising at one rate, fitted to the value of
⟨Z62⟩ at θ = 0; and a chip whose qubits all have ibm-sherbrooke's median figures, with nothing fitted.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from statistics import median

import cirq
import numpy as np
import pandas as pd
import sympy

import qhw

QUBITS = cirq.LineQubit.range(127)
THETA = sympy.Symbol("theta")


def string(**on: tuple[int, ...]) -> cirq.PauliString:
    return cirq.PauliString({QUBITS[at]: letter for letter, some in on.items() for at in some})


OBSERVABLES = {
    "z62": string(Z=(62,)),
    "w10": string(X=(13, 29, 31), Y=(9, 30), Z=(8, 12, 17, 28, 32)),
    "w17": string(X=(37, 41, 52, 56, 57, 58, 62, 79), Y=(75,), Z=(38, 40, 42, 63, 72, 80, 90, 91)),
}


def eagle_pairs() -> list[tuple[int, int]]:
    """The couplers of IBM's 127-qubit chips, in three layers within which no qubit is used twice."""
    pairs = sorted({tuple(sorted(c.qubits)) for c in qhw.load_device("ibm-sherbrooke").couplers})
    partners: list[dict[int, int]] = [{}, {}, {}]
    for a, b in pairs:
        free_at_a, free_at_b = (next(one for one in partners if q not in one) for q in (a, b))
        # König's method: exchanging two layers along the path from b frees one for both qubits.
        path, layers = [b], (free_at_a, free_at_b)
        while path[-1] in (layer := layers[(len(path) - 1) % 2]):
            path.append(layer[path[-1]])
        for at in range(len(path) - 1):
            del layers[at % 2][path[at]], layers[at % 2][path[at + 1]]
        for at in range(len(path) - 1):
            layers[1 - at % 2].update({path[at]: path[at + 1], path[at + 1]: path[at]})
        free_at_a.update({a: b, b: a})
    return [(a, b) for layer in partners for a, b in sorted(layer.items()) if a < b]


def circuit(steps: int, theta: float | sympy.Symbol = THETA, error: float = 0.0) -> cirq.Circuit:
    """Each step is RX(θ) on every qubit, RZZ(−π/2) on every coupler, and any depolarising."""
    step = [
        cirq.rx(theta).on_each(QUBITS),
        [cirq.ZZ(QUBITS[a], QUBITS[b]) ** -0.5 for a, b in eagle_pairs()],
        cirq.depolarize(error).on_each(QUBITS) if error else [],
    ]
    return cirq.Circuit([step] * steps)


def median_chip() -> qhw.Device:
    """The experiment's own chip left no calibration, and this one is of its kind.

    Its circuits were twirled, which leaves the errors' sizes and no coherent part.
    """
    real = qhw.load_device("ibm-sherbrooke")

    def typical(records: tuple, *names: str) -> dict[str, float]:
        return {n: median(getattr(r, n) for r in records if not r.dead) for n in names}

    figures = "t1_us", "t2_us", "pauli_error", "readout_0_to_1", "readout_1_to_0"
    qubit = typical(real.qubits, *figures) | {"dead": False}
    coupler = typical(real.couplers, "pauli_error", "duration_ns") | {"dead": False}
    return replace(
        real,
        name="median ibm-sherbrooke",
        qubits=tuple(replace(one, **qubit) for one in real.qubits),
        couplers=tuple(replace(one, **coupler) for one in real.couplers),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--observables", nargs="+", default=[*OBSERVABLES], choices=OBSERVABLES)
    parser.add_argument("--tolerance", type=float, default=0.02)
    options = parser.parse_args()
    try:
        raw = pd.read_csv(options.folder / "raw.csv")[["observable", "steps", "theta", "gain_1"]]
        steps, at_zero = raw.query("observable == 'z62' and theta == 0").iloc[0][
            ["steps", "gain_1"]
        ]
    except (OSError, ValueError, LookupError) as error:
        parser.error(f"raw.csv needs those four columns, and a row for z62 at theta 0: {error}")

    # At θ = 0 the string stays Z62, and each step takes 4/3 of the error from it.
    rate = 3 / 4 * (1 - at_zero ** (1 / steps))
    print(f"Fitted: a Pauli error of {rate:.4f} for each qubit and step.")
    chip, twirled = median_chip(), qhw.Noise(without="coherent")
    chosen = raw[raw["observable"].isin(options.observables)]
    for (name, steps), rows in chosen.groupby(["observable", "steps"], sort=False):
        ask = OBSERVABLES[name], {THETA: rows["theta"].to_numpy(float)}
        accuracy = {"tolerance": options.tolerance, "engine": "pauli-propagation"}
        compiled = qhw.compile(circuit(steps), chip, layout={q: q.x for q in QUBITS})
        models = {
            "fitted": qhw.expectations(circuit(steps, error=rate), *ask, **accuracy),
            # The published values are taken to be corrected for readout error.
            "median chip": qhw.expectations(
                compiled, *ask, noise=twirled, mitigation="readout", **accuracy
            ),
        }
        table = pd.DataFrame({"theta": rows["theta"], "measured": rows["gain_1"]})
        for model, found in models.items():
            table[model], table[f"± {model}"] = found.value, found.truncation
        print(f"\n{name}, {steps} steps\n{table.round(3).to_string(index=False)}")
        unseen = table[(table["theta"] != 0) | (name != "z62")]
        for model in models if len(unseen) else ():
            error = np.abs(unseen[model] - unseen["measured"]).mean()
            print(f"mean error, {model}: {error:.4f}")


if __name__ == "__main__":
    main()
