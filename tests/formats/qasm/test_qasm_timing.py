"""Delays, boxes and physical qubits, which mean something only on a device."""

import math

import cirq
import pytest
from qasm_texts import V2, V3, read

import qhw
from qhw.circuit.lowering import lower
from qhw.core.errors import DoesNotFitError, InputError

IN_DT = V3 + "bit[1] c; x $0; delay[180000dt] $0; c[0] = measure $0;"


def as_is(text, device="ibm-manila"):
    return qhw.compile(read(text), device, as_is=True)


@pytest.mark.parametrize(
    "text",
    [
        IN_DT,
        V3 + "const duration d = 45000dt; bit c; x $0; delay[2 * d + 20us] $0; c = measure $0;",
        V2 + "opaque delay(t) a; qreg q[1]; x q[0]; delay(180000) q[0];",
        V2 + "qreg q[1]; x q[0]; sleep(4e-5) q[0];",
    ],
)
def test_a_delay_decays_as_in_aer_in_any_unit(text):
    found = qhw.probabilities(as_is(text), noise=qhw.Noise(without="readout")).value
    assert found[1] == pytest.approx(0.7376, abs=1e-4)  # FakeManilaV2, whose dt is 2/9 ns


def test_dt_needs_a_device_that_has_one():
    with pytest.raises(DoesNotFitError, match="dt is unknown"):
        qhw.compile(read(IN_DT), "quantinuum-h2")
    with pytest.raises(InputError, match="delay in dt"):
        lower(read(IN_DT))


def test_a_delay_on_an_idle_qubit_holds_the_others_back():
    text = V3 + "bit c; x $0; barrier $0, $1; delay[40us] ${}; barrier $0, $1; c = measure $0;"
    noise = qhw.Noise(without="readout")
    idle, own = (qhw.probabilities(as_is(text.format(at)), noise=noise).value for at in (1, 0))
    assert idle == pytest.approx(own)
    assert idle[1] == pytest.approx(0.7376, abs=1e-4)


def test_padding_across_a_chip_adds_no_more_qubits_than_timing_needs():
    head = V3 + "qubit[100] q; bit c; x q[7];"
    padding = "for int i in [8:99] delay[1us] q[i];"
    assert len(read(f"{head} {padding} barrier q; c = measure q[7];").all_qubits()) == 1
    assert len(read(f"{head} barrier q; {padding} barrier q; c = measure q[7];").all_qubits()) == 2


def test_an_idle_qubit_passes_a_barrier_on():
    text = V3 + "delay[1us] $0; x $0; barrier $0, $2; barrier $2, $1; delay[1us] $1; x $1;"
    assert as_is(text).duration_ns > as_is(text.replace("$2, $1", "$1")).duration_ns + 1000


def test_nothing_is_merged_across_the_edge_of_a_box():
    def pulses(middle):
        return qhw.compile(read(f"{V3}qubit q; x q; {middle}"), "ibm-manila").gate_counts.get(
            "x", 0
        )

    assert (pulses("box { x q; } x q;"), pulses("box { x q; x q; }")) == (3, 1)


@pytest.mark.parametrize("version", [2, 3])
def test_a_file_for_a_grid_is_native_when_read_back(version):
    a, b = cirq.LineQubit.range(2)
    circuit = cirq.Circuit(cirq.ry(math.pi / 3)(a), cirq.CNOT(a, b), cirq.measure(a, b))
    compiled = qhw.compile(circuit, "google-willow")
    again = as_is(compiled.to_qasm(version), "google-willow")
    assert again.touched == compiled.touched
    assert qhw.probabilities(again).value == pytest.approx(qhw.probabilities(compiled).value)
