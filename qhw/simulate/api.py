"""`qhw.probabilities`, `qhw.expectations` and `qhw.sample`."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from numbers import Integral, Real
from typing import Any

import cirq
import numpy as np

from qhw.core import limits
from qhw.core.angles import Params, bind
from qhw.core.errors import InputError, UnusedWarning, require_count
from qhw.core.estimate import Estimate, Shots
from qhw.noise import Noise, Target
from qhw.noise.settings import noise_or_default
from qhw.noise.targets import fixed, logical_qubits, measured_qubits
from qhw.simulate import engines
from qhw.simulate.jobs import Job, job_of
from qhw.simulate.measure import Options, read, sample_bits
from qhw.simulate.mitigation import Mitigation, MitigationLike
from qhw.simulate.observables import Observable, Terms, terms_of
from qhw.simulate.samplers import run_on_sampler

_USUAL_STDERR = 0.01

Seed = int | np.random.Generator | None


def probabilities(
    target: Target,
    params: Params | None = None,
    *,
    noise: Noise | None = None,
    shots: int | None = None,
    mitigation: MitigationLike = None,
    engine: str | None = None,
    seed: Seed = None,
    stderr: float | None = None,
) -> Estimate:
    """The probability of each bit string, big-endian.

    The bits are the measured qubits, with separate measurements in the natural order of their keys,
    or else all logical qubits in sorted order. The result's `qubits` lists them. On a device they
    include readout error.

    Args:
        target: A `cirq.Circuit`, simulated as written with any channels in it, or a `Compiled`,
            simulated with its device's noise.
        params: Symbol name -> number, or -> 1-D array, which gives the result a leading batch axis.
        noise: Scales or leaves out parts of a device's noise.
        shots: Estimate from this many shots, as a chip would. By default the result is exact.
        mitigation: "readout", "zne" or "readout+zne". The shots are shared among its circuits.
        engine: One of `qhw.simulate.ENGINES`, or "qsim" for the best of qsim's. By default, the
            fastest that is exact for the job, and trajectories where none is.
        seed: One seed gives one result.
        stderr: Without `shots`, trajectories run until no standard error is above this, by
            default 0.01.
    """
    options = _options(shots, engine, seed, stderr)
    return _estimate(target, None, params, noise, mitigation, options)


def expectations(
    target: Target,
    observables: Observable | Iterable[Observable],
    params: Params | None = None,
    *,
    noise: Noise | None = None,
    shots: int | None = None,
    mitigation: MitigationLike = None,
    engine: str | None = None,
    seed: Seed = None,
    stderr: float | None = None,
) -> Estimate:
    """The expectation of each Pauli observable on the logical qubits, at the end of the circuit.

    A list gives a last axis with one entry for each, and a single observable none. On a device the
    values include readout error, and X and Y factors pay for their change of basis. Each set of
    bases gets `shots` shots. The other arguments are those of `probabilities`.
    """
    terms, single = terms_of(observables, logical_qubits(target))
    options = _options(shots, engine, seed, stderr)
    estimate = _estimate(target, terms, params, noise, mitigation, options)
    return _indexed(estimate, (..., 0)) if single else estimate


def sample(
    target: Target,
    shots: int,
    params: Params | None = None,
    *,
    noise: Noise | None = None,
    engine: str | None = None,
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
    rng = random_generator(seed)
    if sampler is not None:
        if noise is not None or engine is not None:
            raise InputError("A sampler has its own noise, so it takes neither noise= nor engine=.")
        return Shots.of(
            run_on_sampler(target, shots, params, sampler, rng), measured_qubits(target)
        )
    job = job_of(fixed(target), None, noise_or_default(noise), Mitigation(), None)
    program = job.runs[0].summary.program
    values, batched = bind(job.symbols, params)
    warn_of_unused(params, job.symbols)
    chosen = engines.choose(program, len(values), engine, shots)
    bits = sample_bits(program, program.angles(values), chosen, shots, rng).view(np.int8)
    return Shots.of(bits if batched else bits[0], measured_qubits(target))


def warn_of_unused(params: Params | None, symbols: Sequence[str]) -> None:
    """Not an error: as in Cirq, one set of values may serve several circuits."""
    given = getattr(params, "param_dict", params) or ()
    if len(given) > len(symbols):
        unused = ", ".join(sorted(set(map(str, given)).difference(symbols))[:8])
        warnings.warn(
            f"The circuit does not depend on {unused}, given in params.", UnusedWarning, 3
        )


def random_generator(seed: Seed) -> np.random.Generator:
    return np.random.default_rng(_valid(seed))


def _valid(seed: Seed) -> Seed:
    if not (seed is None or isinstance(seed, np.random.Generator)) and (
        not isinstance(seed, Integral) or seed < 0
    ):
        raise InputError(f"seed must be a whole number of at least 0, not {seed!r}.")
    return seed


def _options(shots: int | None, engine: str | None, seed: Seed, stderr: float | None) -> Options:
    if stderr is None:
        stderr = _USUAL_STDERR
    elif shots is not None:
        warnings.warn("stderr= has no effect with shots=, which set the error.", UnusedWarning, 3)
    if not isinstance(stderr, Real) or not stderr > 0:
        raise InputError(f"stderr must be a number above 0, not {stderr!r}.")
    count = None if shots is None else require_count("shots", shots, limits.SHOTS)
    return Options(
        count, engine, float(stderr), cache(partial(np.random.default_rng, _valid(seed)))
    )


def _estimate(
    target: Target,
    terms: Terms | None,
    params: Params | None,
    noise: Noise | None,
    methods: MitigationLike,
    options: Options,
) -> Estimate:
    mitigation = Mitigation.parse(methods, target)
    job = job_of(fixed(target), terms, noise_or_default(noise), mitigation, options.shots)
    values, batched = bind(job.symbols, params)
    warn_of_unused(params, job.symbols)
    estimate = _run(job, values, options)
    if terms is None:
        estimate = replace(estimate, qubits=measured_qubits(target))
    estimate = estimate if batched else _indexed(estimate, 0)
    if not mitigation:
        return estimate
    low, high = job.bounds
    unphysical = bool(((estimate.value < low - 1e-6) | (estimate.value > high + 1e-6)).any())
    raw = _estimate(target, terms, params, noise, None, options)
    return replace(estimate, raw=raw, unphysical=unphysical)


def _run(job: Job, values: np.ndarray, options: Options) -> Estimate:
    for run in job.runs[1:]:  # refuse before any of the work
        engines.choose(run.summary.program, len(values), options.engine, run.shots)
    # The errors of all runs together stay within the target.
    stderr = options.stderr / np.sqrt(sum(run.weight**2 for run in job.runs) or 1)
    value = np.tile(job.constants, (len(values), 1))
    variance, names = np.zeros(value.shape), dict[str, None]()
    for summary, weight, shots, *_ in job.runs:
        angles = summary.program.angles(values)
        reading = read(summary, angles, Options(shots, options.engine, stderr, options.rng))
        value, variance = value + weight * reading.value, variance + weight**2 * reading.variance
        names[reading.engine] = None
    return Estimate(value, np.sqrt(variance), "+".join(names) or "none")


def _indexed(estimate: Estimate, at: Any) -> Estimate:
    raw = estimate.raw and _indexed(estimate.raw, at)
    return replace(estimate, value=estimate.value[at], stderr=estimate.stderr[at], raw=raw)
