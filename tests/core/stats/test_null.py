import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vision_sc._core.scoring.sets import GeneSets
from vision_sc._core.stats.null import NullDesign


def sets_of(halves):
    return GeneSets.of([(np.arange(u), np.arange(d)) for u, d in halves])


halves = st.lists(
    st.tuples(st.integers(0, 150), st.integers(0, 150)).filter(sum), min_size=1, max_size=80
)


@given(halves)
def test_draws_have_their_points_halves_and_distinct_genes(halves):
    design = NullDesign.around(sets_of(halves), 8)
    universe = np.arange(max(map(sum, halves))) + 1000
    random = design.draw(universe, np.random.default_rng(0))
    np.testing.assert_allclose(design.weights.sum(axis=1), 1)
    assert len(random) >= 8 * min(5, len({tuple(sorted(shape)) for shape in halves}))
    for (up, down), shape in zip(random, np.tile(design.halves, (design.n_draws, 1)), strict=True):
        assert [len(up), len(down)] == shape.tolist()
        assert len({*up, *down} & set(universe)) == shape.sum()


def test_few_halves_get_the_papers_pvalue_from_their_own_draws():
    design = NullDesign.around(sets_of([(10, 0), (3, 20)]), 99)
    assert design.halves.tolist() == [[10, 0], [20, 3]]
    draws = np.random.default_rng(0).normal(size=(1, 2, 99))
    observed = np.array([[0.3, 9.0]])
    expected = ((draws >= observed[..., None]).sum(axis=-1) + 1) / 100
    np.testing.assert_allclose(
        design.pvalues(design.quantiles(draws.transpose(0, 2, 1).reshape(1, -1)), observed),
        expected,
    )


def test_interpolated_tails_are_calibrated():
    rng = np.random.default_rng(0)
    sizes = np.geomspace(5, 1000, 4000).round().astype(int)
    downs = (sizes * rng.random(4000) / 2).astype(int)
    design = NullDesign.around(sets_of(zip(sizes - downs, downs, strict=True)), 3000)
    assert design.n_draws < 3000

    def statistic(size, shape):
        return np.log(size) + rng.gamma(4, size=shape) * (1 + np.log(size) / 5)

    drawn = design.draw(np.arange(2000), rng)
    draws = statistic(drawn.sizes, (30, len(drawn)))
    pvalues = design.pvalues(design.quantiles(draws), statistic(sizes, (30, 4000)))
    for level in (0.5, 0.05, 0.01, 0.002):
        assert (pvalues <= level).mean() == pytest.approx(level, rel=0.2)


def test_every_gene_gets_its_share_of_the_draws():
    design = NullDesign.around(sets_of([(20, 0)]), 3000)
    counts = np.bincount(design.draw(np.arange(5000), np.random.default_rng(0)).genes)
    assert counts.mean() == 12
    assert counts.std() < np.sqrt(12) / 3
