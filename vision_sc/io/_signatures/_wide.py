"""Read signatures that take a row each, as in GMT, or a column each, as in GMX and GRP."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain, islice

from ..._utils._errors import InputError, some
from .._tabular._sheets import Sheet
from .._tabular._table import is_comment, keyword, number
from ._members import MISSING, Builder, Entry, direction
from ._roles import question

_SYMBOL = re.compile(r"[^\W_][\w.@/-]*(,[-+.\deE]+)?", re.ASCII)
_DESCRIPTION = re.compile(r"|n/?a|none|https?:.*|[^,;]*\s.*", re.IGNORECASE | re.DOTALL)
_LAYOUTS = (
    "A long table needs a header with 'signature', 'gene' and, for signs, 'direction' or "
    "'weight'. Otherwise give each signature a column with its name on top, or use a .gmt file."
)


class NoGenesError(InputError):
    """The rows are no table of genes, so a workbook can do without them."""


def read_gmt(
    rows: Sheet, label: str, builder: Builder, source: str, *, described: bool = True
) -> list[Entry]:
    """Read a signature from each row: its name, a description if `described`, and its genes."""
    entries: list[Entry] = []
    for line in range(_after_title(rows), len(rows)):
        row = rows[line]
        if not row or row[0].startswith("#"):
            continue
        if not row[0] or (len(row) == 1 and len(row[0].split()) > 2):
            raise InputError(
                f"{label!r}, line {line + 1}: {some(row, 3)} is not a name, a description and "
                "genes with tabs between them. Correct the line, or start it with '#'."
            )
        if [keyword(cell) for cell in row[1:2]] == ["description"] and _is_header(row):
            continue
        description = row[1] if described and len(row) > 1 else ""
        genes = row[1 + described :]
        entry = builder.entry(row[0], genes, None, description, source, ranked=False)
        text = entry.signature.description
        if _SYMBOL.fullmatch(text) and text not in genes:
            gene, _, size = text.partition(",")
            doubtful = ((gene, number(size) or 1.0),)
            entry = entry._replace(signature=replace(entry.signature, doubtful=doubtful))
        entries.append(entry)
    # Second fields that repeat the names, or each other, are descriptions even if they are genes.
    fields = {e.signature.description for e in entries if _may_lack_description(e)}
    if 2 * len(fields) > min(len(entries), 200):  # a large library repeats its first genes
        return entries
    return [
        e._replace(signature=replace(e.signature, doubtful=())) if e.signature.doubtful else e
        for e in entries
    ]


def _may_lack_description(entry: Entry) -> bool:
    return bool(entry.signature.doubtful) and entry.signature.description not in entry.name


def _is_header(row: tuple[str, ...]) -> bool:
    return all(re.fullmatch(r"(genes?|members?)?\d*", keyword(cell)) for cell in row[2:]) and (
        keyword(row[0]) in ("name", "signature", "geneset", "set", "term", "pathway")
    )


def _after_title(rows: Sheet) -> int:
    """Return the position below a title or export details, which are narrower than the table."""
    start = 0
    for line, row in enumerate(rows):
        if row and row[0].startswith("#"):
            continue
        if sum(map(bool, row)) > 2:
            return start
        if not row or (start == line and len(row) == 1 and " " in row[0]):
            start = line + 1
        elif line > 10:
            break
    return 0


def read_list(rows: Sheet, builder: Builder, name: str, source: str) -> list[Entry]:
    """Read one signature, as in GRP. A row is a gene, a gene and its sign, or several genes."""
    cells = [",".join(filter(None, row)) for row in rows if row and not row[0].startswith("#")]
    return [builder.entry(name, cells, source=source)]


def read_wide(
    rows: Sheet, label: str, builder: Builder, name: str, source: str, *, by_column: bool = False
) -> list[Entry]:
    """Read rows of an unknown layout, by where the names are. `name` names a bare list."""
    filled = [row for row in rows[_after_title(rows) :] if row and not is_comment(row)]
    if not filled:
        return []
    if by_column:
        return read_columns(rows, label, builder, name, source)
    like_gene = _gene_test(filled)
    first, second = [row[0] for row in filled], [row[1] if row[1:] else "" for row in filled]
    wide = any(any(row[2:]) for row in filled)
    if wide and all(first) and all(_DESCRIPTION.fullmatch(cell) for cell in second):
        return read_gmt(rows, label, builder, source)
    if len(filled) == 1 or not any(any(row[1:]) for row in filled):
        if not like_gene(first[0]) and len(filled) > 1:
            return read_columns(rows, label, builder, name, source)
        if like_gene(first[0]):
            _check_genes({name: [cell for row in filled for cell in row if cell]}, label)
            return read_list(rows, builder, name, source)
    names_left = all(first) and len(set(first)) == len(first) and not _most(like_gene, first)
    if wide and names_left and _most(like_gene, filled[0][2:]):
        return read_gmt(rows, label, builder, source, described=not _most(like_gene, second))
    return read_columns(rows, label, builder, name, source)


def _gene_test(rows: Sheet) -> Callable[[str], bool]:
    """Return a test of whether a cell is spelled as the cells at the end of the table are."""

    def style(cell: str) -> tuple[bool, bool, bool]:
        gene = cell.partition(",")[0]
        return gene.isupper(), gene.isdecimal(), "_" in gene

    last = (cell for row in reversed(rows[1:] or rows) for cell in reversed(row))
    styles = [style(cell) for cell in islice(filter(_SYMBOL.fullmatch, last), 200)]
    usual = max(styles, key=styles.count, default=None)
    return lambda cell: bool(_SYMBOL.fullmatch(cell)) and style(cell) == usual


def _most(test: Callable[[str], object], cells: Sequence[str]) -> bool:
    filled = list(islice(filter(None, cells), 200))
    return 2 * sum(bool(test(cell)) for cell in filled) > len(filled)


def read_columns(
    rows: Sheet, label: str, builder: Builder, name: str, source: str, *, described: bool = False
) -> list[Entry]:
    """Read a signature from each column: its name, a description if `described`, and its genes."""
    line = _header(rows, label)
    header, body = rows[line], rows[line + 1 :]
    descriptions: tuple[str, ...] = ()
    if body and (described or _describes(body[0])):
        descriptions = body.pop(0)
    columns = defaultdict(list)
    for row in body:
        if row and not is_comment(row):
            for position, cell in enumerate(row):
                if cell not in MISSING:
                    columns[position].append(cell)
    titles = {position: title for position, title in enumerate(header) if title}
    halves = {direction(title) for title in titles.values()} == {1, -1} and len(titles) == 2
    _check_genes({title: columns[position] for position, title in titles.items()}, label)
    builder.refuse_ranking([columns[position] for position in titles], label)
    entries = []
    for position, title in titles.items():
        if halves:
            title = f"{name}_{'UP' if direction(title) == 1 else 'DN'}"
        text = descriptions[position] if position < len(descriptions) else ""
        entries.append(builder.entry(title, columns[position], None, text, source))
    return entries


def _describes(row: tuple[str, ...]) -> bool:
    return all(_DESCRIPTION.fullmatch(cell) and "," not in cell.split(" ")[0] for cell in row)


def _header(rows: Sheet, label: str) -> int:
    """Return the position of the first row with a name for every column that holds genes."""
    start = _after_title(rows)
    lines = [i for i in range(start, len(rows)) if rows[i] and not is_comment(rows[i])]
    if not lines:
        raise NoGenesError(f"{label!r} is empty. {_LAYOUTS}")
    used = {position for i in lines for position, cell in enumerate(rows[i]) if cell}
    numbering = [rows[i][0] for i in lines[1:]]
    if len(used) > 1 and numbering[1:] and all(cell.isdecimal() for cell in numbering):
        used.discard(0)  # the row names that R and pandas write
    for i, following in zip(lines, chain(lines[1:], [None]), strict=True):
        row = rows[i]
        unnamed = sorted(p for p in used if p >= len(row) or not row[p])
        if not unnamed and not _is_detail(row, rows[i + 1 : i + 3]):
            return i
        filled = [cell for cell in row if cell]
        above = len(filled) == 1 or all(" " in cell for cell in filled) or not unnamed
        if following is None or i > lines[0] + 10 or not above:
            break
    raise NoGenesError(
        f"{label!r}, line {i + 1}: column {min(unnamed, default=0) + 1} has values but no name "
        f"in the header {some(filter(None, row))}. {_LAYOUTS}"
    )


def _is_detail(row: tuple[str, ...], following: Sheet) -> bool:
    """Tell a title or a line of export details from the header of a table as narrow as it is."""
    title = " " in row[0] and not any(row[1:]) and following[:1] == [()]
    return title or row[0].endswith(":")


def _check_genes(columns: dict[str, list[str]], label: str) -> None:
    """Refuse a table if a column holds something other than the genes of one signature."""
    kinds = {title: _kind(cells) for title, cells in columns.items()}
    if len(kinds) > 1 and set(kinds.values()) == {"lists"}:
        return
    for title, kind in kinds.items():
        if not kind or (kind == "lists" and len(kinds) == 1):
            continue
        problem = (
            f"{title[:80]!r} holds {kind} ({some(columns[title], 3)}), not a signature's genes"
        )
        first = {kind: title for title, kind in reversed(kinds.items())}
        gene = first.get("lists") or first.get("")
        if gene is None:
            raise NoGenesError(f"In {label!r}, {problem}. {_LAYOUTS}")
        if list(kinds.values()).count("") > 2:
            raise InputError(f"In {label!r}, {problem}. Delete that column. {_LAYOUTS}")
        names = first.get("mostly repeats") or first.get("free text") or first.get("", "")
        name = names if names != gene and ("lists" in first or "mostly repeats" in first) else ""
        asked = question(label, problem, columns, name=name, gene=gene)
        raise InputError(f"{asked} A long table without a header needs one.")


def _kind(cells: Sequence[str]) -> str:
    """Say what a column holds, or nothing if that is a gene in each cell."""
    if _most(direction, cells):
        return "directions"
    if len(cells) > 2 and 2 * len(set(cells)) <= len(cells):
        return "mostly repeats"
    if _most(lambda cell: number(cell) is not None and not cell.isdecimal(), cells):
        return "numbers"
    if _most(lambda cell: re.search(r"^\s*[<{]|^[^,;]*\w\s+\w", cell), cells):
        return "free text"
    return "lists" if _most(lambda cell: re.search(r"[,;] ?[A-Za-z]", cell), cells) else ""
