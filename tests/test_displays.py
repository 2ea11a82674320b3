"""What a notebook shows, through IPython's own formatter."""

import base64
import io
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import cirq
import numpy as np
import pytest
from IPython.core.formatters import DisplayFormatter
from PIL import Image

import qhw
from qhw.study import load_results

a, b, c = cirq.LineQubit.range(3)
GHZ = cirq.Circuit(cirq.H(a), cirq.CNOT(a, b), cirq.CNOT(b, c))
MARKUP = '<script>"$x$</script>'


class Shown(HTMLParser):
    def __init__(self, thing):
        super().__init__()
        self.tags, self.rows, self.pictures, self.text = [], [], [], ""
        forms, _ = DisplayFormatter().format(thing)
        self.plain = forms["text/plain"]
        self.feed(forms["text/html"])

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        if tag == "tr":
            self.rows.append([])
        if tag == "img":
            data = base64.b64decode(dict(attributes)["src"].split(",")[1])
            self.pictures.append(Image.open(io.BytesIO(data)))

    def handle_data(self, data):
        self.text += data + " "
        if self.tags[-1] in ("td", "th"):
            self.rows[-1].append(data)


@pytest.fixture(scope="module")
def device():
    return replace(qhw.load_device("ibm-manila"), name=MARKUP)


@pytest.mark.parametrize(
    ("make", "pictures"),
    [
        (lambda device: device, 1),
        (lambda device: qhw.compile(GHZ, device), 1),
        (lambda device: qhw.check(GHZ, device), 1),
        (lambda device: qhw.check(GHZ, device, as_is=True), 0),
        (lambda device: qhw.rank_devices(GHZ, [device]), 0),
        (lambda device: qhw.error_budget(qhw.compile(GHZ, device)), 1),
        (lambda device: qhw.assess(GHZ, [device], seed=0, explain=False), 0),
    ],
)
def test_it_is_shown_briefly_and_a_users_name_stays_text(device, make, pictures):
    shown = Shown(make(device))
    assert MARKUP in shown.text
    assert "script" not in shown.tags
    assert len(shown.pictures) == pictures
    assert len(shown.plain) < 2000


def test_advice_shows_each_remedy_with_its_code():
    parity = cirq.Z(a) * cirq.Z(c)
    advice = qhw.advise(GHZ, "google-weber", parity, seed=0, others=[], effort=0.05)
    shown = Shown(advice)
    assert shown.tags.count("li") == len(advice) > 0
    assert all(remedy.code in shown.text and remedy.changes in shown.text for remedy in advice)


def test_a_ranking_lists_the_best_first_and_says_what_does_not_fit():
    wide = cirq.Circuit(GHZ, cirq.H.on_each(cirq.LineQubit.range(3, 6)))
    shown = Shown(qhw.rank_devices(wide, ["ibm-manila", "google-weber", "quantinuum-h2"]))
    assert [row[0] for row in shown.rows] == ["device", "quantinuum-h2", "google-weber"]
    assert "ibm-manila does not fit: it needs 6 qubits" in shown.text


def test_a_study_shows_its_verdicts_and_not_its_data():
    results = load_results(Path(__file__).parent / "fixtures" / "study-2")
    shown = Shown(results)
    assert len(shown.plain) < 300
    assert [row[3] for row in shown.rows[1:]] == [v.verdict for v in results.verdicts()]


def test_of_many_probabilities_the_largest_are_shown_with_their_bits():
    q = cirq.LineQubit.range(8)
    circuit = cirq.Circuit(cirq.X(q[6]), cirq.ry(np.pi * 2 / 3)(q[0]), cirq.I.on_each(q))
    shown = Shown(qhw.probabilities(circuit))
    assert shown.rows[1:3] == [["10000010", "0.75"], ["00000010", "0.25"]]
    assert "And 216 more" in shown.text


def test_expectations_are_shown_with_their_errors():
    found = qhw.expectations(GHZ, [cirq.Z(a), cirq.Z(b)], shots=100, seed=0)
    heading, *rows = Shown(found).rows
    assert heading == ["output", "value", "stderr"]
    expected = np.column_stack([[0, 1], found.value, found.stderr])
    np.testing.assert_allclose(np.array(rows, float), expected, atol=1e-4)


def test_the_timeline_puts_each_gate_where_the_schedule_has_it():
    device = qhw.load_device("ibm-manila")
    native = cirq.Circuit(cirq.X(a), cirq.CNOT(a, b), cirq.X(c))
    drawn = qhw.compile(native, device, as_is=True).timeline().collections
    boxes = {
        boxes.get_label(): sorted(
            tuple(path.get_extents().bounds[:3]) for path in boxes.get_paths()
        )
        for boxes in drawn
        if boxes.get_label().endswith("gate")
    }
    pulse, gate = device.qubit[0].duration_ns, device.coupler("cx", (0, 1)).duration_ns
    # IBM runs the lone X as late as it can.
    np.testing.assert_allclose(
        boxes["one-qubit gate"], [(0, -0.35, pulse), (gate, 1.65, pulse)], atol=1e-6
    )
    np.testing.assert_allclose(boxes["two-qubit gate"], [(pulse, -0.35, gate), (pulse, 0.65, gate)])
