"""Thin adapters from `QuantumFunction` to Keras. A framework loads when it is first asked for."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from qhw.training.layer import QuantumLayer

__all__ = ["QuantumLayer", "why_no_tfq", "why_unavailable"]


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
    if name == "QuantumLayer":
        from qhw.training.layer import QuantumLayer

        return QuantumLayer
    raise AttributeError(f"module 'qhw.training' has no attribute {name!r}")
