import gc
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import pytest


def pytest_collection_modifyitems(items):
    if find_spec("tensorflow_quantum") is None:
        for item in items:
            if "tfq" in item.keywords:
                item.add_marker(pytest.mark.skip(reason="TensorFlow Quantum is not installed"))


@pytest.fixture(scope="session")
def shared_data():
    """Other people's files, which are not part of the project."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the third-party files in ../shared/data")
    return folder


class Ran(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    """Runs the `qhw` command in this process, in an empty folder."""
    from qhw.cli import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["qhw", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main()
        return Ran(stopped.value.code, *capsys.readouterr())

    thresholds = gc.get_threshold()
    yield run
    gc.set_threshold(*thresholds)
