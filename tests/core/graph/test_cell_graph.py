"""Sums over a graph's edges, against the dense matrix."""

import numpy as np
import oracle
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from vision_sc._core.graph import cell_graph
from vision_sc._core.graph.cell_graph import CellGraph
from vision_sc._core.graph.neighbors import as_graph, nearest
from vision_sc._core.graph.weights import gaussian_weights, row_normalised
from vision_sc._core.stats.metadata import neighbours_agree
from vision_sc._core.stats.scan import rows_of, scan


@given(st.integers(10, 80), st.integers(1, 3), st.floats(0.02, 1), st.integers(0, 99))
def test_sums_within_strata_and_among_some_cells(n, n_strata, density, seed):
    rng = np.random.default_rng(seed)
    weights = row_normalised(rng.random((n, n)) * (rng.random((n, n)) < density))
    strata, cells = rng.integers(n_strata, size=n), rng.random(n) < 0.8
    graph = CellGraph.of(weights, None, strata).among(cells)
    w = weights.toarray().astype(float) * (strata == strata[:, None]) * cells * cells[:, None]
    both, x, label = w + w.T, rng.normal(size=n), 4 * strata + rng.integers(4, size=n)

    np.testing.assert_allclose(graph.degree, both.sum(axis=1))
    np.testing.assert_allclose(graph.product(x[cells]), (w @ x)[cells], atol=1e-12)
    alike = (w * (label == label[:, None])).sum(axis=1)
    np.testing.assert_allclose(graph.weight_of_alike(label[cells]), alike[cells])
    i, j, s, share = graph.pairs()
    assert share @ (s**2 * x[i] * x[j]) == pytest.approx(x @ both**3 @ x)
    assert graph.squares == pytest.approx((both**2).sum() / 2)


@pytest.mark.parametrize(("values", "indices"), [("f4", "i4"), ("f8", "i4"), ("f4", "i8")])
def test_c_prime_with_any_types_of_arrays(values, indices):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(300, 2))
    weights = sparse.csr_matrix(oracle.weights(points, 40), dtype=values)
    weights.indices, weights.indptr = (
        weights.indices.astype(indices),
        weights.indptr.astype(indices),
    )
    graph, x = CellGraph.of(weights), points.T.astype(np.float32)
    found = scan(rows_of(x), 2, cells=graph.cells, graphs=[graph]).c_prime[0]
    np.testing.assert_allclose(found, [oracle.c_prime(weights, row) for row in x], atol=1e-6)
    assert np.shares_memory(graph.weights.data, weights.data)


def test_a_sample_of_the_edges_hardly_moves_a_z_score(monkeypatch):
    rng, n = np.random.default_rng(0), 20_000
    points = rng.normal(size=(n, 15))
    weights = as_graph(*nearest(points, 30, rng))
    gaussian_weights(weights.indptr, weights.data)
    graph = CellGraph.of(weights)
    number = points[:, 0] + 4 * rng.normal(size=n)
    rare = np.where(np.argsort(np.argsort(points[:, 1])) < 1500, number, np.nan)
    columns = [number, (number > 0).astype(int), rare]
    exact = neighbours_agree(columns, graph)[0]
    monkeypatch.setattr(cell_graph, "_PAIRED_EDGES", weights.nnz // 10)
    sampled = neighbours_agree(columns, graph)[0]
    assert exact[0] > 5 and sampled[0] != exact[0]
    np.testing.assert_allclose(sampled, exact, rtol=0.005)
    assert sampled[2] == exact[2]  # few cells are all taken


def test_a_star_has_no_pattern():
    """Every permutation gives the same centred statistic, which rounding must not hide."""
    n, rng = 500, np.random.default_rng(0)
    star = sparse.lil_matrix((n, n))
    star[0, 1:] = star[1:, 0] = 1
    columns = [rng.normal(size=n) for _ in range(20)] + [rng.integers(3, size=n)]
    assert np.isnan(neighbours_agree(columns, CellGraph.of(row_normalised(star)))).all()
