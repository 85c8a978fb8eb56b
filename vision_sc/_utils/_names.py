"""Make keys and labels of users' names."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterable


def free(name: str, taken: Container[str]) -> str:
    """Return `name`, with underscores added until it is not taken."""
    while name in taken:
        name += "_"
    return name


def numbered(names: Iterable[str]) -> list[str]:
    """Return labels to show, which number the second and later uses of a name."""
    seen: Counter[str] = Counter()
    labels = []
    for name in names:
        seen[name] += 1
        labels.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return labels


def storable(name: object) -> str:
    """Return `name` without the ``/`` that h5ad and zarr do not allow in a key."""
    return str(name).replace("/", "_")
