"""A simulated number together with how far it can be trusted."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from qhw.core import display
from qhw.core.errors import InputError


@dataclass(frozen=True, eq=False)
class Estimate:
    """The result of a simulation.

    Attributes:
        value: The numbers asked for.
        stderr: Their standard errors, in the same shape; zero where nothing was sampled.
        engine: The name of the engine that ran.
        raw: For a mitigated result, the unmitigated one at the same total number of shots.
        unphysical: Whether mitigation gave a value that no state could, such as a negative
            probability. Values are never clipped.
        qubits: For probabilities, the logical qubit behind each bit, the leftmost first.
        truncation: How far each value may be off for the terms that Pauli propagation dropped; 0 if
            it is exact. It is an estimate that holds in 19 cases of 20, not a bound.
        converged: False if the work ran out with `truncation` still above the tolerance.
    """

    value: np.ndarray
    stderr: np.ndarray
    engine: str
    raw: "Estimate | None" = None
    unphysical: bool = False
    qubits: tuple[Any, ...] = ()
    truncation: Any = 0.0
    converged: bool = True

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.value, dtype=dtype, copy=copy)

    def __float__(self) -> float:
        if self.value.size != 1:
            raise InputError(
                f"This estimate holds {self.value.size} values, and float() takes one. Index .value."
            )
        return float(self.value.item())

    def _repr_html_(self) -> str:
        """Of more probabilities than can be listed, the largest."""
        flat, is_bits = self.value.ravel(), bool(self.qubits)
        by_size = is_bits and self.value.ndim == 1 and flat.size > display.MOST_ROWS
        shown = np.arange(min(flat.size, display.MOST_ROWS))
        if by_size:
            shown = np.argpartition(flat, -display.MOST_ROWS)[-display.MOST_ROWS :]
            shown = shown[np.argsort(-flat[shown], kind="stable")]
        places = np.unravel_index(shown, self.value.shape or (1,))
        names = ["row"] * (len(places) - 1) + [" ".join(map(str, self.qubits)) or "output"]
        labels = [axis.tolist() for axis in places]
        if is_bits:
            labels[-1] = [f"{outcome:0{len(self.qubits)}b}" for outcome in labels[-1]]
        figures = {"value": self.value, "stderr": self.stderr, "truncation": self.truncation}
        figures |= {"unmitigated": self.raw.value} if self.raw else {}
        columns = {
            name: [f"{x:z.4g}" for x in np.broadcast_to(numbers, self.value.shape).flat[shown]]
            for name, numbers in figures.items()
            if name == "value" or np.any(numbers)
        }
        rows = zip(*labels, *columns.values(), strict=True)
        notes = [f"By {self.engine}."] + ["The largest come first."] * by_size
        notes += ["Mitigation gave a value that no state could."] * bool(self.unphysical)
        notes += ["It has not reached the tolerance."] * (not self.converged)
        listed = display.table([*names, *columns], rows, len(names), flat.size)
        return display.view(listed, display.paragraph(" ".join(notes)))


class Shots(np.ndarray):
    """An array of bits whose `qubits` are the logical qubits along its last axis.

    What is computed or cut from it is a plain array, since its last axis may be another.
    """

    qubits: tuple[Any, ...] = ()

    @staticmethod
    def of(bits: np.ndarray, qubits: tuple[Any, ...]) -> "Shots":
        shots = bits.view(Shots)
        shots.qubits = qubits
        return shots

    def __getitem__(self, at: Any) -> Any:
        return np.asarray(self)[at]

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else np.asarray(array)
