"""What each of the ``vision-sc`` commands does."""

from __future__ import annotations

import argparse
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from .. import datasets, io, report, tl
from .._inputs import _obs
from .._store import _editing, _keys, _provenance
from .._utils import _parallel
from .._utils._errors import InputError
from .._utils._settings import settings
from . import _cells, _comparison, _folder, _summary

if TYPE_CHECKING:
    from anndata import AnnData

#: Options that `vs.tl.analyze` takes under the same name.
_PASSED_ON = (
    *("method", "weighted", "max_rank", "exclude", "orthologs"),
    *("layer", "use_raw", "transform", "gene_symbols", "min_genes", "min_detected", "use_rep"),
    *("n_pcs", "n_neighbors", "neighbors_key", "obsp", "library_key", "trajectory", "tree"),
    *("embedding", "groupby", "obs", "proteins", "external"),
    *("within", "cells_per_pool", "programs", "test", "n_null", "rng"),
)


def analyze(args: argparse.Namespace) -> None:
    """Analyse a file, and write the folder of results."""
    _folder.check(args.out, [args.cells, *args.signatures], overwrite=args.overwrite)
    comparing = _comparison.is_asked_for(args)
    options = {name: value for name in _PASSED_ON if (value := getattr(args, name)) is not None}
    layout = {"name": args.name, "gene": args.gene, "weight": args.weight, "top": args.top}
    signatures = io.read_signatures(args.signatures, **layout) if args.signatures else None
    adata = _cells.read(args.cells, backed=args.backed, lazy=args.scheduler is not None)
    if args.proteins and args.proteins not in adata.obsm and Path(args.proteins).suffix:
        options["proteins"] = _cells.read(Path(args.proteins), backed=False)
    with _editing.editing(adata):  # also loads an obs that was read lazily
        for name in args.categorical:
            _obs.labels(adata, name, "--categorical")
            _editing.add_obs(adata, {name: pd.Categorical(_obs.series(adata, name))})
        comparison = _comparison.checked(adata, args) if comparing else None
    if comparison and args.cells_per_pool:
        options["within"] = [*options.get("within", ()), *comparison.unmixed]
    settings.max_memory = args.max_memory

    with _cluster(args.scheduler), _parallel.threads(args.n_jobs):
        pooled, extra = tl.analyze(adata, signatures, **options), {}
        if pooled is not None:
            extra["pools"] = pd.DataFrame(
                {"cell": adata.obs_names, "pool": adata.obs[_keys.POOL].array}
            )
            adata = pooled
        if comparison:
            comparison.run(adata, args.obs)
    if args.obs is not None:
        _drop_unnamed_columns(adata, args)
    with _parallel.threads(args.n_jobs):  # one process writes the files
        _finish(adata, args, extra)


def demo(args: argparse.Namespace) -> None:
    """Analyse the demo data."""
    _folder.check(args.out, [], overwrite=args.overwrite)
    adata = datasets.demo()
    tl.analyze(adata, datasets.immune_programs())
    _finish(adata, args, {})


def view(args: argparse.Namespace) -> None:
    """Serve a report until Ctrl-C."""
    path = _folder.find_report(args.path)
    report.show(path, port=args.port, open_browser=not args.no_browser, block=True)


def _cluster(address: str | None) -> AbstractContextManager[Any]:
    if address is None:
        return nullcontext()
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("--scheduler needs dask. Install the package's [dask] extra.") from error
    client: AbstractContextManager[Any] = Client(address)
    return client


def _drop_unnamed_columns(adata: AnnData, args: argparse.Namespace) -> None:
    """Delete the user's obs columns that no option names. What was made from them goes too."""
    values = [value if isinstance(value, list) else [value] for value in vars(args).values()]
    named = {name for some in values for name in some if isinstance(name, str)}
    if args.trajectory:
        named |= set(_provenance.of_graph(adata, _keys.TRAJECTORY))
    unnamed = set(adata.obs.columns) - named - set(_editing.own_columns(adata))
    adata.obs = adata.obs.drop(columns=unnamed)
    for name in unnamed:
        adata.uns.pop(f"{name}_colors", None)


def _finish(adata: AnnData, args: argparse.Namespace, extra: dict[str, Any]) -> None:
    _folder.write(adata, args.out, form=args.report, extra=extra)
    print(*_summary.lines(adata), sep="\n")
    print(f"\nThe results are in {args.out}.")
    if args.report != "none":
        print(f"Open {_folder.find_report(args.out)}, or serve it with vision-sc view.")
