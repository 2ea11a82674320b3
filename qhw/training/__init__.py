"""A Keras 3 layer around a circuit. TensorFlow loads when the layer is first asked for."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from qhw.training.layer import QuantumLayer

__all__ = ["QuantumLayer", "why_unavailable"]


def why_unavailable() -> str | None:
    """Why nothing can be trained here; None if TensorFlow Quantum is installed."""
    if find_spec("tensorflow_quantum") and find_spec("tensorflow"):
        return None
    return (
        "Training needs TensorFlow Quantum 0.7.6, which is not installed. It exists only for "
        "Linux on x86-64 with Python 3.11 or 3.12, where installing qhw brings it along."
    )


def __getattr__(name: str) -> Any:
    if name == "QuantumLayer":
        from qhw.training.layer import QuantumLayer

        return QuantumLayer
    raise AttributeError(f"module 'qhw.training' has no attribute {name!r}")
