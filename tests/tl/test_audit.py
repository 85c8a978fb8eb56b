import anndata as ad
import numpy as np
import oracle
import pandas as pd
import pytest
from scipy import stats

import vision_sc as vs


@pytest.fixture(scope="module")
def audited():
    """Four programs shape the map: depth, one gene, the donor, and an honest one."""
    rng, n = np.random.default_rng(0), 800
    depth, lone, honest = rng.normal(size=(3, n))
    donor = rng.integers(4, size=n)
    log_rate = np.tile(rng.normal(-1.5, 1, 1500), (n, 1))
    log_rate[:, :100] = 2.5  # abundant genes stand out less in deeper cells
    log_rate[:, 100:120] = -3
    log_rate[:, 100] = 1 + 2 * lone
    log_rate[:, 120:160] += 0.7 * donor[:, None] - 1
    log_rate[:, 160:200] += 0.8 * honest[:, None]
    counts = rng.poisson(np.exp(log_rate + 0.8 * depth[:, None] - 1)).astype(np.float32)
    obs = pd.DataFrame({"donor": pd.Categorical(donor)}, index=[f"c{i}" for i in range(n)])
    adata = ad.AnnData(counts, obs, pd.DataFrame(index=[f"G{i}" for i in range(1500)]))
    adata.obsm["X_pca"] = np.column_stack([depth, lone, honest, 3 * donor])
    spans = {"depth": (0, 60), "lone": (100, 112), "donor": (120, 160), "honest": (160, 200)}
    library = {name: list(adata.var_names[slice(*span)]) for name, span in spans.items()}
    library["partial"] = library["honest"] + [f"absent{i}" for i in range(60)]
    vs.tl.score(adata, library)
    vs.tl.autocorr(adata, n_null=100)
    vs.tl.audit(adata, within="donor")
    return adata


@pytest.mark.parametrize(
    ("name", "flag"),
    [
        ("depth", "follows depth"),
        ("lone", "one gene"),
        ("donor", "explained by donor"),
        ("partial", "few genes"),
    ],
)
def test_each_artefact_gets_its_flag_and_no_other_signature_does(audited, name, flag):
    flags = vs.get.audit(audited)["flags"]
    assert list(flags.index[flags.str.contains(flag)]) == [name]
    assert flags["honest"] == ""


def test_abundant_genes_are_like_others_of_their_level(audited):
    table = vs.get.autocorr(audited)
    assert table.loc["depth", "c_prime"] > 0.5
    assert set(table.query("hit").index) == {"donor", "honest", "partial"}


def test_few_genes_means_fewer_than_the_other_sets_keep(cells, library):
    absent = tuple(f"absent{i}" for i in range(2000))
    padded = {k: (*s.up, *absent[: 3 * len(s.up)]) for k, s in library.items() if len(s.up) >= 10}
    padded["PROGRAM_0"] += absent
    vs.tl.score(cells, padded)
    vs.tl.autocorr(cells, obs=[])
    vs.tl.audit(cells)
    table = vs.get.audit(cells)
    assert (table["coverage"] <= 0.25).all()
    assert list(table.index[table["flags"].str.contains("few genes")]) == ["PROGRAM_0"]


def test_every_hit_is_audited(cells, library, monkeypatch):
    monkeypatch.setattr("vision_sc.tl._audit._HELD", 600 * 25)
    copies = {f"{name} {i}": one for name, one in library.items() for i in range(8)}
    vs.tl.analyze(cells, copies, groupby="condition", obs=[], within="donor")
    hits, table = vs.get.autocorr(cells).query("hit"), vs.get.audit(cells)
    assert len(hits) > 40
    assert list(table.index) == list(hits.index)
    np.testing.assert_allclose(table["c_prime"], hits["c_prime"])
    assert (table["pval_within_donor"] == 1 / 200).all()


def test_the_numbers(audited):
    row, w = vs.get.audit(audited).loc["lone"], audited.obsp["vision_neighbors_connectivities"]
    e, depth = oracle.log_normalise(audited.X), audited.X.sum(axis=1)
    score = oracle.score(e, range(100, 112), [])
    assert row.top_gene == "G100"
    assert row.c_prime_no_top_gene == pytest.approx(
        oracle.c_prime(w, oracle.score(e, range(101, 112), [])), abs=1e-4
    )
    assert row.depth_correlation == pytest.approx(stats.spearmanr(score, depth).statistic, abs=1e-4)
    fit = np.polynomial.Polynomial.fit(stats.rankdata(depth), score, 3)
    assert row.c_prime_no_depth == pytest.approx(
        oracle.c_prime(w, score - fit(stats.rankdata(depth))), abs=1e-4
    )
    assert row.c_prime_within_donor == pytest.approx(0, abs=0.03)
