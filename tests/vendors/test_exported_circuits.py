"""`Compiled.export`, judged by each vendor's own tools against Cirq's run of the logical circuit."""

import json
import math
import socket
from dataclasses import replace

import cirq
import numpy as np
import pytest
import sympy
from dynamic_circuits import exact_probabilities, random_dynamic
from helpers import random_circuit, random_values
from vendor_emulators import assert_drawn_from, fake_ibm, google_device, on_ibm, on_ionq, run

import qhw
from qhw.circuit.native import NativeOp

ROUTES = [
    ("ibm", "ibm-manila"),
    ("ibm", "ibm-sherbrooke"),
    ("ibm", "ibm-kingston"),
    ("google", "google-rainbow"),
    ("google", "google-willow"),
    ("iqm", "iqm-garnet"),
    ("ionq", "ionq-forte"),
    ("quantinuum", "quantinuum-h2"),
    ("braket", "iqm-garnet"),
    ("braket", "rigetti-ankaa"),
    ("braket", "ionq-forte"),
]
WITH_SYMBOLS = [pair for pair in ROUTES if pair[0] not in ("ionq", "quantinuum")]
a, b, c, d = QUBITS = cirq.LineQubit.range(4)


@pytest.fixture(autouse=True)
def _only_with_all_sdks():
    """The other environments have IBM's and Google's, and need not repeat these."""
    pytest.importorskip("braket.circuits")


def chances_of(circuit, values=None):
    return exact_probabilities(cirq.resolve_parameters(circuit, values or {}))


def assert_on_the_chosen_qubits(ran, compiled):
    gates = [op for op in compiled.ops if isinstance(op, NativeOp) and len(op.qubits) == 2]
    ours = (map(compiled.device.label, gate.qubits) for gate in gates)
    assert sorted(map(sorted, ran.pairs)) == sorted(map(sorted, ours))


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("route", "device"), ROUTES)
def test_a_random_circuit(request, route, device, seed):
    circuit = random_circuit(seed + 3, gates=8) + cirq.Circuit(cirq.H.on_each(a, c))
    circuit.append(cirq.measure(d, a, c, key="m"))
    values, compiled = random_values(circuit, seed), qhw.compile(circuit, device)
    ran = run(request, route, compiled, compiled.export(route, values))
    assert_drawn_from(ran.counts, chances_of(circuit, values))
    assert_on_the_chosen_qubits(ran, compiled)


@pytest.mark.parametrize(("route", "device"), ROUTES)
def test_the_order_of_bits_with_one_qubit_idle_and_one_unread(request, route, device):
    circuit = cirq.Circuit(cirq.X(a), cirq.H(c), cirq.I(b), cirq.I(d), cirq.measure(b, d, a))
    layout = [3, 1, 4, 2] if device in ("ionq-forte", "quantinuum-h2") else None
    compiled = qhw.compile(circuit, device, layout=layout)
    counts = run(request, route, compiled, compiled.export(route), shots=20).counts
    assert counts["001"] == pytest.approx(20)


@pytest.mark.parametrize(("route", "device"), WITH_SYMBOLS)
def test_a_dozen_symbols_bound_by_name(request, route, device):
    w = sympy.symbols("w:12")
    circuit = cirq.Circuit(
        [cirq.ry(w[k])(a), cirq.rx(w[k + 1] * w[0])(b), cirq.rz(w[k + 2] + 1)(a), cirq.CNOT(a, b)]
        for k in (0, 3, 6)
    )
    circuit += [cirq.ZZ(a, b) ** w[9], cirq.rx(w[10])(a), cirq.rz(w[11])(b), cirq.measure(b, a)]
    values, compiled = random_values(circuit, 0), qhw.compile(circuit, device)
    ran = run(request, route, compiled, compiled.export(route), values)
    assert_drawn_from(ran.counts, chances_of(circuit, values))


@pytest.mark.parametrize(("route", "device"), [ROUTES[0], ROUTES[5]])
def test_a_vector_of_parameters_is_bound_by_position(request, route, device):
    w = [sympy.Symbol(f"θ[{k}]") for k in range(12)]
    circuit = cirq.Circuit([cirq.ry(s)(a), cirq.CNOT(a, b), cirq.rx(s / 3)(b)] for s in w)
    circuit.append(cirq.measure(a, b))
    row, compiled = (
        np.random.default_rng(0).uniform(-3, 3, 12).tolist(),
        qhw.compile(circuit, device),
    )
    ran = run(request, route, compiled, compiled.export(route), row)
    assert_drawn_from(ran.counts, chances_of(circuit, dict(zip(w, row, strict=True))))


@pytest.mark.parametrize(("route", "device"), [ROUTES[at] for at in (0, 4, 5, 7, 8)])
def test_a_pulse_that_does_nothing(request, route, device):
    compiled = qhw.compile(cirq.Circuit(cirq.X(a), cirq.measure(a)), device)
    compiled = compiled.with_ops([*compiled.ops, NativeOp(compiled.end, "id")])
    assert run(request, route, compiled, compiled.export(route), shots=5).counts == {"1": 5}


def test_names_that_braket_keeps_for_itself(request):
    values = {"b": 0.4, "q": 1.3, "θ": 2.0}
    circuit = cirq.Circuit([cirq.rx(sympy.Symbol(s))(a), cirq.S(a)] for s in values) + cirq.measure(
        a
    )
    compiled = qhw.compile(circuit, "iqm-garnet")
    ran = run(
        request, "braket", compiled, compiled.export("braket"), {"b_": 0.4, "q_": 1.3, "θ": 2}
    )
    assert_drawn_from(ran.counts, chances_of(circuit, values))


def test_ibms_fractional_gates():
    circuit = cirq.Circuit(cirq.rx(0.7)(a), cirq.ry(2)(b), cirq.ZZ(a, b) ** -0.3, cirq.H(a))
    circuit.append(cirq.measure(b, a))
    compiled = qhw.compile(circuit, "ibm-kingston", fractional=True)
    assert {"zz", "rx"} <= compiled.gate_counts.keys()
    ran = on_ibm(compiled.export("ibm"), "ibm-kingston", {}, 4000, fractional=True)
    assert_drawn_from(ran.counts, chances_of(circuit))


def test_ionqs_range_holds_for_any_signs_in_loops_of_zz():
    rng, added = np.random.default_rng(0), []
    for _ in range(25):
        circuit = cirq.Circuit(cirq.H.on_each(QUBITS))
        for _ in range(rng.integers(1, 9)):
            one, other = (QUBITS[at] for at in rng.permutation(4)[:2])
            circuit.append(cirq.ZZ(one, other) ** rng.choice([rng.uniform(-3, 3), -0.5, 1.5]))
            circuit.append(rng.choice([cirq.I, cirq.X, cirq.T, cirq.X**0.5])(one))
        circuit += [cirq.H.on_each(QUBITS[: rng.integers(2, 5)]), cirq.measure(*QUBITS)]
        compiled = qhw.compile(circuit, "ionq-forte")
        text = compiled.export("ionq")
        seen = on_ionq(text, compiled.measured, 1).counts
        np.testing.assert_allclose([seen[k] for k in sorted(seen)], chances_of(circuit), atol=1e-6)
        pulses = sum(count for name, count in compiled.gate_counts.items() if name != "rz")
        added.append(len(json.loads(text)["circuit"]) - pulses)
    assert min(added) == 0 < max(added)


def feedback(reuse):
    """Gates on a 1 and on a 0, a conditioned phase, and a reset."""
    zero = sympy.Eq(sympy.Symbol("m0"), 0)
    return cirq.Circuit(
        [cirq.ry(1.2)(a), cirq.ry(0.8)(b), cirq.T(b), cirq.CNOT(b, c), cirq.measure(a, key="m0")],
        [(cirq.Z**0.6)(b).with_classical_controls("m0"), cirq.reset(c), cirq.ry(0.7)(c)],
        [(cirq.Y**0.3)(c).with_classical_controls(zero), cirq.H(b).with_classical_controls(zero)],
        [cirq.CNOT(c, b), cirq.S(c).with_classical_controls(zero), cirq.rx(1)(c)],
        [cirq.H(a)] * reuse,
        cirq.measure(c, b, *[a] * reuse, key="z"),
    )


@pytest.mark.parametrize(("route", "device"), [ROUTES[at] for at in (0, 2, 5, 7, 8)])
def test_feedback(request, route, device):
    circuit = feedback(reuse=route != "braket")
    compiled = qhw.compile(circuit, device)
    assert compiled.is_dynamic
    ran = run(request, route, compiled, compiled.export(route), shots=1500)
    assert_drawn_from(ran.counts, chances_of(circuit))


@pytest.mark.parametrize(("route", "device"), [ROUTES[0], ROUTES[7]])
def test_conditions_on_several_bits(request, route, device):
    circuit = cirq.Circuit(
        cirq.ry(2)(a), cirq.ry(1)(b), cirq.ry(2.5)(c), cirq.measure(a, b, key="m")
    )
    circuit += cirq.CNOT(c, a).with_classical_controls(sympy.Eq(sympy.Symbol("m"), 2))
    circuit += [cirq.H(b), cirq.measure(a, key="z")]
    for one in (circuit, without_invert_masks(random_dynamic(1, 3, 8))):
        compiled = qhw.compile(one, device)
        ran = run(request, route, compiled, compiled.export(route))
        assert_drawn_from(ran.counts, chances_of(one))


def without_invert_masks(circuit):
    def plain(op):
        return cirq.measure(*op.qubits, key=op.gate.key) if cirq.is_measurement(op) else op

    return circuit.map_operations(plain)


def test_googles_measurements_and_resets_on_the_way():
    circuit = cirq.Circuit(cirq.ry(1)(a), cirq.CNOT(a, b), cirq.measure(a, key="m0"), cirq.reset(a))
    circuit += [cirq.ry(2)(a), cirq.measure(b, a, key="z", invert_mask=(True,))]
    written = cirq.read_json(json_text=qhw.compile(circuit, "google-willow").export("google"))
    google_device("google-willow").validate_circuit(written)
    np.testing.assert_allclose(exact_probabilities(written), chances_of(circuit), atol=1e-6)


def ramsey_beside_gates(device, **options):
    """Qubit a waits for the others, on a chip where that is worth decoupling."""
    chip = qhw.load_device(device)
    chip = replace(chip, qubits=tuple(replace(q, jitter_khz=150.0) for q in chip.qubits))
    circuit = cirq.Circuit(cirq.H(a), cirq.H(b), cirq.CZ(a, b), cirq.wait(b, nanos=501))
    circuit += [[cirq.CNOT(b, c), cirq.ry(k)(b), cirq.CNOT(c, d), cirq.H(c)] for k in (1, 2, 3)]
    circuit += [cirq.CZ(a, b), cirq.H(a), cirq.measure(a, b, c)]
    return circuit, qhw.compile(circuit, chip, **options)


def predicted_starts(compiled):
    """How long before the measurement each qubit's timed gates start."""
    found = {compiled.device.label(qubit): [] for qubit in compiled.touched}
    for op, left in zip(compiled.ops, compiled.schedule.before_end_ns, strict=True):
        for qubit in op.qubits if getattr(op, "name", "rz") != "rz" else ():
            found[compiled.device.label(qubit)].append(left)
    return found


def assert_runs_as_predicted(gates, end_ns, compiled, within_ns):
    """`gates` are the qubits and the start of each."""
    for qubit, starts in predicted_starts(compiled).items():
        theirs = [end_ns - start for qubits, start in gates if qubit in qubits]
        np.testing.assert_allclose(theirs, starts, atol=within_ns)


@pytest.mark.parametrize("decoupling", [None, "XY4"])
@pytest.mark.parametrize("device", ["ibm-hanoi", "ibm-kingston"])
def test_qiskit_schedules_ibms_file_as_predicted_whether_early_or_late(request, device, decoupling):
    from qiskit import qasm3
    from qiskit.transpiler import PassManager, passes

    circuit, compiled = ramsey_beside_gates(device, decoupling=decoupling)
    assert not decoupling or len(compiled.ops) > len(ramsey_beside_gates(device)[1].ops)
    text, target = compiled.export("ibm"), fake_ibm(device)
    assert_drawn_from(run(request, "ibm", compiled, text).counts, chances_of(circuit))
    loaded = qasm3.loads(text)
    for analysis in (passes.ASAPScheduleAnalysis, passes.ALAPScheduleAnalysis):
        manager = PassManager([passes.TimeUnitConversion(target=target), analysis(target=target)])
        physical = loaded.copy_empty_like().__class__(loaded.num_qubits, loaded.num_clbits)
        manager.run(physical.compose(loaded))
        starts = sorted(manager.property_set["node_start_time"].items(), key=lambda one: one[1])
        timed = [(n, t) for n, t in starts if n.name not in ("rz", "delay", "barrier")]
        assert not any(tick % target.pulse_alignment for _, tick in timed)
        [end] = {tick * target.dt * 1e9 for node, tick in timed if node.name == "measure"}
        gates = [
            ([str(q._index) for q in node.qargs], tick * target.dt * 1e9)
            for node, tick in timed
            if node.name != "measure"
        ]
        assert_runs_as_predicted(gates, end, compiled, within_ns=4)


@pytest.mark.parametrize("decoupling", [None, "XY4"])
@pytest.mark.parametrize("device", ["google-willow", "google-weber"])
def test_googles_moments_last_as_predicted(request, device, decoupling):
    circuit, compiled = ramsey_beside_gates(device, decoupling=decoupling)
    assert not decoupling or len(compiled.ops) > len(ramsey_beside_gates(device)[1].ops)
    text, durations = compiled.export("google"), google_device(device).metadata.gate_durations
    assert_drawn_from(run(request, "google", compiled, text).counts, chances_of(circuit))

    def length(op):
        if isinstance(op.gate, cirq.WaitGate):
            return op.gate.duration.total_nanos()
        if isinstance(op.gate, cirq.ZPowGate):
            return 0
        return next(time for family, time in durations.items() if op in family).total_nanos()

    gates, now = [], 0
    for moment in cirq.read_json(json_text=text)[:-1]:
        pulses = [op for op in moment if not isinstance(op.gate, cirq.WaitGate | cirq.ZPowGate)]
        gates += [([f"{q.row}_{q.col}" for q in op.qubits], now) for op in pulses]
        now += max(map(length, moment))
    assert_runs_as_predicted(gates, now, compiled, within_ns=0.1)


@pytest.mark.parametrize(
    ("scheduling", "decoupling"), [("early", None), ("early", "XX"), ("late", None)]
)
def test_iqms_instructions_run_early_as_predicted(request, iqm, scheduling, decoupling):
    circuit, compiled = ramsey_beside_gates("iqm-garnet", decoupling=decoupling)
    assert not decoupling or len(compiled.ops) > len(ramsey_beside_gates("iqm-garnet")[1].ops)
    compiled = compiled.with_device(replace(compiled.device, scheduling=scheduling))
    text = compiled.export("iqm")
    assert_drawn_from(run(request, "iqm", compiled, text).counts, chances_of(circuit))
    free, gates, lengths = {}, [], {"prx": 20, "cz": 40}
    for name, locus, arguments in iqm.call("run", text, {}, 1)[0]:
        start = max(free.get(qubit, 0) for qubit in locus)
        end = start + lengths.get(name, arguments.get("duration", 0) * 1e9)
        free |= dict.fromkeys(locus, end)
        gates += [([qubit.removeprefix("QB") for qubit in locus], start)] * (name in lengths)
    assert name == "measure"
    assert_runs_as_predicted(gates, start, compiled, within_ns=1e-3)


def test_the_validators_refuse_what_is_written_for_other_tools(request):
    compiled = qhw.compile(cirq.Circuit(cirq.rx(math.e)(a), cirq.T(a), cirq.CZ(a, b)), "iqm-garnet")
    with pytest.raises(AssertionError, match="not natively supported"):
        run(request, "iqm", compiled, compiled.to_qasm())
    with pytest.raises(Exception, match="CNot is not a native gate"):
        run(request, "braket", compiled, compiled.export("braket").replace("cz", "cnot"))


def test_a_connection_is_refused_and_noted(offline):
    with socket.socket() as server, socket.socket() as client:
        server.bind(("127.0.0.1", 0))
        server.listen()
        with pytest.raises(RuntimeError, match="offline"):
            client.connect(server.getsockname())
    assert offline.pop()
