"""A user's own circuit in a study: how close its measured distribution stays to the exact one."""

import json
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import cirq
import numpy as np
from pydantic import Field, InstanceOf, PrivateAttr, model_validator

from qhw.adapters.adapter import Adapter
from qhw.adapters.interface import RESAMPLES, Condition, Metric, Outcome, Score, Shared
from qhw.circuit.angles import bind
from qhw.circuit.dynamic import lower_any
from qhw.circuit.parameters import by_name
from qhw.compiler import read_circuit, stored
from qhw.core.archive import digest
from qhw.core.errors import InputError
from qhw.engines import normalised
from qhw.formats import given, is_circuit, is_path
from qhw.noise import runnable
from qhw.simulate import Request, probabilities


class CircuitModel(Adapter):
    """The circuit's measured distribution is compared with its exact ideal one. With few shots over
    many outcomes, even the ideal run falls short of 1.
    """

    TITLE: ClassVar = "Circuit"
    TAKES_PLACEMENT: ClassVar = True
    SECONDS_A_CIRCUIT: ClassVar = 0.02
    TITLES: ClassVar = {"own": ""}
    PATHS: ClassVar = ("file",)
    METRICS: ClassVar = {
        "fidelity": Metric("Classical fidelity", True),
        "distance": Metric("Total variation distance", False),
    }

    model: Literal["circuit"] = "circuit"
    file: Annotated[Path | InstanceOf[cirq.AbstractCircuit], Field(exclude=True)]
    params: dict[str, float] = Field(default_factory=dict)
    _circuit: cirq.FrozenCircuit = PrivateAttr()

    @model_validator(mode="before")
    @classmethod
    def _in_cirqs_terms(cls, fields: Any) -> Any:
        """`file` may be any circuit, and `params` in any form that holds one value for each."""
        if not isinstance(fields, dict) or not is_circuit(file := fields.get("file")):
            return fields
        params = fields.get("params")
        if is_path(file) and (params is None or isinstance(params, dict)):
            return fields
        source = given(file, "probabilities", params)
        named = by_name(runnable(source.circuit).symbols, source.params)
        return fields | {"file": file if is_path(file) else source.circuit, "params": named}

    def model_post_init(self, _: Any) -> None:
        self._circuit = (
            read_circuit(self.file) if isinstance(self.file, Path) else self.file
        ).freeze()
        symbols = lower_any(self._circuit).symbols
        for name in self.params.keys() - set(symbols):
            raise InputError(f"params has {name}, which is no symbol of the circuit. Remove it.")
        bind(symbols, self.params)

    def default_variant(self) -> str:
        return self.file.stem if isinstance(self.file, Path) else "own"

    def data_digest(self) -> str:
        return digest(json.dumps(stored.circuit_to_data(self._circuit)))

    def workload(self) -> tuple[cirq.AbstractCircuit, int]:
        return self._circuit, 1

    def line_of_code(self, device: str, options: str, shots: int, mitigation: str) -> str:
        arguments = f"qhw.compile(circuit, {device}{options})" + ", params" * bool(self.params)
        return f"qhw.probabilities({arguments}, shots={shots}, mitigation={mitigation})"

    def evaluate(self, condition: Condition, seed: int, shared: Shared) -> Outcome:
        target = self.compiled(condition.device) if condition.device else self._circuit
        request = Request(target, None, self.params, condition.shots, condition.mitigation)
        exact, rng = probabilities(self._circuit, self.params).value, np.random.default_rng(seed)
        found = request.simulate(condition.noise, condition.engine, rng)
        seen = np.flatnonzero(found.value > 0)

        def scores(values: np.ndarray) -> list[float]:
            shares = normalised(values)
            return [
                np.sqrt(shares * exact[seen]).sum() ** 2,
                1 - np.minimum(shares, exact[seen]).sum(),
            ]

        # A mitigated distribution is not one of shots, so it is redrawn from its standard errors.
        redrawn = np.array(
            [
                scores(np.abs(rng.normal(found.value[seen], found.stderr[seen])))
                for _ in range(RESAMPLES)
            ]
        )
        pairs = zip(self.METRICS, scores(found.value[seen]), redrawn.std(axis=0), strict=True)
        return Outcome({name: Score(float(v), float(e)) for name, v, e in pairs}, request=request)
