"""Read signatures from a long table, which has one row for each gene of each signature."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..._utils._errors import InputError
from ..._utils._settings import logger
from .._tabular._sheets import Sheet
from .._tabular._table import number
from . import _layouts as known
from ._headers import find_table
from ._layouts import named
from ._members import MISSING, NO_VALUE, Builder, Entry, weight
from ._roles import Reading, Roles

#: A test without p-values that has more genes than this is taken to list every gene.
_MOST_GENES = 5_000
_SPACED_SYMBOLS = re.compile(r"[A-Z\d][\w.+-]*(\s+[A-Z\d][\w.+-]*)+")


def read_long(
    rows: Sheet, label: str, builder: Builder, name: str, source: str
) -> list[Entry] | None:
    """Return the signatures of a long table, or `None` if the rows are something else.

    `label` stands for the rows in messages, and `name` names a table of one signature.
    """
    table = find_table(rows, label, builder.options.columns)
    if table is None or table.empty:
        return None if table is None else []
    layout, options = known.layout_of(table), builder.options
    if layout.reshape and options.gene in (None, "gene"):
        table = layout.reshape(table)
    reading = Roles(table, layout, options, label).reading()
    tool = f" as {layout.tool}" if layout.tool else ""
    logger.info(f"{label!r} is read{tool}: {reading.describe()}.")
    builder.tables += 1

    names = _names(table, reading.name, label) if reading.name else [name] * len(table)
    genes = table[reading.gene]
    spaced = {c: ";".join(c.split()) for c in genes.unique() if _SPACED_SYMBOLS.fullmatch(c)}
    cells = np.array([spaced.get(cell, cell) for cell in genes], dtype=object)
    listed = ~genes.isin(MISSING).to_numpy()
    values = _values(table, reading, listed, label)
    order = _strongest_first(table, values, "" if options.weight else layout.rank)
    is_test = not reading.weighted and bool(named(known.STATISTIC, [reading.value]))
    sets = pd.DataFrame({"name": names}).groupby("name", sort=False).indices
    if options.top is None and (is_test or not reading.value):
        members = [at[listed[at]] for at in sets.values()]
        builder.refuse_ranking([cells[at] for at in members], label, _is_unfiltered(table, members))

    described = [table[column].to_numpy() for column in named(known.DESCRIPTION, table)[:1]]
    entries, unvalued = [], 0
    for key, at in sorted(sets.items(), key=lambda item: item[1][0]):
        texts = {text for column in described for text in column[at]} - MISSING
        at = at[listed[at]]
        if options.top:
            at = at[np.argsort(order[at], kind="stable")]
        valued = at[~np.isnan(values[at])]
        if len(valued) or is_test:
            unvalued += len(at) - len(valued)
            at, signed = valued, (values[valued] if reading.weighted else np.sign(values[valued]))
        else:
            signed = np.ones(len(at))
        text = texts.pop() if len(texts) == 1 else ""  # if its rows differ, they describe the genes
        entries.append(builder.entry(key, cells[at].tolist(), signed.tolist(), text, source))
    if unvalued:
        logger.warning(f"{unvalued:,} rows of {label!r} have no value, and are left out.")
    return entries


def _names(table: pd.DataFrame, columns: list[str], label: str) -> list[str]:
    """Return each row's signature. An empty cell under a name is a merged cell."""
    parts = []
    for column in columns:
        names = table[column]
        blank = (names == "").to_numpy()
        named_rows = names[~blank & ~names.index.duplicated()]
        if blank.any() and (blank[0] or not named_rows.is_unique):
            line = names.index[blank.argmax()]
            raise InputError(f"{label!r}, line {line}: the signature's name is empty. Fill it in.")
        parts.append(names.to_numpy()[np.flatnonzero(~blank)[np.cumsum(~blank) - 1]])
    return list(map(" ".join, zip(*parts, strict=True)))


def _values(
    table: pd.DataFrame, reading: Reading, listed: NDArray[np.bool_], label: str
) -> NDArray[np.float64]:
    """Return each row's signed value, or NaN if it has none."""

    def parse(column: str) -> NDArray[np.float64]:
        cells = table[column]
        found = {cell: weight(cell) for cell in cells[listed].unique()}
        if any(number(cell) for cell in found.keys() - NO_VALUE):
            found["-"] = None  # among numbers, a dash is no minus sign
        # Beside nothing but "down", an empty cell could as well mean up.
        gaps = {"-"} if set(found.values()) == {None, -1} else NO_VALUE
        for cell, value in found.items():
            unreadable = value is None and cell not in gaps
            if unreadable or (reading.weighted and np.isinf(value or 0)):
                raise InputError(
                    f"{label!r}, line {cells.index[(cells == cell).argmax()]}: {cell[:80]!r} is "
                    "neither a direction nor a weight. Write 'up', 'down' or a number."
                )
        return np.array([found.get(cell) for cell in cells], dtype=np.float64)

    values = parse(reading.value) if reading.value else np.full(len(table), np.nan)
    if reading.direction:
        sizes = values if reading.weighted else np.nan_to_num(values, nan=1.0)
        return sizes * np.sign(parse(reading.direction))
    return values


def _numbers(table: pd.DataFrame, column: str) -> NDArray[np.float64]:
    return np.array([number(cell) for cell in table[column]], dtype=np.float64)


def _strongest_first(
    table: pd.DataFrame, values: NDArray[np.float64], rank: str
) -> NDArray[np.intp]:
    """Return each row's place by the layout's statistic or p-value, and then by its value."""
    keys = [-np.abs(values)]
    for column in named(rank, table)[:1]:
        numbers = _numbers(table, column)
        keys.append(numbers if named(known.P_VALUE, [column]) else -np.abs(numbers))
    return np.argsort(np.lexsort(keys))


def _is_unfiltered(table: pd.DataFrame, members: list[NDArray[np.intp]]) -> bool:
    """Tell whether a test's table still holds the genes that did not change."""
    longest = max(members, key=len)
    tested = named(known.P_VALUE, table)
    if len(longest) < 200 or not (tested or named(known.STATISTIC, table)):
        return False
    if tested:
        return bool(np.mean(_numbers(table, tested[0])[longest] > 0.05) > 0.25)
    return len(longest) > _MOST_GENES
