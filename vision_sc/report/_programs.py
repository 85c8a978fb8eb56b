"""The gene programs and the tests of single genes, laid out for the page."""

from __future__ import annotations

from typing import Any

import pandas as pd

from .. import get
from .._core.stats.basic import MAX_FDR
from ._chunks import Chunks, Json, deflated, frame, plain, to_json
from ._shared import Shared

#: How many of a program's genes, and of the signatures that share them, the page can search.
_TOP_GENES, _TOP_SIGNATURES = 30, 20


def cards(shared: Shared) -> Json:
    """Return the graph that the programs were found on, and what each one's card shows."""
    if shared.programs.empty:
        return {"graph": "", "rows": []}
    summary, members = get.program_summary(shared.adata), _members(shared)
    enriched = pd.DataFrame(columns=["program"])
    if shared.scores is not None:
        enriched = get.enrichment(shared.adata).query(f"fdr < {MAX_FDR}")
    rows = [
        {
            "n_genes": int(summary.loc[name, "n_genes"]),
            "c_prime": plain(summary.loc[[name], "c_prime"])[0],
            "top": list(shared.genes.index[members[name]["place"][:_TOP_GENES]]),
            "enriched": frame(
                enriched[enriched["program"] == name][:_TOP_SIGNATURES].drop(columns="program")
            ),
        }
        for name in shared.programs.index
    ]
    return {"graph": get.programs(shared.adata).attrs["graph"], "rows": rows}


def scores(shared: Shared) -> dict[str, Any]:
    """Return each program's scores, by its name in the page."""
    table = get.program_scores(shared.adata) if len(shared.programs) else {}
    return {shown: table[name].to_numpy() for name, shown in shared.programs.items()}


def facts(shared: Shared, chunks: Chunks) -> Json:
    """Store each program's genes and their weights, in the form of a signature's."""
    members = list(_members(shared).values()) if len(shared.programs) else []
    rows: list[Json] = [
        {"genes": table["place"].tolist(), "signs": [1] * len(table)}
        | {"weights": plain(table["weight"]), "importance": None, "audits": {}}
        for table in members
    ]
    return chunks.add_run(lambda _: deflated(to_json(rows)), [slice(0, len(rows))] * bool(rows))


def gene_tests(shared: Shared, chunks: Chunks) -> int | None:
    """Store the latest test of the shared genes, from the highest z-score, if there is one."""
    tested = shared.results.query("analysis == 'autocorr' and kind == 'genes'")["key"]
    keys = [key for key in tested if key not in shared.withheld]
    if not keys or shared.genes.empty:
        return None
    table = _placed(shared, get.autocorr(shared.adata, "genes", neighbors_key=keys[-1]))
    table["program"] = table.get("program", pd.Series(dtype=object)).map(shared.programs)
    return chunks.add_json(frame(table[["place", "c_prime", "fdr", "hit", "program"]]))


def _members(shared: Shared) -> dict[str, pd.DataFrame]:
    table = _placed(shared, get.programs(shared.adata))
    return {name: table[table["program"] == name] for name in shared.programs.index}


def _placed(shared: Shared, table: pd.DataFrame) -> pd.DataFrame:
    """Keep the rows of shared genes, and give each its `place` among them."""
    names = [] if shared.expression is None else shared.expression.var.index[shared.genes]
    places = table["var_name"].map({name: place for place, name in enumerate(names)})
    return table.assign(place=places).dropna(subset="place").astype({"place": int})
