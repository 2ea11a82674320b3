"""From a calibration to channels, attached once to the one form that every engine runs."""

from qhw.noise.attach import readout_of
from qhw.noise.channels import (
    PREPARE,
    fade_transfer,
    kraus_operators,
    transfer_matrix,
    turn_transfer,
)
from qhw.noise.cones import affecting
from qhw.noise.draws import Draws
from qhw.noise.export import noisy_circuit, relaxation_gates
from qhw.noise.instructions import (
    Depolarize,
    Drawn,
    Fade,
    Fading,
    Instruction,
    Readout,
    Relax,
    Step,
    Turn,
)
from qhw.noise.program import Program
from qhw.noise.settings import CALIBRATED, Noise, noise_or_default
from qhw.noise.sources import FROM_CALIBRATION, SOURCES, Source
from qhw.noise.targets import (
    Runnable,
    Target,
    TargetLike,
    accepted,
    measured_qubits,
    program_of,
    runnable,
)
from qhw.noise.timeline import Event, Timeline

__all__ = [
    "CALIBRATED",
    "FROM_CALIBRATION",
    "PREPARE",
    "SOURCES",
    "Depolarize",
    "Drawn",
    "Draws",
    "Event",
    "Fade",
    "Fading",
    "Instruction",
    "Noise",
    "Program",
    "Readout",
    "Relax",
    "Runnable",
    "Source",
    "Step",
    "Target",
    "TargetLike",
    "Timeline",
    "Turn",
    "accepted",
    "affecting",
    "fade_transfer",
    "kraus_operators",
    "measured_qubits",
    "noise_or_default",
    "noisy_circuit",
    "program_of",
    "readout_of",
    "relaxation_gates",
    "runnable",
    "transfer_matrix",
    "turn_transfer",
]
