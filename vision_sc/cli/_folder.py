"""The folder of results that the command line writes."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from .. import get, io, report
from .._utils import _files
from .._utils._errors import InputError, some
from ..get._results import TABLES
from ..io._cellxgene._gene_sets import gene_sets_path
from ..report._page import INDEX, Report
from . import _swap
from ._swap import REPORT_FOLDER

if TYPE_CHECKING:
    from anndata import AnnData

H5AD = "vision.h5ad"
_GENE_SETS = gene_sets_path(H5AD).name
REPORT_FILE = "report.html"
#: Above this many cells the report is a folder, whose data load on demand.
_MAX_CELLS_IN_FILE = 20_000
_TABLES = [*TABLES, "pools"]


def check(folder: Path, inputs: Iterable[Path], *, overwrite: bool) -> None:
    """Refuse a folder that cannot be written, or in which an input or a user's file would go."""
    if any(path.is_file() for path in (folder, *folder.parents)):
        raise InputError(f"--out {folder} is a file, or lies under one. Give a folder.")
    try:
        _files.check_writable(folder)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Change --out.") from error
    _swap.tidy(folder)
    names = [H5AD, _GENE_SETS, REPORT_FILE, *(f"{table}.csv" for table in _TABLES)]
    present = [folder / name for name in names if (folder / name).exists()]
    given = [path for path in inputs if path.exists()]
    site = folder / REPORT_FOLDER
    if site.exists() and not Report.at(site / INDEX):
        raise InputError(f"{site} exists and is not a report. Move it, or change --out.")
    if overwrite:
        return
    if clash := [path.name for path in present if any(map(path.samefile, given))]:
        raise InputError(
            f"{some(clash)} in {folder} is an input. Change --out, or add --overwrite."
        )
    if foreign := [path.name for path in present if path.name not in _swap.written(folder)]:
        raise InputError(
            f"{folder} holds {some(foreign)}, which vision-sc did not write. Change --out, or add "
            "--overwrite."
        )


def write(adata: AnnData, folder: Path, *, form: str, extra: dict[str, pd.DataFrame]) -> None:
    """Write the tables, the h5ad and the report, in place of an earlier run's."""
    files = {f"{name}.csv": table for name, table in (get.tables(adata) | extra).items()}
    if form == "auto":
        form = "file" if adata.n_obs <= _MAX_CELLS_IN_FILE else "folder"
    with _swap.replacing(folder) as draft:
        for name, table in files.items():
            _files.write_csv(table, draft / name)
        io.write_cellxgene(adata, draft / H5AD)
        if form != "none":
            report.write(adata, draft / (REPORT_FILE if form == "file" else REPORT_FOLDER))


def find_report(path: Path) -> Path:
    """Return the report in a folder of results, or else `path` itself."""
    inside = [path / name for name in (REPORT_FILE, REPORT_FOLDER) if (path / name).exists()]
    return inside[0] if inside else path
