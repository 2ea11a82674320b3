"""`qhw.assess`."""

import sys
from collections.abc import Iterable
from typing import Any

from qhw.circuit.parameters import ParamsLike
from qhw.compiler import Compiled
from qhw.core import limits
from qhw.core.errors import DoesNotFitError, InputError, require_count
from qhw.core.progress import Waiting, stretch, ticking
from qhw.core.seeds import Seed, random_generator
from qhw.device import Device, DeviceLike, load_devices
from qhw.formats import is_circuit
from qhw.simulate import MitigationLike
from qhw.verdicts.circuits import CircuitSubject, Score
from qhw.verdicts.judge import USUAL_MARGIN, Criterion, Judge
from qhw.verdicts.subject import Setup, Subject
from qhw.verdicts.verdict import Verdicts, not_fitting, verdict_of

SEEDS = 2**31
_USUAL_SECONDS = 1.0  # for each device


def assess(
    circuit: Any,
    devices: DeviceLike | Iterable[DeviceLike],
    observables: Any = None,
    params: ParamsLike | None = None,
    score: Score | None = None,
    shots: int = 1000,
    seed: Seed = None,
    *,
    data: Any = None,
    within: float | None = None,
    margin: float | None = None,
    mitigation: MitigationLike = None,
    explain: bool = True,
) -> Verdicts:
    """A `Verdict` for each device, in the order given.

    Args:
        circuit: Any circuit or a `Compiled`; or, with `data`, a trained Keras model that has a
            `QuantumLayer`, a fitted classifier of `qhw.qsvm`, or a trained `qhw.gan.QCGAN`.
        observables: Pauli observables, or one Hamiltonian. Without any, the results are those
            whose expectations a QNode returns, or else the probabilities.
        params: As in `qhw.probabilities`. Arrays give the results a row for each of their values.
        score: From the results to a number, or to one for each row. By default the mean of the
            observables or, with none, the classical fidelity. A model's results are its outputs.
        shots: For each row and each set of bases.
        data: (X, y) of test rows or, for a GAN, real images.
        within: An absolute tolerance on the metric, in place of the margin.
        margin: The share of its lead over chance that a survivor may lose; by default 0.1.
        mitigation: As in `qhw.probabilities`; by default a model's own.
        explain: False leaves out the blame, the breaking scale and what would settle a verdict,
            which take most of the time.
    """
    shots, criterion = require_count("shots", shots, limits.SHOTS), criterion_of(margin, within)
    chips, seed = devices_of(devices), int(random_generator(seed).integers(SEEDS))
    subject = subject_of(circuit, observables, params, score, data, seed)
    mitigation = subject.mitigation if mitigation is None else mitigation
    verdicts, judge = Verdicts(), None
    with Waiting("assessing", len(chips) * _USUAL_SECONDS):
        for device in ticking(chips):
            try:
                setup = Setup(subject.compile(device), shots, mitigation)
            except DoesNotFitError as error:
                verdicts.append(
                    not_fitting(device, shots, criterion, error.reasons or [str(error)])
                )
                continue
            judge = judge or Judge(subject, setup.compiled, criterion, [seed])
            with stretch(0, 0):  # each of its many simulations would count as all of the work
                verdicts.append(verdict_of(judge, setup, explain=explain))
    return verdicts


def criterion_of(margin: float | None, within: float | None) -> Criterion:
    if margin is not None and within is not None:
        raise InputError("within takes the place of margin. Give one of them.")
    return Criterion(USUAL_MARGIN if margin is None else margin, within)


def devices_of(devices: DeviceLike | Iterable[DeviceLike]) -> list[Device]:
    if not (found := load_devices(devices)):
        raise InputError("devices is empty. Name one, or give qhw.device_names() for all.")
    return found


def subject_of(
    thing: Any,
    observables: Any,
    params: ParamsLike | None,
    score: Score | None,
    data: Any,
    seed: int,
) -> Subject:
    if score is not None and not callable(score):
        raise InputError(f"score must be a function of the results, not {score!r:.60}.")
    if isinstance(thing, Compiled) or is_circuit(thing):
        _refuse("a circuit, whose rows are its params", data=data)
        return CircuitSubject(thing, observables, params, score)
    if isinstance(thing, Subject):
        _refuse("a Subject", observables=observables, params=params, score=score, data=data)
        return thing
    if _is_a(thing, "qhw.gan.model", "QCGAN"):
        from qhw.verdicts.generators import GeneratorSubject

        _refuse("a GAN", observables=observables, params=params)
        if (data is None) == (score is None):
            raise InputError("A GAN needs either real images as data=, or a score of its images.")
        return GeneratorSubject(thing, data, score, seed)
    is_classifier = _is_a(thing, "qhw.qsvm.base", "QuantumClassifier")
    if not is_classifier and not _is_a(thing, "keras", "Layer"):
        raise InputError(
            "qhw judges a circuit, a Keras model with a QuantumLayer, a classifier of qhw.qsvm or "
            f"a QCGAN, not a {type(thing).__name__}."
        )
    _refuse("a model, which has its own", observables=observables, params=params)
    if not isinstance(data, tuple | list) or len(data) != 2:
        raise InputError("A model is judged on test rows. Give data=(X, y).")
    if is_classifier:
        from qhw.verdicts.classifiers import classifier_subject

        return classifier_subject(thing, data[0], data[1], score)
    from qhw.verdicts.networks import NetworkSubject

    return NetworkSubject(thing, data[0], data[1], score)


def _is_a(thing: Any, module: str, name: str) -> bool:
    """Without importing the module: if nobody has, the thing cannot be of its class."""
    return module in sys.modules and isinstance(thing, getattr(sys.modules[module], name))


def _refuse(what: str, **arguments: Any) -> None:
    for name in (name for name, value in arguments.items() if value is not None):
        raise InputError(f"{name}= is not for {what}. Leave it out.")
