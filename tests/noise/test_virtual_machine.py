"""The noise model beside Cirq's quantum virtual machine. docs/noise.md explains the differences."""

import math
from dataclasses import replace

import cirq
import cirq_google
import numpy as np
import pytest
from helpers import cirq_probabilities

import qhw

FACTORY = cirq_google.engine.virtual_engine_factory
LINE = cirq.LineQubit.range(4)


def on_the_virtual_machine(compiled, processor):
    model = cirq_google.NoiseModelFromGoogleNoiseProperties(
        FACTORY.load_device_noise_properties(processor)
    )
    # It gives a Sycamore gate its noise only under its own class.
    sycamore = cirq.FSimGate(math.pi / 2, math.pi / 6)
    circuit = compiled.circuit.map_operations(
        lambda op: cirq_google.SYC(*op.qubits) if op.gate == sycamore else op
    )
    noisy = circuit.with_noise(model)
    last = max(at for at, moment in enumerate(noisy) if cirq.is_measurement(moment))
    return cirq_probabilities(noisy[:last], order=list(compiled.final_layout.values()))


def with_whole_cycles(device):
    """As the virtual machine counts: a cycle's one-qubit gates are charged to its two-qubit gate too."""
    couplers = (
        replace(c, pauli_error=c.pauli_error + sum(device.qubit[q].pauli_error for q in c.qubits))
        for c in device.couplers
    )
    return replace(device, couplers=tuple(couplers))


@pytest.mark.parametrize("processor", ["rainbow", "willow_pink"])
def test_both_predict_a_similar_loss_and_counting_alike_brings_them_closer(processor):
    if processor not in FACTORY.MOST_RECENT_TEMPLATES or not hasattr(
        FACTORY, "load_device_noise_properties"
    ):
        pytest.skip("this cirq-google does not have the processor's noise")
    ladder = [cirq.H(LINE[0]), *map(cirq.CNOT, LINE, LINE[1:])]
    circuit = cirq.Circuit(
        [ladder, qhw.barrier(*LINE), ladder[::-1], qhw.barrier(*LINE)] * 2, cirq.measure(*LINE)
    )
    compiled = qhw.compile(circuit, "google-" + processor.removesuffix("_pink"))
    unbarred = cirq.Circuit(
        op for op in compiled.circuit.all_operations() if not isinstance(op.gate, cirq.WaitGate)
    )
    native = qhw.compile(cirq.align_right(unbarred), compiled.device, as_is=True)
    theirs = on_the_virtual_machine(native, processor)[0]
    ours, alike = (
        qhw.probabilities(native.with_device(device)).value[0]
        for device in (native.device, with_whole_cycles(native.device))
    )
    print(f"{processor}: qhw {ours:.3f}, counted alike {alike:.3f}, virtual machine {theirs:.3f}")
    assert np.log(ours) == pytest.approx(np.log(theirs), rel=0.35)
    assert abs(alike - theirs) < abs(ours - theirs)
