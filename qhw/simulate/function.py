"""`qhw.QuantumFunction`."""

import copy
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import sympy

from qhw.compiler import Compiled, compile
from qhw.core import limits
from qhw.core.errors import InputError, LimitError, require_count, unknown
from qhw.core.seeds import Seed, random_generator
from qhw.device import DeviceLike
from qhw.engines import Batch, EngineLike, candidates, choose
from qhw.noise import Noise, Target, noise_or_default, runnable
from qhw.simulate.mitigation import MitigationLike, mitigations_of
from qhw.simulate.observables import Observable, terms_of
from qhw.simulate.simulation import Work, simulation_of

_USUAL_ROWS = 32


class QuantumFunction:
    """A circuit as a function of its weights and inputs, with exact gradients, in NumPy alone.

    Args:
        circuit: A `cirq.Circuit`, with channels or without, or a `Compiled`.
        observables: Pauli observables on the logical qubits, or "probabilities" for all 2^n.
        inputs: The symbols, or their names, that the columns of `x` stand for.
        device: Compile the circuit for this device and run it under that noise.
        noise, mitigation: As in `qhw.probabilities`.
        shots: Add the noise of this many shots to the values. Gradients stay exact.
        engine: As in `qhw.probabilities`. By default, the fastest exact one for each batch.
        seed: Of the shots.

    Attributes:
        target: What is simulated: the circuit, or its `Compiled`.
        weight_names: The symbols that are not inputs, in natural order (w2 before w10).
        outputs: How many numbers a row gives.
        engine: The engine for a batch of usual size.
        rng: The generator that draws the shots.
    """

    def __init__(
        self,
        circuit: Target,
        observables: Observable | Iterable[Observable] | str,
        inputs: Sequence[sympy.Symbol | str] = (),
        device: DeviceLike | None = None,
        *,
        noise: Noise | None = None,
        shots: int | None = None,
        mitigation: MitigationLike = None,
        engine: EngineLike = None,
        seed: Seed = None,
    ) -> None:
        self.target: Target = circuit
        if device is not None and isinstance(circuit, Compiled):
            self.target = circuit.with_device(device)
        elif device is not None and not isinstance(circuit, Compiled):
            self.target = compile(circuit, device)
        form = runnable(self.target)
        if isinstance(observables, str) and observables != "probabilities":
            raise unknown("observables", observables, ["probabilities"])
        self.terms = None if isinstance(observables, str) else terms_of(observables, form.qubits)[0]
        self.input_names = _input_names(inputs, form.symbols)
        self.weight_names = tuple(name for name in form.symbols if name not in self.input_names)
        self.noise, self.mitigations = noise_or_default(noise), mitigations_of(mitigation, form)
        self.shots = None if shots is None else require_count("shots", shots, limits.SHOTS)
        self.rng = random_generator(seed)

        self._simulation = simulation_of(form, self.terms, self.noise, self.mitigations)
        self._engines = candidates(engine)
        place = {name: at for at, name in enumerate(form.symbols)}
        self._inputs = [place[name] for name in self.input_names]
        self._weights = [place[name] for name in self.weight_names]
        self._rows: np.ndarray | None = None
        self.outputs = self._simulation.plan.outputs
        self._simulation.plan.shares(self.shots)
        self.engine = self._usual_engines(exact=engine is None)

    def __call__(self, weights: Any, x: Any = None) -> np.ndarray:
        """[outputs] or, for x as [rows, inputs], [rows, outputs]."""
        values, batched = self._values(weights, x)
        if not len(values):
            return np.zeros((0, self.outputs))
        found = self._simulation.estimate(self._work(values, self.shots), len(values)).value
        return found if batched else found[0]

    def vjp(self, weights: Any, x: Any, upstream: Any) -> tuple[np.ndarray, np.ndarray | None]:
        """The gradients of Σ upstream · f(weights, x), for the weights and for x.

        `upstream` has the shape of the values. Without x, the second gradient is None.
        """
        values, batched = self._values(weights, x)
        shape = (len(values), self.outputs) if batched else (self.outputs,)
        back = _real("upstream", upstream)
        if back.shape != shape and (back.ndim or shape != (1,)):
            raise InputError(f"upstream must have the values' shape, {shape}, not {back.shape}.")
        slopes = np.zeros(values.shape)
        if len(values):
            back = back.reshape(len(values), self.outputs)
            slopes = self._simulation.vjp(self._work(values, None), values, back)
        by_input = slopes[:, self._inputs] if batched else slopes[0, self._inputs]
        return slopes[:, self._weights].sum(axis=0), None if x is None else by_input

    def value_and_grad(self, weights: Any) -> tuple[float, np.ndarray]:
        """For one observable and no inputs, as `scipy.optimize.minimize(..., jac=True)` takes it."""
        if self.outputs != 1 or self.input_names:
            raise InputError(
                f"value_and_grad needs one observable and no inputs, not {self.outputs} and "
                f"{len(self.input_names)}. Add the observables up, or use vjp."
            )
        return float(self(weights)[0]), self.vjp(weights, None, np.ones(1))[0]

    def on_rows(self, x: Any) -> "QuantumFunction":
        """The function of the weights alone for this x, which it takes in place of `x=None`.

        The part of the circuit before its first weight then runs only once.
        """
        bound = copy.copy(self)
        bound._rows = np.atleast_2d(self._checked_inputs(x)).copy()
        bound._simulation = self._simulation.afresh()
        return bound

    def _values(self, weights: Any, x: Any) -> tuple[np.ndarray, bool]:
        """[rows, symbols], and whether there is a batch."""
        given = _real("weights", weights)
        if given.shape != (len(self._weights),):
            raise InputError(
                f"weights must be {len(self._weights)} numbers, in the order of weight_names, not "
                f"of shape {given.shape}."
            )
        if self._rows is not None and x is not None:
            raise InputError("This function is bound to its rows. Leave x out.")
        inputs = self._checked_inputs(x) if self._rows is None else self._rows
        values = np.empty((len(np.atleast_2d(inputs)), len(self._weights) + len(self._inputs)))
        values[:, self._weights], values[:, self._inputs] = given, inputs
        return values, inputs.ndim == 2

    def _checked_inputs(self, x: Any) -> np.ndarray:
        inputs, count = _real("x", () if x is None else x), len(self._inputs)
        if inputs.ndim not in (1, 2) or inputs.shape[-1] != count:
            meant = ", ".join(self.input_names) or "no symbol, since inputs= is empty"
            found = "None" if x is None else f"of shape {inputs.shape}"
            raise InputError(f"x must be [rows, {count}] for {meant}, not {found}.")
        return inputs

    def _work(self, values: np.ndarray, shots: int | None) -> Work:
        trained = None if self._rows is None else self.weight_names
        return self._simulation.work(
            values, self._engines, shots, lambda: self.rng, inputs=self.input_names, trained=trained
        )

    def _usual_engines(self, *, exact: bool) -> str:
        """Refuses now what no call could run."""
        names = dict[str, None]()
        for job in (job for run in self._simulation.jobs(with_shots=False) for job in run):
            rows = _USUAL_ROWS if self.input_names else 1
            batch = Batch(np.zeros((rows, len(job.program.angles.angles))), gradient=True)
            engine = choose(job, batch, self._engines)
            if exact and not engine.is_exact(batch):
                raise LimitError(
                    f"The outputs depend on {len(job.program.wires)} noisy qubits, too many for "
                    f'exact gradients; 13 always fit. Give engine="{engine.name}" for random ones.'
                )
            names[engine.name] = None
        return "+".join(names)


def _input_names(inputs: Any, symbols: tuple[str, ...]) -> tuple[str, ...]:
    names = [str(inputs)] if isinstance(inputs, str | sympy.Symbol) else list(map(str, inputs))
    for name in names:
        if name not in symbols:
            raise unknown("input symbol", name, symbols)
        if names.count(name) > 1:
            raise InputError(f"The input {name} is listed twice.")
    return tuple(names)


def _real(name: str, value: Any) -> np.ndarray:
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise InputError(f"{name} must be an array of real numbers ({error}).") from error
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold real numbers, not {array.dtype}.")
    if not np.isfinite(array).all():
        raise InputError(f"{name} holds NaN or infinity.")
    return array.astype(float, copy=False)
