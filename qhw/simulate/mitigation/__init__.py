"""Error mitigation: a function from one plan to another."""

from collections.abc import Callable, Iterable

from qhw.compiler import Compiled
from qhw.core.errors import InputError, unknown
from qhw.simulate.mitigation.extrapolation import Extrapolation
from qhw.simulate.mitigation.readout import ReadoutCorrection
from qhw.simulate.plan import Plan

Mitigation = Callable[[Plan], Plan]
MitigationLike = str | Mitigation | Iterable[str | Mitigation] | None

MITIGATIONS: dict[str, Mitigation] = {"readout": ReadoutCorrection(), "zne": Extrapolation()}
"""By name, in the order in which they apply. One that is added here can be named anywhere."""


def mitigations_of(methods: MitigationLike, target: object) -> tuple[Mitigation, ...]:
    """From None, "none", names joined by "+", a mitigation, or a list of names and mitigations.

    Those with a name apply first, and the others in the order given.
    """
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
            names.update(str(method).split("+"))
    for name in sorted(names.difference(MITIGATIONS, ["none"])):
        raise unknown("mitigation", name, [*MITIGATIONS, "none", "readout+zne"])
    found = (*(method for name, method in MITIGATIONS.items() if name in names), *own)
    if found and not isinstance(target, Compiled):
        raise InputError("Mitigation needs a device. Compile the circuit, or give device=.")
    return found


def name_of(mitigations: Iterable[Mitigation]) -> str:
    """As a file holds them, and `mitigations_of` reads them."""
    names = []
    for mitigation in mitigations:
        known = [name for name, method in MITIGATIONS.items() if method == mitigation]
        if not known:
            raise InputError(
                f"A file holds a mitigation by its name, and {mitigation!r:.60} has none. Add it to "
                "qhw.simulate.MITIGATIONS."
            )
        names.append(known[0])
    return "+".join(names) or "none"


def mitigated(plan: Plan, mitigations: Iterable[Mitigation]) -> Plan:
    for mitigation in mitigations:
        plan = mitigation(plan)
        if not isinstance(plan, Plan):
            raise InputError(f"The mitigation {mitigation!r:.60} must return a qhw.simulate.Plan.")
    return plan
