"""The compiler's options `twirling=` and `decoupling=`, as passes after scheduling."""

from functools import partial
from numbers import Integral

from qhw.compiler.compiled import Compiled
from qhw.compiler.passes.decoupling import decoupled, sequence_named
from qhw.compiler.passes.twirling import twirled
from qhw.compiler.stages import Pass
from qhw.core.errors import InputError


def suppressing_passes(
    decoupling: str | bool | None, twirling: int | None, blocks: bool = False
) -> list[Pass[Compiled]]:
    """Twirling comes first, since its pulses move the gaps that decoupling fills."""
    if twirling is not None and (not isinstance(twirling, Integral) or twirling < 0):
        raise InputError(f"twirling must be True or an instance's number, not {twirling!r:.60}.")
    passes: list[Pass[Compiled]] = [partial(twirled, seed=int(twirling))] if twirling else []
    if decoupling is not None and decoupling is not False:
        sequence = "XX" if decoupling is True else sequence_named(decoupling)
        passes.append(partial(decoupled, sequence=sequence))
    if blocks and passes:
        raise InputError("decoupling= and twirling= would break up the blocks. Leave one out.")
    return passes
