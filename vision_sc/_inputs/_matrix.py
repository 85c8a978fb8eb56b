"""Choose the matrix that holds the expression, and give it checked and log-normalised."""

from __future__ import annotations

import math
import re
import secrets
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray
from scipy import sparse

from .._core.expression import on_workers, sources
from .._core.expression.blocks import Blocks, CellBlock
from .._core.expression.gene_major import GeneMajor
from .._core.expression.kinds import LARGEST_LOG, kind_of
from .._core.expression.reading import Reader, Steps
from .._core.expression.survey import Survey, survey
from .._core.expression.tiles import MAX_TILE, TileFile
from .._store import _fingerprints
from .._store._records import Record
from .._utils import _arguments, _arrays, _call_cache, _memory, _parallel
from .._utils._errors import InputError, not_found, some
from .._utils._settings import logger, settings

T = TypeVar("T")
Transform = Literal["auto", "none", "log1p", "normalize"]

MIXED = (
    "seems to hold counts for some cells and logged values for others. Normalise them alike, or "
    "say how to treat all of them with transform=."
)
_TRANSFORM_OF = {
    "log": "none",
    "unlogged": "log1p",
    "counts": "normalize",
    "fractions": "normalize",
}
_KINDS = {
    "log": "log-normalised values",
    "counts": "counts",
    "unlogged": "unlogged values",
    "fractions": "fractions of each cell",
    "scaled": "scaled values",
    "mixed": "both counts and logged values",
    "unclear": "values that may be logged or not",
}
#: Why a kind of matrix cannot be used without being told how.
_REFUSALS = {
    "scaled": (
        "is scaled (z-scores, residuals, or genes divided by their spread). Signatures need counts "
        "or log-normalised values: name them with layer=, or pass transform='none' to score these "
        "as they are."
    ),
    "mixed": MIXED,
    "unclear": (
        "holds small fractional values that may be logged or not. Pass transform='none' if they "
        "are logged, 'normalize' if they are corrected counts, or 'log1p' if they are normalised."
    ),
}
#: Fractions have lost their depth, and are scaled to the customary one.
_DEPTH_OF_FRACTIONS = 10_000.0
#: Names of layers that hold the whole expression, unlike "spliced" or "ambient".
_EXPRESSION_LAYER = re.compile(r"(raw|umi)?.?(counts?)?|data|.*(log|norm).*", re.IGNORECASE)
_DESCRIBED = {
    "none": "used as they are",
    "log1p": "logged (log1p)",
    "normalize": "scaled to {depth} and logged (log1p)",
}
#: The values in a block. The more cells it has, the more of them share a row of a table of sums.
_BLOCK = 1.5e7
#: Salts the names of dask arrays, which say nothing of the file behind them in another process.
_PROCESS = secrets.token_hex()


@dataclass
class Expression:
    """One matrix of an AnnData, and how it becomes log-normalised expression."""

    adata: AnnData
    layer: str
    use_raw: bool
    #: One of `Transform`; "auto" only until `choose` has settled it.
    transform: str = "auto"
    #: The depth that counts are scaled to. 0 stands for these cells' median.
    target_depth: float = 0.0
    #: Whether `transform` was judged from a sample of the cells, which the others must bear out.
    judged: bool = False

    @property
    def name(self) -> str:
        return f"layers[{self.layer!r}]" if self.layer else "raw.X" if self.use_raw else "X"

    @cached_property
    def var(self) -> pd.DataFrame:
        return _arrays.in_memory((self.adata.raw if self.use_raw else self.adata).var)

    @cached_property
    def var_names(self) -> NDArray[np.object_]:
        return _arrays.strings(self.var.index.tolist())

    @cached_property
    def kind(self) -> str:
        """What the values look like: one of `kinds.Kind`."""
        # `log1p` works on X unless told otherwise, and `.raw` is a copy of X.
        return kind_of(self._sample, log_recorded="log1p" in self.adata.uns and not self.layer)

    @cached_property
    def totals(self) -> NDArray[np.float64]:
        """Each cell's sum of the stored values."""
        return _call_cache.once(
            self.adata,
            ("totals", self.name),
            lambda: self._blocks(self._checks).stack(CellBlock.totals, "Depth"),
        )

    @cached_property
    def depth(self) -> float:
        """The depth that counts are scaled to, or 0 if they are not."""
        if self.transform != "normalize":
            return 0.0
        if not self.target_depth and self.kind == "fractions":
            return _DEPTH_OF_FRACTIONS
        if not self.target_depth and not self.totals.any():
            raise InputError(f"{self.name} holds only zeros. Name the layer that holds the counts.")
        return self.target_depth or float(np.median(self.totals[self.totals > 0]))

    @property
    def blocks(self) -> Blocks:
        """The log-normalised matrix, to be read in passes that hold a few blocks at a time."""
        steps = self._checks._replace(log=self.transform != "none", depth=self.depth)
        return replace(self._blocks(steps), waiting=self.once("waiting", list))

    @cached_property
    def survey(self) -> Survey:
        """Each gene's detection, mean and variance. The steps of one call share the pass."""
        return self.once("survey", lambda: survey(self.blocks))

    @property
    def matrix(self) -> GeneMajor:
        """The log-normalised matrix, gene by gene. The steps of one call share it."""
        return self.once("matrix", lambda: self.gene_major(self.blocks))

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Share a costly value, which follows from this matrix, between the steps of one call."""
        return _call_cache.once(self.adata, (key, *self.identity), compute)

    @property
    def identity(self) -> tuple[str, str, float]:
        """What tells these values from others of the same AnnData, within one call."""
        return self.name, self.transform, self.depth

    def genes(self, columns: NDArray[np.integer]) -> NDArray[np.float32]:
        """Return a few distinct genes as a genes × cells array, without keeping the others."""
        n_genes = len(self.var)
        return self.blocks.stack(lambda block: block.dense(columns, n_genes), "Reading").T

    def labels(self, gene_symbols: str) -> pd.Index:
        """Return each gene's symbol, or its var_name where it has none. Numbers are no symbols."""
        names = self.var_names.copy()
        if gene_symbols in self.var.select_dtypes(exclude="number").columns:
            symbols = self.var[gene_symbols].astype(object).to_numpy(na_value="")
            names[symbols != ""] = _arrays.strings(symbols[symbols != ""])
        return pd.Index(names, dtype=object)

    @property
    def hashes(self) -> NDArray[np.uint64]:
        """A hash of each cell's stored values. A file is known by its size and time."""
        if self.in_memory:
            return _fingerprints.hashes(self._source)
        place: list[object] = [_PROCESS, getattr(self._source, "name", id(self._source))]
        if self.adata.isbacked and not hasattr(self._source, "dask"):
            file = Path(self.adata.filename).stat()
            place = [self.name, file.st_size, file.st_mtime_ns]
        stamp = np.uint64(int(_arrays.digest(_arrays.strings(place)), 16))
        return np.arange(self.adata.n_obs, dtype=np.uint64) + stamp

    def share_outside(self, genes: pd.Index) -> float:
        """Return the share of the non-zero values that belong to other genes than these."""
        return float(
            (~self.var.index.isin(genes))[self._sample.indices].sum() / max(1, self._sample.nnz)
        )

    def gene_major(self, blocks: Blocks) -> GeneMajor:
        """Copy this matrix's blocks, or a transform of them, to memory or else to a file."""
        file = None
        if 6 * self._genes_per_cell * self.adata.n_obs > self._budget:
            file = TileFile(stay_mapped=self.in_memory and settings.max_memory is None)
        return GeneMajor.build(replace(blocks, spans=self._spans(math.inf)), file=file)

    @cached_property
    def _source(self) -> Any:
        adata = self.adata
        source = (
            adata.layers[self.layer] if self.layer else adata.raw.X if self.use_raw else adata.X
        )
        if source is None or 0 in source.shape:
            raise InputError(f"{self.name} holds no expression. Name a layer, or use_raw=True.")
        return source

    @cached_property
    def _readable(self) -> Any:
        return _call_cache.once(
            self.adata, ("readable", self.name), partial(sources.readable, self._source)
        )

    @property
    def in_memory(self) -> bool:
        return sparse.issparse(self._source) or isinstance(self._source, np.ndarray)

    @cached_property
    def _budget(self) -> float:
        if settings.max_memory is not None:
            return settings.max_memory * 1e9
        return _memory.available() / 2 if self.in_memory else 1e9

    @property
    def _sample_spans(self) -> list[slice]:
        """Cells from the start, the middle and the end."""
        n = self.adata.n_obs
        return [slice(s, s + 100) for s in (0, n // 2, n - 100)] if n > 300 else [slice(0, n)]

    @cached_property
    def _sample(self) -> sparse.csr_matrix:
        blocks = [self._reader(Steps()).read(span) for span in self._sample_spans]
        shapes = [(len(block.indptr) - 1, len(self.var)) for block in blocks]
        parts = [sparse.csr_matrix(b[::-1], s) for b, s in zip(blocks, shapes, strict=True)]
        sample = sparse.vstack(parts, format="csr")
        sample.eliminate_zeros()
        return sample

    @property
    def _genes_per_cell(self) -> float:
        return float(max(1, self._sample.nnz / self._sample.shape[0]))

    def _spans(self, n_values: float) -> list[slice]:
        """Cut the cells into blocks of at most about `n_values` stored values."""
        n, dense = self.adata.n_obs, sources.sparse_format(self._source) is None
        values_per_cell = self._genes_per_cell + len(self.var) / 3 * dense
        n_values = min(n_values, self._budget / max(4, _parallel.n_threads()) / 24)
        n_tiles = max(2, math.ceil(n / min(max(n_values / values_per_cell, 256), MAX_TILE)))
        size, chunk = math.ceil(n / n_tiles), getattr(self._source, "chunksize", [1])[0]
        # A dask chunk is read once, and so is a block of its own if it is larger.
        return _parallel.spans(n, max(size // chunk, 1) * chunk if chunk <= MAX_TILE else size)

    @property
    def _checks(self) -> Steps:
        """What every cell must bear out, since the kind of the values was judged from a few."""
        return Steps(
            negative=self.transform == "none" and self.kind == "scaled",
            largest=LARGEST_LOG if self.judged and self.kind == "log" else np.inf,
            whole=self.judged and self.kind == "counts" and not (self._sample.data % 1).any(),
        )

    def _blocks(self, steps: Steps) -> Blocks:
        return on_workers.blocks(self._reader(steps), self._spans(_BLOCK), len(self.var))

    def _reader(self, steps: Steps) -> Reader:
        return Reader(self._readable, steps, self._bad_value)

    def _bad_value(self, rule: str, value: float, cell: int, gene: int) -> InputError:
        remedy = {
            "finite": "Replace or drop them.",
            "negative": "Expression cannot be negative: name a layer of counts, or of their logs.",
            "alike": f"It {MIXED}",
        }[rule]
        return InputError(
            f"{self.name} holds values such as {'NaN' if np.isnan(value) else f'{value:g}'}, for "
            f"cell {self.adata.obs_names[cell]!r} and gene {self.var.index[gene]!r}. {remedy}"
        )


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
    if layer is None and use_raw is None and transform == "auto":
        chosen = _in_place_of(chosen) or chosen
    if transform == "auto" and chosen.kind in _REFUSALS:
        raise InputError(f"{chosen.name} {_REFUSALS[chosen.kind]}")
    chosen.transform = _TRANSFORM_OF[chosen.kind] if transform == "auto" else transform
    chosen.judged = transform == "auto"
    depth = f"{_DEPTH_OF_FRACTIONS:,.0f}" if chosen.kind == "fractions" else "the median depth"
    message = (
        f"Expression: {chosen.name} has {len(chosen.var):,} genes and {_KINDS[chosen.kind]}; "
        f"they are {_DESCRIBED[chosen.transform].format(depth=depth)}."
    )
    _call_cache.once(adata, message, lambda: logger.info(message))
    return chosen


def _in_place_of(x: Expression) -> Expression | None:
    """Return the matrix to use if X is scaled or was cut to some genes, and another is neither."""
    adata, fault = x.adata, "is scaled" if x.kind == "scaled" else ""
    others = []
    if adata.raw is not None:
        raw = Expression(adata, "", use_raw=True)
        # Dropping the genes that few cells express, as `filter_genes` does, is no such cut.
        wider = len(raw.var) > len(x.var) and x.var.index.isin(raw.var.index).mean() > 0.5
        if not fault and wider and raw.share_outside(x.var.index) > 0.1:
            fault = f"holds {len(x.var):,} of the {len(raw.var):,} genes"
        others = [raw] if fault and raw.kind != "scaled" else []
    if not others and x.kind == "scaled":
        names = filter(_EXPRESSION_LAYER.fullmatch, filter(None, adata.layers))
        layers = [Expression(adata, name, use_raw=False) for name in names]
        others = [one for one in layers if one.kind in _TRANSFORM_OF]
    if len(others) > 1:
        listed = some(one.layer for one in others)
        raise InputError(f"X is scaled, and the layers {listed} are not. Name one with layer=.")
    if not others and x.kind == "scaled" and adata.raw is not None:
        raise InputError(
            f"X {_REFUSALS['scaled']} .raw is scaled too, as happens when it shares X's memory: "
            "keep it with adata.raw = adata.copy()."
        )
    if not others:
        return None
    message = f"X {fault}, so {'.raw' if others[0].use_raw else others[0].name} is used."
    _call_cache.once(adata, message, lambda: logger.info(message))
    return others[0]


def candidates(
    adata: AnnData, record: Record, *, as_recorded: bool = False
) -> Iterator[Expression]:
    """Give the usable matrices that have the genes of a stored choice, likeliest first.

    `as_recorded` takes each for the kind that was recorded, which a few cells may not show.
    """
    places = [(record["layer"], bool(record["use_raw"])), ("", True), ("", False)]
    places += [(layer, False) for layer in adata.layers if layer]
    for layer, use_raw in dict.fromkeys(places):
        if (layer and layer not in adata.layers) or (use_raw and adata.raw is None):
            continue
        one = Expression(adata, layer, use_raw, record["transform"], float(record["depth"]))
        if _arrays.digest(one.var.index) != record["genes"]:
            continue
        if as_recorded:
            one.kind = record["kind"]
        elif one.kind != record["kind"]:
            if one.kind in _REFUSALS:
                continue
            one.transform = _TRANSFORM_OF[one.kind]
        yield one


def describe(expression: Expression) -> Record:
    """Return what :func:`candidates` needs to find a matrix again."""
    fields = "layer", "use_raw", "transform", "kind", "depth"
    record = {field: getattr(expression, field) for field in fields}
    return record | {"genes": _arrays.digest(expression.var.index)}
