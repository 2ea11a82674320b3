"""Each construct against the plain gates that it stands for, or a closed form."""

import itertools
import math

import cirq
import numpy as np
import pytest
from qasm_texts import V2, V3, assert_does, probabilities, read

import qhw
from qhw.core.errors import InputError, LimitError
from qhw.formats import read_circuit_file


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("const int n = 3; for int i in [0:n-2] cx q[i], q[i+1];", "cx q[0],q[1]; cx q[1],q[2];"),
        ("for uint i in [3:-2:0] { rx(i) q[0]; }", "rx(3) q[0]; rx(1) q[0];"),
        ("for float t in {0.5, 2} rx(t) q[-1];", "rx(0.5) q[3]; rx(2) q[3];"),
        ("for i in [0:3] { if (i == 1) continue; if (i > 2) break; x q[i]; }", "x q[0]; x q[2];"),
        ("int i = 0; while (i < 2) { h q[i]; i += 1; }", "h q[0]; h q[1];"),
        ("x q[0]; for int i in [0:9] { end; } x q[1];", "x q[0];"),
        (
            "let a = q[{3, 0}] ++ q[1:1]; let b = a[:-1:]; cx b[0], b[1:];",
            "cx q[1],q[0]; cx q[1],q[3];",
        ),
        ("cz q[0:1], q[2:3];", "cz q[0],q[2]; cz q[1],q[3];"),
        ("def f(int n, qubit[2] r) { h r[n]; } f(1, q[2:3]);", "h q[3];"),
        (
            "def f(int n) -> int { if (n < 2) return 1; return n * f(n - 1); } rx(f(3)) q[0];",
            "rx(6) q[0];",
        ),
        (
            "array[float, 2, 2] w = {{1, 2}, {3, 4}}; w[1, 0] = 5; rx(w[1][0]) q[sizeof(w, 1)];",
            "rx(5) q[2];",
        ),
        (
            "def f(mutable array[int, #dim=1] a) { a[0] = 3; } array[int, 1] b; f(b); x q[b[0]];",
            "x q[3];",
        ),
        ('bit[4] m = "0110"; for int i in [0:3] if (m[i]) x q[i];', "x q[1]; x q[2];"),
        ("uint[2] m = 6; for int i in [0:1] if (bool(m[i])) x q[i];", "x q[1];"),
        ("switch (2) { case 0 { x q[0]; } case 1, 2 { y q[0]; } default { z q[0]; } }", "y q[0];"),
        ("int i = 1; { int i = 2; x q[i]; } x q[i];", "x q[2]; x q[1];"),
        ("@mine twirl\nx /* ; */ q[0]; // y q[0];\n#pragma other x q[1];\n", "x q[0];"),
    ],
)
def test_classical_code_unrolls(text, plain):
    assert read(f"{V3}qubit[4] q;\n{text}") == read(f"{V3}qubit[4] q; {plain}")


@pytest.mark.parametrize(
    ("header", "angle", "wanted"),
    [
        (V3, "-2**2 + 2**3**0 * 2**-1", -3),
        (V3, "7 / 2 + -7 / 2 + 7 / 2.0 - 7 % 4", 0.5),
        (V3, "1 - 2 - 3 + 8 / 4 / 2", -3),
        (V3, "(1 << 2 | 1) ^ 0b11 & 0x7", 6),
        (V3, "2 * arcsin(sqrt(0.3)) + log(euler) - tau / π", 2 * math.asin(0.3**0.5) - 1),
        (V3, "floor(2.5) + ceiling(.1) + mod(7, 4) + pow(2, -1) + popcount(7)", 9.5),
        (V3, "1_0e-1 + int(2.9) + int[3](7) + real((1 + 2im) * 1im)", 0),
        (V3, "angle[2](-1.4) + 1us / 500 ns", 1.5 * math.pi + 2),
        (V3, 'uint(rotl("0011", 3)) + (2 > 1 && !false)', 10),
        (V2, "1/2 - 2^2^0 * -3^2 + ln(exp(1))", 19.5),
    ],
)
def test_arithmetic(header, angle, wanted):
    [operation] = read(f"{header}qreg q[1]; rx({angle}) q[0];").all_operations()
    assert operation.gate.exponent * math.pi == pytest.approx(wanted)


def test_an_input_is_worked_out_as_a_number_is():
    body = "gate g(u, v) a { h a; p(2*(pi - u)*(1 - v)**2 / u + cos(v) % 0.3) a; h a; } qubit q;"
    symbolic = read(f"{V3}input array[float, 2] w; {body} g(w[0] - 1, -w[1]) q;")
    resolved = cirq.resolve_parameters(symbolic, {"w[0]": 3.0, "w[1]": 2.5})
    assert_does(resolved, read(f"{V3}{body} g(2.0, -2.5) q;").unitary())


@pytest.mark.parametrize(
    ("text", "gate"),
    [
        ("pow(0.5) @ x q[0];", cirq.X**0.5),
        ("pow(0.5) @ inv @ z q[0];", cirq.S),
        ("inv @ pow(0.5) @ z q[0];", cirq.S**-1),
        ("pow(0.5) @ rx(3 * pi) q[0];", cirq.rx(-math.pi / 2)),
        ("ctrl @ gphase(1) q[0];", cirq.Z ** (1 / math.pi)),
        ("gate g a { for int i in [1:2] rx(i) a; } pow(-1) @ g q[0];", cirq.rx(-3)),
    ],
)
def test_modifiers(text, gate):
    assert_does(read(f"{V3}qubit[1] q; {text}"), cirq.unitary(gate))


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ("c != 5", lambda c: c != 5),
        ("uint[3](c) >= 3", lambda c: c >= 3),
        ("int[3](c) < 0", lambda c: c >= 4),
        ("c[0] ^ c[2]", lambda c: c in (1, 3, 4, 6)),
        ("c[0] && !c[1] || c[2]", lambda c: c == 1 or c >= 4),
        ("(~c & 3) == 1", lambda c: c & 3 == 2),
        ('c[1:2] == "10"', lambda c: c >> 1 == 2),
        ("popcount(c) == 2", lambda c: c in (3, 5, 6)),
    ],
)
def test_conditions_on_measurements(condition, holds):
    found = probabilities(
        f"{V3}qubit[3] q; qubit[2] r; bit[3] c; bit[2] d; h q; c = measure q;"
        f"if ({condition}) x r[0]; else x r[1]; d = measure r;"
    )
    wanted = np.zeros((2,) * 5)
    for bits in itertools.product((0, 1), repeat=3):
        met = holds(sum(bit << at for at, bit in enumerate(bits)))
        wanted[(*bits, int(met), int(not met))] = 1 / 8
    np.testing.assert_allclose(found, wanted.ravel(), atol=1e-6)


def test_readings_pass_through_subroutines_and_only_outputs_are_results():
    found = probabilities(
        f"{V3}def look(qubit a) -> bit {{ bit b = measure a; return b; }} qubit[2] q; bit seen;"
        "output bit c; ry(1) q[0]; seen = look(q[0]); bool was = true; if (seen) was = false;"
        "if (was) x q[1]; c = look(q[1]);"
    )
    np.testing.assert_allclose(found, [math.sin(0.5) ** 2, math.cos(0.5) ** 2], atol=1e-6)


def test_version_2_may_use_the_words_of_version_3_as_names():
    assert probabilities(V2 + "qreg input[1]; creg bit[1]; x input; measure input -> bit;")[1] == 1


@pytest.mark.parametrize("header", [V2, V3])
def test_own_includes_hold_angles_and_include_others(tmp_path, header):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / "a.inc").write_text('include "b.inc"; gate lean(t) a { half(2*t) a; }')
    (tmp_path / "lib" / "b.inc").write_text("gate half(t) a { ry(t/2) a; }")
    (tmp_path / "c.qasm").write_text(header + 'include "lib/a.inc"; qreg q[1]; lean(1.0) q[0];')
    found = read_circuit_file(tmp_path / "c.qasm")
    assert [path.name for path in found.includes] == ["a.inc", "b.inc"]
    assert_does(found.circuit, cirq.unitary(cirq.ry(1)))
    (tmp_path / "lib" / "b.inc").write_text("\ngate half(t) a {\n  oops a; }")
    with pytest.raises(InputError, match=r"line 3 of b\.inc is not valid"):
        qhw.read_circuit(tmp_path / "c.qasm")


def refusal(statement, kind=InputError):
    with pytest.raises(kind) as caught:
        read(f"{V3}qubit[2] q; /* two\nlines */ bit[2] c; c = measure q;\n{statement}\nh q;")
    return str(caught.value)


@pytest.mark.parametrize(
    "statement",
    [
        "while (c[0]) { c[0] = measure q[0]; }",
        "for int i in [0:1] { if (c[0]) break; }",
        "if (c[0]) c[1] = measure q[1];",
        "if (c[0]) delay[5ns] q[1];",
        "int i = 0; if (c[0]) i = 1;",
        "rx(int(c) * 0.1) q[0];",
        "x q[int(c[0])];",
        "bit parity = c[0] ^ c[1];",
        "extern f(int) -> int;",
        "defcal x $0 { play(d, w); }",
        "stretch s;",
        "delay[durationof({x q[0];})] q;",
        "box[100ns] { x q; }",
        "input int n;",
        "input float t; pow(0.5) @ rx(t) q;",
        "opaque gpi(t) a; gpi(0.25) q;",
        "x $3;",
        "#pragma braket noise kraus([[1, 0], [0, 1]]) q[0]",
        "rx(" + "(" * 2000 + "1" + ")" * 2000 + ") q;",
        "def f() { f(); } f();",
        "input float t; float a = t; for int i in [1:99] a = sin(a);",
    ],
    ids=lambda statement: statement[:30],
)
def test_what_is_unsupported_is_called_so_with_its_line(statement):
    assert "line 5 is unsupported" in refusal(statement)


@pytest.mark.parametrize(
    "statement",
    [
        "x q[0]",
        "x q[2];",
        "x r;",
        "x c;",
        "foo q;",
        "rx q;",
        "cx q[0];",
        "cx q[0], q[0];",
        "cx q, q[0:0];",
        "rx(1 / 0) q;",
        "rx(sqrt(-1)) q;",
        "rx(9**9**9) q;",
        "rx(1e999) q;",
        "c[0] = measure q;",
        "bit c;",
        "const int n = 1; n = 2;",
        "gate g a { g a; }",
        "gate g a { x q; }",
        "gate g a { reset a; }",
        "delay[5] q;",
        "delay[-5ns] q;",
        "break;",
        "/* never closed",
        'include "absent.inc";',
        "#pragma braket unitary([[1, 1], [0, 1]]) q[0]",
    ],
)
def test_what_is_invalid_is_called_so_with_its_line(statement):
    assert "line 5 is not valid OpenQASM" in refusal(statement)


@pytest.mark.parametrize(
    "statement",
    [
        "for int i in [1:9999] for int j in [1:9999] x q;",
        "pow(1e12) @ u(1, 2, 3) q;",
        "array[float, 4000, 4000] a;",
        "input float t; float a = t; for int i in [1:99] a = sin(a) + cos(a);",
        "while (true) { array[bit[5000], 300] a; }",
    ],
)
def test_a_short_file_cannot_ask_for_endless_work(statement, monkeypatch):
    monkeypatch.setattr(qhw.core.limits, "ANGLE_TERMS", 100)
    monkeypatch.setattr(qhw.core.limits, "UNROLLED_TOKENS", 1_000_000)
    assert "line 5" in refusal(statement, LimitError)


def test_an_endless_loop_stops_at_the_limit(monkeypatch):
    monkeypatch.setattr(qhw.core.limits, "UNROLLED_TOKENS", 10_000)
    assert "line 5" in refusal("while (true) {}", LimitError)
