"""What a first look at the package tries."""

import tomllib
from pathlib import Path

import cirq
import numpy as np
import pytest

import qhw

A, B = cirq.LineQubit.range(2)


def test_the_command_prints_the_projects_version(cli):
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))
    assert cli("--version").out == f"qhw {project['project']['version']}\n"


def test_one_value_is_a_float_and_several_are_refused():
    circuit = cirq.Circuit(cirq.ry(0.3)(A), cirq.CNOT(A, B))
    assert float(qhw.expectations(circuit, cirq.Z(B))) == pytest.approx(np.cos(0.3), abs=1e-6)
    with pytest.raises(qhw.InputError, match="holds 4 values"):
        float(qhw.probabilities(circuit))


def test_a_misfit_is_caught_by_its_short_name():
    with pytest.raises(qhw.DoesNotFitError, match="ibm-manila"):
        qhw.compile(cirq.Circuit(cirq.H.on_each(cirq.LineQubit.range(6))), "ibm-manila")
