"""Thin adapters from `QuantumFunction` to Keras, PyTorch and JAX. Each loads when first asked for."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from qhw.core.errors import PlatformError

if TYPE_CHECKING:
    from qhw.training.jax_adapter import jax_function
    from qhw.training.layer import QuantumLayer
    from qhw.training.quantum_data import circuit_tensor
    from qhw.training.torch_layer import TorchLayer

__all__ = [
    "QuantumLayer",
    "TorchLayer",
    "circuit_tensor",
    "jax_function",
    "why_no_tfq",
    "why_unavailable",
]

_MODULES = {
    "QuantumLayer": ("layer", None),
    "TorchLayer": ("torch_layer", "torch"),
    "circuit_tensor": ("quantum_data", None),
    "jax_function": ("jax_adapter", "jax"),
}
"""Where each name is, and the optional package that it needs."""


def why_unavailable() -> str | None:
    """Why the Keras layer and the GANs cannot be trained here; None if TensorFlow is installed."""
    if find_spec("tensorflow") and find_spec("keras"):
        return None
    return (
        "The Keras layer and the GANs train on TensorFlow, which is not installed. Run `pip install "
        "tensorflow`. Where it has no wheel, train a qhw.QuantumFunction in PyTorch, JAX or SciPy."
    )


def why_no_tfq() -> str | None:
    """Why TensorFlow Quantum's own engines cannot run here; None if it is installed."""
    if find_spec("tensorflow_quantum") and not why_unavailable():
        return None
    return (
        "TensorFlow Quantum 0.7.6 is not installed. It exists only for Linux on x86-64 with Python "
        "3.11 or 3.12, where installing qhw brings it along. Only the engines named tfq-... need "
        "it, so name another or leave the choice to qhw."
    )


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'qhw.training' has no attribute {name!r}")
    module, extra = _MODULES[name]
    if extra and not find_spec(extra):
        raise PlatformError(
            f"{name} needs {extra}, which is not installed. Run `pip install {extra}`."
        )
    return getattr(import_module(f"qhw.training.{module}"), name)
