"""Any text gives a circuit or a refusal of our own, and what is read can be lowered."""

import math
import re
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qasm_texts import V2, V3, read

from qhw.circuit.dynamic import lower_any
from qhw.core import limits
from qhw.core.errors import QhwError
from qhw.formats.qasm.reader import read_qasm

PROGRAMS = [
    V2 + "gate g(t) a, b { rx(t / 2 ^ 2) a; barrier a; cx a, b; } opaque delay(t) a; qreg q[2];"
    "creg c[2]; g(0.5) q[0], q[1]; sleep(1) q[0]; measure q -> c; c[0] = c[0] ^ c[1];"
    "if (c == 1) U1q(1, pi) q; reset q[0];",
    V3 + "input float w; const int n = 3; qubit[n] q; let r = q[0:1] ++ q[{2}]; output bit[n] c;"
    "gate g(t) a { for int i in [0:1] rx(t * i) a; gphase(t); } ctrl @ inv @ g(sin(w) ** 2) r[0], r[1];"
    "negctrl(2) @ pow(0.5) @ g(1) q[2], q[0], q[1]; box { delay[2 * 5ns + 3dt] q; } c = measure q;",
    V3 + "qubit[2] q; bit[2] c; def f(qubit a, angle[4] t) -> bit { ry(t) a; return measure a; }"
    'array[int[8], 2] v = {1, 2}; v[0] += sizeof(v); bit[2] m = "01"; c[0] = f(q[0], pi / v[0]);'
    "bool b = c[0] || m[1]; while (v[1] > 0) { v[1] -= 1; if (!b) z q; else h q; }"
    "switch (int(c) + 1) { case 1, 2 { x q; } default { y q; } }",
    "OPENQASM 3.0; bit[1] b;\n#pragma braket verbatim\nbox { prx(1, 2) $1; measure_ff(0) $1;"
    "cc_prx(1, 2, 0) $2; }\n#pragma braket unitary ( [ [ 0 , 1im ] , [ 1 , 0 ] ] ) $1\n"
    "#pragma braket noise bit_flip ( 0.1 ) $2\nb[0] = measure $2;",
]
TOKENS = [re.findall(r'"[^"]*"|[#$]?[\w.]+|->|\+\+|\*\*|\|\||[-+=]=|\n|\S', p) for p in PROGRAMS]
ODD = [
    "",
    "0",
    "-1",
    "1e308",
    "9" * 400,
    "1e-320",
    "0.0",
    "2im",
    "0x",
    "θ",
    "²",
    "\0",
    "/*",
    "'",
    "<<",
]
WORDS = sorted({token for tokens in TOKENS for token in tokens}) + ODD
QUICK = settings(max_examples=150, derandomize=True, deadline=None, database=None)


@pytest.fixture(autouse=True, scope="module")
def little_work():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "UNROLLED_TOKENS", 20_000)
        yield


def attempt(text):
    """Not through `read_circuit`, which turns any exception into a message."""
    with suppress(QhwError):
        lower_any(read_qasm(text, Path(__file__).parent)[0], channels=True)


@pytest.mark.parametrize("tokens", TOKENS, ids=range(len(TOKENS)))
def test_the_undamaged_programs_are_read(tokens):
    assert len(read(" ".join(tokens))) > 2


@QUICK
@given(
    st.sampled_from(TOKENS),
    st.lists(st.tuples(st.integers(0, 999), st.integers(0, 2), st.sampled_from(WORDS)), max_size=3),
)
def test_damaged_programs(tokens, changes):
    changed = list(tokens)
    for at, length, word in changes:
        changed[at % len(tokens) : at % len(tokens) + length] = [word]
    attempt(" ".join(changed))


@QUICK
@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=3), max_size=12))
def test_heaps_of_words(words):
    attempt(V3 + "qubit[2] q; bit[2] c;" + " ".join(words))


SUMS = st.recursive(
    st.sampled_from(["0.5", "2.0", "3.25", "pi", "1e-1"]),
    lambda inner: (
        st.tuples(inner, st.sampled_from(["+", "-", "*", "/", "**"]), inner).map(" ".join)
        | st.builds(str.format, st.sampled_from(["({})", "-{}", "cos({})"]), inner)
    ),
    max_leaves=6,
)


@QUICK
@given(SUMS)
def test_precedence_is_pythons(angle):
    try:
        wanted = float(eval(angle, {"pi": math.pi, "cos": math.cos}))
    except (ArithmeticError, TypeError):
        with pytest.raises(QhwError):
            read(f"{V3}qubit q; rx({angle}) q;")
        return
    for text in (
        f"{V3}qubit q; rx({angle}) q;",
        f"{V2}qreg q[1]; rx({angle.replace('**', '^')}) q;",
    ):
        [operation] = read(text).all_operations()
        assert operation.gate.exponent * math.pi == pytest.approx(wanted)
