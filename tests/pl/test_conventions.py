"""What holds for every figure."""

import io
import pickle
import subprocess
import sys
from types import SimpleNamespace

import anndata as ad
import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import vision_sc as vs

# As long as MSigDB's longest, the same at both ends, and no valid formula.
LONG = "GSE19888_$\\bad{$_ADENOSINE_A3R_INH_PRETREAT_AND_%s_VS_TCELL_MEMBRANES_ACT_MAST_CELL_DAY_10"
NAME, GROUP = LONG % "PROGRAM_0", "cell $\\type$"

PLOTS = {
    "signature": lambda a, **k: vs.pl.signature(a, NAME, **k),
    "labels": lambda a, **k: vs.pl.signature(a, GROUP, **k),
    "autocorr": lambda a, **k: vs.pl.autocorr(a, **k),
    "autocorr obs": lambda a, **k: vs.pl.autocorr(a, "obs", **k),
    "null": lambda a, **k: vs.pl.null(a, NAME, **k),
    "differential": lambda a, **k: vs.pl.differential(a, GROUP, **k),
    "dotplot": lambda a, **k: vs.pl.differential(a, GROUP, "proteins", n=1, style="dotplot", **k),
    "violin": lambda a, **k: vs.pl.violin(a, NAME, GROUP, **k),
    "modules": lambda a, **k: vs.pl.modules(a, **k),
    "programs": lambda a, **k: vs.pl.programs(a, **k),
    "hits by program": lambda a, **k: vs.pl.autocorr(a, by_program=True, **k),
    "importance": lambda a, **k: vs.pl.importance(a, NAME, GROUP, **k),
    "components": lambda a, **k: vs.pl.components(a, **k),
    "stability": lambda a, **k: vs.pl.stability(a, **k),
    "scatter": lambda a, **k: vs.pl.scatter(a, GROUP, NAME, color=NAME, **k),
    "audit": lambda a, **k: vs.pl.audit(a, **k),
    "compare": lambda a, **k: vs.pl.compare(a, NAME, **k),
    "contrast": lambda a, **k: vs.pl.contrast(a, a, labels=["$\\a$", "$\\b$"], **k),
}
every_plot = pytest.mark.parametrize("plot", PLOTS.values(), ids=PLOTS)


@pytest.fixture(scope="module")
def awkward(_simulated, tmp_path_factory):
    """An analysis with awkward names, as it comes back from a file."""
    adata = _simulated[0].copy()
    kinds = adata.obs.pop("cell_type")
    adata.obs[GROUP] = kinds.cat.rename_categories(lambda kind: f"_{kind} $\\x$ memory T/NK")
    library = {LONG % name: genes for name, genes in _simulated[1].items()}
    vs.tl.analyze(adata, library, proteins="protein", within=GROUP, n_null=500)
    vs.tl.compare(adata, "condition", sample="donor", within=GROUP)
    vs.tl.stability(adata, [10, 11, 40])
    path = tmp_path_factory.mktemp("pl") / "awkward.h5ad"
    adata.write_h5ad(path)
    return ad.read_h5ad(path)


@every_plot
@pytest.mark.parametrize("font", [10, 14])
def test_labels_are_legible_and_the_data_stay_as_they_were(plot, font, awkward, illegible):
    mpl.rcParams["font.size"] = font
    before = pickle.dumps([dict(awkward.uns), list(awkward.obsm)]), awkward.obs.copy()
    figure = plot(awkward, return_fig=True)
    assert isinstance(figure, Figure)
    assert illegible(figure) == []
    assert pickle.dumps([dict(awkward.uns), list(awkward.obsm)]) == before[0]
    assert awkward.obs.equals(before[1])


@every_plot
def test_draws_in_the_given_axes_only(plot, awkward):
    figure, (mine, other) = plt.subplots(1, 2, figsize=(9, 4))
    places = [ax.get_position().bounds for ax in figure.axes]
    drawn = plot(awkward, ax=mine)
    assert drawn is mine or drawn == mine.child_axes
    assert all(ax.has_data() for ax in np.ravel(drawn))
    assert not other.has_data()
    assert plt.get_fignums() == [figure.number]
    assert [ax.get_position().bounds for ax in figure.axes] == places


def test_labels_shrink_to_fit_small_axes(awkward, illegible):
    figure = plt.figure(figsize=(12, 4))
    vs.pl.autocorr(awkward, n=30, ax=figure.add_axes((0.5, 0.15, 0.4, 0.6)))
    assert illegible(figure) == []


def test_several_panels_keep_apart(awkward, illegible):
    names = [NAME, GROUP, "donor", "n_counts", "G1"]
    assert illegible(vs.pl.signature(awkward, names, ncols=3, return_fig=True)) == []


def test_dollars_are_printed(awkward):
    mpl.rcParams["svg.fonttype"] = "none"
    page = io.StringIO()
    vs.pl.violin(awkward, NAME, GROUP, return_fig=True).savefig(page, format="svg")
    assert f">{GROUP}<" in page.getvalue()


@pytest.mark.parametrize(
    ("autoshow", "show", "shown"),
    [(True, None, True), (False, None, False), (False, True, True), (True, False, False)],
)
def test_show_follows_scanpy(autoshow, show, shown, awkward, monkeypatch):
    calls = []
    monkeypatch.setattr(plt, "show", lambda: calls.append(1))
    scanpy = SimpleNamespace(settings=SimpleNamespace(autoshow=autoshow))
    monkeypatch.setitem(sys.modules, "scanpy", scanpy)
    result = vs.pl.null(awkward, NAME, show=show)
    assert len(calls) == shown
    assert result is None if shown else isinstance(result, Axes)


def test_showing_does_not_import_scanpy():
    code = (
        "import sys, matplotlib.pyplot as plt; from vision_sc.pl import signature, _canvas;"
        "plt.switch_backend('agg'); plt.show = lambda: print('scanpy' in sys.modules);"
        "_canvas.Canvas(None).finish(None, False)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


@pytest.mark.parametrize(
    ("call", "hint"),
    [
        (lambda a: vs.pl.signature(a, ["PROGRAM_1", "PROGRM_0"]), "PROGRAM_0"),
        (lambda a: vs.pl.signature(a, "PROGRAM_0", basis="umpa"), "X_umap"),
        (lambda a: vs.pl.signature(a, "PROGRAM_0", cmap="virdis"), "viridis"),
        (lambda a: vs.pl.signature(a, "PROGRAM_0", neighbors_key="vision"), "vision_neighbors"),
        (lambda a: vs.pl.autocorr(a, names="PROGRM_0"), "PROGRAM_0"),
        (lambda a: vs.pl.null(a, "PROGRM_0"), "PROGRAM_0"),
        (lambda a: vs.pl.differential(a, "celltype"), "cell_type"),
        (lambda a: vs.pl.differential(a, "condition", names="PROGRM_0"), "PROGRAM_0"),
        (lambda a: vs.pl.differential(a, "condition", style="dots"), "dotplot"),
        (lambda a: vs.pl.violin(a, "PROGRAM_0", "condition", groups="stin"), "stim"),
        (lambda a: vs.pl.importance(a, "PROGRM_0"), "PROGRAM_0"),
        (lambda a: vs.pl.components(a, names="PROGRM_0"), "PROGRAM_0"),
        (lambda a: vs.pl.scatter(a, "ncounts", "G1"), "n_counts"),
        (lambda a: vs.pl.audit(a, "PROGRM_0"), "PROGRAM_0"),
        (lambda a: vs.pl.compare(a, "PROGRM_0"), "PROGRAM_0"),
        (lambda a: vs.pl.contrast(a, a, names="PROGRM_0"), "PROGRAM_0"),
    ],
)
def test_a_mistyped_name_gets_the_nearest_and_leaves_no_figure(call, hint, analysed):
    with pytest.raises(vs.NotFoundError, match=hint):
        call(analysed)
    assert plt.get_fignums() == []


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a: vs.pl.signature(a, []), "at least one name"),
        (lambda a: vs.pl.signature(a, a.var_names[:100]), "at most 64"),
        (lambda a: vs.pl.signature(a, "PROGRAM_0", vmax="high"), "percentile"),
        (lambda a: vs.pl.signature(a, "PROGRAM_0", vmin=2, vmax=1), "vmin < vmax"),
        (lambda a: vs.pl.signature(a, ["G1", "G2"], ax=plt.gca()), "2 panels"),
        (lambda a: vs.pl.autocorr(a, n=0), "at least 1"),
        (lambda a: vs.pl.violin(a, "condition", "PROGRAM_0"), "obs column"),
        (lambda a: vs.pl.violin(a, "condition", "donor"), "holds labels"),
        (lambda a: vs.pl.violin(a, "PROGRAM_0", "pseudotime"), "holds measurements"),
        (lambda a: vs.pl.contrast(a, a, labels="ab"), "two names"),
        (lambda a: vs.pl.stability(a), r"vs\.tl\.stability"),
    ],
)
def test_bad_arguments_are_explained(call, message, analysed):
    with pytest.raises(vs.InputError, match=message):
        call(analysed)


def test_real_names_are_legible(kang_analysed, illegible):
    name = "HALLMARK_INTERFERON_ALPHA_RESPONSE"
    vs.tl.compare(kang_analysed, "condition", sample="donor", within="cell_type")
    for plot, arguments in [
        (vs.pl.signature, ()),
        (vs.pl.differential, ("cell_type",)),
        (vs.pl.differential, ("condition",)),
        (vs.pl.importance, (name, "cell_type")),
        (vs.pl.compare, (name,)),
    ]:
        assert illegible(plot(kang_analysed, *arguments, return_fig=True)) == []


def test_the_check_of_legibility_can_fail(illegible):
    figure = plt.figure()
    for x, text in [(0.5, "one"), (0.51, "other"), (0.99, "outside")]:
        figure.text(x, 0.5, text)
    assert illegible(figure) == [("one", "other"), "outside"]
