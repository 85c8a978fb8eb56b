import anndata as ad
import numpy as np
import pandas as pd
import pytest

import vision_sc as vs
from vision_sc import NotFoundError
from vision_sc.get._layouts import trajectory_layout, tree_layout


@pytest.fixture
def adata():
    """A fork, a cycle of two edges, a loop and a lone milestone, with a cell halfway along each."""
    edges = pd.DataFrame(
        map(list, ["ab", "bc", "bd", "pq", "qp", "rr", "zz"]), columns=["from", "to"]
    )
    edges["length"] = [1, 2, 0, 1, 1, 1, 0]
    rows = edges.assign(cell_id=list("0123456"), percentage=0.5)
    adata = ad.AnnData(obs=pd.DataFrame(index=list("01234567")))
    vs.pp.trajectory(adata, {"milestone_network": edges, "progressions": rows})
    return adata


@pytest.mark.parametrize("method", ["auto", "fr", "dh", "tree", "mds"])
def test_cells_lie_on_their_edges(adata, method):
    layout = trajectory_layout(adata, method=method, jitter=0)
    at = dict(zip(layout.labels, layout.label_positions, strict=True))
    np.testing.assert_allclose(layout.cells[1], (at["b"] + at["c"]) / 2, atol=1e-12)
    np.testing.assert_allclose(layout.cells[6], at["z"])
    corners = layout.segments.reshape(-1, 2)
    for curved in 3, 4, 5:
        assert abs(corners - layout.cells[curved]).sum(axis=1).min() < 1e-9
    assert len(np.unique(layout.cells[:7].round(3), axis=0)) == 7
    assert np.isnan(layout.cells[7]).all()


def test_the_seed_decides_the_layout(adata):
    first, again, other = (trajectory_layout(adata, method="dh", rng=rng) for rng in (0, 0, 1))
    np.testing.assert_array_equal(first.cells, again.cells)
    assert not np.allclose(first.label_positions, other.label_positions)
    with pytest.raises(NotFoundError, match="no layout 'spring'"):
        trajectory_layout(adata, method="spring")


def test_leaves_lie_at_their_depth_in_the_order_of_the_text(adata):
    vs.pp.tree(adata, "((4:1,3:2):1,(7:1,2:1):3,(1:1,0:1):0);")
    adata = adata[:7].copy()
    flat, radial = tree_layout(adata, method="rectangular"), tree_layout(adata)
    assert flat.cells[:5].tolist() == [[1, 4], [1, 3], [4, 2], [3, 1], [2, 0]]
    assert np.isnan(flat.cells[5:]).all()
    assert np.diff(flat.segments, axis=1).sum(axis=(0, 1)).tolist() == [10, 3 + 1 + 1]
    np.testing.assert_allclose(np.hypot(*radial.cells.T), flat.cells[:, 0])
