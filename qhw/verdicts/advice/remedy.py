"""Remedies, and the advice that lists them."""

import math
import statistics
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import Any

from qhw.compiler import Compiled, calibration
from qhw.core import display
from qhw.hardware import Bill
from qhw.simulate import Request
from qhw.verdicts import words
from qhw.verdicts.kept import INCONCLUSIVE, NO_SIGNAL, SURVIVES
from qhw.verdicts.verdict import Verdict

_KEEPING_NOTHING = {"one-qubit": 3 / 4, "two-qubit": 15 / 16, "readout": 1 / 2}
_OUTLOOKS = {SURVIVES: "survives", INCONCLUSIVE: "is inconclusive", NO_SIGNAL: "shows no signal"}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Remedy(Verdict):
    """A change, with its own verdict on chips that have drifted from their calibration.

    Attributes:
        changes: What to do, in words.
        request: What then runs. `request.simulate()` runs it, and it can be exported.
        code: The line that applies it, in the names of `qhw.advise`'s arguments.
        miss: What one run then loses on average, to bias and to scatter, on the margin's scale.
        worst_miss: The same at the worse end of its interval.
        won_back: The share of that loss which the remedy removes.
        equal_time: Whether it stays on the same chip, and takes no longer there but to start its jobs.
    """

    changes: str
    bill: Bill
    request: Request
    code: str
    miss: float
    worst_miss: float
    won_back: float
    equal_time: bool

    def __str__(self) -> str:
        return f"{self.changes} {self._outlook()}\n    {self.code}"

    def _repr_html_(self) -> str:
        heading = display.title(self.changes, self.verdict)
        return display.view(heading, display.paragraph(self._outlook()), display.code(self.code))

    def _outlook(self) -> str:
        outlook = (
            f"It then {words.outcome(self)}, and {_OUTLOOKS.get(self.verdict, 'still fails')}."
        )
        won = f" That wins back {self.won_back:.0%} of the loss." * math.isfinite(self.won_back)
        starts = " but for starting its jobs" * (
            self.bill.jobs > 1 and self.bill.overhead_seconds > 0
        )
        time = f", no more time than now{starts}" * self.equal_time
        return f"{outlook}{won} It takes {self.bill}{time}."

    def __repr__(self) -> str:
        return f"<Remedy: {self.changes} {self.verdict.capitalize()}, {words.share_kept(self)}>"

    def as_dict(self) -> dict[str, Any]:
        won_back = self.won_back if math.isfinite(self.won_back) else None
        own = {name: getattr(self, name) for name in ("changes", "code", "equal_time")}
        return super().as_dict() | own | {"bill": asdict(self.bill), "won_back": won_back}


class Advice(list[Remedy]):
    """The remedies that help, best first. It prints with the verdict that they start from.

    Attributes:
        before: That verdict. Unless a remedy on its chip survives, it has `breaks_at`.
        needed_errors: The median two-qubit and readout errors at that scale, each with today's.
        tried: How many options were simulated.
        skipped: For each that was not, why.
    """

    def __init__(
        self,
        remedies: Iterable[Remedy],
        before: Verdict,
        compiled: Compiled | None = None,
        tried: int = 0,
        skipped: dict[str, str] | None = None,
    ) -> None:
        super().__init__(remedies)
        self.before, self.tried, self.skipped = before, tried, skipped or {}
        scale = before.breaks_at.value if before.breaks_at else math.nan
        self.needed_errors = needed_errors(compiled, scale) if compiled else {}

    def __str__(self) -> str:
        listed = (f"{number}. {remedy}" for number, remedy in enumerate(self, 1))
        closing = " ".join(self._closing())
        return "\n\n".join(filter(None, [str(self.before), *listed, closing]))

    def _repr_html_(self) -> str:
        listed = "".join(f"<li>{remedy._repr_html_()}</li>" for remedy in self)
        closing = display.paragraph(" ".join(self._closing()))
        return display.view(self.before._repr_html_(), f"<ol>{listed}</ol>", closing)

    def as_dict(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("needed_errors", "tried", "skipped")}
        remedies = [remedy.as_dict() for remedy in self]
        return {"before": self.before.as_dict(), "remedies": remedies} | own

    def _closing(self) -> Iterator[str]:
        before, name = self.before, self.before.device.name
        here = [remedy for remedy in self if remedy.device == before.device]
        if before.verdict == SURVIVES:
            yield "It needs no remedy."
        elif before.verdict == NO_SIGNAL:
            yield "No remedy for noise can help, since the ideal run has no signal either."
        elif not here:
            yield f"Nothing that was tried helps on {name}."
        elif all(remedy.verdict != SURVIVES for remedy in here):
            yield f"Nothing that was tried makes it sure to survive on {name}."
        if before.verdict != SURVIVES and self.needed_errors:
            assert before.breaks_at is not None
            yield needed_sentence(before.breaks_at.value, self.needed_errors)
        if self.tried:
            untried = f", and {len(self.skipped)} could not be" * bool(self.skipped)
            yield f"{self.tried} options were simulated{untried}."


def needed_errors(compiled: Compiled, scale: float) -> dict[str, tuple[float, float]]:
    """Its median errors at that scale of noise, each with today's; none unless that is less."""
    now = _median_errors(compiled) if 0 < scale < 1 else {}
    return {kind: (_scaled(kind, error, scale), error) for kind, error in now.items()}


def needed_sentence(scale: float, errors: dict[str, tuple[float, float]]) -> str:
    rates = " and ".join(
        f"a {kind} error of {_percent(needed)} (now {_percent(now)})"
        for kind, (needed, now) in errors.items()
    )
    return f"Unchanged, it needs {words.two_digits(scale)} times the noise: {rates}."


def _median_errors(compiled: Compiled) -> dict[str, float]:
    """Of the gates and the readouts that it uses."""
    device = compiled.device
    records = (calibration(op, device) for op in compiled.ops)
    gates = [
        (len(op.qubits), r.pauli_error) for op, r in zip(compiled.ops, records, strict=True) if r
    ]
    widest = max((width for width, _ in gates), default=1)
    errors = {
        "two-qubit" if widest == 2 else "one-qubit": [e for width, e in gates if width == widest],
        "readout": [device.qubit[qubit].readout_error for qubit in compiled.measured],
    }
    return {name: statistics.median(some) for name, some in errors.items() if any(some)}


def _scaled(kind: str, error: float, scale: float) -> float:
    """A noise scale is the power to which a decay is raised."""
    most = _KEEPING_NOTHING[kind]
    return most * (1 - (1 - error / most) ** scale)


def _percent(error: float) -> str:
    return f"{words.two_digits(100 * error)}%"
