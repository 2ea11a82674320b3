"""What is wrong with a statement. The reader adds the line on which it stands."""

from qhw.core.errors import InputError, LimitError, QhwError


class Invalid(InputError):
    """It breaks a rule of OpenQASM."""


class Unsupported(InputError):
    """It may be valid OpenQASM, but does not unroll to a circuit that qhw can hold."""


class _PastLimit(LimitError):
    """It names its line already."""


def located(error: Exception, line: str) -> QhwError:
    """The error as users see it."""
    if isinstance(error, _PastLimit):
        return error
    if isinstance(error, LimitError):
        return _PastLimit(f"{line}: {error}")
    if isinstance(error, RecursionError):
        return InputError(f"{line} is unsupported: it is nested too deeply.")
    verdict = "unsupported" if isinstance(error, Unsupported) else "not valid OpenQASM"
    cause = str(error)
    return InputError(f"{line} is {verdict}: {cause}{'' if cause.endswith(('.', '?')) else '.'}")
