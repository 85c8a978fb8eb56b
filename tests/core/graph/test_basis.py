"""The smooth basis, on graphs of every shape."""

import numpy as np
import pytest
from scipy import sparse

from vision_sc._core.graph.basis import SmoothBasis


def rings(n_rings, size, reach=3):
    i = np.arange(size)
    ring = sum(sparse.csr_matrix((np.ones(size), (i, (i + d) % size))) for d in range(1, reach + 1))
    return sparse.kron(sparse.identity(n_rings), ring / reach, "csr").astype(np.float32)


def functions(basis):
    return np.vstack([basis.values, np.zeros(basis.values.shape[1])])[basis.pool]


def share_in_span(values, basis):
    q = np.linalg.qr(functions(basis))[0]
    values = values - values.mean()
    return ((q.T @ values) ** 2).sum() / (values**2).sum()


@pytest.mark.parametrize("size", [200, 5000])
def test_it_holds_slow_waves_and_not_noise(size):
    basis = SmoothBasis.of(rings(1, size), np.ones(size, bool))
    found = functions(basis)
    np.testing.assert_allclose(found.sum(axis=0), 0, atol=1e-8)
    gram = found.T @ found
    np.testing.assert_allclose(gram, np.diag(gram.diagonal()), atol=1e-8)
    assert share_in_span(np.sin(np.arange(size) * 6 * np.pi / size), basis) > 0.97
    noise = np.random.default_rng(0).normal(size=size)
    assert share_in_span(noise, basis) < 1.4 * found.shape[1] / size


@pytest.mark.parametrize(("n_rings", "size"), [(60, 50), (2000, 4)])
def test_pieces_are_never_mixed_in_part(n_rings, size):
    basis = SmoothBasis.of(rings(n_rings, size), np.ones(n_rings * size, bool))
    assert basis.sizes.min() >= 1
    assert basis.sizes.sum() == n_rings * size
    piece = np.random.default_rng(0).normal(size=n_rings).repeat(size)
    assert share_in_span(piece, basis) > 0.7 * min(1, 128 / n_rings)


def test_strata_and_excluded_cells():
    strata, cells = np.repeat([7, 3, 5], 400), np.arange(1200) % 100 > 0
    basis = SmoothBasis.of(rings(1, 1200), cells, strata)
    np.testing.assert_array_equal(basis.stratum, np.where(cells, np.repeat([2, 0, 1], 400), -1))
    by_stratum = functions(basis).reshape(3, 400, -1)
    np.testing.assert_allclose(by_stratum.sum(axis=1), 0, atol=1e-8)
    assert ((by_stratum != 0).any(axis=1).sum(axis=0) == 1).all()
