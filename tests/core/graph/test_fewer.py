import numpy as np
import oracle
from scipy import sparse

from vision_sc._core.graph.fewer import fewer_neighbors


def test_it_gives_the_graph_of_a_new_search():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(200, 4))
    many = sparse.csr_matrix(oracle.weights(points, 40), dtype=np.float32)
    for k in 3, 40:
        found = fewer_neighbors(many, k, rng).toarray()
        np.testing.assert_allclose(found, oracle.weights(points, k), atol=1e-5)


def test_ties_are_broken_evenly():
    everyone = sparse.csr_matrix((1 - np.eye(400)) / 399, dtype=np.float32)
    found = fewer_neighbors(everyone, 20, np.random.default_rng(0))
    assert (np.diff(found.indptr) == 20).all()
    np.testing.assert_allclose(found.data, 1 / 20)
    assert 0.45 < (found.indices < 200).mean() < 0.55
