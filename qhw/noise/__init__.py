"""From a calibration to channels, attached once to the one form that every engine runs."""

from qhw.noise.export import noisy_circuit
from qhw.noise.program import Depolarize, Program, Relax
from qhw.noise.settings import Noise
from qhw.noise.sources import SOURCES, Source
from qhw.noise.targets import Target, program_of
from qhw.noise.timeline import Event, Timeline

__all__ = [
    "SOURCES",
    "Depolarize",
    "Event",
    "Noise",
    "Program",
    "Relax",
    "Source",
    "Target",
    "Timeline",
    "noisy_circuit",
    "program_of",
]
