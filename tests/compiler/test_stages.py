from dataclasses import replace

import cirq
import pytest
import sympy
from helpers import assert_equivalent, device_with, random_circuit, random_values

import qhw
from qhw.circuit.angles import Angle
from qhw.circuit.matrices import X
from qhw.circuit.native import NativeOp
from qhw.circuit.ops import Conditioned, Gate, Measurement, Reset, Wait
from qhw.core.errors import InputError

a, b, c = cirq.LineQubit.range(3)
LINE = device_with("cx", qubits=3)
BELL = cirq.Circuit(cirq.H(a), cirq.CNOT(a, b), cirq.measure(a, b, key="m"))


def appending(op):
    def mine(compiled):
        return compiled.with_ops([*compiled.ops, op])

    return mine


def test_cirqs_transformers_are_passes():
    circuit = random_circuit(2, width=3, symbolic=False)
    passes = [cirq.expand_composite, cirq.drop_negligible_operations]
    compiled = qhw.compile(circuit, LINE, before_routing=passes)
    assert_equivalent(circuit, compiled, random_values(circuit, 0))


def test_a_qubit_stays_when_a_pass_removes_its_gates():
    circuit = cirq.Circuit(cirq.X(b), cirq.Z(a) ** 1e-12)
    compiled = qhw.compile(circuit, LINE, before_routing=cirq.drop_negligible_operations)
    assert compiled.qubits == (a, b)


def test_passes_run_in_order_and_leave_the_callers_circuit_alone():
    def adding(gate):
        return lambda circuit: circuit.append(gate(a)) or circuit

    circuit = cirq.Circuit(cirq.H(a))
    compiled = qhw.compile(circuit, LINE, before_routing=[adding(cirq.T), adding(cirq.H)])
    assert circuit == cirq.Circuit(cirq.H(a))
    assert_equivalent(cirq.Circuit(cirq.H(a), cirq.T(a), cirq.H(a)), compiled)


def test_a_pass_changes_a_circuit_that_is_taken_as_is():
    def twice(compiled):
        return replace(compiled, ops=compiled.ops * 2)

    compiled = qhw.compile(cirq.Circuit(cirq.X(a)), LINE, as_is=True, after_scheduling=twice)
    assert compiled.circuit == cirq.Circuit(cirq.X(a), cirq.X(a))


def test_each_device_is_ranked_with_the_passes():
    passes = iter([appending(NativeOp((0,), "sx"))])
    fits, lacks = qhw.rank_devices(BELL, [device_with("cz"), LINE], after_scheduling=passes)
    assert fits.gate_counts["sx"] == qhw.check(BELL, LINE).gate_counts["sx"] + 1
    assert lacks.reasons == ("after the pass mine, sx is not a native gate",)


@pytest.mark.parametrize(
    ("op", "words"),
    [
        (Gate((0,), X), "not a Gate"),
        (cirq.X(a), "holds NativeOps and Waits"),
        (NativeOp((0,), "rz"), "1 angle"),
        (NativeOp((0,), "rz", (0.5,)), "finite Angles"),
        (NativeOp((0,), "rz", (Angle.of(sympy.Symbol("new")),)), "symbol new"),
        (Wait((0,), -1), "negative"),
        (Reset((0, 1)), "one qubit"),
        (Measurement((0,), "k", (False,)), "not a Measurement"),
        (Conditioned((0,), ((0, True),), NativeOp((0,), "x")), "measured before it"),
    ],
)
def test_a_bad_operation_is_refused_with_its_pass(op, words):
    with pytest.raises(InputError, match=f"pass mine failed.*{words}"):
        qhw.compile(BELL, LINE, after_scheduling=appending(op))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"before_routing": "merge"}, "before_routing takes a function"),
        ({"before_routing": lambda circuit: None}, "must return a Circuit"),
        ({"before_routing": lambda circuit: circuit + cirq.X(c)}, "added the qubit"),
        ({"before_routing": lambda circuit: circuit[:-1]}, "changed the measurements"),
        (
            {"before_routing": lambda circuit: circuit + cirq.X(a)},
            "failed.*changed the measurements",
        ),
        ({"before_routing": cirq.align_left, "as_is": True}, "no before_routing"),
        ({"after_scheduling": lambda found: found.circuit}, "must return a Compiled"),
        ({"after_scheduling": lambda found: replace(found, measurements=())}, "measurements"),
        ({"after_scheduling": lambda found: found, "blocks": True}, "break up the blocks"),
    ],
)
def test_a_pass_that_misbehaves_is_refused(options, words):
    with pytest.raises(InputError, match=words):
        qhw.compile(BELL, LINE, **options)
