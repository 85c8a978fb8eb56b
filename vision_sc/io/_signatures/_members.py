"""Make one signature from the genes, signs and weights that a source lists."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import filterfalse
from typing import NamedTuple

from ..._types._signature import Signature, from_coefficients, merge_members
from ..._utils._errors import InputError, TooLargeError, some
from ..._utils._settings import logger
from .._tabular._table import keyword, number

#: The most signatures in one call. All of MSigDB has about 35,000.
MAX_SIGNATURES = 200_000

#: How R, pandas and spreadsheets write an empty cell. ``na`` and ``nan`` are genes of the fly.
MISSING = frozenset({"", "NA", "N/A", "#N/A", "NaN", "<NA>", "NULL", "None", "-", "--", "---"})
NO_VALUE = MISSING | {"na", "n/a", "nan", "null"}

_UP = "up plus pos positive upregulated high increased induced activation activated both"
_DOWN = "down dn minus neg negative downregulated low decreased repressed inhibition repression"
_WORDS = dict.fromkeys(_UP.split(), 1.0) | dict.fromkeys(_DOWN.split(), -1.0)
_SIGNS = {"+": 1.0, "↑": 1.0, "-": -1.0, "−": -1.0, "↓": -1.0}
_UNCHANGED = ("ns", "not", "notsig", "notsignificant", "no", "nochange", "unchanged", "stable")
#: A cell holds more than a gene if it has a separator, or UCell's ``+`` or ``-`` at its end.
_MARKS = re.compile(r"[,;]|[+-]$", re.MULTILINE)
_MONTHS = "jan|feb|mar|mrz|mär|apr|may|jun|jul|aug|sep|oct|okt|nov|dec|dez"
_DATE = re.compile(
    rf"\d\d?[-. ]+(?:{_MONTHS})[a-z]*\.?(?:[- ]\d+)?|(?:{_MONTHS})[- ]\d\d"
    r"|\d{1,4}([-/.])\d\d?\1\d{1,4}(?: [\d:]+)?",
    re.IGNORECASE,
)


class Entry(NamedTuple):
    """A signature under the name that its source gives it."""

    name: str
    signature: Signature
    #: Whether it is complete, so that it is never taken for the half of a pair.
    final: bool = False


class Options(NamedTuple):
    """The arguments of :func:`read_signatures`. `None` leaves a column to be inferred."""

    pair: bool = True
    name: list[str] | None = None
    gene: str | None = None
    weight: str | None = None
    top: int | None = None

    @property
    def columns(self) -> list[str]:
        """The columns that the user has named."""
        return list(filter(None, (*(self.name or ()), self.gene, self.weight)))


def direction(text: str) -> float | None:
    """Return ±1 for a word or a mark that gives a direction, and `None` for other text."""
    return _SIGNS.get(text) or _WORDS.get(keyword(text))


def weight(text: str) -> float | None:
    """Return the value of a number or a direction, and `None` for other text."""
    value = number(text)
    if value is None:
        return 0.0 if keyword(text) in _UNCHANGED else direction(text)
    return value if value == value else None


def check_count(n_signatures: int) -> None:
    """Refuse a library above the limit."""
    if n_signatures > MAX_SIGNATURES:
        raise TooLargeError(
            f"There are more than the limit of {MAX_SIGNATURES:,} signatures. "
            "Check that this is a library of gene sets, or analyse it in parts."
        )


@dataclass
class Builder:
    """Makes the signatures of one call, and logs once what it had to interpret."""

    options: Options
    count: int = 0
    tables: int = 0
    unranked: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)
    genes: set[str] = field(default_factory=set)

    def entry(
        self,
        name: str,
        cells: Sequence[str],
        weights: Sequence[float] | None = None,
        description: str = "",
        source: str = "",
        *,
        ranked: bool = True,
    ) -> Entry:
        """Make a signature of trimmed cells: each a gene, ``GENE,weight`` or a list of genes.

        `ranked` says that the first of equal weights is the strongest.
        """
        self.count += 1
        check_count(self.count)
        if not name:
            raise InputError(f"The signature with the genes {some(cells)} has no name. Name it.")
        has_marks = _MARKS.search("\n".join(cells))
        if has_marks or weights:
            members = list(zip(cells, weights or [1.0] * len(cells), strict=True))
            members = [m for pair in members for m in _split(*pair)] if has_marks else members
            found = self.coefficients(name, members)
        else:  # the short way for plain lists, which most libraries are
            found = dict.fromkeys(filterfalse(MISSING.__contains__, cells), 1.0)
        if (top := self.options.top) and len(found) > top:
            if ranked or len(set(map(abs, found.values()))) > 1:
                found = dict(sorted(found.items(), key=lambda member: -abs(member[1]))[:top])
            else:
                self.unranked.append(name)
        self.genes.update(found)
        description = "" if description.lower() in ("na", "n/a") else description
        return Entry(name, from_coefficients(found, description, source))

    def coefficients(self, name: str, members: Iterable[tuple[str, float]]) -> dict[str, float]:
        """Return each gene's signed weight, and note the genes listed both ways."""
        found, both = merge_members(m for m in members if m[0] not in MISSING)
        self.conflicts += [f"{gene} in {name}" for gene in both]
        return found

    def refuse_ranking(
        self, sets: Sequence[Collection[str]], label: str, unfiltered: bool = False
    ) -> None:
        """Ask for `top` if a table is `unfiltered`, or if all its sets have the same genes."""
        first = set(sets[0]) if sets else set()
        alike = len(sets) > 1 and len(first) > 10 and all(set(s) == first for s in sets)
        if self.options.top is None and (alike or unfiltered):
            raise InputError(
                f"{label!r} ranks all genes ({max(map(len, sets)):,} in one set), so its "
                "signatures would say nothing. Keep the strongest of each, as in "
                "vs.io.read_signatures(source, top=100), or with --top 100."
            )

    def report(self) -> None:
        """Log what `top` left whole, contradictions, and genes that have become dates."""
        if self.unranked:
            logger.warning(
                f"{len(self.unranked):,} signatures have no weights or order, so `top` leaves them "
                f"whole: {some(self.unranked, 3)}."
            )
        if self.conflicts:
            logger.warning(
                f"{len(self.conflicts):,} genes are listed as both up and down, and are left out "
                f"of that signature: {some(self.conflicts)}."
            )
        dates = [gene for gene in self.genes if _DATE.fullmatch(gene)]
        numbers = [gene for gene in self.genes if gene.isdecimal()]
        if 2 * len(numbers) < len(self.genes):  # else they are Entrez IDs, not Excel's day counts
            dates += [gene for gene in numbers if len(gene) == 5 and "36526" <= gene < "50000"]
        if dates:
            logger.warning(
                f"{len(dates):,} genes look like dates: {some(sorted(dates))}. A spreadsheet does "
                "this to symbols such as MARCH1 and SEPT2. They match no gene until you correct "
                "them in the file."
            )


def _split(cell: str, value: float) -> list[tuple[str, float]]:
    """Return the genes of a cell, each with its weight."""
    gene, _, rest = (part.strip() for part in cell.partition(","))
    are_ids = gene.isdecimal() and len(rest) > 1 and re.fullmatch(r"[\d, ]+", rest)  # of Entrez
    if not are_ids and (own := weight(rest)) is not None:
        return [(gene, own * value)]
    genes = [gene.strip("[] ") for gene in re.split("[,;]", cell)]  # CellMarker brackets families
    return [(gene.rstrip("+- "), -value if gene.endswith("-") else value) for gene in genes]
