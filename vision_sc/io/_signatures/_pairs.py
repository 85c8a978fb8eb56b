"""Merge the up and down halves of signatures, and give every signature its own name."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Mapping

from ..._types._signature import Signature, from_coefficients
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
    if not builder.options.pair:
        return entries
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
            lowered = [(gene, -abs(value)) for gene, value in down.coefficients().items()]
            members = builder.coefficients(name, [*up.coefficients().items(), *lowered])
            doubtful = [*up.doubtful, *((gene, -abs(value)) for gene, value in down.doubtful)]
            whole = from_coefficients(members, description, source, doubtful)
            kept[min(i, j)] = Entry(name, whole, final=True)
            del kept[max(i, j)]
    return list(kept.values())


def tell_apart(parts: Mapping[str, list[Entry]], builder: Builder) -> list[Entry]:
    """Join the sheets or sections of a file. A name that differs among them gets their titles."""
    titled = [(title, e) for title, part in parts.items() for e in pair_halves(part, builder)]
    contents = defaultdict(set)
    for _, entry in titled:
        contents[entry.name].add(_content(entry.signature))
    return [
        entry._replace(name=f"{entry.name} ({title})")
        if title and len(contents[entry.name]) > 1
        else entry
        for title, entry in titled
    ]


def _content(signature: Signature) -> frozenset[tuple[str, float]]:
    return frozenset(signature.coefficients().items())


def by_name(entries: list[Entry]) -> dict[str, Signature]:
    """Keep a repeated signature once, and rename one that shares only its name with another."""
    uses = Counter(entry.name for entry in entries)
    library: dict[str, Signature] = {}
    seen = set()
    tries: Counter[str] = Counter()
    renamed = []
    for name, signature, _ in entries:
        if uses[name] > 1:
            content = (name, _content(signature))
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
