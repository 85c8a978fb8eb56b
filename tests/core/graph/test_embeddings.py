import numpy as np
import pytest
from sklearn.manifold import trustworthiness
from sklearn.metrics import silhouette_score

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


def test_a_remote_island_leaves_room_for_the_others():
    rng = np.random.default_rng(0)
    centres = rng.normal(0, 8, (10, 20))
    centres[0] += 500
    island = np.repeat(np.arange(10), [30, *[120] * 9])
    points = (centres[island] + rng.standard_normal((len(island), 20))).astype(np.float32)
    xy = embeddings.umap(points, 0)
    assert (np.ptp(xy[island > 0], axis=0) > np.ptp(xy, axis=0).max() / 2).all()
    assert silhouette_score(xy, island) > 0.6


def test_a_space_of_one_dimension():
    points = np.random.default_rng(0).random((200, 1), np.float32)
    assert trustworthiness(points, embeddings.umap(points, 0)) > 0.95
