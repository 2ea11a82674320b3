"""Undoing readout error."""

from dataclasses import dataclass, replace

import numpy as np

from qhw.circuit.dynamic import bits_tested
from qhw.core.errors import DynamicError
from qhw.simulate.mitigation.assumed import assumed_readout
from qhw.simulate.plan import Plan, Run


@dataclass(frozen=True)
class ReadoutCorrection:
    """Inverts each qubit's confusion matrix, as the assumed calibration gives it."""

    def __call__(self, plan: Plan) -> Plan:
        def corrected(run: Run) -> list[Run]:
            circuit = run.compiled
            if circuit.is_dynamic and not bits_tested(circuit.ops).isdisjoint(circuit.recorded):
                raise DynamicError(
                    'The mitigation "readout" cannot correct a bit that a condition has already '
                    "acted on. Give observables, which are read at the end."
                )
            maps = [bit.correction for bit in assumed_readout(run.compiled, plan.noise)]
            return [replace(run, summary=run.summary.after(np.array(maps)))]

        return plan.replacing(corrected)
