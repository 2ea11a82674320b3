"""The kinds of error, one to a file."""

from qhw.noise.sources.angles import CalibratedAngles, OverRotation
from qhw.noise.sources.crosstalk import Crosstalk, StaticZZ
from qhw.noise.sources.detuning import Detuning
from qhw.noise.sources.gates import AngleDependentError, GateError
from qhw.noise.sources.idle import Idle
from qhw.noise.sources.layers import LayerError
from qhw.noise.sources.readout import ReadoutError
from qhw.noise.sources.source import Error, Source

__all__ = ["FROM_CALIBRATION", "SOURCES", "Crosstalk", "Error", "OverRotation", "Source"]

FROM_CALIBRATION: tuple[Source, ...] = (
    OverRotation(None),
    CalibratedAngles(),
    GateError("one_qubit", 1),
    GateError("two_qubit", 2),
    AngleDependentError(),
    LayerError(),
    Idle(),
    ReadoutError(),
    StaticZZ(),
    Detuning(),
)
"""Those that every device has, in the order in which they follow a gate."""

SOURCES = tuple(
    dict.fromkeys(source.name for source in sorted(FROM_CALIBRATION, key=lambda s: s.coherent))
)
"""Their names, with the coherent ones last."""
