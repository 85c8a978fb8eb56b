import anndata as ad
import numpy as np
import pandas as pd
import pytest

import vision_sc as vs
from vision_sc import InputError


@pytest.fixture
def adata():
    obs = {"T/NK": [*"AABBA", None, "B"], "same": "x", "size": np.arange(7) / 2}
    adata = ad.AnnData(obs=pd.DataFrame(obs, index=[*"abcdef", "off"]))
    vs.pp.tree(adata, "((a,b,c),((d,f),e));")
    return adata


def test_unlabelled_cells_are_pruned(adata):
    """What is left is ((a,b,c),(d,e)), with rates 1/3 and 1/2 under a root with 2/7."""
    vs.tl.plasticity(adata, "T/NK")
    expected = [(1 / 3 + 2 / 7) / 2] * 3 + [(1 / 2 + 2 / 7) / 2] * 2 + [np.nan] * 2
    np.testing.assert_allclose(adata.obs["vision_plasticity_T_NK"], expected)


def test_columns_stand_side_by_side_until_the_tree_is_replaced(adata):
    vs.tl.plasticity(adata, "T/NK")
    vs.tl.plasticity(adata, "same")
    vs.pp.tree(adata)
    assert adata.obs.filter(like="plasticity").max().tolist() == pytest.approx([11 / 28, 0])
    vs.pp.tree(adata, "(a,b,c,d,e);")
    assert adata.obs.filter(like="plasticity").empty


def test_measurements_are_refused(adata):
    with pytest.raises(InputError, match="holds measurements"):
        vs.tl.plasticity(adata, "size")
