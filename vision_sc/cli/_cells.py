"""Read the cells that the command is given: an AnnData on disk, or Cell Ranger's output."""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import TYPE_CHECKING

import anndata
import h5py
import numpy as np
import pandas as pd

from .._utils._errors import InputError, MissingFileError, some
from .._utils._settings import logger

if TYPE_CHECKING:
    from anndata import AnnData

#: What `cellranger count`, `multi` and `aggr` name the matrix of the called cells.
_FILTERED = "*filtered_feature_bc_matrix"
#: Where the antibody counts of Cell Ranger's output go in obsm.
_PROTEINS = "protein"


def read(path: Path, *, backed: bool, lazy: bool = False) -> AnnData:
    """Return the cells of an h5ad file, a zarr store, or Cell Ranger's h5 file or folder.

    With `lazy` the matrix is a dask array, whose chunks a cluster's workers read.
    """
    if not path.exists():
        raise MissingFileError(f"{path} does not exist. Check the path.")
    try:
        if matrix := _cell_ranger_matrix(path):
            return _from_cell_ranger(matrix)
        if lazy or (backed and path.is_dir()):
            return anndata.experimental.read_lazy(path.resolve())
        if path.is_dir():
            return anndata.read_zarr(path)
        return anndata.read_h5ad(path, backed="r" if backed else None)
    except InputError:
        raise
    except (OSError, EOFError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} is not an AnnData or a Cell Ranger matrix that can be read ({error}). Give an "
            "h5ad file, a zarr store, or filtered_feature_bc_matrix as a folder or h5 file."
        ) from error


def _cell_ranger_matrix(path: Path) -> Path | None:
    """Return the h5 or mtx file that `path` is or holds, if it is Cell Ranger's."""
    if path.is_file():
        if not h5py.is_hdf5(path):
            return path if path.name.endswith(("matrix.mtx", "matrix.mtx.gz")) else None
        with h5py.File(path) as file:
            groups = [group for group in file.values() if isinstance(group, h5py.Group)]
            return path if any({"barcodes", "indptr"} <= set(group) for group in groups) else None
    names = "*matrix.mtx.gz", "*matrix.mtx", f"{_FILTERED}.h5", f"{_FILTERED}/matrix.mtx.gz"
    for pattern in (f"{folder}{name}" for folder in ("", "outs/") for name in names):
        found = sorted(file for file in path.glob(pattern) if not file.name.startswith("."))
        if len(found) > 1:
            raise InputError(
                f"{path} holds several matrices: {some(file.name for file in found)}. Name one "
                "of these files, or join them into an h5ad file with anndata.concat."
            )
        if found:
            return found[0]
    return None


def _from_cell_ranger(matrix: Path) -> AnnData:
    import scanpy as sc

    readers = getattr(sc, "io", sc)  # scanpy 1.13 has moved them
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Variable names are not unique")
        if h5py.is_hdf5(matrix):
            adata = readers.read_10x_h5(matrix, gex_only=False)
        else:
            prefix = matrix.name.rpartition("matrix.mtx")[0]
            # STARsolo writes Cell Ranger 3's files without compressing them.
            plain = matrix.suffix == ".mtx" and matrix.with_name(f"{prefix}features.tsv").exists()
            options = {"compressed": False} if plain else {}
            adata = readers.read_10x_mtx(
                matrix.parent, gex_only=False, make_unique=False, prefix=prefix, **options
            )
        types = adata.var.get("feature_types", pd.Series("Gene Expression", adata.var_names))
        antibodies = adata[:, (types == "Antibody Capture").to_numpy()].copy()
        adata = adata[:, (types == "Gene Expression").to_numpy()].copy()
    adata.var_names_make_unique()
    if not adata.n_vars:
        raise InputError(f"{matrix} holds no gene expression, only {some(types.unique())}.")
    if np.median(np.ravel(adata.X.sum(axis=1))) < 10:
        raise InputError(
            f"Most of the {adata.n_obs:,} barcodes in {matrix} have fewer than 10 counts, as empty "
            "droplets do. Give filtered_feature_bc_matrix, not the raw one."
        )
    if antibodies.n_vars:
        antibodies.var_names_make_unique()
        adata.obsm[_PROTEINS] = antibodies.to_df()
        logger.info(f"To test the {antibodies.n_vars} antibodies, add --proteins {_PROTEINS}.")
    return adata
