from dataclasses import replace

import cirq
import numpy as np
import pytest
import sympy

import qhw
from qhw.circuit.native import NativeOp
from qhw.circuit.ops import Wait
from qhw.compiler import folded, reached_factor
from qhw.core.errors import InputError
from qhw.device.model import ONE_QUBIT_GATE_SETS

a, b, c = qubits = cirq.LineQubit.range(3)
t = sympy.Symbol("t")
PERFECT = {"one_qubit_error": 0, "two_qubit_error": 0, "readout_error": 0}
CIRCUIT = cirq.Circuit(
    [cirq.H(a), cirq.ry(t)(b), cirq.rx(0.3)(c), cirq.ZZ(a, b) ** t, cirq.rx(t + 1)(a), cirq.X(c)],
    [cirq.wait(b, c, nanos=900), cirq.CNOT(b, c), cirq.X(b), cirq.rz(t)(b), cirq.CZ(a, b)],
    [cirq.ISWAP(b, c) ** 0.4, cirq.wait(a, nanos=2000), cirq.CNOT(a, b)],
)
GATES = ("cz", "cx", "ecr", "iswap", "sqrt_iswap", "syc", "zz")


def chip(scheduling="late", detuning_khz=0.0, **figures):
    device = qhw.what_if_device("line", 3, **PERFECT | figures)
    shifted = tuple(replace(q, detuning_khz=detuning_khz) for q in device.qubits)
    return replace(device, qubits=shifted, scheduling=scheduling)


def unitary(compiled):
    return cirq.resolve_parameters(compiled.circuit, {"t": 0.37}).unitary(qubits)


def ramsey(*on, nanos=4000):
    return cirq.Circuit(cirq.H.on_each(on), cirq.wait(*on, nanos=nanos), cirq.H.on_each(on))


def pulses(compiled):
    return sum(n for name, n in compiled.gate_counts.items() if name not in ("rz", *GATES))


@pytest.mark.parametrize("at", range(10))
def test_both_keep_the_unitary_in_every_gate_set(at):
    gates = {"one_qubit_gates": ONE_QUBIT_GATE_SETS[at % 5], "two_qubit_gate": GATES[at % 7]}
    device = chip(("late", "early")[at % 2], zz_khz=60, jitter_khz=20, **gates)
    plain = qhw.compile(CIRCUIT, device, layout=[0, 1, 2])
    for instance, sequence in enumerate(("XX", "xy4", None), 1):
        both = qhw.compile(
            CIRCUIT, device, layout=[0, 1, 2], decoupling=sequence, twirling=instance
        )
        assert both.ops != plain.ops
        assert both.two_qubit_count == plain.two_qubit_count
        cirq.testing.assert_allclose_up_to_global_phase(unitary(both), unitary(plain), atol=1e-7)


@pytest.mark.parametrize("gates", ONE_QUBIT_GATE_SETS)
def test_a_twirl_takes_no_pulse_where_there_is_one_to_join(gates):
    layer = [cirq.ry(0.3)(a), cirq.ry(t)(b)]
    circuit = cirq.Circuit(layer, cirq.CZ(a, b), layer, cirq.CZ(a, b), layer)
    device = chip(one_qubit_gates=gates)
    counts = {pulses(qhw.compile(circuit, device, twirling=n)) for n in range(6)}
    assert max(counts) == pulses(qhw.compile(circuit, device))


@pytest.mark.parametrize("scheduling", ["late", "early"])
def test_decoupling_moves_no_other_gate(scheduling):
    def times(compiled):
        timed = zip(compiled.ops, compiled.schedule.before_end_ns, strict=True)
        return [left for op, left in timed if isinstance(op, NativeOp) and len(op.qubits) == 2]

    device = chip(scheduling, zz_khz=80, two_qubit_ns=400)
    plain, filled = (qhw.compile(CIRCUIT, device, decoupling=s) for s in (None, "XY4"))
    assert pulses(filled) >= pulses(plain) + 12
    assert times(filled) == pytest.approx(times(plain))
    assert filled.duration_ns == pytest.approx(plain.duration_ns)


@pytest.mark.parametrize("sequence", ["XX", "XY4"])
@pytest.mark.parametrize("fault", [{"detuning_khz": 60}, {"jitter_khz": 40}, {"zz_khz": -60}])
def test_decoupling_removes_detuning_and_zz(sequence, fault):
    plain, filled = (
        qhw.probabilities(qhw.compile(ramsey(*qubits), chip(**fault), decoupling=s)).value[0]
        for s in (None, sequence)
    )
    assert plain < 0.6
    assert filled > 0.999


def test_decoupling_leaves_t1():
    device = chip(t1_us=20, detuning_khz=60)
    filled = qhw.compile(ramsey(a), device, decoupling=True)
    assert pulses(filled) == 4
    found = qhw.expectations(filled, cirq.Z(a)).value
    assert found == pytest.approx(np.exp(-4 / 40), abs=3e-3)


def test_pulses_go_only_where_the_assumed_calibration_says_that_they_pay():
    costly = chip(detuning_khz=10, one_qubit_error=1e-3)
    assert pulses(qhw.compile(ramsey(a, nanos=500), costly, decoupling=True)) == 2
    assert pulses(qhw.compile(ramsey(a), costly, decoupling=True)) == 4
    unaware = replace(costly, assumed=chip(one_qubit_error=1e-3))
    assert pulses(qhw.compile(ramsey(a), unaware, decoupling=True)) == 2


def test_qiskit_reads_the_pulses_and_delays():
    qasm3 = pytest.importorskip("qiskit.qasm3")
    pytest.importorskip("qiskit_qasm3_import")
    from qiskit.quantum_info import Operator

    device = chip(zz_khz=60, one_qubit_gates=("sx", "x"))
    circuit = cirq.Circuit(cirq.H(c), cirq.CZ(b, c), ramsey(a, b), cirq.CZ(a, b))
    compiled = qhw.compile(circuit, device, layout=[0, 1, 2], decoupling="XY4", twirling=True)
    read = qasm3.loads(compiled.to_qasm())
    delays = [step.operation for step in read.data if step.name == "delay"]
    waits = [op.duration_ns for op in compiled.ops if isinstance(op, Wait) and op.duration_ns]
    assert [(delay.duration, delay.unit) for delay in delays] == [(wait, "ns") for wait in waits]
    assert len(delays) > 8 <= read.count_ops()["x"]
    read.remove_final_measurements()
    found = Operator(read).reverse_qargs().data
    cirq.testing.assert_allclose_up_to_global_phase(found, circuit.unitary(), atol=1e-7)


def test_a_factor_between_odd_ones_folds_some_of_the_gates():
    compiled = qhw.compile(CIRCUIT, chip(two_qubit_error=0.01))
    longer = folded(compiled, 2)
    ratio = longer.two_qubit_count / compiled.two_qubit_count
    assert reached_factor(compiled, 2) == pytest.approx(ratio)
    assert 1.7 < ratio < 2.3
    cirq.testing.assert_allclose_up_to_global_phase(unitary(longer), unitary(compiled), atol=1e-7)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"decoupling": "XY8"}, "XY4"),
        ({"twirling": "yes"}, "twirling"),
        ({"twirling": True, "blocks": True}, "blocks"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        qhw.compile(cirq.Circuit(cirq.CNOT(a, b)), chip(), **options)
