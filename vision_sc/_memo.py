"""Share costly values between the steps of one call."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, TypeVar, cast

if TYPE_CHECKING:
    from anndata import AnnData

T = TypeVar("T")
_values: ContextVar[dict[Hashable, Any] | None] = ContextVar("memo", default=None)


@contextmanager
def remembering() -> Iterator[None]:
    """Let `once` keep its values until the outermost such block ends."""
    outer = _values.get()
    token = _values.set({} if outer is None else outer)
    try:
        yield
    finally:
        _values.reset(token)


def once(adata: AnnData, key: Hashable, compute: Callable[[], T]) -> T:
    """Share a costly value between the steps of one call."""
    memo = _values.get()
    if memo is None:
        return compute()
    if (id(adata), key) not in memo:
        memo[id(adata), key] = adata, compute()  # holding adata keeps its id from being reused
    return cast("T", memo[id(adata), key][1])
