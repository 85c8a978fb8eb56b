import numpy as np
import pytest
from scipy.spatial.distance import cdist

from vision_sc._core.graph import metrics


@pytest.mark.parametrize("metric", ["cosine", "correlation", "sqeuclidean", "cityblock", "jaccard"])
def test_neighbours_are_those_of_scipy(metric):
    rng = np.random.default_rng(0)
    points = (rng.normal(size=(300, 12)) * (rng.random((300, 12)) < 0.7)).astype(np.float32)
    index, distance = metrics.nearest(points, 10, rng, metric)
    full = cdist(*[points != 0 if metric == "jaccard" else points] * 2, metric)
    np.fill_diagonal(full, np.inf)
    np.testing.assert_allclose(np.take_along_axis(full, index, 1), distance, atol=1e-5)
    np.testing.assert_allclose(np.sort(distance), np.sort(full)[:, :10], atol=1e-5)


def test_a_point_without_direction_is_near_to_none():
    points = np.array([[0.0, 0], [1, 0], [1, 3], [1, -3]])
    index, distance = metrics.nearest(points, 2, np.random.default_rng(0), "cosine")
    assert set(index[1]) == {2, 3}
    np.testing.assert_allclose(distance[0], 1, rtol=1e-6)


def test_ties_do_not_follow_the_order_of_rows():
    index, _ = metrics.nearest(np.ones((400, 2)), 5, np.random.default_rng(0), "manhattan")
    assert abs(index.mean() - 200) < 15
    assert np.bincount(index.ravel()).max() < 20
