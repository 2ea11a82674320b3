"""The cache that a prepared object owns."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

Value = TypeVar("Value")


class Recent:
    """Keeps the values that were asked for last."""

    def __init__(self, size: int = 12) -> None:
        self._size = size
        self._values: dict[Hashable, Any] = {}

    def __call__(self, key: Hashable, make: Callable[[], Value]) -> Value:
        try:
            value = self._values.pop(key)
        except KeyError:
            value = make()
            for oldest in list(self._values)[: 1 - self._size]:
                self._values.pop(oldest, None)
        self._values[key] = value
        return value

    def __reduce__(self) -> tuple[Any, ...]:
        return Recent, (self._size,)


def cannot_change(value: object) -> bool:
    """Whether a user's object may key a cache: a frozen dataclass of hashable fields."""
    if not getattr(getattr(value, "__dataclass_params__", None), "frozen", False):
        return False
    try:
        hash(value)
    except TypeError:
        return False
    return "__dataclass_params__" in vars(type(value))
