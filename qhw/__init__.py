"""Will this quantum model survive on that chip?

Names load on first use, so `import qhw` costs nothing and only training loads TensorFlow.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from qhw import (
        fusion,
        gan,
        hardware,
        noise,
        qsvm,
        roundtrip,
        simulate,
        study,
        training,
        verdicts,
    )
    from qhw.compiler import Compiled, barrier, check, compile, rank_devices, read_circuit
    from qhw.core.errors import DoesNotFitError, InputError, LimitError, PlatformError, QhwError
    from qhw.core.estimate import Estimate
    from qhw.device import (
        Device,
        Price,
        device_names,
        drifted_device,
        load_device,
        save_device,
        what_if_device,
    )
    from qhw.formats import as_circuit, with_shapes
    from qhw.hardware import (
        bill,
        compare_counts,
        compare_runs,
        fit_device,
        probe_circuits,
        trainability,
    )
    from qhw.noise import Noise, noisy_circuit
    from qhw.simulate import QuantumFunction, error_budget, expectations, probabilities, sample
    from qhw.verdicts import advise, assess

_EXPORTS = {
    "core.errors": ("DoesNotFitError", "InputError", "LimitError", "PlatformError", "QhwError"),
    "core.estimate": ("Estimate",),
    "device": (
        "Device",
        "Price",
        "device_names",
        "drifted_device",
        "load_device",
        "save_device",
        "what_if_device",
    ),
    "compiler": ("Compiled", "barrier", "check", "compile", "rank_devices", "read_circuit"),
    "formats": ("as_circuit", "with_shapes"),
    "hardware": (
        "bill",
        "compare_counts",
        "compare_runs",
        "fit_device",
        "probe_circuits",
        "trainability",
    ),
    "noise": ("Noise", "noisy_circuit"),
    "simulate": ("QuantumFunction", "error_budget", "expectations", "probabilities", "sample"),
    "verdicts": ("advise", "assess"),
}
_PACKAGES = (
    "fusion",
    "gan",
    "hardware",
    "noise",
    "qsvm",
    "roundtrip",
    "simulate",
    "study",
    "training",
    "verdicts",
)
_HOME = {name: module for module, names in _EXPORTS.items() for name in names}

__all__ = list(_HOME)


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return import_module(f"qhw.{name}")
    if name in _HOME:
        return getattr(import_module(f"qhw.{_HOME[name]}"), name)
    if name == "__version__":
        return import_module("importlib.metadata").version("qhw")
    raise AttributeError(f"module 'qhw' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*_HOME, *_PACKAGES])
