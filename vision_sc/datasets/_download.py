"""Download public gene sets and data, and cache them."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from .. import io
from .._utils import _files
from .._utils._errors import InputError, MissingFileError

if TYPE_CHECKING:
    from anndata import AnnData

MSIGDB = "https://data.broadinstitute.org/gsea-msigdb/msigdb/release"
ENRICHR = "https://maayanlab.cloud/Enrichr"
KANG = "https://exampledata.scverse.org/pertpy/kang_2018.h5ad"
KANG_HASH = "sha256:e6a5adac64dcdeb36eaba27db49b63e0c64bb0ed4a64c6705971506b41c39830"


def msigdb(collection: str = "h.all", *, version: str | None = None) -> dict[str, io.Signature]:
    """Download a collection of the Broad Institute's MSigDB, whose terms of use apply.

    Parameters
    ----------
    collection
        Such as ``"h.all"``, ``"c7.all"`` or ``"c2.cp.reactome"``; for mouse, ``"mh.all"``.
        ``"msigdb"`` is all human collections, or with a mouse `version` all of those.
    version
        The release. By default ``"2024.1.Hs"``, or ``"2024.1.Mm"`` for a mouse collection.

    Returns
    -------
    The signatures, as :func:`vision_sc.io.read_signatures` gives them.

    Examples
    --------
    >>> hallmark = vs.datasets.msigdb("h.all")  # doctest: +SKIP
    """
    collection = collection.strip().lower()
    version = version or ("2024.1.Mm" if re.match(r"m[h\d]", collection) else "2024.1.Hs")
    name = f"{collection}.v{version}.symbols.gmt"
    return _gene_sets(f"{MSIGDB}/{version}/{name}", name)


def enrichr(library: str) -> dict[str, io.Signature]:
    """Download a library of the Ma'ayan lab's Enrichr, whose terms of use apply.

    Parameters
    ----------
    library
        Its name on Enrichr's page of libraries, such as ``"KEGG_2021_Human"``.

    Returns
    -------
    The signatures, as :func:`vision_sc.io.read_signatures` gives them.

    Examples
    --------
    >>> kegg = vs.datasets.enrichr("KEGG_2021_Human")  # doctest: +SKIP
    """
    url = f"{ENRICHR}/geneSetLibrary?mode=text&libraryName={quote(library)}"
    return _gene_sets(url, f"{library}.gmt")


def kang2018(path: str | os.PathLike[str] | None = None) -> AnnData:
    """Load the lupus PBMCs of Kang et al. 2018, with and without interferon beta (38 MB).

    Parameters
    ----------
    path
        A local h5ad of this study, to read in place of the download.

    Returns
    -------
    Counts, with the obs columns ``condition``, ``donor`` and ``cell_type``.

    Examples
    --------
    >>> adata = vs.datasets.kang2018()  # doctest: +SKIP
    """
    import anndata as ad

    file = Path(path).expanduser() if path else _fetch(KANG, "kang_2018.h5ad", KANG_HASH)
    if not file.is_file():
        raise MissingFileError(f"There is no file {str(path)!r}. Leave `path` out to download.")
    adata = ad.read_h5ad(file)
    names = {"label": "condition", "replicate": "donor"}
    obs = adata.obs.rename(columns={old: new for old, new in names.items() if new not in adata.obs})
    if missing := sorted({"condition", "donor", "cell_type"} - set(obs)):
        raise InputError(f"{file.name!r} lacks the obs columns {missing}. Is it Kang et al. 2018?")
    donors = obs["donor"].astype("category")
    obs["donor"] = donors.cat.rename_categories(lambda name: str(name).replace("patient_", "P"))
    adata.obs = obs
    return adata


def _gene_sets(url: str, name: str) -> dict[str, io.Signature]:
    """Return a downloaded GMT file's signatures. A file that does not parse leaves the cache."""
    was_cached = (_cache() / name).exists()
    file = _fetch(url, name, check=_check_gmt)
    try:
        return io.read_signatures(file)
    except InputError as error:
        file.unlink()
        if was_cached:
            return _gene_sets(url, name)
        raise InputError(f"The download of {url} cannot be read. {error} Try again.") from error


def _cache() -> Path:
    """Return the folder of downloads, which is temporary if the user has no cache to write to."""
    import pooch

    if chosen := os.environ.get("VISION_SC_CACHE"):
        return Path(chosen).expanduser()
    folder = Path(pooch.os_cache("vision_sc"))
    try:
        _files.check_writable(folder)
    except OSError:
        return _files.temporary_folder()
    return folder


def _check_gmt(file: Path) -> None:
    with file.open("rb") as stream:
        line = stream.readline(2**20).lstrip()
    if line.count(b"\t") < 2 or line.startswith((b"<", b"{")):
        raise ValueError("the server's answer is not a GMT file")


def _fetch(
    url: str, name: str, known_hash: str | None = None, check: Callable[[Path], None] | None = None
) -> Path:
    """Return the cached file. One that fails its hash or `check` never enters the cache."""
    import pooch

    if not re.fullmatch(r"\w[\w.()+-]*", name):
        raise InputError(f"{name!r} is not the name of a library. Check its spelling.")

    def download(url: str, output: str, cache: object) -> None:
        pooch.HTTPDownloader(timeout=60)(url, output, cache)
        if check is not None:
            check(Path(output))

    cache = pooch.create(_cache(), "", registry={name: known_hash}, urls={name: url})
    try:
        return Path(cache.fetch(name, downloader=download))
    except (OSError, ValueError) as error:
        raise InputError(
            f"Could not download {url}: {error}. Check the name and the connection, or download "
            "the file elsewhere and pass its path."
        ) from error
