"""The engine: when it competes, what it costs, and how its shots are shared out."""

import math
from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from qhw.core import limits
from qhw.core.errors import LimitError, QhwError
from qhw.core.progress import ticking
from qhw.core.threads import cores, map_in_threads, one_blas_thread
from qhw.engines.averaging import averaging
from qhw.engines.mps.means import summary_of
from qhw.engines.mps.pilot import EntanglementError, Trial, best_trial, has_draws, run
from qhw.engines.protocol import Batch, Engine, Job, Reading
from qhw.engines.qsim.state_vector import StateVector
from qhw.engines.qsim.trajectories import Trajectories
from qhw.engines.stabilizer import Stabilizer
from qhw.engines.summaries import Outcomes, from_shots
from qhw.engines.trajectory_means import converged, fewest_runs, most_runs
from qhw.noise import Program

# Below these, qsim is done before a trial could be: in all, and for each step.
_FEWEST_QUBITS, _LEAST_SECONDS, _SECONDS_TO_PREPARE = 14, 0.01, 20e-6
_SHARE_FOR_TRIALS, _TRIAL_SECONDS = 0.05, (0.0005, 0.5)  # of qsim's time; the least and the most
_SECONDS_A_CALL, _SECONDS_A_SITE = 50e-6, 10e-6  # of the kernel; in a summary without shots
_SECONDS_A_PART, _MOST_SHARED = 0.02, 0.2  # a part of the shots repeats the shared evolution
_BYTES_AN_ENTRY = 16


class MatrixProductState(Engine):
    name, noisy, most_qubits = "matrix-product-state", True, limits.CHAIN_QUBITS
    for_shots = True

    def refusal(self, job: Job, batch: Batch) -> QhwError | None:
        bits = len(job.program.readout)
        if batch.shots is None and isinstance(job.summary, Outcomes) and bits > limits.STATE_BITS:
            return LimitError(
                f"All probabilities of {bits} qubits are past the limit of {limits.STATE_BITS}. "
                "Measure fewer qubits, or ask for samples or expectations."
            )
        refusal = super().refusal(job, batch)
        if refusal is None and _is_wide(job.program):
            trial = _trial(job, batch)
            return None if isinstance(trial, Trial) else EntanglementError(*trial.args)
        return refusal

    def is_exact(self, batch: Batch) -> bool:
        """As trajectories are: what the splits discard is as small as other engines' rounding."""
        return batch.shots is not None and not batch.gradient

    def is_meant_for(self, job: Job, batch: Batch) -> bool:
        if not self.is_exact(batch) or len(job.program.wires) < _FEWEST_QUBITS:
            return False
        if Stabilizer().supports(job, batch):
            return False
        preparing = len(job.program.ops) * _SECONDS_TO_PREPARE
        return _seconds_on_qsim(job, batch) > max(_LEAST_SECONDS, 2 * preparing)

    def cost(self, job: Job, batch: Batch) -> float:
        """Where qsim could run the job too, for angles in general, since a choice is kept."""
        if _is_wide(job.program):
            return self._seconds(job, batch, _trial(job, batch), most_runs(batch.stderr))
        trial = _in_general(job, batch)
        if isinstance(trial, Trial) and trial.finished:
            return self._seconds(job, batch, trial, most_runs(batch.stderr))
        return math.inf

    def least_cost(self, job: Job, batch: Batch) -> float:
        return self._seconds(job, batch, _trial(job, batch), fewest_runs(batch.stderr))

    def memory(self, job: Job, batch: Batch) -> float:
        """Each group of shots that waits may hold a chain of its own."""
        trial, chains = (
            _trial(job, batch),
            1 if job.program.is_unitary else 1 + math.log2(batch.shots or 1),
        )
        entries = cores() * chains * trial.entries if isinstance(trial, Trial) else 0
        return super().memory(job, batch) + _BYTES_AN_ENTRY * entries

    def expectations(self, job: Job, batch: Batch) -> Reading:
        program, rng = job.program, batch.rng()
        schedule = _usable(_trial(job, batch._replace(shots=None))).schedule
        is_random = has_draws(program) or not program.is_unitary

        def values(angles: np.ndarray, count: int) -> Iterator[np.ndarray]:
            for row in _with_draws(program, angles, count, rng):
                chain = run(program, schedule, row, 1, rng, measured=False).chain
                yield summary_of(chain, schedule.order, program.measured, job.of_true_bits)

        with one_blas_thread():
            means = [
                converged(partial(values, row), job.of_true_bits, batch.stderr, is_random=is_random)
                for row in ticking(batch.angles)
            ]
        return self.joined((mean[None], variance[None]) for mean, variance in means)

    def sample(self, job: Job, batch: Batch) -> Iterator[np.ndarray]:
        assert batch.shots is not None
        trial, rng = _usable(_trial(job, batch)), batch.rng()
        for angles in ticking(batch.angles):
            yield _shots(job.program, trial, angles, batch.shots, rng)[None]

    def reported_bits(self, job: Job, batch: Batch) -> Iterable[np.ndarray]:
        try:
            return list(super().reported_bits(job, batch))
        except EntanglementError as error:
            return _instead(job, batch, error).reported_bits(job, batch)

    def read(self, job: Job, batch: Batch) -> Reading:
        if batch.shots is None:
            return self.expectations(job, batch)
        try:
            blocks = super().reported_bits(job, batch)
            return self.joined(from_shots(job.summary, bits) for block in blocks for bits in block)
        except EntanglementError as error:
            return _instead(job, batch, error).read(job, batch)

    def _seconds(
        self, job: Job, batch: Batch, trial: Trial | EntanglementError, runs: float
    ) -> float:
        """Nothing for a job that is too entangled, which is refused as it starts."""
        if not isinstance(trial, Trial):
            return 0.0
        program = job.program
        if batch.shots is not None:
            calls = batch.shots if has_draws(program) else 1
            return len(batch.angles) * (trial.seconds(batch.shots) + calls * _SECONDS_A_CALL)
        each = 2 * trial.seconds(1) + _SECONDS_A_CALL + len(program.wires) * _SECONDS_A_SITE
        return len(batch.angles) * each * (1 if program.is_unitary else runs)


def _is_wide(program: Program) -> bool:
    return len(program.wires) > limits.STATE_BITS


def _on_qsim(job: Job) -> Engine:
    return StateVector() if job.program.is_unitary else Trajectories()


def _seconds_on_qsim(job: Job, batch: Batch) -> float:
    return math.inf if _is_wide(job.program) else _on_qsim(job).cost(job, batch)


def _in_general(job: Job, batch: Batch) -> Trial | EntanglementError:
    """The trial at angles that have nothing special about them."""
    program = job.program
    one_row = batch._replace(angles=batch.angles[:1])
    allowed = float(np.clip(_SHARE_FOR_TRIALS * _seconds_on_qsim(job, one_row), *_TRIAL_SECONDS))

    def tried() -> Trial | EntanglementError:
        rng = np.random.default_rng(0)
        angles = program.angles(rng.uniform(0.5, 2.5, (1, len(program.angles.symbols))))
        return best_trial(
            program, next(_with_draws(program, angles[0], 1, rng)), batch.shots, allowed
        )

    return job.derived(("mps in general", batch.shots, limits.BOND_DIMENSION), tried)


def _trial(job: Job, batch: Batch) -> Trial | EntanglementError:
    """The one that the cost came from, if that went well; or else one at the middle row's angles."""
    program = job.program
    if not _is_wide(program):
        general = _in_general(job, batch)
        if isinstance(general, Trial) and general.finished:
            return general
    angles = batch.angles[len(batch.angles) // 2]

    def tried() -> Trial | EntanglementError:
        drawn = next(_with_draws(program, angles, 1, np.random.default_rng(0)))
        return best_trial(program, drawn, batch.shots, max(_TRIAL_SECONDS))

    return job.derived(("mps", angles.tobytes(), batch.shots, limits.BOND_DIMENSION), tried)


def _usable(trial: Trial | EntanglementError) -> Trial:
    if isinstance(trial, EntanglementError):
        raise EntanglementError(*trial.args)
    return trial


def _instead(job: Job, batch: Batch, error: EntanglementError) -> Engine:
    """qsim, if it can run the job and a trial had promised that this engine could."""
    general = None if _is_wide(job.program) else _in_general(job, batch)
    if isinstance(general, Trial) and general.finished:
        return averaging(_on_qsim(job), job)
    raise error


def _with_draws(
    program: Program, angles: np.ndarray, count: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """The angles of so many shots."""
    columns, numbers = list(program.drawn), dict[object, int]()
    variables = [numbers.setdefault(name, len(numbers)) for name, _ in program.drawn.values()]
    spreads = np.array([spread for _, spread in program.drawn.values()])
    for _ in range(count):
        row = angles.copy()
        if columns:
            row[columns] += spreads * rng.standard_normal(len(numbers))[variables]
        yield row


def _shots(
    program: Program, trial: Trial, angles: np.ndarray, shots: int, rng: np.random.Generator
) -> np.ndarray:
    """[shots, bits] for one row, in parts that do not depend on the number of cores."""
    seconds_a_part = max(_SECONDS_A_PART, trial.shared / _MOST_SHARED)
    count = max(1, min(shots, int(shots * trial.each / seconds_a_part)))
    sizes = np.diff(shots * np.arange(count + 1) // count).tolist()
    parts = list(zip(sizes, rng.integers(2**63, size=count).tolist(), strict=True))
    one_by_one = has_draws(program)

    def bits_of(part: tuple[int, int]) -> np.ndarray:
        size, own = part[0], np.random.default_rng(part[1])
        if not one_by_one:
            return run(program, trial.schedule, angles, size, own).bits
        rows = _with_draws(program, angles, size, own)
        return np.concatenate([run(program, trial.schedule, row, 1, own).bits for row in rows])

    step = 4 * cores() if seconds_a_part == _SECONDS_A_PART else cores()
    rounds = ticking(range(0, count, step))
    bits = [bits for at in rounds for bits in map_in_threads(bits_of, parts[at : at + step])]
    return np.concatenate(bits)[rng.permutation(shots)].take(program.measured, axis=1)
