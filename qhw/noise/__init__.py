"""From a calibration to channels, attached once to the one form that every engine runs."""

from qhw.noise.export import noisy_circuit
from qhw.noise.program import Program
from qhw.noise.settings import SOURCES, Noise
from qhw.noise.targets import Target, program_of

__all__ = ["SOURCES", "Noise", "Program", "Target", "noisy_circuit", "program_of"]
