"""Zero-noise extrapolation."""

from dataclasses import dataclass, replace

from qhw.compiler import folded
from qhw.simulate.plan import Plan, Run

# Richardson extrapolation: the parabola through the noise factors 1, 3 and 5, read at 0.
_WEIGHTS = {1: 15 / 8, 3: -10 / 8, 5: 3 / 8}


@dataclass(frozen=True)
class Extrapolation:
    """Runs each circuit with its native gates folded too, and extrapolates to no noise."""

    def __call__(self, plan: Plan) -> Plan:
        def amplified(run: Run) -> list[Run]:
            return [
                replace(
                    run,
                    circuit=run.circuit if factor == 1 else folded(run.compiled, factor),
                    weight=run.weight * weight,
                    noise_factor=factor,
                )
                for factor, weight in _WEIGHTS.items()
            ]

        return plan.replacing(amplified)
