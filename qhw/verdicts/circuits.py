"""A circuit as a subject: by its observables, by a score, or by its classical fidelity."""

import inspect
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from qhw.circuit.angles import bind
from qhw.circuit.parameters import ParamsLike, by_name
from qhw.compiler import Compiled, compile
from qhw.core.errors import InputError
from qhw.device import Device
from qhw.noise import CALIBRATED, Noise, TargetLike, accepted, runnable
from qhw.simulate import Request, observables_of, terms_of
from qhw.verdicts.measured import Measured, most_hurt
from qhw.verdicts.repeats import WIDEST_EXACT, Runs
from qhw.verdicts.subject import Goal, Samples, Setup

Score = Callable[[np.ndarray], Any]


class CircuitSubject(Measured):
    """The arguments are those of `qhw.assess`.

    Args:
        placed: Compiles for a device in place of `qhw.compile`.
    """

    def __init__(
        self,
        circuit: TargetLike,
        observables: Any = None,
        params: ParamsLike | None = None,
        score: Score | None = None,
        placed: Callable[[Device], Compiled] | None = None,
    ) -> None:
        self.circuit, observables, params = accepted(circuit, observables, params)
        form = runnable(self.circuit)
        self.params, self._score, self._placed = by_name(form.symbols, params), score, placed
        for name in self.params.keys() - {*form.symbols}:
            raise InputError(f"params has {name}, which is no symbol of the circuit. Remove it.")
        self._batched = bind(form.symbols, self.params)[1]
        self.observables: Any = None
        self._single = False
        if observables is not None:
            terms, self._single = terms_of(observables, form.qubits)
            listed = observables_of(terms, form.qubits)
            self.observables = listed[0] if self._single else listed
        self.can_move = not isinstance(circuit, Compiled)
        self._is_mean = score is None and observables is not None
        if score is not None:
            self.goals = {"score": Goal(None)}
        elif observables is None:
            self.goals = {"classical fidelity": Goal()}
        else:
            title = "expectation" if self._single and not self._batched else "mean expectation"
            self.goals = {title: Goal(None, both_sides=True)}

    def compile(self, device: Device, **options: Any) -> Compiled:
        if isinstance(self.circuit, Compiled):
            same = self.circuit.device == device
            return self.circuit if same else self.circuit.with_device(device)
        if self._placed and not options:
            return self._placed(device)
        return compile(self.circuit, device, **observing(options, self.observables))

    def placements(self) -> set[str]:
        return placements_for(self.observables) if self.can_move else set()

    def request(self, setup: Setup) -> Request:
        return Request(setup.compiled, self.observables, self.params, setup.shots, setup.mitigation)

    def score(self, results: np.ndarray) -> np.ndarray:
        if self._is_mean:
            return np.asarray(results.mean())
        if self._score is None:
            shares = np.maximum(results, 0)  # a mitigation can leave some below 0
            shares /= np.maximum(shares.sum(axis=1, keepdims=True), np.finfo(float).tiny)
            return np.asarray((np.sqrt(shares * self._exact).sum(axis=1) ** 2).mean())
        results = results[:, 0] if self._single else results
        return checked_score(self._score(results.copy() if self._batched else results[0].copy()))

    def simulated(self, setup: Setup) -> Request:
        """Engines for wide circuits do not say how observables scatter together, so they get one."""
        request = self.request(setup)
        is_wide = len(setup.compiled.touched) > WIDEST_EXACT
        # A fit that is not linear treats each observable by itself.
        if self._is_mean and not self._single and is_wide and request.plan().fit is None:
            mean: Any = sum(self.observables) / len(self.observables)
            return request._replace(observables=[mean])
        return request

    def samples(self, runs: Runs, seed: int) -> Samples:
        samples = super().samples(runs, seed)
        if not self._is_mean:
            return samples
        # Shots do not move a mean, so its value without them is the better estimate.
        return {name: s._replace(value=float(runs.centre.mean())) for name, s in samples.items()}

    def slopes(self, setup: Setup, metric: str, seed: int) -> tuple[Request, np.ndarray] | None:
        if not self._is_mean:
            return super().slopes(setup, metric, seed)
        noisy, ideal = (self.runs(setup, noise, seed).centre for noise in (CALIBRATED, Noise(0)))
        return most_hurt(self.simulated(setup), np.ones(noisy.shape), noisy - ideal)

    def options_of(self, compiled: Compiled) -> dict[str, Any]:
        if self._placed is None:
            return {}
        if compiled.given is not None:
            return {"as_is": True}
        is_pinned = compiled.start == tuple(getattr(qubit, "x", None) for qubit in compiled.qubits)
        return {"layout": list(compiled.start)} if is_pinned else {}

    def code(self, device: str, options: str, shots: int, mitigation: str) -> str:
        target = f"qhw.compile(circuit, {device}{options})"
        if isinstance(self.circuit, Compiled):
            target = f"circuit.with_device({device})"
        call = "probabilities({}" if self.observables is None else "expectations({}, observables"
        params = ", params" if self.params else ""
        return f"qhw.{call.format(target)}{params}, shots={shots}, mitigation={mitigation})"

    @cached_property
    def _exact(self) -> np.ndarray:
        noise = Noise(0) if isinstance(self.circuit, Compiled) else None
        return np.atleast_2d(Request(self.circuit, None, self.params).simulate(noise).value)


def placements_for(observables: Any) -> set[str]:
    unused = {"observables"} if observables is None else set()
    return set(inspect.signature(compile).parameters) - unused


def observing(options: dict[str, Any], observables: Any) -> dict[str, Any]:
    """With these in place of `observables=True`."""
    return options | {"observables": observables} if "observables" in options else options


def checked_score(found: Any) -> np.ndarray:
    score = np.asarray(found)
    if score.dtype.kind not in "biuf" or not score.size or score.squeeze().ndim > 1:
        raise InputError(f"score must give a number, or one for each row, not {found!r:.60}.")
    return score.squeeze().astype(float)
