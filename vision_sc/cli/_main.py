"""The arguments, messages and exit status of ``vision-sc``."""

from __future__ import annotations

import argparse
import logging
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path

from .._utils._errors import VisionError, VisionWarning
from .._utils._settings import __version__, logger


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    args = _parser().parse_args(argv)
    level = logger.level
    logger.setLevel(logging.WARNING if getattr(args, "quiet", False) else level)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", VisionWarning)
            warnings.showwarning = lambda message, *_, **__: logger.warning(f"Warning: {message}")
            from .._utils import _jit  # noqa: F401  (settles numba's cache before scanpy needs it)
            from . import _commands

            getattr(_commands, args.command)(args)
    except (VisionError, OSError) as error:
        print(f"vision-sc: error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    finally:
        logger.setLevel(level)
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="vision-sc", description="Find the gene programs that shape a map of single cells."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    analyze = commands.add_parser("analyze", help="analyse cells, and write a folder of results")
    analyze.add_argument(
        "cells", type=Path, help="an .h5ad file, a .zarr folder, or Cell Ranger's h5 file or folder"
    )
    analyze.add_argument(
        "--signatures",
        "-s",
        type=Path,
        nargs="+",
        action="extend",
        default=[],
        metavar="FILE",
        help="GMT, GMX, GRP, JSON, YAML, CSV, TSV or xlsx; gene programs need none",
    )
    _add_output_options(analyze, "vision_results")
    _add_analysis_options(analyze)

    demo = commands.add_parser("demo", help="analyse 700 blood cells, offline")
    _add_output_options(demo, "vision_demo")

    view = commands.add_parser("view", help="serve a report on 127.0.0.1 and open it")
    view.add_argument("path", type=Path, help="a folder of results, or a report")
    view.add_argument("--port", type=int, default=0, help="default: any free port")
    view.add_argument("--no-browser", action="store_true", help="only print the address")
    return parser


def _add_output_options(parser: argparse.ArgumentParser, folder: str) -> None:
    add = parser.add_argument
    add(
        "--out",
        "-o",
        type=Path,
        default=Path(folder),
        help=f"the folder of results (default: {folder})",
    )
    add("--overwrite", action="store_true", help="replace an input, or files of others, in --out")
    add(
        "--report",
        choices=["auto", "file", "folder", "none"],
        default="auto",
        help="auto: one file up to 20,000 cells, else a folder",
    )
    add("--quiet", "-q", action="store_true", help="log warnings only")


def _add_analysis_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("tables of signatures").add_argument
    add("--name", nargs="+", metavar="COLUMN", help="what names the sets; '' reads one set")
    add("--gene", metavar="COLUMN", help="the genes; 'index' for row names")
    add("--weight", metavar="COLUMN", help="weights or directions; '' counts every gene as up")
    add("--top", type=int, metavar="N", help="keep each set's N strongest genes")

    add = parser.add_argument_group("expression").add_argument
    add("--layer", help="default: X, or .raw if X is scaled or cut to some genes")
    add("--use-raw", action=argparse.BooleanOptionalAction)
    add(
        "--transform", choices=["auto", "none", "log1p", "normalize"], help="default: by the values"
    )
    add("--gene-symbols", metavar="COLUMN", help="the var column that names the genes")

    add = parser.add_argument_group("scores").add_argument
    add("--method", help="vision (default), ulm, aucell, ucell, or a sig_norm_method of R VISION")
    add("--weighted", action=argparse.BooleanOptionalAction, help="--no-weighted keeps only signs")
    add("--max-rank", type=int, metavar="N", help="the last rank that aucell and ucell count")
    add("--exclude", nargs="+", action="extend", metavar="GENE", help="names or patterns: 'MT-*'")
    add("--orthologs", type=Path, metavar="FILE", help="two columns that pair the species' genes")
    add("--min-genes", type=int, metavar="N", help="genes that a signature needs (default: 5)")
    add("--min-detected", type=float, metavar="SHARE", help="of cells, for a gene (vision: 0.001)")

    add = parser.add_argument_group("map of the cells").add_argument
    add("--use-rep", metavar="KEY", help="the latent space in obsm")
    add("--neighbors-key", metavar="KEY", help="test on this graph of scanpy's or squidpy's")
    add("--obsp", metavar="KEY", help="test on these weights in obsp")
    add("--n-pcs", type=int, metavar="N", help="use only its first dimensions")
    add("--n-neighbors", type=int, metavar="K", help="default: the square root of the cells")
    add("--library-key", nargs="*", metavar="COLUMN", help="the slides of a tissue, kept apart")
    add(
        "--trajectory",
        metavar="SOURCE",
        help="a dynverse folder or h5 file, or a pseudotime column",
    )
    add("--tree", type=Path, metavar="NEWICK", help="a lineage tree")
    add("--embedding", choices=["auto", "umap", "tsne", "none"], help="the 2-D map to add")
    add("--cells-per-pool", type=int, metavar="N", help="analyse pools of at most N cells")

    add = parser.add_argument_group("tests").add_argument
    add("--groupby", nargs="+", metavar="COLUMN", help="default: the categorical ones of --obs")
    add("--obs", nargs="*", metavar="COLUMN", help="meta-data to test (default: all)")
    add("--proteins", metavar="SOURCE", help="an obsm key, or an .h5ad file of the same cells")
    add("--external", metavar="KEY", help="scores made elsewhere, in obsm")
    add("--within", nargs="+", metavar="COLUMN", help="batches, for the audit and for pooling")
    add("--programs", action=argparse.BooleanOptionalAction, help="find gene programs (default)")
    add("--test", choices=["matched", "paper"], help="the null for signatures (default: matched)")
    add("--n-null", type=int, metavar="N", help="the size of the paper's null (default: 3000)")
    add("--seed", dest="rng", type=int, metavar="N", help="default: 0")

    add = parser.add_argument_group("comparison with samples as replicates").add_argument
    add("--condition", metavar="COLUMN", help="the conditions to compare, or a number for a slope")
    add("--sample", metavar="COLUMN", help="the replicates, such as donors")
    add(
        "--compare-in", metavar="COLUMN", help="compare in each of these groups, such as cell types"
    )
    add("--reference", metavar="LABEL", help="the baseline condition (default: the first)")
    add("--covariates", nargs="+", metavar="COLUMN", help="adjust for these, such as age and batch")
    add("--categorical", nargs="+", default=[], metavar="COLUMN", help="numbers that are labels")
    add("--min-cells", type=int, default=3, metavar="N", help="that a sample needs (default: 3)")

    add = parser.add_argument_group("resources").add_argument
    add("--n-jobs", type=int, metavar="N", help="threads (default: every core)")
    add("--backed", action="store_true", help="leave the matrix on disk")
    add("--max-memory", type=float, metavar="GB", help="working memory for the matrix")
    add("--scheduler", metavar="ADDRESS", help="work on this dask cluster")
