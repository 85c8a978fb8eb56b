"""Carry the genes of signatures over to the species of the matrix."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ._gene_names import fold, locate
from ._matrix import Expression


def translate(
    listed: Sequence[str],
    table: Mapping[str, Sequence[str]] | None,
    expression: Expression,
    gene_symbols: str,
) -> list[list[str]]:
    """Return the orthologs that each listed gene has in the matrix, which may be none.

    `table` may have the signatures' species first or second: the way that finds more is taken.
    """
    if not table:
        return [[] for _ in listed]
    pairs = [(gene, other) for gene, others in table.items() for other in others]
    keys, ways = fold(listed), []
    for sources, targets in (columns := list(zip(*pairs, strict=True))), columns[::-1]:
        orthologs: dict[str, dict[int, str]] = {}
        places = locate(expression, targets, gene_symbols)
        for source, target, place in zip(fold(sources), targets, places, strict=True):
            if place >= 0:
                orthologs.setdefault(source, {}).setdefault(place, target)
        ways.append([list(orthologs.get(key, {}).values()) for key in keys])
    return max(ways, key=lambda way: sum(map(bool, way)))
