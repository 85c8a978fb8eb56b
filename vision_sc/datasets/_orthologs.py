"""Download orthologs."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

import pandas as pd

from .._utils import _arguments
from .._utils._errors import InputError
from ._download import _fetch

HCOP = "https://storage.googleapis.com/public-download-files/hcop"

Species = Literal[
    "human", "mouse", "rat", "zebrafish", "fruitfly", "c.elegans", "macaque", "chimpanzee", "pig",
    "cattle", "dog", "cat", "horse", "chicken", "opossum", "platypus", "anole_lizard", "xenopus",
    "s.cerevisiae", "s.pombe",
]  # fmt: skip


def orthologs(
    source: Species = "human", target: Species = "mouse", *, min_support: int = 3
) -> pd.DataFrame:
    """Download orthologs between human and one other species from the HGNC's HCOP.

    HCOP (Yates et al. 2021) gathers the calls of about a dozen databases. A pair is kept if
    `min_support` of them make it, and if one of its two genes has no better-supported partner.

    Parameters
    ----------
    source, target
        The species of the signatures, and that of the data. One of them is ``"human"``.
    min_support
        The least number of databases behind a pair.

    Returns
    -------
    Two columns of symbols, named after the species, for ``orthologs=`` of
    :func:`vision_sc.tl.score`.

    Examples
    --------
    >>> table = vs.datasets.orthologs("human", "mouse")  # doctest: +SKIP
    >>> vs.tl.score(mouse_cells, vs.datasets.msigdb("h.all"), orthologs=table)  # doctest: +SKIP
    """
    _arguments.choice(source, "source", Species)
    _arguments.choice(target, "target", Species)
    _arguments.count(min_support, "min_support")
    if (source == "human") == (target == "human"):
        raise InputError(
            f"HCOP pairs human with one other species, not {source} with {target}. Make one of "
            "them 'human', or pass a table of your own to orthologs=."
        )
    other = target if source == "human" else source
    name = f"human_{other}_hcop_fifteen_column.txt.gz"
    table = _read(_fetch(f"{HCOP}/{name}", name, check=_read)).rename(columns={"other": other})
    support = table["support"].str.split(",").map(lambda databases: len(set(databases)))
    best = [support == support.groupby(table[side]).transform("max") for side in (source, target)]
    kept = table.loc[(support >= min_support) & (best[0] | best[1]), [source, target]]
    return kept.drop_duplicates(ignore_index=True)


def _read(file: Path) -> pd.DataFrame:
    """Return the pairs that have both symbols. The other species' heading varies in spelling."""
    try:
        table = pd.read_csv(
            file,
            sep="\t",
            compression="gzip",
            usecols=lambda heading: heading.endswith("_symbol") or heading == "support",
            dtype=str,
            na_values=["-", ""],
            keep_default_na=False,  # the fly has a gene named nan
        )
    except EOFError as error:
        raise ValueError("the file is cut short") from error
    if table.shape[1] != 3 or table.columns[0] != "human_symbol":
        raise ValueError("the server's answer is not a table of HCOP")
    return table.set_axis(["human", "other", "support"], axis=1).dropna()
