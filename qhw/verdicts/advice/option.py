"""One candidate remedy: what it changes, in words and in code."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from qhw.compiler import Compiled
from qhw.device import Device, device_names, load_device
from qhw.simulate import (
    Decoupling,
    ErrorCancellation,
    Extrapolation,
    Mitigation,
    ReadoutCorrection,
    Rescaling,
    Twirling,
    in_order,
    name_of,
)
from qhw.verdicts.subject import Setup, Subject
from qhw.verdicts.words import two_digits

ESTIMATORS = (Extrapolation, Rescaling, ErrorCancellation)
"""The kinds of mitigation that undo incoherent errors."""


@dataclass(frozen=True, eq=False)
class Option:
    """
    Attributes:
        placement: The options with which it was compiled. `observables` stands for the subject's.
        more_time: How many times the first setup's time it may take on the chip.
        overhead: How many times the shots error cancellation needs for the same scatter.
    """

    compiled: Compiled
    placement: Mapping[str, Any] = field(default_factory=dict)
    methods: tuple[Mitigation, ...] = ()
    more_time: int = 1
    overhead: float = 1.0

    def adding(self, *methods: Mitigation) -> "Option":
        """Each takes the place of any of its kind."""
        others = self.without(*map(type, methods)).methods
        return replace(self, methods=in_order([*others, *methods]))

    def without(self, *kinds: type) -> "Option":
        return replace(self, methods=tuple(m for m in self.methods if type(m) not in kinds))

    @property
    def size(self) -> int:
        """How many things it changes."""
        return len(self.placement) + len(self.methods)

    @property
    def mitigation(self) -> str | None:
        return name_of(self.methods) if self.methods else None

    def changes(self, first: Setup, shots: int) -> str:
        """A sentence that says what to do."""
        *most, last = list(self._steps(first, shots)) or ["change nothing"]
        text = f"{', '.join(most)}{',' * (len(most) > 1)} and {last}" if most else last
        return f"{text[0].upper()}{text[1:]}."

    def code(self, subject: Subject, shots: int) -> str:
        options = "".join(
            f", {name}={name if name == 'observables' else repr(value)}"
            for name, value in (self.placement or subject.options_of(self.compiled)).items()
        )
        mitigation = f'"{self.mitigation}"' if self.methods else "None"
        return subject.code(_device_code(self.compiled.device), options, shots, mitigation)

    def _steps(self, first: Setup, shots: int) -> Iterator[str]:
        if self.compiled.device != first.compiled.device:
            yield f"move to {self.compiled.device.name}"
        for name, value in self.placement.items():
            yield _PLACEMENTS[name].format(value)
        yield from (_in_words(method, self.overhead) for method in self.methods)
        if in_order(first.mitigation) and not self.methods:
            yield "leave out the mitigation"
        if shots > first.shots:
            yield f"take {shots:,} shots"


_PLACEMENTS = {
    "observables": "place the circuit for its observables",
    "approximate": "let the compiler drop gates that cost more than they do",
    "seed": "route it another way",
}


def _in_words(method: Mitigation, overhead: float) -> str:
    match method:
        case ReadoutCorrection():
            return "correct the readout"
        case Extrapolation(factors=factors, fit=fit):
            *most, last = factors
            listed = f"{', '.join(map(str, most))} and {last}"
            return f"extrapolate to zero noise ({fit} fit at {listed} times the noise)"
        case Rescaling():
            return "rescale by the signal that is predicted to survive"
        case ErrorCancellation(instances=instances):
            cost = f"a shot is then worth 1/{two_digits(overhead)} of one"
            return f"cancel errors probabilistically ({instances} instances; {cost})"
        case Twirling(instances=instances):
            return f"twirl the two-qubit gates ({instances} instances)"
        case Decoupling(sequence=sequence):
            return f"add dynamical decoupling ({sequence})"
    return f"apply {name_of([method])}"


def _device_code(device: Device) -> str:
    is_bundled = device.name in device_names() and load_device(device.name) == device
    return f'"{device.name}"' if is_bundled else "device"
