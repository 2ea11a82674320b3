import gc
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import pytest

LIBRARIES = {"tfq": "tensorflow_quantum", "tensorflow": "tensorflow"}
"""What a test with each marker needs."""


def pytest_configure(config):
    gc.set_threshold(50_000)  # each full collection walks all of TensorFlow and Cirq
    for marker in (
        "tfq: needs TensorFlow Quantum",
        "tensorflow: needs TensorFlow, but not TensorFlow Quantum",
        "portable: one of the few `tensorflow` tests that tox also runs without TensorFlow Quantum",
    ):
        config.addinivalue_line("markers", marker)


def pytest_collection_modifyitems(items):
    for marker, library in LIBRARIES.items():
        if find_spec(library) is None:
            for item in (item for item in items if item.get_closest_marker(marker)):
                item.add_marker(pytest.mark.skip(reason=f"{library} is not installed"))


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

    return run
