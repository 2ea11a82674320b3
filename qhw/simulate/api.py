"""`qhw.probabilities`, `qhw.expectations` and `qhw.sample`."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import cirq
import numpy as np

from qhw.circuit.angles import bind
from qhw.circuit.parameters import ParamsLike, by_name
from qhw.core import limits
from qhw.core.errors import InputError, UnusedWarning, require_count
from qhw.core.estimate import Estimate, Shots
from qhw.core.seeds import Seed, lazy_generator, random_generator
from qhw.engines import (
    USUAL_STDERR,
    USUAL_TOLERANCE,
    EngineLike,
    candidates,
    require_result_size,
    waiting_for,
)
from qhw.noise import (
    Noise,
    Runnable,
    TargetLike,
    accepted,
    measured_qubits,
    noise_or_default,
    runnable,
)
from qhw.simulate.mitigation import Mitigation, MitigationLike, mitigations_of
from qhw.simulate.observables import Observable, Terms, terms_of
from qhw.simulate.samplers import run_on_sampler
from qhw.simulate.simulation import simulation_of


def probabilities(
    target: TargetLike,
    params: ParamsLike | None = None,
    *,
    noise: Noise | None = None,
    shots: int | None = None,
    mitigation: MitigationLike = None,
    engine: EngineLike = None,
    seed: Seed = None,
    stderr: float | None = None,
) -> Estimate:
    """The probability of each bit string, big-endian.

    The bits are the measured qubits, with separate measurements in the natural order of their keys,
    or else all logical qubits in sorted order. The result's `qubits` lists them. On a device they
    include readout error.

    Args:
        target: Anything that `qhw.as_circuit` takes, simulated as written with any channels in it,
            or a `Compiled`, simulated with its device's noise.
        params: Symbol, Qiskit `Parameter` or name -> number; or a vector in the order of the
            symbols, which for Qiskit is that of `circuit.parameters`. 1-D arrays for the numbers,
            rows of vectors and a `cirq.Sweep` give the result a leading batch axis.
        noise: Scales or leaves out parts of a device's noise.
        shots: Estimate from this many shots, as a chip would. By default the result is exact.
        mitigation: "readout", "zne" or "readout+zne", or your own function from one `Plan` to
            another. The shots are shared among its circuits.
        engine: One of `qhw.simulate.ENGINES`, or "qsim" for the best of qsim's. By default, the
            exact one that is expected to be fastest, and trajectories where none is exact.
        seed: One seed gives one result.
        stderr: Without `shots`, trajectories run until no standard error is above this, by
            default 0.01.
    """
    target, _, params = accepted(target, "probabilities", params)
    circuit = runnable(target)
    found = _estimate(circuit, None, params, noise, shots, mitigation, engine, seed, stderr)
    return replace(found, qubits=measured_qubits(circuit))


def expectations(
    target: TargetLike,
    observables: Observable | Iterable[Observable] | None = None,
    params: ParamsLike | None = None,
    *,
    noise: Noise | None = None,
    shots: int | None = None,
    mitigation: MitigationLike = None,
    engine: EngineLike = None,
    seed: Seed = None,
    stderr: float | None = None,
    tolerance: float | None = None,
) -> Estimate:
    """The expectation of each Pauli observable on the logical qubits, at the end of the circuit.

    A list gives a last axis with one entry for each, and a single observable none. On a device the
    values include readout error, and X and Y factors pay for their change of basis. Each set of
    bases gets `shots` shots. The other arguments are those of `probabilities`.

    Args:
        observables: Cirq's, Qiskit's or PennyLane's; by default those that a QNode returns.
        tolerance: The error that Pauli propagation may leave in a value, by default 0.001. That
            engine runs where no exact one can, or where those would take over ten seconds; with a
            tolerance given, over a tenth of one. The result's `truncation` is the error left.
    """
    target, observables, params = accepted(target, observables, params)
    circuit = runnable(target)
    terms, single = terms_of(observables, circuit.qubits)
    tolerance = checked_tolerance(tolerance, terms, engine)
    found = _estimate(
        circuit, terms, params, noise, shots, mitigation, engine, seed, stderr, tolerance
    )
    return indexed(found, (..., 0)) if single else found


def sample(
    target: TargetLike,
    shots: int,
    params: ParamsLike | None = None,
    *,
    noise: Noise | None = None,
    engine: EngineLike = None,
    seed: Seed = None,
    sampler: cirq.Sampler | None = None,
) -> np.ndarray:
    """Independent shots as an int8 array of bits, [shots, qubits], or [batch, shots, qubits].

    Its attribute `qubits` lists the qubit behind each bit, in the order of `probabilities`.

    Args:
        sampler: Run the circuit there, on hardware for instance, instead of simulating it. The
            other arguments are those of `probabilities`.
    """
    shots = require_count("shots", shots, limits.SHOTS)
    target, _, params = accepted(target, "probabilities", params)
    circuit, rng = runnable(target), random_generator(seed)
    values, batched = _bound(circuit.symbols, params, stacklevel=3)
    if sampler is not None:
        if noise is not None or engine is not None:
            raise InputError("A sampler has its own noise, so it takes neither noise= nor engine=.")
        bits = run_on_sampler(target, shots, values, sampler, rng)
    else:
        simulation = simulation_of(circuit, None, noise_or_default(noise))
        [[(chosen, job, batch)]] = simulation.work(values, candidates(engine), shots, lambda: rng)
        require_result_size(len(values) * shots * len(job.program.readout))
        with waiting_for("sampling", [(chosen, job, batch)]):
            bits = np.concatenate(list(chosen.reported_bits(job, batch))).view(np.int8)
    return Shots.of(bits if batched else bits[0], measured_qubits(circuit))


def _estimate(
    circuit: Runnable,
    terms: Terms | None,
    params: ParamsLike | None,
    noise: Noise | None,
    shots: int | None,
    mitigation: MitigationLike,
    engine: EngineLike,
    seed: Seed,
    stderr: float | None,
    tolerance: float | None = None,
) -> Estimate:
    shots = None if shots is None else require_count("shots", shots, limits.SHOTS)
    most_error, rng, among = (
        _checked_stderr(stderr, shots),
        lazy_generator(seed),
        candidates(engine),
    )
    if tolerance is None and most_error < USUAL_TOLERANCE:
        tolerance = most_error  # whichever engine runs, the result is as close as was asked
    mitigations = mitigations_of(mitigation, circuit)
    values, batched = _bound(circuit.symbols, params, stacklevel=4)

    def run(methods: tuple[Mitigation, ...]) -> Estimate:
        simulation = simulation_of(circuit, terms, noise_or_default(noise), methods)
        work = simulation.work(values, among, shots, rng, stderr=most_error, tolerance=tolerance)
        found = simulation.estimate(work, len(values))
        if methods:
            unphysical = not simulation.plan.is_physical(found.value)
            found = replace(found, raw=run(()), unphysical=unphysical)
        return found

    return run(mitigations) if batched else indexed(run(mitigations), 0)


def checked_tolerance(
    tolerance: float | None, observables: object, engine: EngineLike = None
) -> float | None:
    if tolerance is None:
        return None
    if observables is None:
        raise InputError("tolerance= is for observables. Probabilities are not truncated.")
    if isinstance(tolerance, bool) or not isinstance(tolerance, Real) or not 0 < tolerance < np.inf:
        raise InputError(f"tolerance must be a number above 0, such as 1e-3, not {tolerance!r}.")
    if not any(one.truncates for one in candidates(engine)):
        warnings.warn("tolerance= has no effect on this engine.", UnusedWarning, 3)
    return float(tolerance)


def _checked_stderr(stderr: float | None, shots: int | None) -> float:
    if stderr is None:
        return USUAL_STDERR
    if not isinstance(stderr, Real) or not stderr > 0:
        raise InputError(f"stderr must be a number above 0, not {stderr!r}.")
    if shots is not None:
        warnings.warn("stderr= has no effect with shots=, which set the error.", UnusedWarning, 4)
    return float(stderr)


def _bound(
    symbols: Sequence[str], params: ParamsLike | None, stacklevel: int
) -> tuple[np.ndarray, bool]:
    """A value for no symbol is no error: as in Cirq, one set of them may serve several circuits."""
    given = by_name(symbols, params)
    found = bind(symbols, given)
    if len(given) > len(symbols):
        unused = ", ".join(sorted(set(given).difference(symbols))[:8])
        message = f"The circuit does not depend on {unused}, given in params."
        warnings.warn(message, UnusedWarning, stacklevel)
    return found


def indexed(estimate: Estimate, at: Any) -> Estimate:
    raw = estimate.raw and indexed(estimate.raw, at)
    value, stderr = estimate.value[at], estimate.stderr[at]
    truncation = estimate.truncation[at] if np.ndim(estimate.truncation) else estimate.truncation
    return replace(estimate, value=value, stderr=stderr, raw=raw, truncation=truncation)
