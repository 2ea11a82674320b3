import cirq
import pytest

import qhw
from qhw.core.errors import DoesNotFitError

q = cirq.LineQubit.range(8)


def test_as_is_keeps_gates_that_would_cancel():
    circuit = cirq.Circuit([cirq.CNOT(q[0], q[1])] * 3, [cirq.X(q[1])] * 2)
    compiled = qhw.compile(circuit, "ibm-manila", as_is=True)
    assert compiled.gate_counts == {"cx": 3, "x": 2}
    assert compiled.circuit == circuit


def test_as_is_names_each_offending_operation():
    circuit = cirq.Circuit(cirq.H(q[0]), cirq.CNOT(q[0], q[2]), cirq.CZ(*q[:2]), cirq.X(q[7]))
    with pytest.raises(DoesNotFitError) as caught:
        qhw.compile(circuit, "ibm-manila", as_is=True)
    text = "\n".join(caught.value.reasons)
    for part in ("H(q(0))", "0 and 2 have no live cx", "cz is not a native", "q(7) is not"):
        assert part in text
