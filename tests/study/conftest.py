"""A study's file, for the tests here."""

import runpy
import sys

import pytest

from qhw.core.files import bundled

QASM = 'OPENQASM 2.0; include "qelib1.inc"; qreg q[3]; h q[0]; cx q[0],q[1]; cx q[1],q[2];'


CIRCUIT = 'devices = "ibm-manila"\n{top}\n[[models]]\nmodel = "circuit"\nfile = "ghz.qasm"\n{own}\n'


@pytest.fixture
def study_file(tmp_path):
    def write(top="", own="", text=CIRCUIT, search=False):
        top = f"search = {str(search).lower()}\n{top}"
        (tmp_path / "in").mkdir(exist_ok=True)
        (tmp_path / "in" / "ghz.qasm").write_text(QASM)
        (tmp_path / "in" / "study.toml").write_text(
            text.replace("{top}", top).replace("{own}", own)
        )
        return tmp_path / "in" / "study.toml"

    return write


@pytest.fixture
def printed(monkeypatch, capsys):
    def run(script, *arguments):
        monkeypatch.setattr(sys, "argv", [script, *map(str, arguments)])
        runpy.run_path(str(bundled("studies") / script), run_name="__main__")
        return capsys.readouterr().out

    return run
