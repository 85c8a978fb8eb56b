"""What the command prints when it has finished."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd

from .. import get
from .._core.stats.basic import MAX_FDR
from ..get._programs import one_per_program

if TYPE_CHECKING:
    from anndata import AnnData

_ROWS = 10


def lines(adata: AnnData) -> list[str]:
    """Return the strongest hits and the strongest programs, with users' names made printable."""
    current = get.results(adata).query("current")
    has = set(zip(current["analysis"], current["kind"], strict=True))
    found = [
        *(_hits(adata) if ("autocorr", "signatures") in has else ()),
        *(_programs(adata) if ("programs", "programs") in has else ()),
    ]
    return ["".join(c if c.isprintable() else "?" for c in line) for line in found]


def _hits(adata: AnnData) -> Iterator[str]:
    table = get.autocorr(adata)
    hits = table[table["hit"]]
    top = one_per_program(hits if len(hits) else table).head(_ROWS)
    flags = get.audit(adata)["flags"] if len(hits) else {}
    which = "The strongest of each program" if top["others"].any() else "The strongest"
    yield from (
        "",
        f"{len(hits):,} of {len(table):,} signatures have FDR < {MAX_FDR}. {which}:",
        "",
    )
    yield "concordance     C'      FDR  genes  signature [flags]"
    for row in top.itertuples():
        concordance = "-" if pd.isna(row.concordance) else f"{row.concordance:.2f}"
        line = (
            f"{concordance:>11}  {row.c_prime:5.2f}  {row.fdr:7.2g}  {row.n_genes:5}  {row.Index}"
        )
        line += f" [{flags[row.Index]}]" if flags.get(row.Index) else ""
        line += f" and {row.others:,} more" if row.others else ""
        yield line + (f", from {row.program}" if row.program else "")


def _programs(adata: AnnData) -> Iterator[str]:
    table = get.program_summary(adata)
    if table.empty:
        yield from ("", "No gene program was found.")
        return
    yield from ("", f"Gene programs: {len(table):,}. The strongest:", "", "   C'  genes  program")
    for row in table.head(_ROWS).itertuples():
        like = f" ({row.description.split(', ')[0]})" if row.description else ""
        yield f"{row.c_prime:5.2f}  {row.n_genes:5}  {row.Index}{like}"
