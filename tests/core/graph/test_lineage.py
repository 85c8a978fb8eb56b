import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from path_oracles import assert_nearest, tree_matrix

from vision_sc._core.graph import lineage
from vision_sc._core.graph.lineage import Tree


def random_tree(rng, n_nodes, lengths="real", absent=0.0):
    """Any shape from bushy to deep, with forks of one or many children."""
    parent, path, climb = [-1], [0], rng.uniform(0.2, 0.8)
    for node in range(1, n_nodes):
        while len(path) > 1 and (rng.random() < climb or node == n_nodes - 1):
            path.pop()
        parent.append(path[-1])
        path.append(node)
    length = {
        "real": rng.exponential(size=n_nodes),
        "unit": np.ones(n_nodes),
        "coarse": rng.integers(3, size=n_nodes) / 10,
    }[lengths]
    length[0] = 0
    leaves = np.setdiff1d(np.arange(n_nodes), parent)
    leaves = leaves[(rng.random(len(leaves)) >= absent) | (np.arange(len(leaves)) < 2)]
    cell = np.full(n_nodes, -1)
    cell[leaves] = rng.permutation(len(leaves) + 2)[2:]
    return Tree(np.array(parent), length, cell), len(leaves) + 2


def caterpillar(n):
    nodes = np.arange(2 * n)
    parent = np.where(nodes % 2, nodes - 1, nodes - 2).clip(-1)
    return Tree(parent, (nodes > 0) * 1.0, np.where(nodes % 2, nodes // 2, -1))


cases = given(seed=st.integers(0, 2**32), n_nodes=st.integers(3, 150))


@pytest.mark.parametrize("lengths", ["real", "unit", "coarse"])
@cases
def test_neighbours_equal_brute_force(seed, n_nodes, lengths):
    rng = np.random.default_rng(seed)
    tree, n_cells = random_tree(rng, n_nodes, lengths, absent=rng.choice([0, 0.4]))
    k = rng.integers(1, 30)
    assert_nearest(lineage.nearest(tree, n_cells, k, rng), tree_matrix(tree, n_cells), k)


@cases
def test_pruning_keeps_the_distances(seed, n_nodes):
    tree, n_cells = random_tree(np.random.default_rng(seed), n_nodes, absent=0.5)
    pruned = tree.pruned()
    assert (np.delete(pruned.cell, pruned.parent[1:]) >= 0).all()
    np.testing.assert_allclose(tree_matrix(pruned, n_cells), tree_matrix(tree, n_cells))


def test_each_leaf_of_a_star_draws_its_own_neighbours():
    n, k = 3000, 50
    star = Tree(np.r_[-1, np.zeros(n, int)], np.r_[0, np.ones(n)], np.arange(-1, n))
    graph = lineage.nearest(star, n, k, np.random.default_rng(0))
    assert (graph.data == 2).all()
    assert np.bincount(graph.indices).std() == pytest.approx(np.sqrt(k), rel=0.1)
    assert abs(np.corrcoef(np.repeat(np.arange(n), k), graph.indices)[0, 1]) < 0.01


def test_a_deep_tree():
    n = 50_000
    graph = lineage.nearest(caterpillar(n), n, 4, np.random.default_rng(0))
    assert sorted(graph[777].indices) == [775, 776, 778, 779]
    assert sorted(graph[777].data) == [3, 3, 4, 4]
    # With a label each, a subtree of m leaves has m − 1 changes on its 2m − 1 branches.
    scores = lineage.plasticity(caterpillar(n), np.arange(n))
    m = np.arange(n, 0, -1)
    np.testing.assert_allclose(scores, np.cumsum((m - 1) / (2 * m - 1)) / np.arange(1, n + 1))


@pytest.mark.parametrize("n_labels", [2, 4, 30])
@cases
def test_plasticity_equals_sankoff(seed, n_nodes, n_labels):
    rng = np.random.default_rng(seed)
    tree, n_cells = random_tree(rng, n_nodes)
    labels = rng.integers(n_labels, size=n_cells)
    cost, branches = np.zeros((n_nodes, n_labels)), np.zeros(n_nodes)
    for v in range(n_nodes - 1, 0, -1):
        if tree.cell[v] >= 0:
            cost[v] = np.where(np.arange(n_labels) == labels[tree.cell[v]], 0, np.inf)
        cost[tree.parent[v]] += np.minimum(cost[v], cost[v].min() + 1)
        branches[tree.parent[v]] += branches[v] + 1
    expected = np.full(n_cells, np.nan)
    for leaf in np.flatnonzero(tree.cell >= 0):
        ancestors = [tree.parent[leaf]]
        while ancestors[-1]:
            ancestors.append(tree.parent[ancestors[-1]])
        expected[tree.cell[leaf]] = np.mean(cost[ancestors].min(axis=1) / branches[ancestors])
    np.testing.assert_allclose(lineage.plasticity(tree, labels), expected)
