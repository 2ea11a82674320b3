"""A study's model as a subject, which `qhw.verdicts` can blame and advise."""

from collections.abc import Hashable
from functools import cached_property
from typing import Any

import numpy as np

from qhw.adapters.interface import Condition, Model, NoiseLabel, Shared
from qhw.compiler import Compiled, compile
from qhw.core.errors import InputError
from qhw.device import Device
from qhw.noise import CALIBRATED, Noise
from qhw.simulate import MitigationLike, Request, in_order, name_of
from qhw.study.evaluation import FEW_ROWS, MOST_DIAGNOSED_QUBITS, row_of
from qhw.study.records import CHANCE, IDEAL, Entry, Row
from qhw.study.runs import sample_of
from qhw.study.specification import scaled
from qhw.verdicts import ONLY_READOUT, Goal, Setup, Subject, flipping_coins
from qhw.verdicts.circuits import observing, placements_for
from qhw.verdicts.effort import Effort, effort_of
from qhw.verdicts.subject import Samples

_FEW_SHOTS = 100  # that take hardly longer to draw than one


class ModelSubject(Subject):
    """It makes no run twice, nor one that the study has made.

    Args:
        condition: The verdict's. If its noise is one of the study's own, that is what is scaled.
        shared: For each of the study's seeds.
        rows: The study's runs of that condition at any scale, ideally and on random bits.

    Attributes:
        curve: The runs that it made of that condition at other scales.
    """

    def __init__(
        self,
        model: Model,
        entry: Entry,
        condition: Condition,
        shared: dict[int, Shared],
        rows: list[Row],
    ) -> None:
        assert condition.device is not None
        self.model, self.entry, self.shared = model, entry, shared
        self.condition = scaled(condition, 1 / condition.label.noise_scale)
        self.compiled = model.compiled(condition.device)
        self.goals = {m: Goal(entry.metrics[m].higher_is_better) for m in entry.judged_on}
        self.curve: list[Row] = []
        self._stand_ins: dict[int, int] | None = None
        self._known: dict[Hashable, Row] = {}
        for row in (row for row in rows if row.shots):
            where: Hashable = (self.compiled, Noise(row.noise_scale), None)
            where = row.device if row.device in (IDEAL, CHANCE) else where
            self._known[where, row.shots, row.seed] = row

    def compile(self, device: Device, **options: Any) -> Compiled:
        if not options:
            return self.model.compiled(device)
        options = observing(options, self._request.observables)
        return compile(self.model.workload()[0], device, blocks=self.model.BLOCKS, **options)

    def placements(self) -> set[str]:
        is_usual = self.model.TAKES_PLACEMENT and type(self.model).compiled is Model.compiled
        runs_them = self._own_request and self._own_request.target is self.compiled
        return placements_for(self._request.observables) if is_usual and runs_them else set()

    def evaluate(
        self, compiled: Compiled, noise: Noise, shots: int, mitigation: MitigationLike, seed: int
    ) -> Samples:
        seed, engine = self._seed_for(seed), self.condition.engine
        key: Any = (compiled, noise, mitigation) if noise.scale else IDEAL, shots, seed
        if key not in self._known:
            condition = Condition(None, None, shots, None, engine)
            if noise.scale:
                label = NoiseLabel(noise.scale, "+".join(noise.without), self.condition.label.noise)
                acting = scaled(self.condition, noise.scale).noise if label.noise else noise
                method = self._named(mitigation)
                condition = Condition(compiled.device, acting, shots, method, engine, label)
            model = self.model.running(compiled)
            outcome = model.evaluate(condition, seed, self._shared_for(seed))
            self._known[key] = row = row_of(model, seed, condition, outcome)
            on_curve = (self.compiled, Noise(noise.scale), None), self.condition.shots, seed
            if key == on_curve and seed in self.shared:
                self.curve.append(row)
        return self._samples(self._known[key])

    def by_chance(self, compiled: Compiled, shots: int, seed: int) -> Samples:
        seed = self._seed_for(seed)
        if (key := (CHANCE, shots, seed)) not in self._known:
            coins = flipping_coins(compiled.device)
            condition = Condition(coins, ONLY_READOUT, shots, None, self.condition.engine)
            outcome = self.model.evaluate_chance(condition, seed, self._shared_for(seed))
            self._known[key] = row_of(self.model, seed, condition, outcome)
        return self._samples(self._known[key])

    def request(self, setup: Setup) -> Request:
        compiled, shots, mitigation = setup
        # A search names what it tries. A callable here only stands for a plan that it has made.
        if isinstance(mitigation, str) and not self.model.RUNS_REQUESTS:
            raise InputError("This model takes no mitigation.")
        return self._request._replace(target=compiled, shots=shots, mitigation=mitigation)

    def slopes(self, setup: Setup, metric: str, seed: int) -> tuple[Request, np.ndarray] | None:
        """A model's metric is a black box, so it is taken to follow its results' squared error."""
        if self._own_request is None or len(setup.compiled.touched) > MOST_DIAGNOSED_QUBITS:
            return None
        few = self.request(setup).few_exact(FEW_ROWS)
        noisy, ideal = (few.simulate(noise).value for noise in (CALIBRATED, Noise(0)))
        errors = np.atleast_2d(noisy - ideal)
        return few, -errors if self.goals[metric].higher_is_better else errors

    def effort(self, setup: Setup) -> Effort:
        request = self.request(setup)
        if not self.model.RUNS_REQUESTS:  # it draws each shot
            times = max(1, setup.shots / max(self.condition.shots, _FEW_SHOTS))
            return Effort({}, self.model.SECONDS_A_CIRCUIT * times)
        besides = self.model.SECONDS_A_CIRCUIT * len(request.plan().runs)
        return Effort({}, effort_of(request).seconds + besides)

    def code(self, device: str, options: str, shots: int, mitigation: str) -> str:
        if mitigation != "None":
            mitigation = '"{}"'.format(self._named(mitigation.strip('"')))
        return self.model.line_of_code(device, options, shots, mitigation)

    def with_fresh_seeds(self) -> None:
        """From now on, each new seed stands for the next of the study's, while they last.

        So a search runs on the first, and its confirmation on another where there is one.
        """
        self._stand_ins = {}

    def name_for(self, mitigation: MitigationLike) -> str | None:
        """As the model's `bill` takes it."""
        return self._named(name_of(methods)) if (methods := in_order(mitigation)) else None

    def _seed_for(self, seed: int) -> int:
        if self._stand_ins is None:
            return seed
        if seed not in self._stand_ins:
            unused = [own for own in self.shared if own not in self._stand_ins.values()]
            first = next(iter(self.shared))
            is_free = self.model.ANY_SEED or not self.shared[first]
            self._stand_ins[seed] = unused[0] if unused else seed if is_free else first
        return self._stand_ins[seed]

    def _shared_for(self, seed: int) -> Shared:
        return self.shared.get(seed, next(iter(self.shared.values())))

    def _named(self, mitigation: Any) -> Any:
        """With brackets, a name is qhw's even where the model has a mitigation called the same."""
        if not isinstance(mitigation, str):
            return mitigation
        own = self.model.OWN_MITIGATIONS
        return "+".join(name + "()" * (name in own) for name in mitigation.split("+"))

    def _samples(self, row: Row) -> Samples:
        return {metric: sample_of(self.entry, metric, row) for metric in self.goals}

    @cached_property
    def _own_request(self) -> Request | None:
        """What the model says that it runs, if that is its workload's circuit."""
        if not self.model.RUNS_REQUESTS:
            return None
        request = self.model.evaluate(self.condition, *next(iter(self.shared.items()))).request
        if request is None or not isinstance(target := request.target, Compiled):
            return None
        same = (target.qubits, target.symbols) == (self.compiled.qubits, self.compiled.symbols)
        return request if same else None

    @cached_property
    def _request(self) -> Request:
        angles = dict.fromkeys(self.compiled.symbols, 0.0)
        return self._own_request or Request(self.compiled, None, angles)
