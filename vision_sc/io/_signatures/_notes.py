"""Find what people add to their tables: totals, and sheets of notes."""

from __future__ import annotations

import re

from .._tabular._sheets import Sheet
from ._layouts import GENE, named

_TITLES = r"\d*(notes?|readme|legends?|info(rmation)?|about|(tableof)?contents|metadata|references)"
#: The filled cells of a row, with tabs between them.
_TOTAL = re.compile(
    r"(grand )?totals?( genes| markers| rows)?:?(\s+[-\d.,e]+( genes| markers| rows)?)*", re.I
)


def without_total(rows: Sheet) -> Sheet:
    """Blank a row that sums a table up, at its end or above the footnotes."""
    last = range(max(1, len(rows) - 10), len(rows))
    totals = [line for line in last if _TOTAL.fullmatch("\t".join(filter(None, rows[line])))]
    return [() if line in totals else row for line, row in enumerate(rows)] if totals else rows


def are_notes(title: str, rows: Sheet) -> bool:
    """Tell a sheet of sentences, or of terms and their meanings, from a table with some text."""
    top = [row for row in rows[:50] if row]
    wordy = [row for row in top if any(map(_is_sentence, row))]
    has_header = any(named(GENE, row) for row in top[:5] if row not in wordy)
    is_narrow = not any(any(row[3:]) for row in top)
    is_prose = is_narrow and not has_header and 2 * len(wordy) > len(top)
    return is_prose or bool(named(_TITLES, [title]))


def _is_sentence(cell: str) -> bool:
    return len(re.findall(r"\b[a-z]{2,} ", cell)) > 2
