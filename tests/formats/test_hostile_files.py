"""A damaged or hostile file gives a circuit or a QhwError, and never runs code."""

import copy
import json
import random
import re
from contextlib import suppress

import cirq
import pytest
import sympy
from sympy.parsing import sympy_parser

import qhw
from qhw.circuit.lowering import lower
from qhw.compiler import stored
from qhw.core.errors import InputError, QhwError
from qhw.formats.cirq_json import from_cirq_json

TRIALS = 200
a, b, c = cirq.LineQubit.range(3)
t, u = sympy.symbols("t u")
TEXT = "poison + 1"
SUBCIRCUIT = cirq.CircuitOperation(
    cirq.FrozenCircuit(cirq.X(a) ** (t * sympy.E)), repetitions=2, use_repetition_ids=False
)
RICH = cirq.Circuit(
    SUBCIRCUIT.with_params({t: u / 2}),
    SUBCIRCUIT,
    cirq.ry(t**2 + 0.5)(b).controlled_by(a).with_tags("mine"),
    cirq.ControlledGate(cirq.H, control_values=[0])(c, b),
    cirq.MatrixGate(cirq.unitary(cirq.S))(c),
    cirq.FSimGate(t, 0.2)(a, b),
    cirq.PauliStringPhasor(cirq.X(a) * cirq.Z(c), exponent_neg=u),
    cirq.wait(a, nanos=5),
    cirq.depolarize(0.1)(cirq.NamedQubit("n")),
    cirq.qft(a, b),
    cirq.measure(a, b, key="m", invert_mask=(True,)),
)
SMALL = cirq.Circuit(
    cirq.ry(sympy.sin(t) ** 2)(a), cirq.wait(a, nanos=5), cirq.CNOT(a, b), cirq.measure_each(a, b)
)


def power(base, exponent):
    return {"cirq_type": "sympy.Pow", "args": [base, exponent]}


VALUES = [
    *(None, True, -1, 0, 1, 2, 0.5, 10**12, 10**400, 1e308, float("inf"), float("nan")),
    *(
        TEXT,
        "",
        [],
        {},
        [TEXT],
        [[TEXT, TEXT]],
        {TEXT: TEXT},
        {"t": TEXT},
        [0, 0],
        ["Pow", 9, TEXT],
    ),
    {"cirq_type": "NamedQubit", "name": TEXT},
    {"cirq_type": "sympy.Symbol", "name": TEXT},
    {"cirq_type": "complex", "real": 0, "imag": 1},
    {"cirq_type": "REF", "key": 0},
    power(9, power(9, power(9, 9))),
]


@pytest.fixture(autouse=True)
def nothing_is_parsed(monkeypatch):
    parsed = []
    evaluate = sympy_parser.eval_expr

    def watched(code, *scopes):  # sympy parses some names of its own
        parsed.append(code)
        return evaluate(code, *scopes)

    monkeypatch.setattr(sympy_parser, "eval_expr", watched)
    yield
    assert not [code for code in parsed if "poison" in code]


def places(data):
    keys = data if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else ()
    for key in keys:
        yield data, key
        yield from places(data[key])


def damaged(data, seed):
    rng, data = random.Random(seed), copy.deepcopy(data)
    spots = list(places(data))
    (holder, key), (other, other_key) = rng.choices(spots, k=2)
    if seed % 8 == 0:
        del holder[key]
    else:
        holder[key] = copy.deepcopy(other[other_key] if seed % 8 == 1 else rng.choice(VALUES))
    return data


def evaluate(circuit):
    lowered = lower(circuit, channels=True)
    qhw.probabilities(circuit, dict.fromkeys(lowered.symbols, 0.7))


def outcomes(attempt):
    """Both must occur, or the damage would test nothing."""
    read = 0
    for seed in range(TRIALS):
        with suppress(QhwError):
            attempt(seed)
            read += 1
    assert 0 < read < TRIALS


@pytest.mark.filterwarnings("ignore")
def test_fuzzed_cirq_json(tmp_path):
    data = json.loads(cirq.to_json(RICH))

    def attempt(seed):
        (tmp_path / "c.json").write_text(json.dumps(damaged(data, seed)))
        lower(qhw.read_circuit(tmp_path / "c.json"), channels=True)

    outcomes(attempt)


@pytest.mark.filterwarnings("ignore")
def test_fuzzed_saved_circuits():
    data = json.loads(json.dumps(stored.circuit_to_data(SMALL)))
    outcomes(lambda seed: evaluate(stored.circuit_from_data(damaged(data, seed))))


@pytest.mark.filterwarnings("ignore")
def test_fuzzed_saved_compiled_circuits():
    compiled = qhw.compile(SMALL, qhw.what_if_device("line", 2))
    data = json.loads(json.dumps(stored.compiled_to_data(compiled)))

    def attempt(seed):
        found = stored.compiled_from_data(damaged(data, seed))
        qhw.noise.program_of(found)
        found.to_qasm()

    outcomes(attempt)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "text",
    [
        'OPENQASM 2.0; include "qelib1.inc"; gate g(t) a, b { rx(t / 2) a; cx a, b; } qreg q[2];'
        "creg c[2]; g(0.5) q[0], q[1]; u3(1, 2, 3) q[1]; barrier q; measure q -> c;",
        'OPENQASM 3.0; include "stdgates.inc"; input float w; gate g(t) a { rx(t / 2) a; }'
        "qubit[2] q; ctrl @ g(w) q[0], q[1]; for int i in [0:1] { delay[2 ns] q; }",
    ],
    ids=["2", "3"],
)
def test_fuzzed_qasm(tmp_path, text):
    tokens = re.findall(r'"[^"]*"|[\w.]+|->|\S', text)
    extra = ["0", "-1", "1e999", "1e308", "9" * 40, "1/0", "pi", "$1", "dt", "reset", "", "θ"]

    def attempt(seed):
        rng, changed = random.Random(seed), list(tokens)
        changed[rng.randrange(len(tokens))] = rng.choice(rng.choice([tokens, extra]))
        (tmp_path / "c.qasm").write_text(" ".join(changed))
        lower(qhw.read_circuit(tmp_path / "c.qasm"))

    outcomes(attempt)


def test_an_honest_file_is_read_as_cirq_reads_it():
    assert lower(from_cirq_json(json.loads(cirq.to_json(RICH))), channels=True).symbols == (
        "t",
        "u",
    )
    plain = RICH[2:]
    assert from_cirq_json(json.loads(cirq.to_json(plain))) == plain


@pytest.mark.parametrize(
    "resolver",
    [
        {"t": 0.5, "u": TEXT},
        {TEXT: 1},
        [["t", TEXT]],
        {"cirq_type": "ParamResolver", "param_dict": [["t", 1], ["u", TEXT]]},
        {"cirq_type": "ParamResolver", "param_dict": [["u", {"cirq_type": "PhysicalZTag"}]]},
    ],
)
def test_a_resolver_holds_no_text(resolver):
    data = json.loads(cirq.to_json(SUBCIRCUIT)) | {"param_resolver": resolver}
    with pytest.raises(InputError, match="text"):
        from_cirq_json(data)


def test_text_is_no_exponent():
    with pytest.raises(InputError, match="exponent"):
        from_cirq_json({"cirq_type": "XPowGate", "exponent": TEXT, "global_shift": 0})


def test_a_tower_of_powers_is_refused():
    pi = {"cirq_type": "sympy.pi"}
    for base in (9, pi):
        with pytest.raises(InputError, match="too large"):
            from_cirq_json(power(base, power(base, power(base, power(base, base)))))


def saved_with(tree):
    data = json.loads(json.dumps(stored.circuit_to_data(cirq.Circuit(cirq.rx(t)(a)))))
    data["ops"][0][3][1][0] = tree
    return data


@pytest.mark.parametrize(
    "tree",
    [
        ["Function", TEXT],
        ["WildFunction", TEXT],
        ["Add", "t", ["factorial", 10**12]],
        ["legendre", 10**9, "t"],
        ["Add", "t", ["Pow", 9, ["Pow", 9, ["Pow", 9, 9]]]],
        ["Pow", ["Mul", 2, "t"], 10**15],
        ["exp", ["Mul", 10**15, ["log", ["Mul", 2, "t"]]]],
    ],
)
def test_a_saved_angle_neither_runs_code_nor_hangs(tree):
    with pytest.raises(InputError):
        evaluate(stored.circuit_from_data(saved_with(tree)))


@pytest.mark.parametrize(
    "angle",
    [
        sympy.Piecewise((t, (t > 0) & (u < 1)), (-t, True)),
        sympy.Max(t, u) ** -3 + sympy.atan2(t, u) * sympy.erf(100 * t),
        sympy.Heaviside(t) * sympy.Mod(t, 2) + sympy.sqrt(abs(u)),
        sympy.sin(sympy.Symbol(TEXT) * t),
    ],
)
def test_a_saved_angle_keeps_its_value(angle):
    circuit = cirq.Circuit(cirq.rx(angle)(a))
    again = stored.circuit_from_data(json.loads(json.dumps(stored.circuit_to_data(circuit))))
    values = {symbol.name: 0.3 if symbol == t else 0.7 for symbol in angle.free_symbols}
    wanted = sympy.sin(angle / 2).xreplace({sympy.Symbol(k): v for k, v in values.items()}) ** 2
    assert qhw.probabilities(again, values).value[1] == pytest.approx(float(wanted), abs=1e-6)
