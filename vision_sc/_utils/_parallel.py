"""Run independent blocks of work on threads, or on the workers of a dask client."""

from __future__ import annotations

import io
import os
import pickle
import pkgutil
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar
from uuid import uuid4

from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from ._errors import InputError
from ._settings import settings

Item = TypeVar("Item")
Result = TypeVar("Result")

#: Fewer blocks than this take less time to do than their data take to reach a cluster.
_WORTH_SENDING = 16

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


def run(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    label: str | None = None,
    *,
    remote: bool = False,
) -> Iterator[Result]:
    """Yield `function(item)` for each item, in order, with only a few results held at a time.

    `label` names the progress bar. With `remote`, an active dask client does the work: then
    `function` must be picklable, and its return value is all that comes back.
    """
    if remote and len(items) >= _WORTH_SENDING and dask_client() is not None:
        return on_cluster(function, items, label)
    return _with_progress(_on_threads(function, items), len(items), label)


def on_cluster(
    function: Callable[[Item], Result], items: Sequence[Item], label: str | None
) -> Iterator[Result]:
    """Do :func:`run` on the active dask client. Delayed values in an item stay on its workers."""
    import dask

    client = dask_client()
    # The function travels as a task and not by `scatter`, so that the scheduler can make it again
    # if the worker that holds it dies.
    shared = client.submit(pickle.loads, _pickled(function), pure=False)

    def submit(item: Item) -> Any:
        task = dask.delayed(_call)(shared, item, dask_key_name=f"vision_sc-{uuid4().hex}")
        return client.compute(task)

    ahead = 4 * max(1, sum(client.nthreads().values()))
    return _with_progress(_in_order(submit, items, ahead), len(items), label)


def _with_progress(results: Iterator[Result], total: int, label: str | None) -> Iterator[Result]:
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    quiet = label is None or not (settings.progress and watched)
    with tqdm(desc=label, total=total, delay=2, leave=False, disable=quiet) as bar:
        for result in results:
            bar.update()
            yield result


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


def _on_threads(function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    pool = ThreadPoolExecutor(n_threads())
    try:
        with single_blas:
            yield from _in_order(
                lambda item: pool.submit(copy_context().run, function, item), items, 2 * n_threads()
            )
    finally:
        pool.shutdown(cancel_futures=True)


def _pickled(function: Callable[..., Any]) -> bytes:
    """Pickle a closure, and our kernels by name, so that workers load them from their cache."""
    import cloudpickle
    from numba.extending import is_jitted

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, item: Any) -> Any:
            if is_jitted(item):
                return pkgutil.resolve_name, (f"{item.py_func.__module__}:{item.py_func.__name__}",)
            return super().reducer_override(item)

    Pickler(stream := io.BytesIO()).dump(function)
    return stream.getvalue()


def _call(function: Callable[[Item], Result], item: Item) -> Result:
    with single_blas:
        return function(item)


def _in_order(submit: Callable[[Item], Any], items: Sequence[Item], ahead: int) -> Iterator[Any]:
    pending: deque[Any] = deque()
    for item in items:
        pending.append(submit(item))
        if len(pending) > ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def dask_client() -> Any:
    """Return the active dask client, if there is one."""
    if "distributed" not in sys.modules:
        return None
    try:
        return sys.modules["distributed"].Client.current()
    except ValueError:
        return None


@cache
def _native_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (loads the BLAS that numba calls, so that it is found)

    return ThreadpoolController()
