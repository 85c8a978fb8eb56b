"""Every public function and figure, in the order in which a user could call them."""

import io
import tempfile
from functools import partial
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import scanpy as sc
import workload

import vision_sc as vs

matplotlib.use("Agg")
NAME = "PROGRAM_0"


def measure(folder, _n_cells):
    return workload.alone(times, folder)[0]


def times(folder):
    with tempfile.TemporaryDirectory() as scratch:
        list(every_call(*workload.simulate(400, n_proteins=10), Path(scratch)))  # loads libraries
    with tempfile.TemporaryDirectory() as scratch:
        return list(every_call(*workload.read(folder), Path(scratch)))


def call(name, *arguments, **options):
    """Time the public function `name`. A figure is also rendered."""
    space, function = name.split(".")
    function = partial(getattr(getattr(vs, space), function), *arguments, **options)
    return f"`{name}`", workload.seconds(partial(render, function) if space == "pl" else function)


def render(plot):
    figure = plot(return_fig=True)
    figure.savefig(io.BytesIO())
    plt.close(figure)


def every_call(adata, library, scratch):
    yield call("tl.analyze", adata, library, proteins="protein")
    yield from tools(adata, library)
    yield from getters(adata)
    yield from figures(adata)
    yield from files(adata, library, scratch)
    yield from other_graphs(adata)
    adata.obsp.clear()
    pooled = []
    yield (
        "`pp.micropool`",
        workload.seconds(lambda: pooled.append(vs.pp.micropool(adata, cells_per_pool=20))),
    )
    vs.tl.score(pooled[0], library)
    yield call("pp.unpool", adata, pooled[0])
    yield call("get.coherence", pooled[0])
    yield call("datasets.simulate", adata.n_obs)


def tools(adata, library):
    yield call("pp.latent", adata)
    yield call("tl.score", adata, library)
    yield call("tl.programs", adata)
    yield call("tl.differential", adata, "cell_type")
    yield from (call(f"tl.{name}", adata) for name in ("modules", "importance", "components"))
    yield call("tl.audit", adata, vs.get.autocorr(adata).index[:20])
    yield call("tl.compare", adata, "condition", sample="donor", within="cell_type")
    yield call("tl.stability", adata, [10])
    yield call("tl.focus", adata, "cell_type == 'type0'", embedding="none")


def getters(adata):
    yield call("get.scores", adata)
    yield call("get.tables", adata)
    graph = adata.obsp["vision_neighbors_connectivities"]
    yield call("metrics.c_prime", graph, adata.obsm["X_pca"].T)
    yield call("get.expression", adata, ["G1", "G2"])
    tables = "signatures autocorr importance compare components modules audit stability results"
    others = [call(f"get.{name}", adata) for name in (*tables.split(), "embedding", "slides")]
    programs = "programs program_scores program_summary enrichment local_correlation parameters"
    others += [call(f"get.{name}", adata) for name in programs.split()]
    others += [
        call(f"get.{name}", adata, NAME) for name in ("genes", "null", "sample_means", "values")
    ]
    others += [call("get.differential", adata, "cell_type")]
    yield f"The other {len(others)} getters together", sum(seconds for _, seconds in others)


def figures(adata):
    for name in ("autocorr", "programs", "modules", "components", "audit", "stability"):
        yield call(f"pl.{name}", adata)
    yield from (call(f"pl.{name}", adata, NAME) for name in ("signature", "null", "compare"))
    yield from (call(f"pl.{name}", adata, NAME, "cell_type") for name in ("violin", "importance"))
    yield call("pl.differential", adata, "cell_type")
    yield call("pl.scatter", adata, NAME, "pseudotime")
    yield call("pl.contrast", adata, adata)


def files(adata, library, scratch):
    yield call("io.write_gmt", library, scratch / "a.gmt")
    yield call("io.read_signatures", scratch / "a.gmt")
    few = adata[:300].copy()
    sc.tl.rank_genes_groups(few, "condition", method="t-test")
    yield call("io.signatures_from_rank_genes_groups", few)
    yield call("report.write", adata, scratch / "report")
    serve = partial(vs.report.show, scratch / "report", open_browser=False)
    yield "`report.show`", workload.seconds(lambda: serve().close())
    yield call("io.write_cellxgene", adata, scratch / "a.h5ad")
    pd.DataFrame({"cell": adata.obs_names[::2], "selection": "half"}).to_csv(scratch / "half.csv")
    yield call("io.read_selections", adata, scratch / "half.csv")
    adata.obs["pseudotime"].rename_axis("cell_id").to_csv(scratch / "time.csv")
    yield call("io.read_trajectory", scratch / "time.csv")


def other_graphs(adata):
    adata.obsp.clear()
    yield call("pp.trajectory", adata, "pseudotime")
    yield from (call(f"pl.{name}", adata, NAME) for name in ("trajectory", "trend"))
    adata.obsp.clear()
    clades = np.array_split(adata.obs_names.to_numpy(), adata.n_obs // 20)
    yield call("pp.tree", adata, "(" + ",".join(f"({','.join(c)})" for c in clades) + ");")
    yield call("tl.clades", adata)
    yield call("tl.plasticity", adata, "cell_type")
    yield call("pl.tree", adata, NAME)
