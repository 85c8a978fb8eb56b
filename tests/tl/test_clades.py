import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vision_sc as vs
from vision_sc._core.graph.clades import cut
from vision_sc.io._trajectories._newick import read_newick


def random_tree(names, rng, most_children):
    """Return Newick text, and the leaves under each node."""
    parts = [(name, frozenset([name])) for name in names]
    under = {leaves for _, leaves in parts}
    while len(parts) > 1:
        joined = [
            parts.pop(rng.integers(len(parts))) for _ in parts[: rng.integers(2, most_children + 1)]
        ]
        leaves = frozenset().union(*(leaves for _, leaves in joined))
        parts.append((f"({','.join(text for text, _ in joined)})", leaves))
        under.add(leaves)
    return parts[0][0] + ";", under


@given(st.integers(0, 2**32), st.integers(2, 12), st.sampled_from([2, 5]))
def test_clades_cover_the_tree_and_are_whole_subtrees(seed, n_clades, most_children):
    names = [f"c{i}" for i in range(60)]
    newick, under = random_tree(names, np.random.default_rng(seed), most_children)
    tree, cells = read_newick(newick)
    codes = cut(tree, 61, n_clades)
    assert codes[60] == -1
    sizes = np.bincount(codes[:60])
    assert len(sizes) == n_clades and (np.diff(sizes) <= 0).all()
    for clade in (frozenset(cells[codes[:60] == code]) for code in range(n_clades)):
        assert clade in under or most_children > 2
        assert all(node <= clade or clade <= node or not node & clade for node in under)


def test_analyze_adds_clades_and_a_new_tree_removes_them(cells, library):
    by_type = cells.obs.groupby("cell_type", observed=True).groups.values()
    newick = "(" + ",".join(f"({','.join(names)})" for names in by_type) + ");"
    vs.tl.analyze(cells, library, tree=newick)
    assert (
        cells.obs.groupby("vision_clade", observed=True)["cell_type"].nunique().tolist() == [1] * 6
    )
    assert set(vs.get.differential(cells, "vision_clade")["group"]) == set("012345")
    with pytest.raises(vs.InputError, match="n_clades=1"):
        vs.tl.clades(cells, 1)
    vs.pp.tree(cells, newick)
    assert "vision_clade" not in cells.obs
