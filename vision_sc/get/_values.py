"""Anything that has one value per cell."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import chain
from typing import Literal

import pandas as pd
from anndata import AnnData

from .._core.scoring.methods import METHODS
from .._inputs import _obs, _programs, _scores, _spaces, _tables
from .._store import _records, _registry
from .._utils import _arguments, _call_cache
from .._utils._errors import InputError, NotFoundError, not_found
from ._expression import expression, find_genes
from ._library import scores
from ._programs import program_scores

ValueKind = Literal["signatures", "programs", "obs", "proteins", "external", "genes"]


@_call_cache.remembering()
def values(adata: AnnData, name: str, kind: ValueKind | None = None) -> pd.Series:
    """Return a signature, program, obs column, protein, outside score or gene: the first found.

    Parameters
    ----------
    kind
        Where to look, for a name such as CD14 that is both a protein and a gene. The kind that
        was found is in the result's ``attrs["kind"]``, and its unit in ``attrs["unit"]``.

    Examples
    --------
    >>> adata, _ = vs.datasets.simulate(400)
    >>> vs.get.values(adata, "G7").attrs["kind"]
    'genes'
    """
    tables = _tables.kept(adata)
    names: dict[ValueKind, Iterable[object]] = {
        "signatures": _scores.library(adata).names
        if _records.find(adata, _registry.SIGNATURES)
        else (),
        "programs": _programs.names(adata),
        "obs": adata.obs.columns,
        "proteins": tables.get("proteins", ()),
        "external": tables.get("external", ()),
        "genes": (),
    }
    found = kind or next((k for k, known in names.items() if name in list(known)), "genes")
    _arguments.choice(found, "kind", ValueKind)
    if found == "signatures":
        result = scores(adata, name)[name]
    elif found == "programs":
        result = program_scores(adata, name)[name]
    elif found == "obs":
        result = _obs.series(adata, name).copy()
    elif found in ("proteins", "external"):
        if name not in _tables.table(adata, found):
            raise not_found(_tables.NOUNS[found], name, names[found])
        result = tables[found][name]
    else:
        try:
            result = expression(adata, name)[name]
        except NotFoundError:
            if kind is not None:
                raise
            known = chain(*names.values(), find_genes(adata).labels)
            raise not_found(
                "signature, program, obs column, protein or gene", name, known
            ) from None
    result.attrs = {"kind": found, "unit": unit_of(adata, found)}
    return result


def unit_of(adata: AnnData, kind: str) -> str:
    """Say what the numbers of one kind of variable are. An obs column has no unit."""
    if kind == "signatures":
        return _scores.library(adata).scorer.method.unit
    units = {"programs": METHODS["vision"].unit, "genes": "expression"}
    units |= {name: table.attrs["unit"] for name, table in _tables.kept(adata).items()}
    return units.get(kind, "")


def embedding(adata: AnnData, basis: str | None = None) -> pd.DataFrame:
    """Return the first two dimensions of a map of the cells.

    Parameters
    ----------
    basis
        An obsm key, with or without ``X_``. By default UMAP, else t-SNE, else any 2-D map, else
        the latent space. The key that was used is in the result's ``attrs["basis"]``.

    Examples
    --------
    >>> adata, _ = vs.datasets.simulate(400)
    >>> list(vs.get.embedding(adata))
    ['UMAP1', 'UMAP2']
    """
    basis = basis or next(iter(_spaces.maps(adata)), None) or _spaces.default_latent(adata)[0]
    if basis is None:
        raise NotFoundError("There is no map in obsm. Run vs.tl.analyze or sc.tl.umap first.")
    key = _spaces.key_of(adata, basis)
    points = _spaces.table(adata, key)
    if points.shape[1] < 2:
        raise InputError(f"obsm[{key!r}] has fewer than two dimensions. Name another basis.")
    table = pd.DataFrame(points[:, :2], adata.obs_names, _spaces.axis_names(key, 2))
    table.attrs["basis"] = key
    return table
