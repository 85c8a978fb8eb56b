import numpy as np
import oracle
from hypothesis import given
from hypothesis import strategies as st

from vision_sc._core.expression.blocks import Blocks, from_dense
from vision_sc._core.expression.gene_major import GeneMajor
from vision_sc._core.expression.tiles import TileFile
from vision_sc._core.scoring.scores import score
from vision_sc._core.scoring.sets import GeneSets
from vision_sc._utils import _parallel


@given(st.integers(1, 150), st.integers(3, 60), st.booleans(), st.integers(0, 99))
def test_overlapping_windows_score_as_sets_of_their_own(n_sets, tile, on_disk, seed):
    rng = np.random.default_rng(seed)
    e = np.log1p(rng.poisson(0.1, (50, 2500)) * rng.random((50, 1)))
    spans = _parallel.spans(50, tile)
    file = TileFile(stay_mapped=False) if on_disk else None
    matrix = GeneMajor.build(Blocks(lambda span: from_dense(e[span]), spans, 2500), file=file)
    bounds = np.cumsum(rng.integers([0, 0, 1], [2400, 20, 20], (n_sets, 3)), axis=1)
    sets = GeneSets(rng.permutation(2500).astype(np.int32), *bounds.T)
    expected = np.column_stack([oracle.score(e, up, down) for up, down in sets])
    np.testing.assert_allclose(score(matrix, sets), expected, atol=1e-4)


def test_halves_that_cancel_tie_exactly():
    e = np.random.default_rng(0).random((200, 100))
    e[:100, 50:56] = 0
    e[:, 53:56] = e[:, 52:49:-1]
    matrix = GeneMajor.build(Blocks(lambda span: from_dense(e[span]), [slice(0, 200)], 100))
    bounds = np.array([[0, 100, 100], [50, 53, 56]])
    assert not score(matrix, GeneSets(np.arange(100, dtype=np.int32), *bounds.T))[:, 1].any()
