"""`qhw.QuantumFunction`."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import sympy

from qhw.circuit.parameters import elements_of, is_group
from qhw.compiler import Compiled, compile
from qhw.core import limits
from qhw.core.errors import InputError, LimitError, require_count, unknown
from qhw.core.estimate import Estimate
from qhw.core.recent import Recent
from qhw.core.seeds import Seed, random_generator
from qhw.device import DeviceLike
from qhw.engines import Batch, EngineLike, Slopes, candidates, choose_parts
from qhw.noise import Noise, TargetLike, accepted, noise_or_default, runnable
from qhw.simulate.api import checked_tolerance, indexed
from qhw.simulate.mitigation import MitigationLike, mitigations_of
from qhw.simulate.observables import Observable, terms_of
from qhw.simulate.plan import Plan
from qhw.simulate.shifts import Shifts
from qhw.simulate.simulation import Work, simulation_of

_USUAL_ROWS = 32
_MOST_KEPT_VALUES = 2**16


class QuantumFunction:
    """A circuit as a function of its weights and inputs, with gradients, in NumPy alone.

    Args:
        circuit: Anything that `qhw.as_circuit` takes, with channels or without, or a `Compiled`.
        observables: Pauli observables on the logical qubits, or "probabilities" for all 2^n. By
            default those whose expectations a QNode returns, or else the probabilities.
        inputs: The symbols, Qiskit's parameters or the names that the columns of `x` stand for. A
            `ParameterVector`, or the name of one or of a QNode's argument, stands for all of it.
        device: Compile the circuit for this device, placed for the observables, and run it under
            that noise.
        noise, mitigation: As in `qhw.probabilities`.
        shots: Add the noise of this many shots to the values. Gradients stay exact.
        gradient_shots: Take gradients as a chip would instead: by parameter shifts, with this many
            shots for each shifted circuit.
        engine: As in `qhw.probabilities`. By default, the fastest exact one for each batch, or
            Pauli propagation where those are slow or unable.
        tolerance: As in `qhw.expectations`. A gradient by Pauli propagation is good to 50 times
            this share of its length (by default 5%), or to the tolerance if that is more.
        seed: Of the shots.

    Attributes:
        target: What is simulated: the circuit, or its `Compiled`.
        circuit: The circuit in Cirq's terms; None if a `Compiled` was given.
        weight_names: The symbols that are not inputs, in natural order (w2 before w10), or in that
            of a Qiskit circuit's `parameters` or a QNode's arguments.
        outputs: How many numbers a row gives.
        engine: The engine for a batch of usual size.
        rng: The generator that draws the shots.
    """

    def __init__(
        self,
        circuit: TargetLike,
        observables: Observable | Iterable[Observable] | str | None = None,
        inputs: Sequence[sympy.Symbol | str] = (),
        device: DeviceLike | None = None,
        *,
        noise: Noise | None = None,
        shots: int | None = None,
        gradient_shots: int | None = None,
        mitigation: MitigationLike = None,
        engine: EngineLike = None,
        tolerance: float | None = None,
        seed: Seed = None,
    ) -> None:
        if isinstance(observables, str) and observables != "probabilities":
            raise unknown("observables", observables, ["probabilities"])
        self.target, observables, _ = accepted(circuit, observables)
        paulis = None if isinstance(observables, str) else observables
        self.circuit = None if isinstance(self.target, Compiled) else self.target.freeze()
        if device is not None and isinstance(self.target, Compiled):
            self.target = self.target.with_device(device)
        elif device is not None:
            self.target = compile(self.target, device, observables=paulis)
        form = runnable(self.target)
        self.terms = None if paulis is None else terms_of(paulis, form.qubits)[0]
        self.input_names = _input_names(inputs, form.symbols)
        self.weight_names = tuple(name for name in form.symbols if name not in self.input_names)
        self.noise, self.mitigations = noise_or_default(noise), mitigations_of(mitigation, form)
        self.shots = None if shots is None else require_count("shots", shots, limits.SHOTS)
        self.rng, self.tolerance = (
            random_generator(seed),
            checked_tolerance(tolerance, self.terms, engine),
        )

        self._simulation = simulation_of(form, self.terms, self.noise, self.mitigations)
        self._engines = self._simulation.steady_engines() if engine is None else candidates(engine)
        place = {name: at for at, name in enumerate(form.symbols)}
        self._inputs = np.array([place[name] for name in self.input_names], int)
        self._weights = np.array([place[name] for name in self.weight_names], int)
        self._rows: np.ndarray | None = None
        self._last: tuple[int | None, np.ndarray, Work] | None = None
        self.outputs = self._simulation.plan.outputs
        self._simulation.plan.shares(self.shots)
        self._shifts = Recent(2)
        self.gradient_shots: int | None = None
        if gradient_shots is not None:
            self.gradient_shots = require_count("gradient_shots", gradient_shots, limits.SHOTS)
            self.plan.shares(self.gradient_shots)
        self.engine = self._usual_engines(exact=engine is None)

    def __call__(self, weights: Any, x: Any = None) -> np.ndarray:
        """[outputs] or, for x as [rows, inputs], [rows, outputs]."""
        return self.estimate(weights, x).value

    def estimate(self, weights: Any, x: Any = None) -> Estimate:
        """The same values, with their standard errors and truncation."""
        values, batched = self._values(weights, x)
        if not len(values):
            return Estimate(np.zeros((0, self.outputs)), np.zeros((0, self.outputs)), "none")
        found = self._simulation.estimate(self._work(values, self.shots), len(values))
        return found if batched else indexed(found, 0)

    def vjp(
        self, weights: Any, x: Any, upstream: Any, *, of_x: bool = True
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """The gradients of Σ upstream · f(weights, x), for the weights and for x.

        `upstream` has the shape of the values. Without x or `of_x`, the second gradient is None,
        and with `gradient_shots` no input is shifted.
        """
        of_x = of_x and x is not None
        by_weight, by_input = self._gradients(weights, x, upstream, of_x)
        return by_weight.value, by_input.value if of_x else None

    def vjp_estimate(self, weights: Any, x: Any, upstream: Any) -> tuple[Estimate, Estimate | None]:
        """The same gradients. The `truncation` of each is one number: the length of its error."""
        if self.gradient_shots:
            raise InputError("With gradient_shots, the error is shot noise. Use gradient_variance.")
        by_weight, by_input = (
            Estimate(
                value,
                np.zeros(value.shape),
                self.engine,
                truncation=0.0 if doubts is None else float(max(map(np.linalg.norm, doubts))),
                converged=converged,
            )
            for value, doubts, converged in self._gradients(weights, x, upstream, x is not None)
        )
        return by_weight, None if x is None else by_input

    def _gradients(self, weights: Any, x: Any, upstream: Any, of_x: bool) -> tuple[Slopes, Slopes]:
        values, batched = self._values(weights, x)
        shape = (len(values), self.outputs) if batched else (self.outputs,)
        back = _real("upstream", upstream)
        if back.shape != shape and (back.ndim or shape != (1,)):
            raise InputError(f"upstream must have the values' shape, {shape}, not {back.shape}.")
        slopes = Slopes(np.zeros(values.shape))
        if len(values) and self.gradient_shots:
            back, shifts = back.reshape(len(values), -1), self.shifts(inputs=of_x)
            slopes = Slopes(shifts.vjp(values, back, self._engines, self.gradient_shots, self.rng))
        elif len(values):
            back = back.reshape(len(values), self.outputs)
            slopes = self._simulation.slopes(self._work(values, None), values, back)
        by_input = slopes.mapped(lambda each: each[slice(None) if batched else 0, self._inputs])
        return slopes.mapped(lambda each: each.sum(axis=0)[self._weights]), by_input

    def value_and_grad(self, weights: Any) -> tuple[float, np.ndarray]:
        """For one observable and no inputs, as `scipy.optimize.minimize(..., jac=True)` takes it."""
        if self.outputs != 1 or self.input_names:
            raise InputError(
                f"value_and_grad needs one observable and no inputs, not {self.outputs} and "
                f"{len(self.input_names)}. Add the observables up, or use vjp."
            )
        return float(self(weights)[0]), self.vjp(weights, None, np.ones(1))[0]

    @property
    def plan(self) -> Plan:
        """The circuits that run for each row, and how their results combine."""
        return self._simulation.plan

    def shifts(self, *, inputs: bool = False) -> Shifts:
        """The shifted circuits that give the weights' gradient and, if asked, the inputs'."""
        wanted = self.weight_names + self.input_names * inputs
        form = runnable(self.target)
        return self._shifts(
            wanted, lambda: Shifts(form, wanted, self.terms, self.noise, self.mitigations)
        )

    def gradient_variance(self, weights: Any, x: Any = None, *, shots: int) -> np.ndarray:
        """Of each weight's gradient by parameter shifts, for one observable, summed over the rows."""
        if self.outputs != 1:
            raise InputError("gradient_variance needs one observable. Add the observables up.")
        values, shots = self._values(weights, x)[0], require_count("shots", shots, limits.SHOTS)
        variance = self.shifts().variance(values, self._engines, shots, self.rng)
        return variance[:, self._weights].sum(axis=0)

    def on_rows(self, x: Any) -> "QuantumFunction":
        """The function of the weights alone for this x, which it takes in place of `x=None`.

        The part of the circuit before its first weight then runs only once.
        """
        bound = copy.copy(self)
        bound._rows = np.atleast_2d(self._checked_inputs(x)).copy()
        bound._simulation = self._simulation.afresh()
        return bound

    @property
    def is_on_rows(self) -> bool:
        """Whether it came from `on_rows`."""
        return self._rows is not None

    def of_inputs_alone(self) -> "QuantumFunction":
        """The function with no weights, whose x holds each row's own weights and then its inputs."""
        free = copy.copy(self)
        free.weight_names, free.input_names = (), self.weight_names + self.input_names
        free._weights, free._inputs = self._weights[:0], np.hstack([self._weights, self._inputs])
        free._rows = None
        return free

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
        row = np.empty((1, len(self._weights) + len(self._inputs)))
        row[0, self._weights] = given
        values = row.repeat(len(inputs) if inputs.ndim == 2 else 1, axis=0)
        values[:, self._inputs] = inputs
        return values, inputs.ndim == 2

    def _checked_inputs(self, x: Any) -> np.ndarray:
        inputs, count = _real("x", () if x is None else x), len(self._inputs)
        if inputs.ndim not in (1, 2) or inputs.shape[-1] != count:
            meant = ", ".join(self.input_names) or "no symbol, since inputs= is empty"
            found = "None" if x is None else f"of shape {inputs.shape}"
            raise InputError(f"x must be [rows, {count}] for {meant}, not {found}.")
        return inputs

    def _work(self, values: np.ndarray, shots: int | None) -> Work:
        """Kept, since a gradient mostly follows the values at the same point."""
        last = self._last
        if last and last[0] == shots and np.array_equal(last[1], values):
            return last[2]
        trained = None if self._rows is None else self.weight_names
        work = self._simulation.work(
            values,
            self._engines,
            shots,
            lambda: self.rng,
            tolerance=self.tolerance,
            inputs=self.input_names,
            trained=trained,
        )
        self._last = (shots, values, work) if values.size <= _MOST_KEPT_VALUES else None
        return work

    def __getstate__(self) -> dict[str, Any]:
        """A copy works out its own."""
        return self.__dict__ | {"_last": None}

    def _usual_engines(self, *, exact: bool) -> str:
        """Refuses now what no call could run."""
        names, parts = dict[str, None](), []
        for split in self._simulation.splits:
            rows = _USUAL_ROWS if self.input_names else 1
            table = split.whole.program.angles
            angles, varying = (
                np.zeros((rows, len(table.angles))),
                table.columns_with(self.input_names),
            )
            batch = Batch(angles, gradient=True, varying=varying, tolerance=self.tolerance)
            parts += choose_parts(split, batch, self._engines)
        for engine, job, batch in parts:
            if exact and not (engine.is_exact(batch) or engine.truncates):
                raise LimitError(
                    f"The outputs depend on {len(job.program.wires)} noisy qubits, too many for "
                    f'exact gradients; 13 always fit. Give engine="{engine.name}" for random ones.'
                )
            names[engine.name] = None
        return "+".join(names)


def _input_names(inputs: Any, symbols: tuple[str, ...]) -> tuple[str, ...]:
    names = list(_each_name(inputs, symbols))
    for name in names:
        if name not in symbols:
            raise unknown("input symbol", name, symbols)
        if names.count(name) > 1:
            raise InputError(f"The input {name} is listed twice.")
    return tuple(names)


def _each_name(inputs: Any, symbols: tuple[str, ...]) -> Iterator[str]:
    if is_group(inputs) or isinstance(inputs, Iterator):
        for part in inputs:
            yield from _each_name(part, symbols)
    elif (name := str(inputs)) in symbols:
        yield name
    else:
        yield from elements_of(name, symbols) or [name]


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
