"""How far a device's figures can be trusted."""

from typing import Annotated

from pydantic import Field
from pydantic.dataclasses import dataclass

from qhw.core.errors import InputError
from qhw.core.records import STRICT_KEYS


@dataclass(frozen=True, kw_only=True, config=STRICT_KEYS)
class NoiseRange:
    """The noise scales between which real runs are expected to fall.

    Attributes:
        source: The evidence, as a sentence.
    """

    low: Annotated[float, Field(ge=0)]
    high: Annotated[float, Field(ge=0)]
    source: str

    def __post_init__(self) -> None:
        if not self.low <= 1 <= self.high:
            raise InputError("a noise range must hold the scale 1, between its low and its high")


@dataclass(frozen=True, kw_only=True, config=STRICT_KEYS)
class Uncertainty:
    """The standard error of a fitted figure, which is named as in `Qubit` or `Coupler`."""

    figure: str
    qubits: tuple[int, ...]
    stderr: Annotated[float, Field(ge=0)]
