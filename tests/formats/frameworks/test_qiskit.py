"""Qiskit's objects give what Qiskit gives for them."""

import io
import subprocess
import sys

import cirq
import numpy as np
import pytest
from helpers import numerical_gradient
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister, qpy, transpile
from qiskit.circuit import Gate, Parameter, ParameterVector, library
from qiskit.circuit.classical import expr
from qiskit.circuit.random import random_circuit
from qiskit.primitives import StatevectorEstimator, StatevectorSampler
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import (
    Operator,
    Pauli,
    PauliList,
    SparseObservable,
    SparsePauliOp,
    Statevector,
    random_clifford,
    random_statevector,
    random_unitary,
)
from qiskit_aer import AerSimulator

import qhw
from qhw.compiler import stored
from qhw.noise import runnable

A, B = Parameter("a"), Parameter("b")
MANILA = GenericBackendV2(5, ["rz", "sx", "x", "cx"], coupling_map=[[0, 1], [1, 2], [2, 3], [3, 4]])
IDEAL = qhw.Noise(0)


def qiskits(circuit, values=()):
    """In qhw's order, with qubit 0 first."""
    return Statevector(circuit.assign_parameters(values)).reverse_qargs().probabilities()


def estimated(circuit, observables, values=None):
    return StatevectorEstimator().run([(circuit, observables, values)]).result()[0].data.evs


def assert_close(found, wanted, atol=5e-6):
    np.testing.assert_allclose(getattr(found, "value", found), wanted, atol=atol)


def ansatz():
    """Qiskit sorts w10 before w2 but θ[2] before θ[10], and `phase` is in no gate."""
    circuit, theta = QuantumCircuit(3, global_phase=Parameter("phase")), ParameterVector("θ", 11)
    for at, angle in enumerate([*theta, Parameter("w2"), Parameter("w10") * theta[0]]):
        circuit.r(angle, at, at % 3)
        circuit.cx(at % 3, (at + 1) % 3)
    return circuit, theta


def random_observable(rng, width):
    words = ["".join(rng.choice(list("IXYZ"), width)) for _ in range(4)]
    return SparsePauliOp(words, rng.normal(size=4))


@pytest.mark.parametrize("seed", range(6))
def test_random_circuits_have_qiskits_probabilities_and_expectations(seed):
    circuit, rng = random_circuit(4, 5, seed=seed), np.random.default_rng(seed)
    observables = [random_observable(rng, 4), Pauli("-IXZY")]
    assert_close(qhw.probabilities(circuit), qiskits(circuit))
    assert_close(qhw.expectations(circuit, observables), estimated(circuit, observables))


def own_gate():
    circuit = QuantumCircuit(2, global_phase=A)
    circuit.rx(A * B, 0)
    circuit.cx(0, 1)
    circuit.u(A, 2, B, 1)
    return circuit.to_gate()


def operations():
    standard = library.get_standard_gate_name_mapping().values()
    matrix = library.UnitaryGate(random_unitary(4, seed=1))
    yield from (gate for gate in standard if isinstance(gate, Gate) and gate.num_qubits)
    yield from (own_gate(), own_gate().control(1, annotated=False), matrix)
    yield own_gate().inverse(annotated=True).control(2, ctrl_state=1, annotated=True)
    yield from (matrix.control(1, annotated=False), matrix.power(0.3, annotated=True))
    yield from (library.CUGate(A, B, 0.3, 0.4, ctrl_state=0), library.MCXGate(3, ctrl_state=1))
    yield library.CUGate(0.1, 0.2, 0.3, 0.4).control(1, annotated=False)
    yield from (library.PermutationGate([2, 0, 3, 1]), library.QFTGate(3))
    yield from (random_clifford(3, seed=1), library.MCMTGate(library.RYGate(0.3), 2, 2))
    yield library.StatePreparation(random_statevector(8, seed=1))
    yield library.PauliEvolutionGate(SparsePauliOp(["XYZ", "YXI"], [0.3, 0.4]), A)
    yield library.zz_feature_map(2).to_instruction()
    for angle in (2 - A, 2 / A, 2 ** (1 - A), (A - B) / (B + 3), A.arcsin() * B.cos(), abs(A - 1)):
        yield library.RYGate(angle)


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
def test_each_kind_of_gate_has_qiskits_unitary():
    rng = np.random.default_rng(0)
    for operation in operations():
        circuit = QuantumCircuit(operation.num_qubits)
        circuit.append(operation, rng.permutation(operation.num_qubits).tolist())
        values = {one: rng.uniform(0.1, 0.9) for one in circuit.parameters}
        wanted = Operator(circuit.assign_parameters(values)).reverse_qargs().data
        named = {one.name: value for one, value in values.items()}
        found = cirq.resolve_parameters(qhw.as_circuit(circuit), named).unitary()
        assert cirq.allclose_up_to_global_phase(found, wanted, atol=1e-7), operation


def test_a_vector_is_in_the_order_of_the_circuits_parameters_also_once_compiled_and_saved():
    circuit, _ = ansatz()
    rows = np.random.default_rng(0).normal(size=(2, circuit.num_parameters))
    wanted = [qiskits(circuit, row) for row in rows]
    compiled = qhw.compile(circuit, "ibm-manila", before_routing=cirq.drop_negligible_operations)
    assert compiled.symbols == tuple(one.name for one in circuit.parameters)
    assert_close(qhw.probabilities(circuit, rows[0].tolist()), wanted[0])
    for same in (compiled, stored.compiled_from_data(stored.compiled_to_data(compiled))):
        assert_close(qhw.probabilities(same, rows, noise=IDEAL), wanted)
    saved = stored.circuit_from_data(stored.circuit_to_data(qhw.as_circuit(circuit)))
    assert_close(qhw.probabilities(saved, rows), wanted)
    native = transpile(circuit, MANILA, seed_transpiler=0)
    assert qhw.compile(native, "ibm-manila", as_is=True).symbols == compiled.symbols


def test_a_converted_circuit_resolves_as_any_other():
    circuit, _ = ansatz()
    values = {one.name: 0.1 * at for at, one in enumerate(circuit.parameters)}
    resolved = cirq.resolve_parameters(qhw.as_circuit(circuit), values)
    assert_close(qhw.probabilities(resolved), qiskits(circuit, values))


def test_parameters_and_vectors_of_them_key_a_dictionary():
    circuit, theta = ansatz()
    rows = np.random.default_rng(1).normal(size=(2, 11))
    rest = dict(zip(circuit.parameters[:3], (0.1, 0.2, 0.3), strict=True))
    wanted = [qiskits(circuit, {theta: row, **rest}) for row in rows]
    assert_close(qhw.probabilities(circuit, {theta: rows[0], **rest}), wanted[0])
    assert_close(qhw.probabilities(circuit, {theta: rows, **rest}), wanted)
    assert_close(qhw.probabilities(circuit, {"θ": rows, **rest}), wanted)
    with pytest.raises(qhw.InputError, match=r"θ\[0\] twice"):
        qhw.probabilities(circuit, {theta: rows[0], theta[0]: 1, **rest})


def test_gradients_are_those_of_qiskits_estimator():
    (circuit, theta), rng = ansatz(), np.random.default_rng(2)
    observable, point = random_observable(rng, 3), rng.normal(size=circuit.num_parameters)
    wanted = numerical_gradient(lambda values: estimated(circuit, observable, values), point)
    assert_close(qhw.QuantumFunction(circuit, observable).value_and_grad(point)[1], wanted.ravel())
    for inputs in (theta, list(theta), "θ"):
        function = qhw.QuantumFunction(circuit, observable, inputs)
        assert function.weight_names == ("phase", "w10", "w2")
        assert_close(np.concatenate(function.vjp(point[:3], point[3:], [1.0])), wanted.ravel())


def test_bits_follow_the_classical_bits_in_their_declared_order():
    late, early = ClassicalRegister(2, "z"), ClassicalRegister(1, "a")
    circuit = QuantumCircuit(QuantumRegister(4), late, early)
    circuit.x(3)
    circuit.measure([3, 0, 1], [late[0], late[1], early[0]])
    result = StatevectorSampler().run([circuit], shots=1).result()[0]
    [qiskits_string] = result.join_data().get_bitstrings()
    bits = qhw.sample(circuit, 1)
    assert "".join(map(str, bits[0])) == qiskits_string[::-1] == "100"
    assert [qubit.x for qubit in bits.qubits] == [3, 0, 1]


def test_observables_reach_idle_qubits():
    circuit = QuantumCircuit(3)
    circuit.ry(0.7, 1)
    observables = PauliList(["ZZI", "XZI", "IXZ"])
    wanted = estimated(circuit, list(observables))
    assert_close(qhw.expectations(circuit, observables), wanted)
    circuit.add_register(ClassicalRegister(1))
    circuit.measure(1, 0)
    assert_close(qhw.expectations(circuit, observables), wanted)
    compiled = qhw.compile(circuit, "ibm-manila", observables=observables)
    assert_close(qhw.expectations(compiled, observables, noise=IDEAL), wanted)


def test_a_sparse_observable_may_hold_projectors():
    circuit = random_circuit(3, 4, seed=1)
    observable = SparseObservable.from_list([("0+Z", 0.5), ("Ir1", 2)])
    wanted = estimated(circuit, SparsePauliOp.from_sparse_observable(observable))
    assert_close(qhw.expectations(circuit, observable), wanted)


def test_an_observable_counts_the_qubits_of_a_cirq_circuit():
    first, second = cirq.GridQubit.rect(1, 2)
    circuit = cirq.Circuit(cirq.X(first), cirq.I(second))
    assert_close(qhw.expectations(circuit, [Pauli("IZ"), Pauli("ZI")]), [-1, 1])


def test_a_transpiled_circuit_stays_on_its_physical_qubits():
    circuit, rng = QuantumCircuit(3), np.random.default_rng(3)
    circuit.compose(random_circuit(2, 4, seed=2), [2, 0], inplace=True)  # and qubit 1 is idle
    native = transpile(circuit, MANILA, initial_layout=[4, 0, 2], seed_transpiler=0)
    observable = random_observable(rng, 3) + SparsePauliOp("IZI")
    compiled = qhw.compile(native, "ibm-manila", as_is=True)
    assert compiled.touched == (0, 2, 3, 4)
    placed, wanted = observable.apply_layout(native.layout), estimated(circuit, observable)
    assert_close(qhw.expectations(native, placed), wanted)
    assert_close(qhw.expectations(compiled, placed, noise=IDEAL), wanted)
    for target in (native, compiled):
        with pytest.raises(qhw.InputError, match="apply_layout"):
            qhw.expectations(target, observable)


def test_delays_take_their_time_in_any_unit():
    def survival(length, unit):
        circuit = QuantumCircuit(1)
        circuit.x(0)
        circuit.delay(length, 0, unit)
        assert_close(qhw.probabilities(circuit), [0, 1])
        return qhw.probabilities(qhw.compile(circuit, "ibm-manila", as_is=True)).value[1]

    ticks = round(40_000 / qhw.load_device("ibm-manila").clock.dt_ns)
    assert_close([survival(4e-5, "s"), survival(ticks, "dt")], survival(40, "us"), 1e-4)
    assert survival(40, "us") < survival(1, "ns") - 0.1


def test_initialize_is_no_dynamic_circuit_at_the_start_and_resets_later():
    state, circuit = random_statevector(4, seed=3), QuantumCircuit(2)
    circuit.initialize(state)
    assert not qhw.compile(circuit, "ibm-manila").is_dynamic
    circuit.initialize(state, [1, 0])
    assert_close(qhw.probabilities(circuit), state.probabilities())


def test_a_dynamic_circuit_gives_aers_counts():
    circuit = QuantumCircuit(QuantumRegister(3), low := ClassicalRegister(2), ClassicalRegister(1))
    with circuit.for_loop(range(1, 3)) as counter:
        circuit.ry(0.4 * counter, 0)
    circuit.h(1)
    circuit.measure([0, 1], low)
    circuit.reset(0)
    with circuit.if_test((low, 1)) as otherwise:
        circuit.ry(1.0, 2)
    with otherwise, circuit.if_test(expr.logic_or(low[0], expr.logic_not(low[1]))):
        circuit.x(2)
    with circuit.switch(low) as case:
        with case(0, 2):
            circuit.ry(0.6, 2)
        with case(case.DEFAULT):
            circuit.ry(-0.5, 2)
    circuit.measure(2, 2)
    counts = AerSimulator().run(circuit, shots=8000, seed_simulator=0).result().get_counts()
    wanted = np.zeros(8)
    for bits, count in counts.items():
        wanted[int(bits.replace(" ", "")[::-1], 2)] = count / 8000
    assert_close(qhw.probabilities(circuit), wanted, 0.015)


def test_no_gate_cancels_across_the_edge_of_a_box():
    circuit = QuantumCircuit(2)
    circuit.cx(0, 1)
    with circuit.box():
        circuit.cx(0, 1)
    assert qhw.compile(circuit, "ibm-manila").two_qubit_count == 2


def test_a_circuit_is_prepared_once_and_anew_after_any_change():
    inner = QuantumCircuit(1)
    inner.ry(0.3, 0)
    circuit = QuantumCircuit(2)
    circuit.append(inner.to_gate(), [0])
    circuit.ry(A, 1)
    circuit.unitary(random_unitary(4, seed=0), [0, 1])
    assert runnable(circuit) is runnable(circuit)
    qhw.as_circuit(circuit).append(cirq.X(cirq.LineQubit(0)))
    for change in (
        lambda: None,
        lambda: circuit.data[0].operation.definition.rx(1.0, 0),
        lambda: circuit.data.__setitem__(
            2, (library.UnitaryGate(random_unitary(4, seed=1)), [0, 1], [])
        ),
        lambda: circuit.assign_parameters([1.3], inplace=True),
        lambda: circuit.add_register(QuantumRegister(1)),
    ):
        change()
        values = [0.5] * circuit.num_parameters
        assert_close(qhw.probabilities(circuit, values), qiskits(circuit, values))


def with_(add):
    circuit = QuantumCircuit(2, 1)
    circuit.h(0)
    circuit.measure(0, 0)
    add(circuit)
    return circuit


@pytest.mark.parametrize(
    ("circuit", "observable", "words"),
    [
        (
            with_(lambda c: c.append(Gate("mine", 1, []), [1])),
            "ZZ",
            "mine, which has no definition",
        ),
        (with_(lambda c: c.while_loop((0, 1), c.copy(), [0, 1], [0])), "ZZ", "while_loop"),
        (with_(lambda c: c.if_test((0, 1), c.copy(), [0, 1], [0])), "ZZ", "measure within an if"),
        (with_(lambda c: c.delay(A, 1)), "ZZ", "delay of a stretch or a parameter"),
        (with_(lambda c: c.rx(np.nan, 1)), "ZZ", "not finite"),
        (library.HGate(), "Z", "Expected a cirq.Circuit, a Qiskit circuit"),
        (with_(lambda c: None), "ZZZ", "has 3 qubits, and the circuit 2"),
        (with_(lambda c: None), "iZZ", "real coefficients"),
        (with_(lambda c: None), SparsePauliOp("ZZ", np.array([A])), "must be a number"),
        (with_(lambda c: None), Operator(np.eye(4)), "Give a SparsePauliOp"),
    ],
)
def test_refusals_name_the_cause(circuit, observable, words):
    with pytest.raises(qhw.InputError, match=words):
        qhw.expectations(circuit, Pauli(observable) if isinstance(observable, str) else observable)


def as_qpy(circuits, **options):
    qpy.dump(circuits, stream := io.BytesIO(), **options)
    return stream.getvalue()


@pytest.mark.parametrize("version", [13, qpy.QPY_VERSION])
def test_qpy_keeps_the_order_of_parameters_and_takes_their_names_for_text(tmp_path, version):
    circuit, _ = ansatz()
    circuit.rx(2 * Parameter(f"open({str(tmp_path / 'ran')!r}, 'w')") + 1, 0)
    (path := tmp_path / "saved").write_bytes(as_qpy(circuit, version=version))
    values = np.linspace(0, 1, circuit.num_parameters)
    assert_close(qhw.probabilities(qhw.read_circuit(path), values), qiskits(circuit, values))
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (
            lambda data: data[:6] + b"\x0c" + data[7:],
            "version 12, and those before 13 are not safe",
        ),
        (lambda data: data[:6] + b"\xff" + data[7:], "cannot load it"),
        (lambda data: data[: len(data) // 2], "cannot load it"),
        (lambda data: data[:20], "cut short"),
        (lambda data: data[:34] + b"\xff" + data[35:], "more qubits or bits than the limit"),
        (lambda _: as_qpy([QuantumCircuit(1)] * 2), "holds 2 circuits"),
    ],
)
def test_qpy_that_is_old_damaged_or_of_many_circuits_is_refused(tmp_path, spoil, words):
    (path := tmp_path / "c.qpy").write_bytes(spoil(as_qpy(ansatz()[0])))
    with pytest.raises(qhw.QhwError, match=words):
        qhw.read_circuit(path)


@pytest.mark.slow
def test_no_framework_loads_unless_its_object_is_passed():
    code = """
import sys, cirq, qhw
circuit = "OPENQASM 3; input float a; qubit q; rx(a) q;"
qhw.expectations(circuit, cirq.Z(cirq.LineQubit(0)), [1.0])
assert not {"qiskit", "pennylane", "autoray"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", code], check=True)
