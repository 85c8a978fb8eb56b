import numpy as np
import pytest
from scipy import sparse

from vision_sc._core.expression.blocks import Blocks, from_dense
from vision_sc._core.expression.pseudobulk import log_base_of, pseudobulks
from vision_sc._utils import _parallel


def blocks_of(logged, size=64):
    spans = _parallel.spans(len(logged), size)
    return Blocks(lambda span: from_dense(logged[span]), spans, logged.shape[1])


def normalised(counts, total):
    return counts * (total / counts.sum(axis=1, keepdims=True))


def one_group(blocks, sample, **options):
    return pseudobulks(blocks, sample, np.zeros(sample.max() + 1, int), **options)[0]


def profiles(bulks):
    return bulks.apply(lambda logs: logs)


@pytest.fixture
def counts():
    rng = np.random.default_rng(0)
    return rng.poisson(rng.lognormal(-1.5, 1, 300) * rng.lognormal(0, 0.3, (700, 1)))


@pytest.mark.parametrize("n_samples", [5, 300])
def test_against_the_formula(counts, n_samples):
    sample = np.random.default_rng(1).permutation(len(counts)) % (n_samples + 1) - 1
    values, depth = normalised(counts, 1e4), np.median(counts[sample >= 0].sum(axis=1))
    bulks = one_group(blocks_of(np.log1p(values)), sample)
    assert bulks.depth == pytest.approx(depth, rel=0.05)

    def logged(cells):
        return np.log1p(cells.mean(axis=0) * bulks.depth / 1e4)

    for s, found in enumerate(profiles(bulks)):
        own = values[sample == s]
        halves = sum(len(half) * logged(half) for half in (own[::2], own[1::2])) / len(own)
        np.testing.assert_allclose(found, 2 * logged(own) - halves, atol=2e-5)


def test_the_total_the_base_and_the_blocks_make_no_difference(counts):
    sample = np.arange(len(counts)) % 7
    plain = one_group(blocks_of(np.log1p(normalised(counts, 100))), sample)
    other = one_group(blocks_of(np.log2(1 + normalised(counts, 1e6)), 333), sample, log_base=2)
    np.testing.assert_allclose(profiles(other), profiles(plain), atol=1e-4)


def test_a_single_cell_is_left_as_it_is_and_an_empty_one_does_no_harm(counts):
    logged = np.vstack([np.log1p(counts[:1]), np.zeros(counts.shape[1])])
    np.testing.assert_allclose(
        profiles(one_group(blocks_of(logged), np.arange(2))), logged, atol=1e-5
    )


def test_the_jackknife_removes_the_bias_of_few_cells():
    rng = np.random.default_rng(0)
    rate = rng.lognormal(-1.5, 1, 300)
    logged = np.log1p(normalised(rng.poisson(rate, (3000, 300)), rate.sum()))
    bulks = one_group(blocks_of(logged, 1000), np.arange(3000) // 6)
    truth = np.log1p(rate * bulks.depth / rate.sum()).mean()
    uncorrected = np.log1p(bulks.sums.sum(axis=1) / 6 * bulks.depth / rate.sum()).mean()
    assert abs(profiles(bulks).mean() - truth) < 0.2 * (truth - uncorrected)


def test_each_group_is_as_it_would_be_alone(counts):
    counts[1::2] = np.random.default_rng(0).binomial(counts[1::2], 0.3)
    logged, cell = np.log1p(normalised(counts, 1e4)), np.arange(len(counts))
    both = pseudobulks(blocks_of(logged), 3 * (cell % 2) + cell % 3, np.repeat([0, 2], 3))
    assert both[2].depth == pytest.approx(0.3 * both[0].depth, rel=0.1)
    alone = one_group(blocks_of(logged[1::2]), cell[1::2] % 3)
    np.testing.assert_allclose(profiles(both[2]), profiles(alone), atol=1e-5)


@pytest.mark.parametrize("base", [np.e, 2, 10])
def test_the_base_is_read_from_the_values(counts, base):
    logged = np.log1p(normalised(counts, 100)) / np.log(base)
    for recorded in (None, 2):
        assert log_base_of(sparse.csr_matrix(logged, dtype="f4"), recorded) == base
    smooth = sparse.csr_matrix(np.random.default_rng(0).uniform(1, 2, (50, 30)))
    assert log_base_of(smooth, base) == base
