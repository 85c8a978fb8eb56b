"""Read signatures from a matrix of the weights of all genes, as cNMF writes it."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..._utils._settings import logger
from .._tabular._sheets import Sheet
from .._tabular._table import number
from ._members import Builder, Entry

_PROGRAM = re.compile(r"(?:gep|cnmf|program|usage)?[_ ]?(\d+)", re.IGNORECASE)


def read_spectra(rows: Sheet, label: str, builder: Builder, source: str) -> list[Entry] | None:
    """Read cNMF's programs × genes, or its transpose; `None` if the rows are something else."""

    def are_programs(names: Sequence[str]) -> bool:
        matches = enumerate(map(_PROGRAM.fullmatch, names), 1)
        return len(names) > 1 and all(match and int(match[1]) == k for k, match in matches)

    matrix = [row for row in rows if row]
    if len(matrix) < 2 or builder.options.columns:
        return None
    if are_programs(matrix[0][1:]):
        matrix = list(zip(*matrix, strict=False))
    elif matrix[0][0] or not are_programs([row[0] for row in matrix[1:]]):
        return None
    genes, cells = matrix[0][1:], [row[1:] for row in matrix[1:]]
    if not cells or len(genes) <= len(cells) or all(map(str.isdecimal, filter(None, cells[0]))):
        return None
    if any(len(row) != len(genes) or None in map(number, row) for row in cells):
        return None
    logger.info(f"{label!r} is read as cNMF: a program's genes are those with positive weights.")
    builder.refuse_ranking([genes] * len(cells), label)
    weights = ([max(0.0, number(cell) or 0.0) for cell in row] for row in cells)
    programs = zip(matrix[1:], weights, strict=True)
    return [builder.entry(row[0], genes, sizes, source=source) for row, sizes in programs]
