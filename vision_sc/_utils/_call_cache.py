"""Share costly values between the steps of one call."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar, cast

T = TypeVar("T")
_values: ContextVar[dict[Hashable, Any] | None] = ContextVar("memo", default=None)


@contextmanager
def remembering(*, apart: bool = False) -> Iterator[None]:
    """Let `once` keep its values until the outermost such block ends, or one set `apart`."""
    outer = _values.get()
    token = _values.set({} if outer is None or apart else outer)
    try:
        yield
    finally:
        _values.reset(token)


def once(owner: object, key: Hashable, compute: Callable[[], T]) -> T:
    """Share a costly value, which belongs to `owner`, between the steps of one call."""
    memo = _values.get()
    if memo is None:
        return compute()
    if (id(owner), key) not in memo:
        memo[id(owner), key] = owner, compute()  # holding it keeps its id from being reused
    return cast("T", memo[id(owner), key][1])
