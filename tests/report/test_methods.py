"""The paragraph of methods says what was run, and nothing else."""

from report.driver import manifest

import vision_sc as vs


def paragraph(adata, tmp_path, **options):
    return manifest(vs.report.write(adata, tmp_path / "r.html", genes=[], **options))["methods"]


def test_every_step_is_described(study, tmp_path):
    text, verdicts = paragraph(study, tmp_path), vs.get.autocorr(study)
    facts = [
        f"600 cells with vision_sc {vs.__version__}",
        f"scored {len(verdicts)} of {len(verdicts) + 1} gene signatures",
        "25 nearest neighbours in the space X_pca",
        "along the trajectory",
        "along the lineage tree",
        f"{verdicts['hit'].sum()} of {len(verdicts)} signatures were hits",
        f"{len(vs.get.program_summary(study))} programs",
        "Wilcoxon",
        "compare stim with ctrl, by condition within each cell_type",
        "pseudobulk",
        "donor (paired",
        "both FDRs",
    ]
    assert [fact for fact in facts if fact not in text] == []

    text = paragraph(study, tmp_path, obs=["cell_type"])
    assert [word for word in ("donor", "stim", "pseudobulk", "pseudotime") if word in text] == []


def test_other_choices_give_other_words(cells, library, tmp_path):
    vs.io.write_gmt(library, tmp_path / "mine.gmt")
    vs.tl.score(cells, tmp_path / "mine.gmt", method="ucell", exclude=["G1*"])
    vs.tl.autocorr(cells, obs=[], test="paper", n_null=100)
    text = paragraph(cells, tmp_path)
    assert all(fact in text for fact in ("from mine.gmt", "UCell", "excluding G1*", "Geary"))
    assert not any(
        word in text for word in ("programs", "Wilcoxon", "mean expression", "annotations")
    )
