import numpy as np
import pytest
from sklearn.manifold import trustworthiness

from vision_sc._core.graph import embeddings
from vision_sc._utils import _parallel


def test_a_umap_keeps_neighbours_and_is_the_same_on_any_number_of_threads(cells):
    points, maps = np.asarray(cells.obsm["X_pca"][:500]), []
    for n_jobs in 1, 2, 500:
        with _parallel.threads(n_jobs):
            maps.append(embeddings.umap(points, 3))
    assert trustworthiness(points, maps[0]) > 0.85
    np.testing.assert_array_equal(maps[0], maps[1])
    np.testing.assert_array_equal(maps[0], maps[2])


@pytest.mark.parametrize(("n_cells", "n_places"), [(6, 6), (200, 1), (200, 5)])
def test_few_cells_and_stacked_cells_get_a_place(n_cells, n_places):
    places = np.random.default_rng(0).standard_normal((n_places, 10), np.float32)
    xy = embeddings.umap(places[np.arange(n_cells) % n_places], 0)
    assert xy.shape == (n_cells, 2)
    assert np.isfinite(xy).all()
