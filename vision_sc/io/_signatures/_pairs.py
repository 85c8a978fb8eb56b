"""Merge the up and down halves of signatures, and give every signature its own name."""

from __future__ import annotations

import re
from collections import Counter, defaultdict

from ..._types._signature import Signature
from ..._utils._errors import some
from ..._utils._settings import logger
from ._members import Builder, Entry

_HALF = re.compile(r"(.+)[_ .-](?:(up|plus)|dn|down|minus)", re.IGNORECASE | re.DOTALL)


def half_of(name: str) -> tuple[str, bool] | None:
    """Split ``X_UP`` into ``("X", True)`` and ``X_DN`` into ``("X", False)``."""
    match = _HALF.fullmatch(name)
    return (match[1], bool(match[2])) if match else None


def pair_halves(entries: list[Entry], builder: Builder) -> list[Entry]:
    """Put one signed signature in the place of each pair of halves."""
    ups: dict[str, list[int]] = defaultdict(list)
    downs: dict[str, list[int]] = defaultdict(list)
    for position, (name, signature, final) in enumerate(entries):
        if final or (half := half_of(name)) is None:
            continue
        stem, is_up = half
        # A down half may carry negative weights; a set with both signs is already whole.
        if not signature.down or not (is_up or signature.up):
            (ups if is_up else downs)[stem].append(position)
    taken = {entry.name for entry in entries}
    kept = dict(enumerate(entries))
    for stem, positions in ups.items():
        for i, j in zip(positions, downs[stem], strict=False):
            up, down = entries[i].signature, entries[j].signature
            name = f"{stem}_SIGNED" if stem in taken else stem
            source = ", ".join(dict.fromkeys(filter(None, (up.source, down.source))))
            description = up.description or down.description
            whole = builder.signature(name, up.up, down.up + down.down, description, source)
            kept[min(i, j)] = Entry(name, whole, final=True)
            del kept[max(i, j)]
    return list(kept.values())


def by_name(entries: list[Entry]) -> dict[str, Signature]:
    """Keep a repeated signature once, and rename one that shares only its name with another."""
    uses = Counter(entry.name for entry in entries)
    library: dict[str, Signature] = {}
    seen = set()
    tries: Counter[str] = Counter()
    renamed = []
    for name, signature, _ in entries:
        if uses[name] > 1:
            content = (name, frozenset(signature.up), frozenset(signature.down))
            if content in seen:
                continue
            seen.add(content)
        free = name
        if name in library:
            if signature.source not in ("", library[name].source):
                free = f"{name} ({signature.source})"
            while free in library or free in uses:
                tries[name] += 1
                free = f"{name} ({tries[name] + 1})"
            renamed.append(free)
        library[free] = signature
    if renamed:
        logger.warning(
            f"{len(renamed):,} signatures have the name of an earlier one but other genes. "
            f"They are kept as {some(renamed)}."
        )
    return library
