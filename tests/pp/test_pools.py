import anndata as ad
import numpy as np
import oracle
import pandas as pd
import pytest

import vision_sc as vs


@pytest.fixture
def pooled(cells):
    cells.obs["gaps"] = cells.obs["pseudotime"].mask(np.arange(600) % 3 == 0)
    return vs.pp.micropool(cells, cells_per_pool=8, within="condition", proteins="protein")


def by_pool(cells, values):
    return pd.DataFrame(np.asarray(values)).groupby(cells.obs["vision_pool"].array, observed=True)


def test_pools_are_small_and_pure(cells, pooled):
    sizes = cells.obs["vision_pool"].value_counts(sort=False)
    assert pooled.obs["vision_pool_size"].to_dict() == sizes.to_dict()
    assert sizes.max() <= 8
    assert sizes.mean() > 4
    assert (by_pool(cells, cells.obs[["condition", "cell_type"]]).nunique() == 1).all().all()


def test_everything_is_averaged(cells, pooled):
    expected = np.log1p(by_pool(cells, np.expm1(oracle.log_normalise(cells.X))).mean())
    np.testing.assert_allclose(pooled.X.toarray(), expected, atol=1e-5)
    for key in ("X_umap", "protein"):
        np.testing.assert_allclose(
            pooled.obsm[key], by_pool(cells, cells.obsm[key]).mean(), atol=1e-4
        )
    np.testing.assert_allclose(pooled.obs[["gaps"]], by_pool(cells, cells.obs["gaps"]).mean())
    shares = by_pool(cells, pd.get_dummies(cells.obs["donor"])).mean()
    np.testing.assert_allclose(pooled.obs.filter(like="donor_D"), shares, atol=1e-6)
    np.testing.assert_array_equal(pooled.obs["donor"].cat.codes, shares.idxmax(axis=1))


def test_coherence_is_the_papers_ratio(cells, pooled):
    proteins = cells.obsm["protein"].to_numpy(float)
    expected = by_pool(cells, proteins).std(ddof=0) / proteins.std(axis=0)
    expected[pooled.obs["vision_pool_size"].to_numpy() == 1] = np.nan
    np.testing.assert_allclose(vs.get.coherence(pooled), expected, atol=1e-5)


def test_the_logarithms_base_is_respected(cells):
    cells.X = np.log2(1 + cells.X.toarray() * 1.5)
    cells.uns["log1p"] = {"base": 2}
    pooled = vs.pp.micropool(cells, pools="donor")
    np.testing.assert_allclose(
        pooled.X.toarray(), np.log2(by_pool(cells, 2**cells.X).mean()), atol=1e-4
    )


def test_own_pools(cells):
    expected = vs.pp.micropool(cells, pools="donor")
    members = {donor: list(rows.index) for donor, rows in cells.obs.groupby("donor", observed=True)}
    for pools in (members, cells.obs["donor"][::-1], list(cells.obs["donor"])):
        pd.testing.assert_frame_equal(vs.pp.micropool(cells, pools=pools).obs, expected.obs)
    del members["D0"]
    with pytest.raises(vs.InputError, match="of 600 cells"):
        vs.pp.micropool(cells, pools=members)


def test_analyze_and_unpool(cells, library, tmp_path):
    pooled = vs.tl.analyze(cells, library, cells_per_pool=5, proteins="protein", n_null=200)
    pooled.write_h5ad(tmp_path / "pools.h5ad")
    pooled = ad.read_h5ad(tmp_path / "pools.h5ad")
    assert vs.get.autocorr(pooled).loc["PROGRAM_0", "c_prime"] > 0.3
    assert len(vs.get.autocorr(pooled, "obs")) == 5
    back = vs.pp.unpool(cells[::2], pooled, ["PROGRAM_0", "cell_type"])
    expected = pooled.obs["vision_PROGRAM_0"][cells.obs["vision_pool"][::2]]
    np.testing.assert_array_equal(back["PROGRAM_0"], expected)
    assert list(back["cell_type"]) == list(cells.obs["cell_type"][::2])
    vs.pp.micropool(cells, cells_per_pool=9)
    with pytest.raises(vs.StaleError, match="pooled again"):
        vs.pp.unpool(cells[:500], pooled)


def test_numbers_that_are_labels_are_not_averaged(cells, library):
    cells.obs["cluster"], cells.obs["sample"] = cells.obs["donor"].cat.codes, "only"
    pooled = vs.tl.analyze(
        cells, library, cells_per_pool=4, groupby="cluster", within="sample", n_null=50
    )
    assert set(vs.get.differential(pooled, "cluster")["group"]) == set("01234567")
    focused = vs.tl.focus(pooled, "condition == 'stim'", embedding="none", n_null=20)
    assert (
        vs.pp.unpool(cells, focused).notna().all(axis=1).sum()
        == focused.obs["vision_pool_size"].sum()
    )


def test_pools_keep_colours_constants_and_the_users_latent_space(cells):
    cells.obs["study"], cells.uns["condition_colors"] = "one", ["grey", "red"]
    cells.obsm["X_mine"] = cells.obsm["X_pca"][:, :8]
    cells.uns["neighbors"] = {"params": {"use_rep": "X_mine", "n_pcs": 4}}
    pooled = vs.pp.micropool(cells)
    assert set(pooled.obs["study"]) == {"one"}
    assert pooled.uns["condition_colors"] == ["grey", "red"]
    vs.tl.components(pooled)
    assert list(vs.get.components(pooled, "obs")) == ["mine1", "mine2", "mine3", "mine4"]
