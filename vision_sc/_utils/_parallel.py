"""Run independent blocks of work on threads."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from itertools import accumulate, groupby
from operator import itemgetter
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from . import _memory, _progress
from ._errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

_n_jobs: ContextVar[int | None] = ContextVar("n_jobs", default=None)


def n_threads() -> int:
    """Return the `n_jobs` in force, or else the number of cores this process may use."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return _n_jobs.get() or usable or 1


@contextmanager
def threads(n_jobs: int | None) -> Iterator[None]:
    """Use `n_jobs` threads inside the block. `None` keeps the outer choice; -1 takes every core."""
    if n_jobs is not None and n_jobs < 1 and n_jobs != -1:
        raise InputError(f"n_jobs={n_jobs} is not valid. Give a positive number, or -1 for all.")
    token = _n_jobs.set(_n_jobs.get() if n_jobs is None else max(n_jobs, 0))
    try:
        yield
    finally:
        _n_jobs.reset(token)


def spans(n: int, size: int) -> list[slice]:
    """Cut `range(n)` into consecutive slices of at most `size`."""
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]


def batches(items: Sequence[Item], shares: Iterable[float]) -> list[list[Item]]:
    """Group consecutive items, so that the `shares` of a group add up to about 1."""
    numbered = zip(map(int, accumulate(shares)), items, strict=True)
    return [[item for _, item in group] for _, group in groupby(numbered, itemgetter(0))]


def run(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    label: str | None = None,
    *,
    bytes_each: float = 0,
) -> Iterator[Result]:
    """Yield `function(item)` for each item, in order, with only a few results held at a time.

    `label` names the progress bar. If a call takes `bytes_each`, fewer threads run where they would
    fill more than half of the free memory.
    """
    n = n_threads()
    if n > 2 and bytes_each:
        n = max(2, min(n, int(_memory.available() / 2 / bytes_each)))
    return _progress.counted(_on_threads(function, items, n), len(items), label)


def each(
    function: Callable[[Item], object], items: Sequence[Item], label: str | None = None
) -> None:
    """Call `function` on each item, on threads, for what it writes."""
    deque(run(function, items, label), maxlen=0)


class _SingleBlas:
    """Keeps BLAS on one thread while any thread is inside the block.

    The setting belongs to the process, so only the last to leave may put it back.
    """

    def __init__(self) -> None:
        self._lock, self._n_inside = threading.RLock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._n_inside:
                self._limit = _native_pools().select(user_api="blas").limit(limits=1)
            self._n_inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._n_inside -= 1
            if not self._n_inside:
                self._limit.restore_original_limits()


single_blas = _SingleBlas()


def _on_threads(
    function: Callable[[Item], Result], items: Sequence[Item], n: int
) -> Iterator[Result]:
    pool = ThreadPoolExecutor(n)
    try:
        with single_blas:
            yield from in_order(
                lambda item: pool.submit(copy_context().run, function, item), items, 2 * n
            )
    finally:
        pool.shutdown(cancel_futures=True)


def in_order(submit: Callable[[Item], Any], items: Sequence[Item], ahead: int) -> Iterator[Any]:
    """Yield the results of the futures that `submit` gives, with at most `ahead` waiting."""
    pending: deque[Any] = deque()
    for item in items:
        pending.append(submit(item))
        if len(pending) > ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


@cache
def _native_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (loads the BLAS that numba calls, so that it is found)

    return ThreadpoolController()
