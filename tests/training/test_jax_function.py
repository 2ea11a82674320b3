import sys

import cirq
import numpy as np
import pytest
import sympy

import qhw
from qhw import training
from qhw.core.errors import InputError, PlatformError

jax = pytest.importorskip("jax")
jnp, jit, grad, vmap = jax.numpy, jax.jit, jax.grad, jax.vmap
q, (x, y, v, w) = cirq.LineQubit.range(2), sympy.symbols("x y v w")
CLOSED = cirq.Circuit(cirq.ry(x + v)(q[0]), cirq.rx(y * w)(q[1]), cirq.bit_flip(0.1)(q[0]))
WEIGHTS, ROWS = (np.random.default_rng(0).normal(size=shape) for shape in [(3, 2), (3, 10, 2)])


def function_of(**options):
    return qhw.QuantumFunction(CLOSED, [cirq.Z(q[0]), cirq.Z(q[1])], [x, y], **options)


def closed_form(weights, rows):
    return jnp.stack(
        [0.8 * jnp.cos(rows[..., 0] + weights[0]), jnp.cos(rows[..., 1] * weights[1])], -1
    )


def slopes(f):
    return grad(lambda *given: (f(*given) ** 3).sum(), (0, 1))


def descent(f):
    def step(weights, rows):
        return weights - 0.01 * slopes(f)(weights, rows)[0], None

    return jax.lax.scan(step, jnp.asarray(WEIGHTS[0]), ROWS)[0]


USES = {
    "one row": lambda f: f(WEIGHTS[0], ROWS[0, 0]),
    "grad": lambda f: slopes(f)(WEIGHTS[0], ROWS),
    "jit of grad": lambda f: jit(slopes(f))(WEIGHTS[0], ROWS[0]),
    "grad of vmap of jit": lambda f: slopes(vmap(jit(f), (None, 1)))(WEIGHTS[0], ROWS),
    "each row's gradient": lambda f: jit(vmap(slopes(f), (None, 0)))(WEIGHTS[0], ROWS[0]),
    "an ensemble": lambda f: jit(slopes(vmap(vmap(f, (None, 0)), (1, 0))))(WEIGHTS.T, ROWS),
    "rows of an ensemble": lambda f: jit(vmap(vmap(f, (0, None)), (None, 0)))(WEIGHTS, ROWS[0]),
    "jacobians": lambda f: jit(
        lambda *given: [how(f, (0, 1))(*given) for how in (jax.jacfwd, jax.jacrev)]
    )(WEIGHTS[0], ROWS[0, :2]),
    "scan": descent,
}


@pytest.mark.parametrize("use", USES)
def test_each_transformation_gives_what_it_gives_for_the_closed_form(use):
    found = USES[use](training.jax_function(function_of()))
    wanted = jit(lambda: USES[use](closed_form))()
    for a, b in zip(jax.tree.leaves(found), jax.tree.leaves(wanted), strict=True):
        assert (a.shape, a.dtype) == (b.shape, b.dtype)
        np.testing.assert_allclose(a, b, atol=1e-4)


def test_it_keeps_the_precision_of_its_arguments():
    f = jit(slopes(training.jax_function(function_of())))
    jax.config.update("jax_enable_x64", True)
    try:
        for kind in (np.float32, np.float64):
            given = WEIGHTS[0].astype(kind), ROWS[0].astype(kind)
            assert f(*given)[0].dtype == kind
            np.testing.assert_allclose(f(*given)[0], jit(slopes(closed_form))(*given)[0], atol=1e-4)
    finally:
        jax.config.update("jax_enable_x64", False)


def test_the_gradient_of_a_mapped_batch_is_one_call(monkeypatch):
    function, calls = function_of(), []
    own = function.vjp
    monkeypatch.setattr(function, "vjp", lambda *given: calls.append(len(given[1])) or own(*given))
    slopes(vmap(training.jax_function(function), (None, 0)))(WEIGHTS[0], ROWS[0])
    assert calls == [10]


def test_shots_are_drawn_anew_in_each_call_under_jit():
    f = training.jax_function(function_of(shots=100, seed=0))
    twice = jit(lambda weights: (f(weights, ROWS[0]), f(weights, ROWS[0])))
    draws = np.array([*twice(WEIGHTS[0]), *twice(WEIGHTS[0])])
    assert len(np.unique(draws, axis=0)) == 4
    np.testing.assert_allclose(draws.mean(axis=0), closed_form(WEIGHTS[0], ROWS[0]), atol=0.2)


@pytest.mark.parametrize("twice", [jax.hessian, lambda f: grad(lambda at: grad(f)(at).sum())])
def test_a_second_derivative_is_refused(twice):
    f = training.jax_function(function_of())
    with pytest.raises(InputError, match="second derivatives"):
        jit(twice(lambda weights: f(weights, ROWS[0]).sum()))(WEIGHTS[0])


def test_a_function_without_inputs_takes_only_weights():
    f = training.jax_function(qhw.QuantumFunction(cirq.Circuit(cirq.ry(w)(q[0])), cirq.Z(q[0])))
    assert jit(grad(lambda at: f(at)[0]))(np.ones(1))[0] == pytest.approx(-np.sin(1), abs=1e-5)


def test_mistakes_are_named(monkeypatch):
    f = jit(training.jax_function(function_of()))
    with pytest.raises(InputError, match="weights must be 2 numbers"):
        f(WEIGHTS, ROWS[0])
    with pytest.raises(InputError, match=r"\[\.\.\., 2\] for x, y, not None"):
        f(WEIGHTS[0])
    monkeypatch.setitem(sys.modules, "jax", None)
    with pytest.raises(PlatformError, match="pip install jax"):
        _ = training.jax_function
