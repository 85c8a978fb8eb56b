"""Draw the pictures of the README and of figures.md: ``python docs/make_images.py``."""

from pathlib import Path

import matplotlib.pyplot as plt
from anndata import AnnData
from matplotlib.figure import Figure

import vision_sc as vs

IMAGES = Path(__file__).parent / "images"


def save(name: str, figure: Figure, dpi: int = 80) -> None:
    figure.savefig(IMAGES / f"{name}.png", dpi=dpi, pil_kwargs={"optimize": True})
    plt.close(figure)


def overview(blood: AnnData) -> Figure:
    """The ranking, beside three of its signatures on the map."""
    figure, (ranking, *maps) = plt.subplots(
        1, 4, figsize=(15, 3.8), width_ratios=[0.85, 1, 1, 1], layout="constrained"
    )
    vs.pl.autocorr(blood, n=12, ax=ranking)
    vs.pl.signature(blood, ["MHC_CLASS_II", "NONCLASSICAL_MONOCYTE", "T_CELL"], size=14, ax=maps)
    for ax in figure.axes:
        ax.spines[["top", "right"]].set_visible(False)
    return figure


def main() -> None:
    IMAGES.mkdir(exist_ok=True)
    blood = vs.datasets.demo()
    vs.tl.analyze(blood, vs.datasets.immune_programs(), within="phase")
    save("overview", overview(blood), dpi=110)
    save("differential", vs.pl.differential(blood, "bulk_labels", return_fig=True))
    save("importance", vs.pl.importance(blood, "NK_CELL", "bulk_labels", n=10, return_fig=True))
    save("modules", vs.pl.modules(blood, return_fig=True))
    save("programs", vs.pl.programs(blood, return_fig=True))
    save("audit", vs.pl.audit(blood, return_fig=True))

    donors, signatures = vs.datasets.simulate(2000)
    vs.tl.score(donors, signatures)
    vs.tl.compare(donors, "condition", sample="donor", within="cell_type", reference="ctrl")
    save("compare_overview", vs.pl.compare(donors, n=12, return_fig=True))
    save("compare", vs.pl.compare(donors, "PROGRAM_0", return_fig=True))


if __name__ == "__main__":
    main()
