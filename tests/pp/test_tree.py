import anndata as ad
import numpy as np
import pandas as pd
import pytest

import vision_sc as vs
from vision_sc import InputError, NotFoundError

NEWICK = "(((a:1,b:2):1,c:5):1,((d:1,e:1):2,f:1,g:0):1);"


@pytest.fixture
def adata():
    obs = pd.DataFrame({"x": np.arange(8.0)}, index=[*"gfedcba", "off"])
    return ad.AnnData(np.ones((8, 1)), obs)


def neighbours(adata, name):
    row = adata.obsp["vision_tree_distances"][adata.obs_names.get_loc(name)]
    return dict(zip(adata.obs_names[row.indices], row.data.tolist(), strict=True))


def test_leaves_are_matched_by_name(adata):
    vs.pp.tree(adata, NEWICK)
    assert neighbours(adata, "a") == {"b": 3, "g": 4, "f": 5}
    assert neighbours(adata, "off") == {}
    sums = adata.obsp["vision_tree_connectivities"].toarray().sum(axis=1)
    np.testing.assert_allclose(sums, [1] * 7 + [0], rtol=1e-6)


def test_without_branch_lengths(adata):
    vs.pp.tree(adata, NEWICK, branch_lengths=False, n_neighbors=2)
    assert neighbours(adata, "a") == {"b": 2, "c": 3}


def test_the_stored_tree_serves_a_reloaded_subset(adata, tmp_path):
    vs.pp.tree(adata, NEWICK)
    adata.write_h5ad(tmp_path / "cells.h5ad")
    subset = ad.read_h5ad(tmp_path / "cells.h5ad")[list("acdef")].copy()
    vs.pp.tree(subset, n_neighbors=4)
    assert neighbours(subset, "a") == {"c": 7, "d": 7, "e": 7, "f": 5}


def test_a_failure_keeps_the_tree_that_was_there(adata):
    with pytest.raises(NotFoundError, match="holds no tree"):
        vs.pp.tree(adata)
    vs.pp.tree(adata, NEWICK)
    with pytest.raises(InputError, match="The tree has 'A', 'B', where obs_names has 'g'"):
        vs.pp.tree(adata, "(A,B);")
    with pytest.raises(InputError, match="at least 5 cells"):
        vs.pp.tree(adata, "(a,b);")
    vs.pp.tree(adata, n_neighbors=1)
    assert neighbours(adata, "a") == {"b": 3}


def test_branch_lengths_apply_to_a_stored_tree(cells):
    adata, newick = cells[:5].copy(), "((a:1,b:2):1,(c:1,d:2,e:3):1);"
    adata.obs_names = list("abcde")
    vs.pp.tree(adata, newick)
    for choice, to_b in [(False, 2), (None, 2), (True, 3)]:
        vs.pp.tree(adata, branch_lengths=choice, n_neighbors=2)
        assert adata.obsp["vision_tree_distances"][0, 1] == to_b
    vs.pp.tree(adata, newick, branch_lengths=False)
    with pytest.raises(InputError, match="without its lengths"):
        vs.pp.tree(adata, branch_lengths=True)
