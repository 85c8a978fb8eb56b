"""Write a report as one file, or as a folder."""

from __future__ import annotations

import math
import secrets
import shutil
from collections.abc import Callable, Iterable
from os import PathLike
from pathlib import Path

from anndata import AnnData

from .._utils import _arguments, _call_cache, _files, _parallel
from .._utils._errors import InputError, some
from .._utils._settings import logger
from . import _contents, _page, _shared
from ._chunks import Chunks, Json

#: The default size of a single file, in megabytes.
_FILE_SIZE = 100


def write(
    adata: AnnData,
    path: str | PathLike[str],
    *,
    obs: str | Iterable[str] | None = None,
    genes: str | Iterable[str] | None = None,
    title: str | None = None,
    max_size: float | None = None,
    n_jobs: int | None = None,
) -> Path:
    """Write the interactive report, which opens in a browser with no server and no network.

    Reads the scores, every stored result, the maps in obsm, the names of the cells and the
    expression matrix. `adata` is not changed. An earlier report at `path` stays whole until the
    new one is.

    Parameters
    ----------
    path
        A name that ends in ``.html`` gives one file. Any other gives a folder, whose
        ``index.html`` loads data on demand. A file or folder that is no report is refused.
    obs
        The obs columns to share. By default, those that were analysed. The others are left out
        with their test results, and so is a trajectory that was made from one.
    genes
        The genes to share, with their importance. By default, all.
    title
        The heading. By default ``uns["title"]``, if there is one.
    max_size
        The most megabytes of data. Genes and then the weakest signatures' scores are left out to
        fit, and the page says so. By default 100 for a file, and no limit for a folder.
    n_jobs
        The number of threads. By default, every core.

    Returns
    -------
    The page to open.

    Examples
    --------
    >>> import tempfile
    >>> adata, signatures = vs.datasets.simulate(400)
    >>> vs.tl.score(adata, signatures)
    >>> vs.tl.autocorr(adata, n_null=200)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     vs.report.write(adata, f"{folder}/report.html", obs=["cell_type"]).name
    'report.html'
    """
    _arguments.anndata(adata)
    if max_size is not None and not max_size > 0:
        raise InputError(f"max_size={max_size!r} must be a positive number of megabytes.")
    target = Path(path).expanduser()
    single = target.suffix.lower() in (".html", ".htm")
    page = target if single else target / _page.INDEX
    before = _page.Report.at(page)
    if before is None and target.exists() and not _is_empty(target):
        raise InputError(
            f"{str(path)!r} exists and is not a report, so it is left alone. Name a new folder, "
            "or a new file that ends in .html."
        )
    if title is None:
        stored = adata.uns.get("title")
        title = stored if isinstance(stored, str) else "Signature report"
    limit = 1e6 * (max_size or (_FILE_SIZE if single else math.inf))

    with _parallel.threads(n_jobs), _call_cache.remembering():
        shared = _shared.choose(adata, obs, genes)
        manifest = (_write_file if single else _write_folder)(
            page, title, lambda chunks: _contents.store(shared, chunks, title=title, limit=limit)
        )
    if before is not None and before.folder:
        before.remove_chunks()
    for sentence in manifest["leftOut"]:
        logger.warning(f"{sentence} Write a folder, or raise max_size, to keep them.")
    if shared.withheld:
        logger.info(
            f"{some(sorted(shared.withheld))} is left out with the column it was made from."
        )
    logger.info(f"Wrote the report {page}. It shares the obs columns {some(shared.obs, 10_000)}.")
    return page


def _write_file(page: Path, title: str, fill: Callable[[Chunks], Json]) -> Json:
    with _files.whole(page) as scratch, scratch.open("wb") as file:
        file.write(_page.head(title))
        manifest = fill(Chunks(lambda number, text: file.write(_page.inline_chunk(number, text))))
        file.write(_page.tail(manifest | {"folder": None}))
    return manifest


def _write_folder(page: Path, title: str, fill: Callable[[Chunks], Json]) -> Json:
    """Chunks go to a folder of a new name, so replacing the page switches reports at once."""
    data = page.parent / f"data-{secrets.token_hex(4)}"
    made = data if page.parent.exists() else page.parent
    data.mkdir(parents=True)
    try:
        chunks = Chunks(lambda n, text: (data / f"{n}.js").write_bytes(_page.chunk_file(text)))
        manifest = fill(chunks) | {"folder": data.name}
        with _files.whole(page) as scratch:
            scratch.write_bytes(_page.head(title, data.name, chunks.count) + _page.tail(manifest))
    except BaseException:
        shutil.rmtree(made, ignore_errors=True)
        raise
    return manifest


def _is_empty(path: Path) -> bool:
    return not any(path.iterdir()) if path.is_dir() else not path.stat().st_size
