"""Probabilistic error cancellation (van den Berg et al., Nature Physics 19, 1116, 2023).

Pauli noise is a Poisson process of Pauli errors, with Λ of them expected in a circuit. Its inverse
is e^Λ Σ (−Λ)^m / m! times the mean of the circuits with m such Paulis put in on purpose.
"""

import math
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from numbers import Real
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, softmax

from qhw.circuit.native import NativeOp
from qhw.compiler import Compiled, Flip, with_flips
from qhw.core.errors import InputError, LimitError
from qhw.noise import Noise, Relax
from qhw.simulate.mitigation.assumed import assumed_errors, require_instances
from qhw.simulate.plan import Plan, Run

_FEWEST_OF_A_SIGN = 4
_MOST_PAULIS = 200  # in one instance; far more than any finite overhead makes likely
_LARGEST_EXPONENT = 700  # that a float holds


class _Error(NamedTuple):
    """One of `words`, all equally likely, after the operation at that position."""

    position: int
    qubits: tuple[int, ...]
    words: tuple[str, ...]
    rate: float


@dataclass(frozen=True)
class ErrorCancellation:
    """Inverts the Pauli noise that the assumed calibration gives gates and waits.

    It leaves readout errors, coherent errors and relaxation's pull towards |0⟩.

    Attributes:
        instances: How many circuits with Paulis put in run beside each plain one.
        most_overhead: Past this `overhead`, it refuses before it builds any of them.
    """

    instances: int = 64
    seed: int = 0
    most_overhead: float = 1000.0

    def __post_init__(self) -> None:
        require_instances(self, fewest=2 * _FEWEST_OF_A_SIGN)
        most = self.most_overhead
        if not isinstance(most, Real) or not 1 <= float(most) < math.inf:
            raise InputError(f"most_overhead must be a finite number from 1 up, not {most!r:.60}.")
        object.__setattr__(self, "most_overhead", float(most))

    def overhead(self, plan: Plan) -> float:
        """γ² = e^4Λ: about how many times the shots it takes to keep the plan's standard error."""
        return _overhead([_errors(run.compiled, plan.noise) for run in plan.runs])

    def __call__(self, plan: Plan) -> Plan:
        errors = {run: _errors(run.compiled, plan.noise) for run in plan.runs}
        if (overhead := _overhead(list(errors.values()))) > self.most_overhead:
            raise LimitError(
                f"Cancelling this circuit's errors takes {overhead:.3g} times the shots, and "
                f"most_overhead is {self.most_overhead:g}. Use a shorter circuit, a better device, "
                'or "zne" or "rescale".'
            )
        rng = np.random.default_rng(self.seed)
        return plan.replacing(lambda run: self._inverted(run, errors[run], rng))

    def _inverted(self, run: Run, errors: list[_Error], rng: np.random.Generator) -> Iterator[Run]:
        """The terms with no Pauli, an odd number and an even number each get their exact weight."""
        rates = np.array([error.rate for error in errors])
        expected = float(rates.sum())
        plain = run.weight * math.exp(expected)
        yield replace(run, weight=plain)
        if not expected:
            return
        odd, even = math.sinh(expected), 2 * math.sinh(expected / 2) ** 2
        evens = max(_FEWEST_OF_A_SIGN, round(self.instances * even / (odd + even)))
        for first, weight, copies in ((1, -odd, self.instances - evens), (2, even, evens)):
            sizes = np.arange(first, _MOST_PAULIS, 2)
            chances = softmax(sizes * math.log(expected) - gammaln(sizes + 1))
            share = replace(run, weight=plain * weight / copies, ensemble=f"pec from {first}")
            for size in rng.choice(sizes, copies, p=chances):
                drawn = [errors[at] for at in rng.choice(len(errors), size, p=rates / expected)]
                yield replace(share, circuit=_with_errors(run.compiled, drawn, rng))


def _overhead(errors_of_runs: list[list[_Error]]) -> float:
    most = max((sum(error.rate for error in errors) for errors in errors_of_runs), default=0.0)
    return math.exp(min(4 * most, _LARGEST_EXPONENT))


def _errors(circuit: Compiled, noise: Noise) -> list[_Error]:
    """Those that can reach a measured qubit."""
    reaching, found = set(circuit.measured), []
    for at, errors in reversed(list(enumerate(assumed_errors(circuit, noise)))):
        for error in errors:
            on = error.qubits
            if reaching.isdisjoint(on):
                continue
            if isinstance(error, Relax):
                found.append(_Error(at, on, ("X", "Y"), error.population / 2))
                found.append(_Error(at, on, ("Z",), error.coherence / 2 - error.population / 4))
                continue
            words = tuple(map("".join, product("IXYZ", repeat=len(on))))[1:]
            share = len(words) / (len(words) + 1)
            decay = max(1 - error.pauli_error / share, sys.float_info.min)
            found.append(_Error(at, on, words, -share * math.log(decay)))
        op = circuit.ops[at]
        if isinstance(op, NativeOp) and not reaching.isdisjoint(op.qubits):
            reaching.update(op.qubits)
    return [error for error in found if error.rate > 0]


def _with_errors(circuit: Compiled, errors: list[_Error], rng: np.random.Generator) -> Compiled:
    after: dict[int, list[Flip]] = defaultdict(list)
    for error in errors:
        word = error.words[rng.integers(len(error.words))]
        after[error.position] += map(Flip.of, error.qubits, word)
    return with_flips(
        circuit, (new for at, op in enumerate(circuit.ops) for new in (op, *after.get(at, ())))
    )
