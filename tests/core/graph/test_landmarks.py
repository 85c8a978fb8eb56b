import numpy as np
from scipy.spatial.distance import cdist

import vision_sc as vs
from vision_sc._core.graph import landmarks


def test_cells_follow_their_nearest_landmarks(monkeypatch):
    monkeypatch.setattr(landmarks, "SAMPLE", 200)
    rng = np.random.default_rng(0)
    kind = rng.integers(3, size=900)
    points = 100 + 3 * np.eye(6)[kind] + rng.normal(size=(900, 6))
    found = landmarks.Landmarks.of(points, 0)
    expected = cdist(points[found.others], points[found.cells]).argsort(axis=1)[:, :5]
    assert (found.nearest == expected).mean() > 0.999
    assert (found.label(kind[found.cells]) == kind).mean() > 0.93
    islands = 50 * np.eye(3, 2, dtype=np.float32)
    xy = found.place(islands[kind[found.cells]] + rng.random((200, 2), np.float32))
    assert (cdist(xy, islands).min(axis=1) < 2).mean() > 0.99


def test_analyze_maps_and_clusters_a_sample(cells, library, monkeypatch):
    def first_two(points, _):
        assert len(points) == 250
        return points[:, :2]

    monkeypatch.setattr(landmarks, "SAMPLE", 250)
    monkeypatch.setattr("vision_sc._core.graph.embeddings.umap", first_two)
    kind = cells.obs["cell_type"]
    del cells.obsm["X_umap"]
    cells.obs = cells.obs[[]]
    vs.tl.analyze(cells, library)
    assert np.corrcoef(cells.obsm["X_umap"][:, 0], cells.obsm["X_pca"][:, 0])[0, 1] > 0.95
    purity = kind.groupby(cells.obs["vision_leiden"], observed=True).agg(
        lambda k: k.value_counts().max()
    )
    assert purity.astype(int).sum() > 0.95 * len(kind)
