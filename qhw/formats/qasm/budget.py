"""The work that a file may ask for, since a few lines can loop without end."""

from qhw.core import limits
from qhw.core.errors import LimitError

_LEAST_ROUND = limits.UNROLLED_TOKENS // limits.GATES


class Budget:
    """Counts in tokens. Any other work is charged as the tokens that take about as long."""

    def __init__(self) -> None:
        self._left = limits.UNROLLED_TOKENS

    def require(self, tokens: int) -> None:
        if tokens > self._left:
            raise LimitError(
                f"It unrolls to more than the limit of {limits.UNROLLED_TOKENS:,} tokens, or "
                f"{limits.GATES:,} rounds of its loops."
            )

    def spend(self, tokens: int) -> None:
        self.require(tokens)
        self._left -= tokens


def round_cost(length: int) -> int:
    """Of going once through a block of that many tokens."""
    return max(length, _LEAST_ROUND)
