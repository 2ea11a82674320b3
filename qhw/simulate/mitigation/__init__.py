"""Error mitigation: a function from one plan to another."""

import ast
from collections.abc import Callable, Iterable
from dataclasses import fields
from typing import Any

from qhw.compiler import Compiled
from qhw.core.errors import InputError, unknown
from qhw.simulate.mitigation.cancellation import ErrorCancellation
from qhw.simulate.mitigation.extrapolation import Extrapolation
from qhw.simulate.mitigation.readout import ReadoutCorrection
from qhw.simulate.mitigation.rescaling import Rescaling
from qhw.simulate.mitigation.suppression import Decoupling, Twirling
from qhw.simulate.plan import Plan

__all__ = [
    "MITIGATIONS",
    "Decoupling",
    "ErrorCancellation",
    "Extrapolation",
    "Mitigation",
    "MitigationLike",
    "ReadoutCorrection",
    "Rescaling",
    "Twirling",
    "in_order",
    "mitigated",
    "mitigations_of",
    "name_of",
]

Mitigation = Callable[[Plan], Plan]
MitigationLike = str | Mitigation | Iterable[str | Mitigation] | None

# In the order in which they apply. Rescaling must see what readout correction has undone. Each folded
# circuit has its own noise to rescale or cancel, and each copy of a gate needs its own twirl.
# Decoupling is last, since any other pulse would move the gaps.
_KINDS: dict[str, Any] = {
    "readout": ReadoutCorrection,
    "zne": Extrapolation,
    "rescale": Rescaling,
    "pec": ErrorCancellation,
    "twirl": Twirling,
    "dd": Decoupling,
}

MITIGATIONS: dict[str, Mitigation] = {name: kind() for name, kind in _KINDS.items()} | {
    "dd-xy4": Decoupling("XY4"),
    "zne-linear": Extrapolation((1, 3), "linear"),
    "zne-exponential": Extrapolation((1, 3), "exponential"),
}
"""By name. One that is added here can be named anywhere."""

_LONGEST_NAME = 500


def mitigations_of(methods: MitigationLike, target: object) -> tuple[Mitigation, ...]:
    """From None, "none", names joined by "+", a mitigation, or a list of names and mitigations.

    qhw's own apply first, in their one sound order; then others with a name; then the rest, as given.
    """
    found = in_order(methods)
    if found and not isinstance(target, Compiled):
        raise InputError("Mitigation needs a device. Compile the circuit, or give device=.")
    return found


def in_order(methods: MitigationLike) -> tuple[Mitigation, ...]:
    """`mitigations_of`, for no circuit in particular."""
    if methods is None:
        return ()
    listed = (
        methods if isinstance(methods, Iterable) and not isinstance(methods, str) else [methods]
    )
    names, own = set[str](), []
    for method in listed:
        if callable(method):
            own.append(method)
        elif method:
            names.update(name.strip() for name in str(method).split("+"))
    found = sorted([*map(_named, sorted(names - {"none"})), *own], key=_rank)
    kinds = [type(method) for method in found]
    for name, kind in _KINDS.items():
        if kinds.count(kind) > 1:
            raise InputError(f'The mitigation has two kinds of "{name}". Keep one.')
    if Rescaling in kinds and ErrorCancellation in kinds:
        raise InputError('"rescale" and "pec" would both undo the same errors. Keep one.')
    return tuple(found)


def name_of(mitigations: Iterable[Mitigation]) -> str:
    """As a file holds them, and `mitigations_of` reads them."""
    return "+".join(map(_name, mitigations)) or "none"


def mitigated(plan: Plan, mitigations: Iterable[Mitigation]) -> Plan:
    for mitigation in mitigations:
        plan = mitigation(plan)
        if not isinstance(plan, Plan):
            raise InputError(f"The mitigation {mitigation!r:.60} must return a qhw.simulate.Plan.")
    return plan


def _rank(method: Mitigation) -> int:
    kinds, named = list(_KINDS.values()), list(MITIGATIONS.values())
    if type(method) in kinds:
        return kinds.index(type(method))
    return len(kinds) + (named.index(method) if method in named else len(named))


def _name(mitigation: Any) -> str:
    for name, method in MITIGATIONS.items():
        if method == mitigation:
            return name
    for name, kind in _KINDS.items():
        if type(mitigation) is kind:
            settings = (f"{f.name}={getattr(mitigation, f.name)!r}" for f in fields(mitigation))
            return f"{name}({', '.join(settings)})".replace("e+", "e")  # + joins names
    raise InputError(
        f"A file holds a mitigation by its name, and {mitigation!r:.60} has none. Add it to "
        "qhw.simulate.MITIGATIONS."
    )


def _named(text: str) -> Mitigation:
    """A name, or one with settings, as in "twirl(instances=32)". They are read, never run."""
    if text in MITIGATIONS:
        return MITIGATIONS[text]
    name = text.partition("(")[0]
    if name not in _KINDS or len(text) > _LONGEST_NAME:
        raise unknown("mitigation", text, [*MITIGATIONS, "none", "readout+zne"])
    try:
        call = ast.parse(text, mode="eval").body
        if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name) or call.args:
            raise SyntaxError
        settings = {str(word.arg): ast.literal_eval(word.value) for word in call.keywords}
    except (SyntaxError, ValueError, TypeError) as error:
        example = "zne(factors=(1, 2, 3), fit='linear')"
        raise InputError(f"Cannot read the mitigation {text!r}. Write as in {example}.") from error
    allowed = [field.name for field in fields(_KINDS[name])]
    for setting in sorted(settings.keys() - allowed):
        raise unknown(f'setting of "{name}"', setting, allowed)
    return _KINDS[name](**settings)
