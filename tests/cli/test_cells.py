"""Cell Ranger's output, in the layouts of its documentation."""

import gzip

import h5py
import numpy as np
import pytest
from scipy import io, sparse

from vision_sc import InputError
from vision_sc.cli import _cells

COUNTS = sparse.csr_matrix(np.random.default_rng(0).poisson(9, (6, 4)))
BARCODES = [f"AC{i}-1" for i in range(6)]
FEATURES = {
    "id": ["ENSG1", "ENSG2", "ENSG3", "CD3"],
    "name": ["CD3E", "TBCE", "TBCE", "CD3E"],
    "feature_type": ["Gene Expression"] * 3 + ["Antibody Capture"],
}


def write_h5(path, counts=COUNTS):
    path.parent.mkdir(exist_ok=True)
    with h5py.File(path, "w") as file:
        for part in "data", "indices", "indptr":
            file[f"matrix/{part}"] = getattr(counts, part).astype(np.int32)
        file["matrix/shape"], file["matrix/barcodes"] = counts.shape[::-1], np.array(BARCODES, "S")
        for key, values in (FEATURES | {"genome": ["GRCh38"] * 4}).items():
            file[f"matrix/features/{key}"] = np.array(values, "S")


def write_mtx(folder, prefix=""):
    folder.mkdir(parents=True, exist_ok=True)
    with gzip.open(folder / f"{prefix}matrix.mtx.gz", "wb") as file:
        io.mmwrite(file, COUNTS.T)
    rows = map("\t".join, zip(*FEATURES.values(), strict=True))
    for name, lines in ("barcodes", BARCODES), ("features", rows):
        (folder / f"{prefix}{name}.tsv.gz").write_bytes(gzip.compress("\n".join(lines).encode()))


@pytest.mark.parametrize(
    "path", ["a.h5", "run", "run/outs", "run/outs/filtered_feature_bc_matrix", "geo", "sample"]
)
def test_layouts(tmp_path, path):
    write_h5(tmp_path / "a.h5")
    write_h5(tmp_path / "sample/sample_filtered_feature_bc_matrix.h5")
    write_mtx(tmp_path / "run/outs/filtered_feature_bc_matrix")
    write_mtx(tmp_path / "geo", "GSM1_")
    adata = _cells.read(tmp_path / path, backed=False)
    assert list(adata.obs_names) == BARCODES
    assert list(adata.var_names) == ["CD3E", "TBCE", "TBCE-1"]
    np.testing.assert_array_equal(adata.X.toarray(), COUNTS.toarray()[:, :3])
    np.testing.assert_array_equal(adata.obsm["protein"]["CD3E"], COUNTS.toarray()[:, 3])


def test_what_is_not_one_matrix_of_cells_is_refused(tmp_path):
    write_h5(tmp_path / "raw.h5", sparse.csr_matrix(np.eye(6, 4)))
    with pytest.raises(InputError, match="empty droplets"):
        _cells.read(tmp_path / "raw.h5", backed=False)
    for prefix in "GSM1_", "GSM2_":
        write_mtx(tmp_path, prefix)
    with pytest.raises(InputError, match="several matrices"):
        _cells.read(tmp_path, backed=False)
    (tmp_path / "GSM2_barcodes.tsv.gz").unlink()
    with pytest.raises(InputError, match=r"GSM2_barcodes\.tsv\.gz"):
        _cells.read(tmp_path / "GSM2_matrix.mtx.gz", backed=False)
