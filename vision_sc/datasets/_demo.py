"""Real cells and a small library that need no download."""

from __future__ import annotations

import warnings
from importlib.resources import as_file, files
from typing import TYPE_CHECKING

from .._types._signature import Signature
from ..io._signatures._read import read_signatures

if TYPE_CHECKING:
    from anndata import AnnData


def demo() -> AnnData:
    """Return 700 blood cells from 10x Genomics' 68k PBMC data (Zheng et al. 2017).

    This is scanpy's ``pbmc68k_reduced``, in the classic layout: X is scaled, and ``.raw`` holds
    the log-normalised values of 765 variable genes.

    Examples
    --------
    >>> vs.datasets.demo().shape
    (700, 765)
    """
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about the age of scanpy's file, not the user's concern
        import scanpy as sc

        return sc.datasets.pbmc68k_reduced()


def immune_programs() -> dict[str, Signature]:
    """Return a few well-known programs of blood cells, to go with :func:`demo`.

    The lists are model-labelled: a language model chose the genes, mostly among the demo's 765,
    from textbook markers. They show how the package works. For research, use a curated library.

    Examples
    --------
    >>> "MS4A1" in vs.datasets.immune_programs()["B_CELL"].up
    True
    """
    with as_file(files(__package__) / "immune_programs.gmt") as path:
        return read_signatures(path)
