"""The moments of Γ against every permutation, and its tail against many."""

from itertools import permutations

import numpy as np
import pytest

from vision_sc._core.stats import mantel
from vision_sc._core.stats.mantel import Centred


def centre(x):
    r = x.sum(axis=1)
    f = mantel.offsets(r, len(x), r.sum())
    return (x - f[:, None] - f) * (1 - np.eye(len(x)))


def sums(x):
    r = x.sum(axis=1)
    return Centred.of(
        len(x),
        r=(r.sum(), (r**2).sum(), (r**3).sum()),
        squares=(x**2).sum(),
        cubes=(x**3).sum(),
        triangles=np.trace(x @ x @ x),
        qr=(x**2).sum(axis=1) @ r,
        rxr=r @ x @ r,
    )


def symmetric(rng, n):
    x = np.triu(rng.exponential(size=(n, n)) ** 2, 1)
    return x + x.T


@pytest.mark.parametrize("n", [4, 5, 6, 7])
def test_moments_are_those_of_all_permutations(n):
    rng = np.random.default_rng(n)
    x, y = symmetric(rng, n), symmetric(rng, n)
    a, b = centre(x), centre(y)
    np.testing.assert_allclose(a.sum(axis=1), 0, atol=1e-9)
    gamma = np.array([(a * b[np.ix_(p, p)]).sum() for p in permutations(range(n))])
    expected = (gamma**2).mean(), (gamma**3).mean()
    np.testing.assert_allclose(mantel.moments(sums(x), sums(y)), expected, rtol=1e-7)


def test_values_need_only_their_power_sums():
    y = np.random.default_rng(0).exponential(size=9)
    y -= y.mean()
    found = Centred.of_values(9, *((y**power).sum() for power in (2, 3, 4, 6)))
    np.testing.assert_allclose(found, sums(np.outer(y, y) - np.diag(y * y)))


def test_one_outlier_alone_has_no_test():
    y = np.eye(50)[0] - 1 / 50
    values = Centred.of_values(50, *((y**power).sum() for power in (2, 3, 4, 6)))
    graph = sums(symmetric(np.random.default_rng(0), 50))
    assert np.isnan(mantel.test(0.0, graph, values)).all()


@pytest.mark.parametrize("n_detected", [6, 30, 300])
def test_tail_holds_for_sparse_values(n_detected):
    rng, n = np.random.default_rng(0), 300
    gap = np.abs(np.arange(n)[:, None] - np.arange(n))
    x = np.exp(-gap / 5) * (gap > 0) * (gap < 12)
    y = rng.exponential(size=n) * (np.arange(n) < n_detected)
    y -= y.mean()
    shuffled = rng.permuted(np.tile(y, (30_000, 1)), axis=1)
    f = mantel.offsets(x.sum(axis=1), n, x.sum())
    gamma = ((shuffled @ x) * shuffled).sum(axis=1) + 2 * shuffled**2 @ f
    values = Centred.of_values(n, *((y**power).sum() for power in (2, 3, 4, 6)))
    p = mantel.test(gamma, sums(x), values)[1]
    assert 0.03 < (p < 0.05).mean() < 0.07
    assert 0.0001 < (p < 0.001).mean() < 0.0012
