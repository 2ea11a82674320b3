"""PennyLane's objects give what default.qubit gives for them."""

import math
from functools import partial

import numpy as np
import pytest

import qhw
from qhw.formats import with_shapes

qml = pytest.importorskip("pennylane")

IDEAL = qhw.Noise(0)


def on(wires=None, device="default.qubit"):
    return qml.qnode(qml.device(device, wires=wires))


def assert_close(found, wanted):
    np.testing.assert_allclose(getattr(found, "value", found), wanted, atol=5e-6)


@on(3)
def classifier(x, weights):
    qml.AngleEmbedding(np.tanh(x), range(3))
    qml.StronglyEntanglingLayers(weights, range(3))
    return qml.expval(qml.Z(0)), qml.expval(0.5 * qml.X(1) @ qml.Y(2) + qml.Z(2))


SHAPED = with_shapes(classifier, weights=(2, 3, 3), x=3)
X, WEIGHTS = np.random.default_rng(0).normal(size=(2, 3)), np.arange(18).reshape(2, 3, 3) / 5


def random_gates(seed, wires):
    rng = np.random.default_rng(seed)
    kinds = [qml.H, qml.SX, qml.RX, qml.RY, qml.Rot, qml.U3, qml.CNOT, qml.CRY, qml.CRot, qml.ECR]
    kinds += [qml.ISWAP, qml.IsingXY, qml.IsingYY, qml.SingleExcitation, qml.Toffoli, qml.CSWAP]
    for at in rng.permutation(len(kinds)):
        chosen = [wires[k] for k in rng.permutation(len(wires))[: kinds[at].num_wires]]
        kinds[at](*rng.uniform(0, 3, kinds[at].num_params), wires=chosen)


@pytest.mark.parametrize(
    ("declared", "used", "read"),
    [
        (4, [0, 1, 2], None),
        (None, [2, 0, 1], None),
        (None, [5, 0, 1], None),
        (["b", 1, "a", 0], ["a", "b", 0], None),
        (["b", 1, "a", 0], ["a", "b", 0], [0, 1, "b"]),
        (4, [0, 1, 2, 3], [3, 1]),
    ],
)
def test_bits_are_in_pennylanes_order(declared, used, read):
    @on(declared)
    def circuit():
        random_gates(len(str((declared, used, read))), used)
        return qml.probs(wires=read)

    assert_close(qhw.probabilities(circuit), circuit())
    assert_close(qhw.probabilities(qhw.compile(circuit, "ibm-manila"), noise=IDEAL), circuit())


HAMILTONIAN = qml.Hamiltonian([0.3, 0.5], [qml.X(0) @ qml.Y(1), qml.Z(1)])
TEMPLATES = {
    "entangler": (lambda w: qml.BasicEntanglerLayers(w, range(3)), (2, 3)),
    "iqp": (lambda w: qml.IQPEmbedding(w, range(3)), (3,)),
    "pauli rotations": (lambda w: qml.ArbitraryUnitary(w, [2, 0]), (15,)),
    "trotter": (lambda w: qml.ApproxTimeEvolution(HAMILTONIAN, w, 2), ()),
    "controlled": (lambda w: qml.ctrl(qml.adjoint(qml.U3(*w, 0)), [2, 1], [0, 1]), (3,)),
    "phases": (
        lambda w: qml.ctrl(qml.GlobalPhase(w), 1) @ qml.ctrl(qml.PauliRot(w, "I", 0), 2),
        (),
    ),
    "arithmetic": (lambda w: qml.RX(np.dot(w, np.pi - w) / qml.math.cos(w[1]) ** 2, 0), (2,)),
    "fixed": (lambda w: [qml.QFT([2, 0, 1]), qml.pow(qml.CNOT([1, 0]), 0.3), qml.Barrier()], (2,)),
}


@pytest.mark.parametrize("name", TEMPLATES)
def test_templates_work_with_symbols_and_with_numbers(name):
    template, shape = TEMPLATES[name]

    @on(3)
    def circuit(w):
        [qml.Rot(1, 2 + wire, 3, wire) for wire in range(3)]
        template(w)
        [qml.Rot(3, 1 + wire, 2, wire) for wire in range(3)]
        return qml.probs()

    values = np.random.default_rng(1).uniform(0.1, 0.9, shape)
    assert_close(qhw.probabilities(with_shapes(circuit, w=shape), values.ravel()), circuit(values))
    assert_close(qhw.probabilities(circuit, {"w": values}), circuit(values))


def test_arguments_become_symbols_in_their_order_with_the_shapes_that_their_indices_show():
    @on(2)
    def circuit(z, a, unused, scale=2.0):
        qml.RX(z[1][0] * scale, 0)
        qml.CRY(z[0, 1] + a, [0, 1])
        return qml.expval(qml.Z(1))

    compiled, z = qhw.compile(circuit, "ibm-manila"), np.array([[0.1, 0.2], [0.3, 0.4]])
    assert compiled.symbols == ("z[0,0]", "z[0,1]", "z[1,0]", "z[1,1]", "a", "unused")
    wanted, named = circuit(z, 0.5, 0), {"z": z, "a": 0.5, "unused": 0}
    assert_close(qhw.expectations(circuit, params=[*z.ravel(), 0.5, 0]), wanted)
    assert_close(qhw.expectations(compiled, qml.Z(1), named, noise=IDEAL), wanted)
    assert_close(qhw.expectations(circuit, params=named | {"scale": 3}), circuit(z, 0.5, 0, 3))
    assert_close(qhw.expectations(partial(circuit, z, unused=0), params=[0.5]), wanted)


def test_a_batch_is_broadcast_as_in_pennylane():
    """The weights have as many layers as the batch has rows, and are no batch."""
    wanted = np.transpose(classifier(X, WEIGHTS))
    for source in (classifier, SHAPED):
        assert_close(qhw.expectations(source, params={"x": X, "weights": WEIGHTS}), wanted)


def test_gradients_are_pennylanes():
    function, upstream = qhw.QuantumFunction(SHAPED, inputs="x"), np.array([0.7, -1.2])

    def cost(weights):
        return sum(value * u for value, u in zip(classifier(X[0], weights), upstream, strict=True))

    assert_close(function(WEIGHTS.ravel(), X), np.transpose(classifier(X, WEIGHTS)))
    wanted = qml.grad(cost)(qml.numpy.array(WEIGHTS))
    assert_close(function.vjp(WEIGHTS.ravel(), X[0], upstream)[0], wanted.ravel())


def test_operators_are_observables_on_labelled_and_idle_wires():
    matrix = np.array([[1, 2j], [-2j, 0.5]])
    observables = [
        qml.Hamiltonian([0.3, -1], [qml.Z("idle") @ qml.X(0), qml.I(0)]),
        2 * qml.Hermitian(matrix, "b") @ qml.Z(0) + qml.H("a"),
        qml.Projector([1, 0], ["b", 0]),
    ]

    @on(["b", "idle", "a", 0])
    def circuit(returns):
        random_gates(0, ["a", "b", 0])
        return [qml.expval(one) for one in observables] if returns else qml.probs("a")

    assert_close(qhw.expectations(partial(circuit, True)), circuit(True))
    assert_close(qhw.expectations(partial(circuit, False), observables), circuit(True))


def test_a_tape_is_read_anew_after_it_changes():
    tape = qml.tape.QuantumScript([qml.StatePrep([0, 0.6, 0.8, 0], [1, 0])], [qml.expval(qml.Z(0))])
    for _ in range(2):
        assert_close(qhw.expectations(tape), qml.device("default.qubit").execute(tape))
        tape.operations.append(qml.RX(1.0, 0))


def test_measurements_on_the_way_condition_gates():
    @on()
    def circuit(angle):
        random_gates(1, [0, 1, 2])
        first, second = qml.measure(0), qml.measure(1, reset=True)
        qml.cond(first + 2 * second == 1, qml.RX, qml.RY)(angle, 2)
        return qml.probs([2, 1, 0])

    assert_close(qhw.probabilities(circuit, [0.8]), circuit(0.8))


def test_channels_are_those_of_default_mixed():
    @on(3, "default.mixed")
    def circuit():
        random_gates(2, [0, 1, 2])
        qml.AmplitudeDamping(0.3, 1)
        qml.PauliError("XZ", 0.2, [2, 0])
        return qml.probs()

    assert_close(qhw.probabilities(circuit), circuit())


def node(body, returns=qml.probs):
    return on(2)(lambda w: (body(w), returns())[1])


def test_a_branch_on_an_argument_needs_its_value():
    circuit = node(lambda w: qml.X(0) if w == 1 else qml.X(1))
    assert_close(qhw.probabilities(circuit, {"w": 1}), circuit(1))
    with pytest.raises(qhw.InputError, match=r"needs the value of w.*functools.partial"):
        qhw.compile(circuit, "ibm-manila")


@pytest.mark.parametrize(
    ("circuit", "words"),
    [
        (classifier, "with_shapes"),
        (node(lambda w: qml.RX(w[-1], 0)), "needs the shape of w"),
        (node(lambda w: qml.RX(math.sin(w), 0)), "needs the value of w"),
        (node(lambda w: qml.BitFlip(w, 0)), "numbers for its parameters"),
        (node(lambda w: qml.X(7)), "wire 7"),
        (node(lambda w: qml.measure(0, postselect=1)), "postselect"),
        (node(lambda w: qml.X(0), lambda: qml.probs(op=qml.X(0))), "Turn the basis"),
        (node(lambda w: qml.X(0), lambda: qml.var(qml.X(0))), "at least one observable"),
        (partial(classifier, X, WEIGHTS), "broadcast"),
        (with_shapes(classifier, wieghts=3), "does not take those arguments"),
        (
            qml.transforms.split_non_commuting(
                node(id, lambda: [qml.expval(p(0)) for p in (qml.X, qml.Z)])
            ),
            "2 circuits",
        ),
    ],
)
def test_refusals_name_the_cause(circuit, words):
    with pytest.raises(qhw.InputError, match=words):
        qhw.expectations(circuit)
