"""The short examples in studies/."""

import math
import re

import pytest


@pytest.mark.slow
def test_the_vqe_finds_the_ground_state_and_a_remedy_brings_the_chip_near_it(printed):
    text = printed("vqe.py", "--effort", 0.2)
    # Free fermions give the energy of an open chain at its critical field.
    exact = 1 - 1 / math.sin(math.pi / (2 * (2 * 4 + 1)))
    assert float(re.search(r"the energy is (\S+),", text)[1]) == pytest.approx(exact, abs=1e-3)
    assert "Fails on ibm-kingston" in text
    assert float(re.search(r"one run gives (\S+)\.\n", text)[1]) == pytest.approx(exact, abs=0.1)


@pytest.mark.slow
def test_sixty_qubits_get_a_verdict_on_each_chip(printed):
    text = printed("sixty_qubits.py", "--steps", 1)
    ideal = re.findall(r"against (\S+) without noise", text)
    assert [float(value) for value in ideal] == pytest.approx([math.cos(0.4)] * 2, abs=2e-3)
    assert all(80 < int(kept) < 100 for kept in re.findall(r"it keeps (\d+)", text))
