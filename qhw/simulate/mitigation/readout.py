"""Undoing readout error."""

from dataclasses import dataclass, replace

import numpy as np

from qhw.noise import readout_of
from qhw.simulate.plan import Plan, Run


@dataclass(frozen=True)
class ReadoutCorrection:
    """Inverts each qubit's confusion matrix, as the assumed calibration gives it."""

    def __call__(self, plan: Plan) -> Plan:
        known = replace(plan.noise, extra=(), without=set(plan.noise.without) & {"readout"})

        def corrected(run: Run) -> list[Run]:
            circuit = run.compiled
            assumed = circuit.device.assumed or circuit.device
            maps = [
                readout_of(assumed.qubit[qubit], known, 0, inverted).correction
                for qubit, inverted in zip(circuit.measured, circuit.inverted, strict=True)
            ]
            return [replace(run, summary=run.summary.after(np.array(maps)))]

        return plan.replacing(corrected)
