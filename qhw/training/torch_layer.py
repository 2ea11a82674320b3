"""`TorchLayer`. This is the one place that imports PyTorch."""

import math
from typing import Any

import numpy as np
import torch

from qhw.core.errors import InputError
from qhw.simulate import QuantumFunction
from qhw.training import arrays

_PRECISIONS = {torch.float32: np.float32, torch.float64: np.float64}


class TorchLayer(torch.nn.Module):
    """A `qhw.QuantumFunction` as a PyTorch module, from [..., inputs] to [..., outputs].

    It takes tensors of any precision and on any device, but simulates in single precision on the
    CPU. Without inputs, call it with no argument.

    Args:
        device, dtype: Of the weights, as for any module. A chip is given to the function.

    Attributes:
        weights: The one parameter, in the order of `function.weight_names`. It starts uniform in
            ±π, from PyTorch's own generator.
    """

    def __init__(self, function: QuantumFunction, *, device: Any = None, dtype: Any = None) -> None:
        super().__init__()
        self.function = arrays.checked_function(function)
        empty = torch.empty(len(function.weight_names), device=device, dtype=dtype)
        self.weights = torch.nn.Parameter(empty)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        torch.nn.init.uniform_(self.weights, -math.pi, math.pi)

    def forward(self, x: Any = None) -> Any:
        if x is not None and (not torch.is_tensor(x) or x.is_complex()):
            found = x.dtype if torch.is_tensor(x) else type(x).__name__
            raise InputError(f"x must be a tensor of real numbers, not {found}.")
        arrays.require_inputs(self.function, None if x is None else x.shape)
        rows = self.weights.new_empty(0) if x is None else x
        return _Values.apply(self.function, self.weights, rows)

    def extra_repr(self) -> str:
        function = self.function
        return (
            f"inputs={len(function.input_names)}, weights={len(function.weight_names)}, "
            f"outputs={function.outputs}, engine={function.engine}"
        )


class _Values(torch.autograd.Function):
    @staticmethod
    def forward(*given: Any) -> Any:  # PyTorch binds named arguments anew in each call, and slowly
        function, weights, x = given
        found = arrays.values(function, _array(weights), _array(x))
        return _tensor(found, torch.promote_types(weights.dtype, x.dtype), x.device)

    @staticmethod
    def setup_context(context: Any, inputs: tuple[Any, ...], _: Any) -> None:
        context.function = inputs[0]
        context.save_for_backward(*inputs[1:])

    @staticmethod
    def backward(context: Any, upstream: Any) -> tuple[Any, ...]:
        return None, *_Gradients.apply(context.function, *context.saved_tensors, upstream)

    @staticmethod
    def vmap(info: Any, axes: Any, function: QuantumFunction, weights: Any, x: Any) -> Any:
        if axes[1] is None:  # the new axis is one of rows
            groups = weights.ndim - 1
            return _Values.apply(function, weights, x.movedim(axes[2], groups)), groups
        return _Values.apply(function, *_as_groups(info, axes, weights, x)), 0


class _Gradients(torch.autograd.Function):
    """A function of its own, since `once_differentiable` can drop a second derivative in silence."""

    @staticmethod
    def forward(*given: Any) -> Any:
        function, weights, x, upstream = given
        found = arrays.gradients(function, _array(weights), _array(x), _array(upstream))
        return tuple(
            _tensor(slope, upstream.dtype, tensor.device)
            for slope, tensor in zip(found, (weights, x), strict=True)
        )

    @staticmethod
    def setup_context(*_: Any) -> None:
        pass

    @staticmethod
    def backward(*_: Any) -> None:
        raise InputError(arrays.NO_SECOND_DERIVATIVE)

    @staticmethod
    def vmap(info: Any, axes: Any, function: QuantumFunction, *tensors: Any) -> Any:
        return _Gradients.apply(function, *_as_groups(info, axes, *tensors)), (0, 0)


def _as_groups(info: Any, axes: Any, *tensors: Any) -> list[Any]:
    """With the mapped axis first."""
    return [
        tensor.expand(info.batch_size, *tensor.shape) if axis is None else tensor.movedim(axis, 0)
        for tensor, axis in zip(tensors, axes[1:], strict=True)
    ]


def _array(tensor: Any) -> np.ndarray:
    return (tensor if tensor.dtype in _PRECISIONS else tensor.float()).numpy(force=True)


def _tensor(array: np.ndarray, dtype: Any, device: Any) -> Any:
    plain = torch.from_numpy(array.astype(_PRECISIONS.get(dtype, np.float32), order="C"))
    return plain if dtype in _PRECISIONS and device.type == "cpu" else plain.to(device, dtype)
