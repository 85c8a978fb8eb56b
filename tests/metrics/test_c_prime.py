"""C′ of plain arrays."""

import numpy as np
import pytest
import scanpy as sc
from scipy import sparse, stats

import vision_sc as vs


def test_it_is_scanpys_geary_of_the_ranks_and_what_autocorr_gives(analysed):
    graph, scores = analysed.obsp["vision_neighbors_connectivities"], vs.get.scores(analysed)
    found = vs.metrics.c_prime(graph, scores.T)
    np.testing.assert_allclose(found, vs.get.autocorr(analysed).c_prime[scores.columns], atol=1e-6)
    ranks = stats.rankdata(scores.iloc[:, 0])
    assert found[0] == pytest.approx(1 - sc.metrics.gearys_c(graph, ranks), abs=1e-5)
    assert vs.metrics.c_prime(3 * graph.toarray(), ranks) == pytest.approx(found[0], abs=1e-6)
    assert vs.metrics.c_prime(graph, sparse.csr_matrix(scores.T))[1] == found[1]


def test_missing_values_are_excluded_and_bad_input_is_named(cells):
    cells.obs["gaps"] = cells.obs["pseudotime"].where(np.arange(600) % 3 > 0)
    vs.tl.autocorr(cells, obs="gaps")
    graph = cells.obsp["vision_neighbors_connectivities"]
    expected = vs.get.autocorr(cells, "obs").c_prime["gaps"]
    assert vs.metrics.c_prime(graph, cells.obs["gaps"]) == pytest.approx(expected, abs=1e-6)
    assert np.isnan(vs.metrics.c_prime(graph, [np.ones(600), np.full(600, np.nan)])).all()
    with pytest.raises(vs.InputError, match="variables × cells"):
        vs.metrics.c_prime(graph, np.ones((600, 2)))
    with pytest.raises(vs.InputError, match="negative"):
        vs.metrics.c_prime(-graph, np.ones(600))
