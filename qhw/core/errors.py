"""The errors that qhw raises on purpose. Each message names the cause and the fix."""

from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Integral
from typing import Any


class QhwError(Exception):
    """Base of all of qhw's errors; the command line prints these without a traceback."""


class InputError(QhwError, ValueError):
    """A circuit, file or argument is not valid."""


class DynamicError(InputError):
    """A circuit measures, resets or branches on its way, and what it was given to cannot."""


class DoesNotFitError(QhwError, ValueError):
    """A valid circuit cannot run on the device. `reasons` lists every cause."""

    reasons: tuple[str, ...] = ()

    @staticmethod
    def because(device: str, reasons: Iterable[str], fix: str) -> "DoesNotFitError":
        distinct = tuple(dict.fromkeys(reasons))
        more = f"; and {len(distinct) - 3} more" if len(distinct) > 3 else ""
        error = DoesNotFitError(
            f"The circuit does not fit {device}: {'; '.join(distinct[:3])}{more}. {fix}"
        )
        error.reasons = distinct
        return error


class LimitError(QhwError, ValueError):
    """A job is past one of the sizes in `qhw.core.limits`."""


class PlatformError(QhwError, ImportError):
    """A feature needs a library that does not exist for this platform."""


class UnusedWarning(UserWarning):
    """An argument cannot affect the result, which is right without it."""


class TwirledWarning(UserWarning):
    """A tool cannot hold an error as the noise model has it, and gets a simpler one in its place."""


class RouteWarning(UserWarning):
    """A vendor's format cannot hold a circuit as it was predicted."""


class NotConvergedWarning(UserWarning):
    """A result's truncation error is still above the tolerance at the limit of work."""


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, with the nearest one that is."""
    choices = sorted(known)
    nearest = get_close_matches(str(name).lower(), choices, n=1)
    hint = f"Did you mean {nearest[0]!r}? " if nearest else ""
    return InputError(f"Unknown {kind} {name!r}. {hint}Choose from: {', '.join(choices)}.")


def require_count(name: str, value: Any, most: int | None = None) -> int:
    """Returns `value` if it is a whole number from 1 to `most`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or value < 1:
        raise InputError(f"{name} must be a whole number of at least 1, not {value!r}.")
    if most is not None and int(value) > most:
        raise LimitError(f"{name} is {value:,}, past the limit of {most:,}. Use fewer.")
    return int(value)
