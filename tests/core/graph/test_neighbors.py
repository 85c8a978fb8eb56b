import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from vision_sc._core.graph.neighbors import default_k, nearest


def check(points, k):
    index, distance = nearest(points, k, np.random.default_rng(0))
    true = cdist(points, points)
    np.fill_diagonal(true, np.inf)
    tolerance = {"rtol": 1e-4, "atol": 1e-6 * np.ptp(points)}
    np.testing.assert_allclose(np.sort(distance), np.sort(true)[:, :k], **tolerance)
    np.testing.assert_allclose(np.take_along_axis(true, index, 1), distance, **tolerance)
    assert all(len(set(row)) == k for row in index)


@given(st.integers(2, 1500), st.integers(1, 12), st.sampled_from([0, 5, 300]), st.integers(0, 99))
def test_neighbours_are_exact(n, n_dims, spread, seed):
    rng = np.random.default_rng(seed)
    points = (
        rng.normal(size=(n, n_dims))
        + spread * rng.normal(size=(7, n_dims))[rng.integers(7, size=n)]
    )
    check(points, int(rng.integers(1, min(n, 700))))


@pytest.mark.parametrize("kind", ["grid", "far from 0", "duplicates", "one point", "tiny"])
def test_awkward_spaces(kind):
    rng = np.random.default_rng(0)
    points = {
        "grid": np.indices((40, 40)).reshape(2, -1).T,
        "far from 0": 1e9 + rng.random((1500, 2)),
        "duplicates": rng.normal(size=(30, 5)).repeat(50, axis=0),
        "one point": np.ones((1200, 3)),
        "tiny": 1e-25 * rng.normal(size=(700, 3)),
    }[kind]
    check(points, 30)


def test_ties_favour_no_cell_and_no_row_order():
    index, _ = nearest(np.zeros((2000, 2)), 45, np.random.default_rng(0))
    assert np.bincount(index.ravel()).max() < 2 * 45
    same_half = (index < 1000) == (np.arange(2000) < 1000)[:, None]
    assert same_half.mean() == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize(("n", "k"), [(2, 1), (100, 10), (101, 11), (500_000, 708), (10**7, 50)])
def test_default_k(n, k):
    assert default_k(n) == k


def test_stacks_of_equal_points_are_exact_and_evenly_drawn():
    rng = np.random.default_rng(0)
    points = np.vstack([np.zeros((900, 3)), np.ones((700, 3)), rng.normal(0.5, 2, (300, 3))])
    check(points, 200)
    drawn = np.bincount(nearest(points, 200, rng)[0][1600:].ravel(), minlength=900)[:900]
    assert drawn.min() > 0.3 * drawn.mean() > 0


def test_the_approximate_search_finds_nearly_all_neighbours(monkeypatch):
    points = np.random.default_rng(0).normal(size=(12_000, 10))
    exact = nearest(points, 20, np.random.default_rng(0))[1].max(axis=1, keepdims=True)
    monkeypatch.setattr("vision_sc._core.graph.neighbors.EXACT_UP_TO", 1000)
    index, distance = nearest(points, 20, np.random.default_rng(0))
    assert 0.99 < (distance <= exact).mean() < 1
    np.testing.assert_allclose(
        np.linalg.norm(points[index[:, 0]] - points, axis=1), distance[:, 0], 1e-4
    )
