"""Choose which matrix of an AnnData holds the expression, and find it again later."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from .. import _store
from .._utils import _arguments, _arrays, _call_cache
from .._utils._errors import InputError, not_found, warn
from .._utils._settings import logger
from ._expression import MIXED, Expression, Transform

if TYPE_CHECKING:
    from anndata import AnnData

_TRANSFORM_OF = {"log": "none", "scaled": "none", "unlogged": "log1p", "counts": "normalize"}
_KINDS = {
    "log": "log-normalised values",
    "counts": "counts",
    "unlogged": "unlogged values",
    "scaled": "scaled values",
    "mixed": "both counts and logged values",
}
_DESCRIBED = {
    "none": "used as they are",
    "log1p": "logged (log1p)",
    "normalize": "scaled to the median depth and logged (log1p)",
}


def choose(
    adata: AnnData, *, layer: str | None, use_raw: bool | None, transform: Transform
) -> Expression:
    """Settle which matrix to use and how to transform it, and log the choice."""
    _arguments.choice(transform, "transform", Transform)
    if layer is not None and use_raw:
        raise InputError(f"layer={layer!r} and use_raw=True name two matrices. Give one of them.")
    if layer is not None and layer not in adata.layers:
        raise not_found("layer", layer, filter(None, adata.layers))
    if use_raw and adata.raw is None:
        raise InputError("use_raw=True, but this AnnData has no .raw. Leave use_raw out.")

    chosen = Expression(adata, layer or "", bool(use_raw))
    free_choice = layer is None and use_raw is None and transform == "auto"
    if free_choice and chosen.kind == "scaled":
        raw = Expression(adata, "", use_raw=True)
        if adata.raw is None or raw.kind == "scaled":
            raise InputError(
                "X is scaled (z-scores or residuals), and there is no unscaled .raw. Signatures "
                "need counts or log-normalised values: name them with layer=, or pass "
                "transform='none' to score X as it is."
            )
        logger.info("X is scaled, so .raw is used.")
        chosen = raw
    if transform == "auto" and chosen.kind == "mixed":
        raise InputError(f"{chosen.name} {MIXED}")
    if transform == "auto" and chosen.kind == "scaled":
        warn(f"{chosen.name} is scaled. Scores are meant for counts or log-normalised values.")
    chosen.transform = _TRANSFORM_OF[chosen.kind] if transform == "auto" else transform
    chosen.judged = transform == "auto"
    message = (
        f"Expression: {chosen.name} has {len(chosen.var):,} genes and {_KINDS[chosen.kind]}; "
        f"they are {_DESCRIBED[chosen.transform]}."
    )
    _call_cache.once(adata, message, lambda: logger.info(message))
    return chosen


def candidates(adata: AnnData, record: _store.Record) -> Iterator[Expression]:
    """Give the usable matrices that have the genes of a stored choice, likeliest first."""
    places = [(record["layer"], bool(record["use_raw"])), ("", True), ("", False)]
    places += [(layer, False) for layer in adata.layers if layer]
    for layer, use_raw in dict.fromkeys(places):
        if (layer and layer not in adata.layers) or (use_raw and adata.raw is None):
            continue
        one = Expression(adata, layer, use_raw, record["transform"], float(record["depth"]))
        if _arrays.digest(one.var.index) != record["genes"]:
            continue
        if one.kind != record["kind"]:
            if one.kind in ("scaled", "mixed"):
                continue
            one.transform = _TRANSFORM_OF[one.kind]
        yield one


def describe(expression: Expression) -> _store.Record:
    """Return what :func:`candidates` needs to find a matrix again."""
    fields = "layer", "use_raw", "transform", "kind", "depth"
    record = {field: getattr(expression, field) for field in fields}
    return record | {"genes": _arrays.digest(expression.var.index)}
