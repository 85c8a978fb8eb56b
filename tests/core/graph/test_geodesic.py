import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from path_oracles import assert_nearest, geodesic_matrix

from vision_sc._core.graph import geodesic
from vision_sc._core.graph.geodesic import Network, Positions
from vision_sc._utils import _parallel


def random_case(rng, n_cells, coarse):
    """Cycles, loops, parallel and empty edges, several parts, regions and excluded cells."""
    n_edges = rng.integers(1, 14)
    ends = np.unique(rng.integers(9, size=2 * n_edges), return_inverse=True)[1].reshape(2, -1)
    length = rng.integers(4, size=n_edges) / 10 if coarse else rng.exponential(size=n_edges)
    regions = [list(np.flatnonzero(ends[0] == m)) for m in np.unique(ends[0])]
    regions = [r for r in regions if len(r) > 1 and rng.random() < 0.7]
    regions += [[e] for e in range(n_edges) if not any(e in r for r in regions)]
    rows = []
    for cell in range(n_cells):
        if cell and rng.random() < 0.1:
            continue
        region = regions[rng.integers(len(regions))]
        edges = rng.choice(region, rng.integers(1, len(region) + 1), replace=False)
        shares = rng.dirichlet(np.ones(len(edges) + 1))
        shares = rng.multinomial(4, shares) / 4 if coarse or rng.random() < 0.2 else shares
        rows += [(cell, edge, share) for edge, share in zip(edges, shares[1:], strict=True)]
    return Network(*ends, length), Positions(*map(np.array, zip(*rows, strict=True))), regions


@pytest.mark.parametrize("coarse", [False, True])
@given(seed=st.integers(0, 2**32), n_cells=st.integers(2, 150), k=st.integers(1, 40))
def test_equals_brute_force(seed, n_cells, k, coarse):
    rng = np.random.default_rng(seed)
    network, positions, regions = random_case(rng, n_cells, coarse)
    graph = geodesic.nearest(network, positions, n_cells, k, rng)
    assert_nearest(graph, geodesic_matrix(network, positions, regions, n_cells), k)


def fork(lengths):
    n = len(lengths)
    return Network(np.zeros(n, int), np.arange(1, n + 1), np.array(lengths, float))


def test_a_crowded_region():
    rng = np.random.default_rng(0)
    shares = rng.dirichlet(np.ones(4), 500)[:, :3]
    positions = Positions(np.repeat(np.arange(500), 3), np.tile(np.arange(3), 500), shares.ravel())
    network = fork([1, 2, 3])
    graph = geodesic.nearest(network, positions, 500, 23, rng)
    assert_nearest(graph, geodesic_matrix(network, positions, [[0, 1, 2]], 500), 23)


@pytest.mark.parametrize("place", [[0.0], [1.0], [0.4], [0.3, 0.2]])
def test_each_cell_draws_its_own_neighbours_from_a_tie(place):
    n, k, m = 3000, 50, len(place)
    positions = Positions(np.repeat(np.arange(n), m), np.tile(np.arange(m), n), np.tile(place, n))
    graph = geodesic.nearest(fork([1, 1]), positions, n, k, np.random.default_rng(0))
    assert graph.nnz == n * k
    assert not graph.data.any()
    chosen = np.bincount(graph.indices, minlength=n)
    assert chosen.std() == pytest.approx(np.sqrt(k), rel=0.1)
    assert abs(np.corrcoef(np.repeat(np.arange(n), k), graph.indices)[0, 1]) < 0.01


def test_ties_between_different_places_are_fair():
    """0.3 − 0.2 and 0.2 − 0.1 differ as floats, but tie as lengths."""
    fraction = np.repeat([0.2, 0.1, 0.3], [10, 100, 300])
    positions = Positions(np.arange(410), np.zeros(410, int), fraction)
    graph = geodesic.nearest(fork([1]), positions, 410, 109, np.random.default_rng(0))
    assert (fraction[graph[:10].indices] == 0.1).sum() == pytest.approx(250, abs=45)


def test_the_seed_decides_and_the_threads_do_not():
    network, positions, _ = random_case(np.random.default_rng(1), 3000, coarse=True)
    found = {}
    for seed, n_jobs in itertools.product([0, 1], [1, 3]):
        with _parallel.threads(n_jobs):
            graph = geodesic.nearest(network, positions, 3000, 9, np.random.default_rng(seed))
        found[seed, n_jobs] = graph.indices
    assert (found[0, 1] == found[0, 3]).all()
    assert (found[0, 1] != found[1, 1]).any()
