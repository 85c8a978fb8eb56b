"""Make one signature from the genes, signs and weights that a source lists."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..._types._signature import Signature
from ..._utils._errors import InputError, TooLargeError, some
from ..._utils._settings import logger
from .._tabular._table import keyword, number

#: The most signatures in one call. All of MSigDB has about 35,000.
MAX_SIGNATURES = 200_000

#: How R, pandas and spreadsheets write an empty cell. ``na`` and ``nan`` are genes of the fly.
MISSING = frozenset({"", "NA", "N/A", "#N/A", "NaN", "<NA>", "NULL", "None", "-", "--", "---"})

_UP = ("up", "plus", "pos", "positive", "upregulated", "high", "increased", "activation", "both")
_DOWN = ("down", "dn", "minus", "neg", "negative", "downregulated", "low", "decreased")
_WORDS = dict.fromkeys(_UP, 1.0) | dict.fromkeys((*_DOWN, "inhibition", "repression"), -1.0)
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


def direction(text: str) -> float | None:
    """Return ±1 for a word or a mark that gives a direction, and `None` for other text."""
    return {"+": 1.0, "-": -1.0, "−": -1.0}.get(text) or _WORDS.get(keyword(text))


def weight(text: str) -> float | None:
    """Return the value of a number or a direction, and `None` for other text."""
    value = number(text)
    if value is None:
        return direction(text)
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

    count: int = 0
    weighted: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)
    genes: set[str] = field(default_factory=set)

    def entry(
        self,
        name: str,
        cells: Sequence[str],
        weights: Sequence[float] | None = None,
        *,
        description: str = "",
        source: str = "",
    ) -> Entry:
        """Make a signature of trimmed cells: each a gene, ``GENE,weight`` or a list of genes."""
        self.count += 1
        check_count(self.count)
        if not name:
            raise InputError(f"The signature with the genes {some(cells)} has no name. Name it.")
        joined = "".join(cells)
        if weights is None and "," not in joined and ";" not in joined:
            up, down = cells, list[str]()
        else:
            weights = [1.0] * len(cells) if weights is None else weights
            members = [m for pair in zip(cells, weights, strict=True) for m in _split(*pair)]
            if any(abs(value) != 1 for _, value in members):
                self.weighted.append(name)
            up = [gene for gene, value in members if value > 0]
            down = [gene for gene, value in members if value < 0]
        if description.lower() in ("na", "n/a"):
            description = ""
        self.genes.update(up, down)
        return Entry(name, self.signature(name, up, down, description, source))

    def signature(
        self, name: str, up: Iterable[str], down: Iterable[str], description: str, source: str
    ) -> Signature:
        """Keep each gene once, and drop those listed both ways, whose signs cancel."""
        ups, downs = dict.fromkeys(up), dict.fromkeys(down)
        both = sorted((ups.keys() & downs.keys()) - MISSING)
        self.conflicts += [f"{gene} in {name}" for gene in both]
        for gene in (*both, *MISSING):
            ups.pop(gene, None)
            downs.pop(gene, None)
        return Signature(tuple(ups), tuple(downs), description, source)

    def report(self) -> None:
        """Log weights, contradictions and genes that have become dates."""
        if self.weighted:
            logger.info(
                f"{len(self.weighted):,} signatures have weights ({some(self.weighted, 3)}). "
                "Only the sign of a weight is used, and a gene with weight 0 is left out."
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
    if "," not in cell and ";" not in cell:
        return [(cell, value)]
    gene, _, rest = cell.partition(",")
    own = weight(rest.strip())
    if own is not None:
        return [(gene.strip(), own * value)]
    return [(gene.strip(), value) for gene in re.split("[,;]", cell)]
