import numpy as np
import oracle
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats

from vision_sc._core.graph.cell_graph import CellGraph
from vision_sc._core.graph.folded import FoldedGraph
from vision_sc._core.graph.weights import row_normalised
from vision_sc._core.stats.basic import chi_squared, correlation, fdr
from vision_sc._core.stats.groups import Groups
from vision_sc._core.stats.permutation import Shuffles, autocorrelation
from vision_sc._core.stats.ranks import pack, rank_rows
from vision_sc._core.stats.scan import rows_of, scan


def random_graph(n, degree, rng):
    rows, columns = np.repeat(np.arange(n), degree), rng.integers(n, size=n * degree)
    near = (rows + rng.integers(1, 20, size=len(rows))) % n
    columns = np.where(rng.random(len(rows)) < 0.7, near, columns)
    return row_normalised(sparse.csr_matrix((rng.random(len(rows)) + 0.1, (rows, columns)), (n, n)))


@given(st.integers(20, 300), st.integers(2, 30), st.booleans(), st.integers(0, 99))
def test_c_prime_on_any_graph(n, degree, missing, seed):
    rng = np.random.default_rng(seed)
    w = random_graph(n, degree, rng)
    values = np.array(
        [rng.normal(size=n).cumsum(), rng.poisson(2, n), np.arange(n) % 2], np.float32
    )
    cells = rng.random(n) > 0.2 * missing
    found = scan(rows_of(values), 3, cells=cells, graphs=[CellGraph.of(w).among(cells)]).c_prime[0]
    expected = [oracle.c_prime(w, np.where(cells, row, np.nan)) for row in values]
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("role", ["observed", "permutations", "random signatures"])
def test_c_prime_beyond_16_bits_and_one_band(role):
    rng, n = np.random.default_rng(0), 70_000
    w = random_graph(n, 9, rng).tocoo()
    walk = rng.normal(size=n).cumsum()
    values = np.array([walk, np.exp(walk / 20), walk > 50, rng.normal(size=n)], np.float32)
    graph = CellGraph.of(w.tocsr())
    graph = graph if role == "permutations" else FoldedGraph.of(graph, rounded=role != "observed")
    found = scan(rows_of(values), 4, cells=np.ones(n, bool), graphs=[graph], role=role).c_prime[0]
    x = stats.rankdata(values.astype(np.float64), axis=1)
    geary = (w.data * (x[:, w.row] - x[:, w.col]) ** 2).sum(axis=1) / (
        2 * n * x.var(axis=1, ddof=1)
    )
    np.testing.assert_allclose(found, 1 - geary, atol=1e-5)


@pytest.mark.parametrize(("n", "degree"), [(30, 3), (6000, 5), (6000, 400)])
@pytest.mark.parametrize("equal_weights", [False, True])
def test_rounded_weights_move_c_prime_by_far_less_than_chance_does(n, degree, equal_weights):
    rng = np.random.default_rng(0)
    w = random_graph(n, degree, rng).tolil()
    w[:, 0] = 1 / degree  # a hub, whose runs are as long as they get
    w = row_normalised(w.tocsr().sign() if equal_weights else w)
    noise = rng.normal(size=(16, n))
    smooth = (w @ (w @ noise.T)).T
    values = np.vstack([noise, smooth])
    rare = values > np.quantile(values, 0.99, axis=1, keepdims=True)  # the worst case
    graph = CellGraph.of(w)
    ranks = rank_rows(np.vstack([values, rare]).astype(np.float32))
    exact, rounded = (
        g.c_prime(pack(ranks, g.position, n)) for g in (graph, FoldedGraph.of(graph, rounded=True))
    )
    assert 0 < np.abs(rounded - exact)[:32].max() < 1e-4
    np.testing.assert_allclose(rounded, exact, rtol=0.01, atol=0.1 * graph.permutation_sd(1.8))


@given(st.integers(30, 200), st.integers(-1, 2), st.integers(0, 99))
def test_rank_sums_agree_with_scipy(n, reference, seed):
    rng = np.random.default_rng(seed)
    codes = rng.permutation(np.arange(n) % 5 - 1).astype(np.int32)
    values = np.array([rng.normal(size=n) + codes, rng.poisson(1.5, n)], np.float32)
    groups = Groups(codes, 4, reference)
    _, [sums], [squares] = scan(rows_of(values), 2, cells=codes >= 0, groupings=[groups])
    for group in set(range(4)) - {reference}:
        others = codes == reference if reference >= 0 else (codes >= 0) & (codes != group)
        for v, row in enumerate(values.astype(np.float64)):
            found = groups.auroc(sums)[group, v], groups.pvalues(sums, squares)[group, v]
            assert found == pytest.approx(oracle.wilcoxon(row[codes == group], row[others]))


@pytest.mark.parametrize("share", [0.5, 0.05])
def test_permutation_sd_is_that_of_permutations(share):
    rng, n = np.random.default_rng(0), 200
    graph, x = (
        CellGraph.of(random_graph(n, 8, rng)),
        (np.arange(n) < share * n).astype(np.float32),
    )
    shuffled = rng.permuted(np.tile(x, (20_000, 1)), axis=1)
    null = scan(rows_of(shuffled), len(shuffled), cells=np.ones(n, bool), graphs=[graph]).c_prime[0]
    assert graph.permutation_sd(stats.kurtosis(x, fisher=False)) == pytest.approx(
        null.std(), rel=0.03
    )


@pytest.mark.parametrize("rate", [None, 1.0, 0.3, 0.02])
def test_permutation_pvalues_are_uniform_for_noise(rate):
    rng, n = np.random.default_rng(1), 1000
    graph = CellGraph.of(random_graph(n, 20, rng))
    noise = rng.normal(size=(600, n)) if rate is None else rng.poisson(rate, (600, n)).astype(float)
    noise[::3, :50] = np.nan
    noise[1::3] = noise[1::3] > 0
    pvalues = autocorrelation(list(noise), graph, 1000, 0)[2]
    assert 0.02 < (pvalues < 0.05).mean() < 0.08
    assert 0.4 < (pvalues < 0.5).mean() < 0.6


def test_two_rare_values_side_by_side_are_no_certainty():
    n = 2000
    ring = sparse.diags([1.0, 1.0, 1.0, 1.0], [-1, 1, n - 1, 1 - n], (n, n))
    values = (np.arange(n) < 2).astype(float)
    _, z, p = autocorrelation([values], CellGraph.of(row_normalised(ring)), 30_000, 0)
    assert z[0] > 20
    assert p[0] == pytest.approx(2 / n, rel=0.6)


@given(st.lists(st.one_of(st.floats(0, 1), st.just(np.nan)), min_size=1, max_size=30))
def test_fdr_agrees_with_scipy_and_skips_nan(pvalues):
    pvalues = np.array(pvalues)
    tested = ~np.isnan(pvalues)
    assert np.isnan(fdr(pvalues)[~tested]).all()
    np.testing.assert_allclose(fdr(pvalues)[tested], stats.false_discovery_control(pvalues[tested]))


def test_chi_squared_ignores_empty_lines():
    table = np.array([[10, 0, 3], [0, 0, 0], [4, 0, 12]])
    expected = stats.chi2_contingency([[10, 3], [4, 12]], correction=False)
    assert chi_squared(table) == pytest.approx((np.sqrt(expected.statistic / 29), expected.pvalue))
    assert np.isnan(chi_squared(table[:2])).all()


def test_correlation():
    rng = np.random.default_rng(0)
    a, b = 100 + rng.normal(size=(5000, 3)).astype(np.float32), rng.normal(size=(5000, 2))
    a[:, 0] += b[:, 1]
    a[:, 2] = 0.1
    np.testing.assert_allclose(correlation(a, b)[:2], np.corrcoef(a.T[:2], b.T)[:2, 2:], atol=1e-5)
    assert np.isnan(correlation(a, b)[2]).all()


def test_shuffles_are_uniform_within_their_parts():
    parts = [np.array([0, 2, 4]), np.array([1, 3])]
    rows = Shuffles(np.arange(6, dtype=np.float32)[None], np.zeros(6000, int), parts, [0])(
        slice(0, 6000)
    )
    orders, counts = np.unique(rows, axis=0, return_counts=True)
    assert len(orders) == 12
    assert (orders % 2 == np.arange(6) % 2).all()
    assert stats.chisquare(counts).pvalue > 0.01
