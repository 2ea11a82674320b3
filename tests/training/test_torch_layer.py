import copy
import io
import sys

import cirq
import numpy as np
import pytest
import sympy
from helpers import cirq_expectations, random_circuit, with_channels

import qhw
from qhw import training
from qhw.core.errors import InputError, PlatformError

torch = pytest.importorskip("torch")
q, (x, y, v, w) = cirq.LineQubit.range(3), sympy.symbols("x y v w")
CLOSED = cirq.Circuit(cirq.ry(x + v)(q[0]), cirq.rx(y * w)(q[1]), cirq.bit_flip(0.1)(q[0]))


def layer_of(**options):
    """Gives 0.8 cos(x + v) and cos(y w)."""
    function = qhw.QuantumFunction(CLOSED, [cirq.Z(q[0]), cirq.Z(q[1])], [x, y])
    torch.manual_seed(0)
    return training.TorchLayer(function, **options)


def closed_form(weights, rows):
    return torch.stack(
        [0.8 * torch.cos(rows[..., 0] + weights[0]), torch.cos(rows[..., 1] * weights[1])], -1
    )


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("batch", [(), (1,), (20,), (3, 4), (2, 0, 3)])
def test_values_and_gradients_for_any_batch_and_precision(batch, dtype):
    layer = layer_of(dtype=dtype)
    rows = torch.randn(*batch, 2, dtype=dtype, requires_grad=True)
    found, wanted = layer(rows), closed_form(layer.weights, rows)
    torch.testing.assert_close(found, wanted, atol=1e-5, rtol=0)
    upstream = torch.randn_like(wanted)
    slopes = (torch.autograd.grad(out, [layer.weights, rows], upstream) for out in (found, wanted))
    torch.testing.assert_close(*slopes, atol=5e-5, rtol=0)


def test_a_noisy_circuit_matches_cirq_and_passes_gradcheck():
    circuit = with_channels(random_circuit(3, width=3), 3)
    observables = [cirq.Z(q[0]), cirq.X(q[1]) * cirq.Y(q[2])]
    torch.manual_seed(0)
    layer = training.TorchLayer(qhw.QuantumFunction(circuit, observables, ["a"])).double()
    rows = torch.randn(2, 1, dtype=torch.float64, requires_grad=True)
    bound = dict(zip(layer.function.weight_names, layer.weights.tolist(), strict=True))
    wanted = [cirq_expectations(circuit, observables, bound | {"a": a}) for (a,) in rows.tolist()]
    np.testing.assert_allclose(layer(rows).detach(), wanted, atol=1e-5)

    def call(weights, rows):
        return torch.func.functional_call(layer, {"weights": weights}, rows)

    assert torch.autograd.gradcheck(call, (layer.weights, rows), eps=1e-3, atol=1e-3)


def test_a_hybrid_model_trains_on_a_device_and_is_saved():
    def hybrid():
        circuit = cirq.Circuit(cirq.ry(x + v)(q[0]), cirq.CNOT(*q[:2]), cirq.rx(y + w)(q[1]))
        function = qhw.QuantumFunction(circuit, [cirq.Z(q[1])], [x, y], "ibm-manila")
        return torch.nn.Sequential(torch.nn.Linear(3, 2), training.TorchLayer(function))

    torch.manual_seed(0)
    model, data = hybrid(), torch.randn(64, 3)
    before, optimiser = model[1].weights.clone(), torch.optim.Adam(model.parameters(), 0.1)
    for _ in range(80):
        optimiser.zero_grad()
        (loss := (model(data) - 0.8 * data[:, :1].sin()).square().mean()).backward()
        optimiser.step()
    assert loss < 0.01 and (model[1].weights - before).abs().min() > 0.01

    torch.save(model.state_dict(), file := io.BytesIO())
    again = hybrid()
    again.load_state_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
    with torch.no_grad():
        assert not again(data).requires_grad
        torch.testing.assert_close(again(data), model(data))
        torch.testing.assert_close(copy.deepcopy(model)(data), model(data))


def test_torch_func_maps_over_rows_and_over_weights():
    layer = layer_of()
    weights, rows = torch.randn(3, 2), torch.randn(3, 2)

    def call(weights, rows):
        return torch.func.functional_call(layer, {"weights": weights}, rows)

    def results(function):
        slope = torch.func.grad(lambda *given: function(*given).sum(), (0, 1))
        return (
            torch.vmap(function, (None, 0))(weights[0], rows),
            torch.vmap(slope, (None, 0))(weights[0], rows),
            torch.vmap(slope, (0, None))(weights, rows),
            torch.func.jacrev(function)(weights[0], rows),
        )

    torch.testing.assert_close(results(call), results(closed_form), atol=1e-5, rtol=0)


def test_a_second_derivative_is_refused():
    layer, rows = layer_of(), torch.ones(1, 2, requires_grad=True)
    found = layer(rows).sum()
    [slope] = torch.autograd.grad(found, rows, create_graph=True)
    with pytest.raises(InputError, match="second derivatives"):
        (slope.sum() + found).backward()


def test_a_function_without_inputs_takes_no_argument():
    layer = training.TorchLayer(qhw.QuantumFunction(cirq.Circuit(cirq.ry(w)(q[0])), cirq.Z(q[0])))
    layer().sum().backward()
    torch.testing.assert_close(layer.weights.grad, -layer.weights.sin(), atol=1e-5, rtol=0)
    with pytest.raises(InputError, match="inputs= is empty"):
        layer(torch.ones(3, 1))


def test_mistakes_are_named_and_nan_is_passed_on(monkeypatch):
    with pytest.raises(InputError, match=r"\[\.\.\., 2\] for x, y"):
        layer_of()(torch.ones(2, 3))
    with pytest.raises(InputError, match="not ndarray"):
        layer_of()(np.ones((3, 2)))
    with pytest.raises(InputError, match="QuantumFunction, not a Circuit"):
        training.TorchLayer(CLOSED)
    assert layer_of()(torch.full((2,), torch.nan)).isnan().all()
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(PlatformError, match="pip install torch"):
        _ = training.TorchLayer
