"""Slides of tissue, side by side over their images."""

import numpy as np
import pytest
from report.driver import everything, manifest

import vision_sc as vs

expect = pytest.importorskip("playwright.sync_api").expect

#: The colours of each slide's image, above and below y = 30.
STAINS = {"left lobe": [(255, 0, 0), (0, 0, 255)], "right lobe": [(255, 0, 255), (0, 255, 255)]}


@pytest.fixture(scope="module")
def tissue():
    """Two slides of 120 × 60 in one frame of coordinates."""
    adata, library = vs.datasets.simulate(200, n_genes=300)
    adata.obs["section"] = np.tile(list(STAINS), 100)
    adata.obsm["spatial"] = np.random.default_rng(0).random((200, 2)) * (120, 60)
    adata.obsm["spatial"][:4] = [(0, 0), (0, 0), (120, 60), (120, 60)]
    adata.uns["spatial"] = {
        name: {
            "images": {"hires": np.array(colors)[:, None].repeat(60, 0).repeat(240, 1) / 255},
            "scalefactors": {"tissue_hires_scalef": 2},
        }
        for name, colors in STAINS.items()
    }
    vs.pp.neighbors(adata, use_rep="spatial")
    vs.tl.score(adata, library)
    vs.tl.autocorr(adata, obs=["cell_type"], n_null=100)
    return adata


def test_each_cell_lies_over_its_place_in_its_slides_image(tissue, visit, size, tmp_path):
    app = visit(vs.report.write(tissue, tmp_path / "r.html").as_uri(), size=size).drawn()
    expect(app.page.get_by_label("Map", exact=True)).to_have_value("spatial")
    app.pick("Colour", "cell_type")
    expect(app.headline).to_contain_text("follows the tissue")
    app.pick("Colour", "PROGRAM_0")
    picture, (stage,) = app.picture(), app.stages()
    for slide, colors in enumerate(STAINS.values()):
        corners = np.array([app.place_of(tissue.obs_names[slide + i]) for i in (0, 2)])
        (left, top), (right, bottom) = (corners - (stage["x"], stage["y"])).astype(int)
        assert (right - left) / (bottom - top) == pytest.approx(2, rel=0.03)
        halves = np.array_split(picture[top:bottom, left:right], 2)
        for half, color in zip(halves, colors, strict=True):
            assert (np.abs(half - color).max(axis=-1) < 20).mean() > 0.7


def test_slides_go_with_their_column(tissue, tmp_path):
    page = vs.report.write(tissue, tmp_path / "r.html", obs=["cell_type"])
    assert "spatial, slides overlaid" in [found["name"] for found in manifest(page)["maps"]]
    for secret in (b"lobe", b"section", b"image/jpeg"):
        assert secret not in everything(page)
