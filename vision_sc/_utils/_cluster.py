"""Run work on the workers of the active dask client."""

from __future__ import annotations

import io
import pickle
import pkgutil
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, TypeVar

from . import _parallel, _progress

Item = TypeVar("Item")
Result = TypeVar("Result")

#: Fewer items than this take less time to do than their data take to reach a cluster.
_WORTH_SENDING = 16


def client() -> Any:
    """Return the active dask client, if there is one."""
    if "distributed" not in sys.modules:
        return None
    try:
        return sys.modules["distributed"].Client.current()
    except ValueError:
        return None


def run(
    function: Callable[[Item], Result], items: Sequence[Item], label: str, *, bytes_each: float = 0
) -> Iterator[Result]:
    """Do :func:`_parallel.run`, on a cluster if there is one. Only return values come back."""
    active = client()
    if active is None or len(items) < _WORTH_SENDING:
        return _parallel.run(function, items, label, bytes_each=bytes_each)
    sent, ahead = share(function), 4 * max(1, sum(active.nthreads().values()))
    results = _parallel.in_order(
        lambda item: active.submit(call, sent, item, pure=False), items, ahead
    )
    return _progress.counted(results, len(items), label)


def share(function: Callable[..., Any]) -> Any:
    """Send a function, with all that it holds, once for many tasks.

    It travels as a task and not by `scatter`, so that the scheduler can make it again if the worker
    that holds it dies.
    """
    with warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", "Sending large graph"
        )  # a space or a graph, not the matrix
        return client().submit(_Sent, _pickled(function), pure=False)


def call(function: Callable[[Item], Result], item: Item) -> Result:
    """The task that applies a shared function."""
    return function(item)


def as_they_finish(tasks: Sequence[Any], label: str) -> Iterator[tuple[int, Any]]:
    """Compute delayed `tasks`. Yield each one's number and result, which its worker then drops."""
    return _progress.counted(_finishing(_submit(tasks)), len(tasks), label)


def compute(last: Any, steps: Sequence[Any], label: str) -> Any:
    """Compute a delayed value, with a bar of the `steps` that lead to it."""
    import dask

    # A future of a step itself would keep its result in memory until the client had seen it.
    result, *done = _submit([last, *map(dask.delayed(len), steps)])
    try:
        for _ in _progress.counted(_finishing(done), len(steps), label):
            pass
        return result.result()
    finally:
        result.release()


def _submit(tasks: Sequence[Any]) -> list[Any]:
    return list(client().compute(list(tasks), optimize_graph=False))


def _finishing(futures: list[Any]) -> Iterator[tuple[int, Any]]:
    from distributed import as_completed

    numbers = {future.key: number for number, future in enumerate(futures)}
    try:
        for future in as_completed(futures):
            yield numbers[future.key], future.result()
            future.release()
    finally:
        for future in futures:
            future.release()


class _Sent:
    """A function that stays pickled until it is called.

    Workers pass it on as those bytes. Dask could not pickle the closure itself as it was sent.
    """

    def __init__(self, pickled: bytes) -> None:
        self._pickled = pickled

    def __reduce__(self) -> tuple[Any, ...]:
        return _Sent, (self._pickled,)

    def __sizeof__(self) -> int:
        return len(self._pickled)

    def __call__(self, *arguments: Any) -> Any:
        with _parallel.threads(1), _parallel.single_blas, _progress.hidden():
            return self._function(*arguments)

    @cached_property
    def _function(self) -> Any:
        return pickle.loads(self._pickled)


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
