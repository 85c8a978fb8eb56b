"""Refuse at once a job that cannot fit in memory."""

from __future__ import annotations

import psutil

from ._errors import TooLargeError


def available() -> int:
    """Return the bytes of memory that are free to use."""
    return int(psutil.virtual_memory().available)


def require(n_bytes: float, what: str, remedy: str) -> None:
    """Raise :class:`TooLargeError` unless `n_bytes` are free."""
    if n_bytes > (free := available()):
        raise TooLargeError(
            f"{what} would take about {n_bytes / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB "
            f"are free. {remedy}"
        )
