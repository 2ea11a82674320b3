"""A chip with errors that its calibration does not show, and runs on it."""

from dataclasses import replace

import numpy as np

import qhw


def with_hidden_errors(device, seed, **more):
    """Detuning and ZZ of the size that real chips have, and `more` on every qubit."""
    rng = np.random.default_rng(seed)
    qubits = [replace(q, detuning_khz=rng.normal(0, 40), **more) for q in device.qubits]
    pairs = sorted({tuple(sorted(coupler.qubits)) for coupler in device.couplers})
    zz = {pair: device.zz_khz.get(pair, 0) + rng.normal(0, 40) for pair in pairs}
    couplers = [replace(c, zz_khz=zz[tuple(sorted(c.qubits))]) for c in device.couplers]
    return replace(device, qubits=tuple(qubits), couplers=tuple(couplers))


def counts_on(chip, circuit, rng, shots=2000):
    """In Cirq's bit order."""
    chances = np.maximum(qhw.probabilities(circuit.with_device(chip)).value, 0)
    drawn = rng.multinomial(shots, chances / chances.sum())
    return {f"{k:0{len(circuit.measured)}b}": int(n) for k, n in enumerate(drawn) if n}


def probed(device, chip, qubits, seed=0):
    rng = np.random.default_rng(seed)
    return [(probe, counts_on(chip, probe, rng)) for probe in qhw.probe_circuits(device, qubits)]


def errors_of(fitted, chip):
    """Each detuning's and ZZ's error in kHz, and its standard error."""

    def value(device, one):
        if one.figure == "zz_khz":
            return device.zz_khz[one.qubits]
        return device.qubit[one.qubits[0]].detuning_khz

    shifts = [one for one in fitted.uncertainties if one.figure in ("detuning_khz", "zz_khz")]
    return np.array([(value(fitted, one) - value(chip, one), one.stderr) for one in shifts]).T
