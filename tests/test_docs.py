"""Every example in the README and the docs runs, and nothing but qhw speaks in the terminal."""

import json
import re
import runpy
import shlex
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from sklearn.datasets import load_iris

import qhw
from qhw import fusion

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NEEDS_TENSORFLOW = {"gan.md", "training.md"}


def write_inputs():
    qasm = 'OPENQASM 2.0; include "qelib1.inc"; qreg q[3]; h q[0]; cx q[0],q[1]; cx q[1],q[2];'
    Path("ghz.qasm").write_text(qasm)
    Path("counts.json").write_text(json.dumps({"000": 480, "111": 470, "011": 20, "100": 30}))
    load_iris(as_frame=True).frame[::3].rename(columns={"target": "species"}).to_csv("flowers.csv")
    for name, image in zip("ab", fusion.brain_pair(), strict=True):
        fusion.write_picture(f"{name}.png", image)


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(p, marks=[pytest.mark.tensorflow] * (p.name in NEEDS_TENSORFLOW), id=p.name)
        for p in PAGES
    ],
)
def test_examples_run_and_links_lead_somewhere(page, cli):
    write_inputs()
    text, names = page.read_text(encoding="utf-8"), {}
    blocks = re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL)
    # The vendors' lines need their SDKs, with which tests/vendors runs them.
    for language, code in blocks[:1] if page.name == "vendors.md" else blocks:
        if language == "python":
            if all(map(find_spec, re.findall(r"(?m)^import (torch|jax|pennylane)\b", code))):
                exec(code, names)
        elif language == "toml":
            Path("mine.toml").write_text(code)
        elif language == "json":
            Path("device.json").write_text(code)
            assert qhw.load_device("device.json").live_pairs
        elif language == "sh":
            for line in code.splitlines():
                ran = cli(*shlex.split(line, comments=True)[1:])
                assert ran.code == 0, (line, ran.err)
    for file, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", re.sub(r"(?s)```.*?```|`.*?`", "", text)
    ):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.tfq
@pytest.mark.slow
def test_the_reference_pages_are_up_to_date():
    for name, content in runpy.run_path(ROOT / "scripts" / "build_reference.py")["pages"]().items():
        assert (ROOT / "docs" / name).read_text(encoding="utf-8") == content, (
            "run scripts/build_reference.py"
        )


@pytest.mark.parametrize(
    ("command", "absent"),
    [
        ("--help", {"cirq", "tensorflow"}),
        ("devices list", {"cirq", "tensorflow"}),
        ("check gan --qubits 2 --device ibm-manila", {"tensorflow"}),
    ],
)
def test_a_command_loads_only_what_it_needs(command, absent):
    code = f"import sys; from qhw.cli import app; app({command.split()}, standalone_mode=False)"
    code += f"; sys.exit(str({absent} & sys.modules.keys() or '') or None)"
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert (ran.returncode, ran.stderr) == (0, "")
