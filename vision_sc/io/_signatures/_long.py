"""Read signatures from a long table, which has one row for each gene of each signature."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import pandas as pd

from ..._utils._errors import InputError, some
from .._tabular._sheets import Sheet
from .._tabular._table import HEADER_ROWS, find_table, is_comment, number
from ._members import MISSING, Builder, Entry, direction, weight

#: The spellings of each column. Where a table has several, the first here is taken.
ALIASES = {
    "name": (
        *("signature", "signature_name", "gene_set", "gene_set_name", "gs_name", "set", "set_name"),
        *("pathway", "pathway_name", "term", "term_name", "program", "module", "regulon", "tf"),
        *("source_genesymbol", "cell_type", "cluster", "group", "name", "source"),
    ),
    "gene": (
        *("gene_symbol", "gene_symbols", "symbol", "official_gene_symbol", "hgnc_symbol", "gene"),
        *("genes", "gene_name", "gene_names", "target_genesymbol", "target", "targets", "marker"),
        *("markers", "feature", "names", "gene_id", "ensembl_gene", "ensembl_id"),
    ),
    "sign": (
        *("direction", "sign", "regulation", "mor", "weight", "weights", "coefficient", "log2fc"),
        *("logfc", "avg_log2fc", "avg_logfc", "log2foldchange", "logfoldchanges", "score"),
        *("scores", "value"),
    ),
    "description": ("gene_set_description", "gs_description", "description"),
    "up": ("up_genes", "genes_up"),
    "down": ("dn", "down_genes", "genes_down"),
}
_OPTIONAL = ("sign", "description")


def read_long(
    rows: Sheet, label: str, builder: Builder, name: str, source: str
) -> list[Entry] | None:
    """Return the signatures of a long table, or `None` if the rows are something else.

    `label` stands for the rows in messages, and `name` names a table of one signature.
    """
    table = _find(rows, label, name)
    if table is None:
        return None
    names = table["name"]
    if (blank := names == "").any():
        if blank.iloc[0] or not names[~blank].is_unique:
            raise InputError(
                f"{label!r}, line {blank.idxmax()}: the signature's name is empty. Fill it in."
            )
        names = names.iloc[(~blank).to_numpy().nonzero()[0][(~blank).cumsum() - 1]]  # merged cells
    positions = defaultdict(list)
    for position, key in enumerate(names.tolist()):
        positions[key].append(position)
    lines, genes = table.index.to_numpy(), table["gene"].to_numpy()
    signs, descriptions = (table[key].to_numpy() if key in table else None for key in _OPTIONAL)
    entries = []
    for key, at in positions.items():
        description = "" if descriptions is None else _shared(descriptions[at])
        at = [position for position in at if genes[position] not in MISSING]
        weights = None if signs is None else _weights(signs[at], lines[at], label)
        cells = genes[at].tolist()
        entries.append(builder.entry(key, cells, weights, description=description, source=source))
    return entries


def _find(rows: Sheet, label: str, name: str) -> pd.DataFrame | None:
    """Return a table with the columns ``name`` and ``gene``, and perhaps ``sign``."""
    table = find_table(rows, label, ("gene", "name"), optional=_OPTIONAL, aliases=ALIASES)
    if table is not None:
        return table
    table = find_table(rows, label, ("name", "up", "down"), aliases=ALIASES)
    if table is not None:
        table = table[["name", "up", "down"]].melt(
            "name", ["up", "down"], "sign", "gene", None, False
        )
        return table.sort_index(kind="stable")
    table = find_table(rows, label, ("gene",), optional=_OPTIONAL, aliases=ALIASES)
    if table is not None:
        _check_is_one(table, label)
        return table.assign(name=name)
    return _without_header(rows, label)


def _check_is_one(table: pd.DataFrame, label: str) -> None:
    """Refuse a table without a column of names that seems to hold several signatures."""
    others = table.drop(columns=["gene", *_OPTIONAL], errors="ignore")
    numeric = []
    for column, cells in others.items():
        values = set(cells) - MISSING
        if values and all(number(value) is not None for value in values):
            numeric.append(column)
        elif 1 < len(values) < len(cells):
            raise InputError(
                f"{label!r} has genes, but no column that names their signatures. If that is "
                f"{column!r}, rename it to 'signature'; if the table is one signature, delete it."
            )
    if numeric and "sign" not in table:
        raise InputError(
            f"{label!r} has genes and the numeric columns {some(numeric)}. Rename the one that "
            "gives the signs to 'weight', or make a long table of 'signature', 'gene', 'weight'."
        )


def _without_header(rows: Sheet, label: str) -> pd.DataFrame | None:
    """Find R VISION's three columns: name, plus or minus, gene. The last two may be swapped."""
    filled = [line for line, row in enumerate(rows) if row and not is_comment(row)]
    start = next((line for line in filled[:HEADER_ROWS] if sum(map(bool, rows[line])) > 2), None)
    if start is None or any(any(rows[line][3:]) for line in filled):
        return None
    first = rows[start]
    for header in (("name", "sign", "gene"), ("name", "gene", "sign")):
        sign = first[header.index("sign")]
        if direction(sign) or (header.index("sign") == 2 and sign.lstrip("+-") == "1" != first[1]):
            body = find_table([header, *rows[start:]], label, header)
            return None if body is None else body.set_axis(body.index + start - 1)
    return None


def _shared(descriptions: Sequence[str]) -> str:
    """Return the description of a signature; if its rows differ, they describe the genes."""
    texts = set(descriptions) - MISSING
    return texts.pop() if len(texts) == 1 else ""


def _weights(cells: Sequence[str], lines: Sequence[int], label: str) -> list[float] | None:
    """Read the signs of one signature; `None` if it has none."""
    values = {cell: weight(cell) for cell in set(cells)}
    if all(value is None and cell in MISSING for cell, value in values.items()):
        return None
    weights = []
    for cell, line in zip(cells, lines, strict=True):
        if (value := values[cell]) is None:
            raise InputError(
                f"{label!r}, line {line}: {cell[:80]!r} is neither a direction nor a weight. "
                "Write 'up', 'down' or a number."
            )
        weights.append(value)
    return weights
