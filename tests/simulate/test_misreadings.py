from dataclasses import dataclass

import cirq
import pytest

import qhw
from qhw.noise import Source


@dataclass(frozen=True)
class Blur(Source):
    name = "blur"

    def misreading(self, qubit, strength):
        return 0.1 * strength, 0.1 * strength


@pytest.mark.parametrize("readout", [0, 0.02])
def test_a_source_that_misreads_is_listed_under_its_own_name(readout):
    a = cirq.LineQubit(0)
    chip = qhw.what_if_device("line", 2, one_qubit_error=0, readout_error=readout)
    compiled = qhw.compile(cirq.Circuit(cirq.X(a)), chip)
    found = qhw.error_budget(compiled, cirq.Z(a), noise=qhw.Noise(extra=[Blur()])).by_source
    # ⟨Z⟩ shrinks by 1 − 2 p for each.
    assert found["blur"] == pytest.approx(0.2 * (1 - 2 * readout), abs=1e-5)
    assert found["readout"] == pytest.approx(2 * readout * 0.8, abs=1e-5)
