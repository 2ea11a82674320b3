"""The error budget's readout terms, where a user's own sources misread too."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from qhw.device import Qubit
from qhw.engines import Batch, Engine, Job
from qhw.noise import Noise, readout_of
from qhw.simulate.effects import Term


def misreadings_by_source(
    engine: Engine,
    job: Job,
    batch: Batch,
    upstream: np.ndarray,
    noise: Noise,
    qubits: Mapping[int, Qubit],
) -> dict[Term, float]:
    """To replace the "readout" terms of `effects_of`, which takes all misreading of a bit as one.

    Args:
        qubits: The calibration of each measured wire.
    """

    def value(of: Job) -> float:
        return float((upstream * engine.expectations(of, batch).value).sum())

    program, effects = job.program, dict[Term, float]()
    own = {
        s.name for s, at in noise.acting if any(any(s.misreading(q, at)) for q in qubits.values())
    }
    if own <= {"readout"}:
        return effects
    whole = value(job)
    for name in sorted(own | {"readout"}):
        without = replace(noise, without=(*noise.without, name))
        for bit in program.readout:
            less = readout_of(qubits[bit.wire], without, bit.wire, bit.inverted)
            readout = tuple(less if other is bit else other for other in program.readout)
            changed = Job(replace(program, readout=readout), job.summary)
            effects[name, (bit.wire,)] = whole - value(changed)
    return effects
