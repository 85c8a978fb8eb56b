"""Show that a long step is under way, where someone watches."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from tqdm import tqdm

from ._settings import settings

Result = TypeVar("Result")

#: A step is shown once it has taken so many seconds.
_DELAY = 2.0
_hidden: ContextVar[bool] = ContextVar("hidden", default=False)


@contextmanager
def step(
    label: str | None, total: int | None = None, busy: Callable[[], bool] = lambda: True
) -> Iterator[Callable[[], object]]:
    """Show a bar of `total` parts, or else a clock. Give the function that counts one part."""
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if label is None or _hidden.get() or not (settings.progress and watched):
        yield lambda: None
        return
    layout, done = None if total else "{desc}: {elapsed}", threading.Event()
    with tqdm(
        desc=label, total=total, delay=_DELAY, miniters=0, leave=False, bar_format=layout
    ) as bar:

        def tick() -> None:  # tqdm draws only when it is updated, and one part may take minutes
            while not done.wait(_DELAY / 2):
                if busy():
                    bar.update(0)

        clock = threading.Thread(target=tick, daemon=True)
        clock.start()
        try:
            yield bar.update
        finally:
            done.set()
            clock.join()


def counted(results: Iterator[Result], total: int, label: str | None) -> Iterator[Result]:
    """Pass on `results` as the parts of a :func:`step`."""
    # After Ctrl-C in the caller's loop, a notebook's traceback keeps this generator. Its bar must
    # then stand still.
    busy = True
    with step(label, total, lambda: busy) as advance:
        for result in results:
            advance()
            busy = False
            yield result
            busy = True


@contextmanager
def hidden() -> Iterator[None]:
    """Show nothing inside the block, as on a worker that shares the client's terminal."""
    token = _hidden.set(True)
    try:
        yield
    finally:
        _hidden.reset(token)
