"""Refuse at once a job that cannot fit in memory."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import psutil

from ._errors import TooLargeError

_MEMBERSHIP, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
#: For each controller that `_MEMBERSHIP` may list: the files of a limit and of the memory in use,
#: and the prefix of the lines of memory.stat that count child groups too. Version 2 lists none.
_CONTROLLERS = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


def available() -> int:
    """Return the bytes of memory that are free to use, within the limits of Slurm or Docker."""
    return min([int(psutil.virtual_memory().available), *_left_in_cgroups()])


def require(n_bytes: float, what: str, remedy: str) -> None:
    """Raise :class:`TooLargeError` unless `n_bytes` are free."""
    if n_bytes > (free := available()):
        raise TooLargeError(
            f"{what} would take about {n_bytes / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB "
            f"are free. {remedy}"
        )


def _left_in_cgroups() -> Iterator[int]:
    """Give the room under each limit: that of this process's group, and those of its parents."""
    for line in _text(_MEMBERSHIP).splitlines():
        _, controller, group = line.split(":", 2)
        if controller not in _CONTROLLERS:
            continue
        limit_file, usage_file, prefix = _CONTROLLERS[controller]
        own = Path(group.lstrip("/"))
        for folder in (_CGROUPS / controller / path for path in (own, *own.parents)):
            limit = _text(folder / limit_file)
            if limit.isdigit():  # "max" stands for no limit
                stat = dict(map(str.split, _text(folder / "memory.stat").splitlines()))
                # Cached files count as used, but the kernel drops them before it kills a process.
                cached = sum(int(stat.get(f"{prefix}{s}_file", 0)) for s in ("active", "inactive"))
                yield max(0, int(limit) - int(_text(folder / usage_file) or 0) + cached)


def _text(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""
