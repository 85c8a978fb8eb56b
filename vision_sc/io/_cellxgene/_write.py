"""Write an h5ad that cellxgene opens."""

from __future__ import annotations

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ... import get
from ..._core.expression import sources
from ..._inputs import _obs
from ..._store import _editing, _export, _keys, _provenance
from ..._utils import _arguments, _arrays, _call_cache, _names, _parallel, _progress
from ..._utils._errors import InputError, NotFoundError, StaleError, some
from ..._utils._files import new_hdf5, whole, write_csv
from ..._utils._settings import logger
from ...get._library import check_matrix
from ...get._programs import has_scores
from . import _mend
from ._gene_sets import gene_sets, gene_sets_path

if TYPE_CHECKING:
    from anndata import AnnData

#: A matrix on disk is copied so many cells at a time, and so many scores are read at a time.
_CELLS, _SCORES = 10_000, 250_000_000


def write_cellxgene(
    adata: AnnData,
    path: str | PathLike[str],
    *,
    obs: str | Iterable[str] | None = None,
    overwrite: bool = False,
) -> None:
    """Write an h5ad that cellxgene opens, with ``<name>_gene_sets.csv`` beside it.

    The file holds all results, and the top signatures, modules and programs as obs columns. This
    package's graphs are left out, and are built again when a tool needs them. What cellxgene
    cannot read is mended in the file and logged. `adata` is not changed.

    Parameters
    ----------
    adata
        The data, in memory, backed or lazy.
    path
        The h5ad file to write.
    obs
        The obs columns to write, besides this package's own. By default, all. What was made from
        any other column, or from one that was deleted, is left out.
    overwrite
        Replace files that exist. The file that backs `adata` is never replaced.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import vision_sc as vs
    >>> adata, signatures = vs.datasets.simulate(300)
    >>> vs.tl.score(adata, signatures)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     vs.io.write_cellxgene(adata, f"{folder}/cells.h5ad")
    ...     sorted(file.name for file in pathlib.Path(folder).iterdir())
    ['cells.h5ad', 'cells_gene_sets.csv']
    """
    import anndata as ad

    target, sets_path = Path(path).expanduser(), gene_sets_path(path)
    _check_target(adata, target, overwrite)
    log: list[str] = []
    with _call_cache.remembering():
        check_matrix(adata)
        table = _chosen_obs(adata, obs, log)
        programs = has_scores(adata) and set(_provenance.of_programs(adata)) <= set(table.columns)
        elements = _elements(adata, table, log, programs=programs)
        sets = gene_sets(adata, programs=programs)
    with (
        _progress.step("Writing the h5ad"),
        whole(target) as scratch,
        ad.settings.override(allow_write_nullable_strings=False),
        new_hdf5(scratch) as file,
    ):
        file.attrs.update({"encoding-type": "anndata", "encoding-version": "0.1.0"})
        for key, value in elements.items():
            _write(file, key, value)
        if adata.raw is not None:
            file["raw"].attrs.update({"encoding-type": "raw", "encoding-version": "0.1.0"})
        write_csv(sets, sets_path)
    if log:
        logger.info(f"In the file, {'; '.join(log)}.")
    logger.info(f"Open it with: cellxgene launch {target} --gene-sets-file {sets_path}")


def _write(file: Any, path: str, value: Any) -> None:
    """Write an element. anndata would load a backed sparse matrix whole, so that goes in blocks."""
    import anndata as ad

    parent, _, key = path.rpartition("/")
    group = file.require_group(parent or "/")
    if not isinstance(value, ad.abc.CSRDataset):
        ad.io.write_elem(group, key, value)
        return
    ad.io.write_elem(group, key, value[:_CELLS], dataset_kwargs={"indptr_dtype": np.int64})
    for cells in _parallel.spans(value.shape[0], _CELLS)[1:]:
        ad.io.sparse_dataset(group[key]).append(value[cells])


def _check_target(adata: AnnData, target: Path, overwrite: bool) -> None:
    backing = adata.filename or getattr(getattr(adata.file, "_file", None), "filename", None)
    if backing and target.exists() and target.samefile(backing):
        raise InputError(f"{str(target)!r} is the file that backs this AnnData. Give another path.")
    for file in (target, gene_sets_path(target)):
        if file.is_file() and not overwrite:
            raise InputError(f"{str(file)!r} exists. Pass overwrite=True, or give another path.")


def _elements(
    adata: AnnData, table: pd.DataFrame, log: list[str], *, programs: bool
) -> dict[str, Any]:
    """Return the mended content of the file. Matrices are shared with `adata`, not copied."""
    load = _arrays.in_memory
    schema = _mend.follows_schema(table)
    obs, renamed = _mend.frame(table, "obs", log, schema=schema)
    kept = {name: renamed.get(name, name) for name in map(str, table.columns)}
    modules = _module_columns(adata, taken=obs.columns)
    if programs:
        modules = modules.assign(**_program_columns(adata, taken=[*obs.columns, *modules.columns]))
    obs = pd.concat([obs, modules], axis=1)
    var, new_in_var = _mend.frame(load(adata.var), "var", log, schema=schema)
    if adata.raw is not None:
        raw_var, new_in_raw = _mend.frame(load(adata.raw.var), "raw.var", log, schema=schema)
        new_in_var = new_in_raw | new_in_var
    for slot, table in (("obs", obs), ("var", var)):
        if table.index.has_duplicates:
            logger.warning(
                f"cellxgene will refuse the file, because {slot}_names repeat. "
                f"Run adata.{slot}_names_make_unique() before the analysis."
            )
    arrays = load(adata.obsm)
    if not programs:
        arrays.pop(_keys.PROGRAM_SCORES, None)
    obsm, moved = _mend.obsm(arrays, log)
    uns = load(dict(adata.uns))  # new dicts at every depth
    left_out = set(map(str, adata.obs.columns)) - set(kept)
    for key in [*_mend.telling(uns, kept, left_out), *_provenance.withheld_graphs(adata, kept)]:
        if uns.pop(key, None) is not None:
            log.append(f"uns[{key!r}] is left out with the obs column that it was made from")
    for old, new in renamed.items():
        if f"{old}_colors" in uns:
            uns[f"{new}_colors"] = uns.pop(f"{old}_colors")
    uns |= _export.uns(adata, kept, new_in_var, modules.columns)
    uns = uns | ({"obsm_kept": uns.get("obsm_kept", {}) | moved} if moved else {})
    graphs = _export.rebuilt_graphs(adata)
    log += [f"obsp[{key!r}] is left out" for key in adata.obsp if key in graphs]
    layers = {key: adata.layers[key] for key in adata.layers if key is not None}
    elements = {
        "X": _csr(adata.X, "X", log),
        "obs": obs,
        "var": var,
        "obsm": obsm,
        "varm": _mend.with_columns(load(adata.varm), "varm", log),
        "obsp": {key: adata.obsp[key] for key in adata.obsp if key not in graphs},
        "varp": dict(adata.varp),
        "layers": {key: _csr(value, f"layers[{key!r}]", log) for key, value in layers.items()},
        "uns": _mend.uns(uns, obs, log),
    }
    if adata.raw is not None:
        elements["raw/X"] = _csr(adata.raw.X, "raw.X", log)
        elements["raw/var"] = raw_var
        elements["raw/varm"] = _mend.with_columns(load(adata.raw.varm), "raw.varm", log)
    return elements


def _chosen_obs(adata: AnnData, wanted: str | Iterable[str] | None, log: list[str]) -> pd.DataFrame:
    """Return the columns to write. Those of modules, in a file read back, are made anew."""
    obs = _arrays.in_memory(adata.obs)
    names = kept = set(map(str, obs.columns))
    if wanted is not None:
        kept = {str(_obs.series(adata, name).name) for name in _arguments.listed(wanted)}
        kept |= set(_editing.own_columns(adata))
    kept = kept - _provenance.orphans(adata, kept)
    if names - kept:
        log.append(f"the obs columns {some(sorted(names - kept), 20)} are left out")
    kept -= set(_editing.own_columns(adata, "modules"))
    return obs.loc[:, obs.columns.astype(str).isin(kept)]


def _csr(matrix: Any, name: str, log: list[str]) -> Any:
    if matrix is None:
        raise InputError("cellxgene shows X, which is None. Put the expression matrix there.")
    if sources.sparse_format(matrix) != "csc":
        return matrix
    log.append(f"{name} is CSR, not CSC")
    return _arrays.in_memory(matrix).tocsr()


def _program_columns(adata: AnnData, taken: list[str]) -> dict[str, Any]:
    """Return each program's score."""
    columns: dict[str, Any] = {}
    for program, scores in get.program_scores(adata).items():
        name = _names.free(_keys.column_name(f"program_{program}"), {*taken, *columns})
        columns[name] = scores.to_numpy()
    return columns


def _module_columns(adata: AnnData, taken: Iterable[str]) -> pd.DataFrame:
    """Return each module's mean of its signatures' standardised scores, turned to agree."""
    try:
        modules = get.modules(adata)
    except (NotFoundError, StaleError):
        return pd.DataFrame(index=adata.obs_names.astype(object))
    columns: dict[str, Any] = {}
    named = {}
    for module, _ in modules.groupby("module", observed=True):
        named[module] = _names.free(_keys.column_name(f"module_{module}"), {*taken, *columns})
        columns[named[module]] = np.zeros(adata.n_obs, np.float32)
    sizes = modules["module"].value_counts()
    # Many at a time, since scores that are not held take a pass over the matrix.
    for part in _parallel.spans(len(modules), max(1, _SCORES // adata.n_obs)):
        for name, scores in get.scores(adata, modules.index[part]).items():
            module, r = modules.loc[name, ["module", "correlation"]]
            x = scores.to_numpy(np.float64)
            columns[named[module]] += (
                (x - x.mean()) * np.sign(r) / max(x.std(), 1e-12) / sizes[module]
            )
    return pd.DataFrame(columns, index=adata.obs_names.astype(object))
