"""The code of docs/extending.md, against closed forms."""

import json
import math
import re
from pathlib import Path
from types import SimpleNamespace

import cirq
import pytest
from pytest import approx

import qhw
from qhw.hardware import export_request, measured_values
from qhw.simulate import MITIGATIONS, Request

PAGE = (Path(__file__).parents[1] / "docs" / "extending.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
T, PHASE = 0.7, 2 * math.pi * 100e3 * 1e-6
CONTRAST, BIAS = 1 - 0.02 - 0.08, 0.08 - 0.02  # the chip reads z as CONTRAST · z + BIAS
AT = {"t": T}
X, Z = cirq.X(cirq.LineQubit(0)), cirq.Z(cirq.LineQubit(0))


@pytest.fixture(scope="module")
def page():
    names = {}
    for code in EXAMPLES:
        exec(code, names)
    yield SimpleNamespace(**names)
    del MITIGATIONS["symmetrised"]


def close(value):
    return approx(value, abs=1e-5)


def test_each_example_is_under_30_lines():
    assert max(len(code.splitlines()) for code in EXAMPLES) < 30


def test_the_source_turns_the_waiting_qubit(page):
    found = qhw.expectations(page.compiled, X, AT, noise=page.noise).value
    assert found == close(CONTRAST * math.sin(T) * math.cos(PHASE) + BIAS)


def test_the_source_has_its_own_term_in_the_budget(page):
    noise = qhw.Noise(extra=page.noise.extra, without="readout")
    budget = qhw.error_budget(page.compiled, X, AT, noise=noise)
    assert budget.by_source["stray field"] == close(math.sin(T) * (1 - math.cos(PHASE)))


@pytest.mark.parametrize("target", ["echoed", "hurried"])
def test_either_pass_removes_the_sources_effect(page, target):
    compiled = getattr(page, target)
    found = qhw.expectations(compiled, X, AT, noise=page.noise).value
    assert found == close(CONTRAST * math.sin(T) + BIAS)
    assert qhw.error_budget(compiled, X, AT, noise=page.noise).deviation == close(
        abs((CONTRAST - 1) * math.sin(T) + BIAS)
    )


def test_the_passes_change_the_bill_by_their_time(page):
    plain, echoed, hurried = (
        qhw.bill(target, 1000).seconds for target in (page.compiled, page.echoed, page.hurried)
    )
    assert echoed - plain == approx(1000 * 2 * 25e-9)
    assert plain - hurried == approx(1000 * 1000e-9)


def test_the_mitigation_removes_the_bias(page):
    found = qhw.expectations(page.compiled, Z, AT, mitigation=page.symmetrised).value
    assert found == close(CONTRAST * math.cos(T))


@pytest.mark.parametrize(("target", "kept"), [("compiled", math.cos(PHASE)), ("echoed", 1)])
def test_gradients_go_through_all_three(page, target, kept):
    f = qhw.QuantumFunction(getattr(page, target), X, noise=page.noise, mitigation="symmetrised")
    value, gradient = f.value_and_grad([T])
    assert value == close(CONTRAST * kept * math.sin(T))
    assert gradient == close([CONTRAST * kept * math.cos(T)])


def test_the_mitigation_doubles_the_circuits_and_shares_the_shots(page):
    bill = qhw.bill(page.request)
    assert (bill.circuits, bill.shots) == (2, 1000)


def test_the_export_holds_the_pass_and_reads_counts_through_the_mitigation(page, tmp_path):
    export_request(Request(page.echoed, [Z], AT, 1000, "symmetrised"), tmp_path)
    texts = [path.read_text() for path in sorted(tmp_path.rglob("*.qasm"))]
    assert [text.count("delay[500.0ns]") for text in texts] == [2, 2]
    assert json.loads((tmp_path / "job.json").read_text())["mitigation"] == "symmetrised"
    counts = [{"0": 400, "1": 100}, {"0": 150, "1": 350}]
    assert measured_values(tmp_path, counts, "cirq").value.item() == approx((0.6 + 0.4) / 2)
