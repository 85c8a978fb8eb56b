import pandas as pd
import pytest

import vision_sc as vs
from vision_sc import InputError, VisionWarning


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_overlapping_selections_with_guarded_names(cells, tmp_path, separator):
    a, b = cells.obs_names[:2]
    rows = [("Cell", "Selection"), (a, "'=x"), (b, "'=x"), (b, "''@y"), (a, "'z")]
    (tmp_path / "s.csv").write_text("\n".join(map(separator.join, rows)))
    names = vs.io.read_selections(cells, tmp_path / "s.csv")
    assert cells.obs[names].sum().to_dict() == {"=x": 2, "'@y": 1, "'z": 1}
    assert cells.obs.loc[b, "'@y"]


def test_columns_are_replaced_only_on_request(cells):
    table = pd.DataFrame({"cell": cells.obs_names[:3], "selection": "donor"})
    with pytest.raises(InputError, match="overwrite=True"):
        vs.io.read_selections(cells, table)
    vs.io.read_selections(cells, table, overwrite=True)
    assert cells.obs["donor"].sum() == 3


def test_cells_that_are_not_here(cells):
    table = pd.DataFrame({"cell": ["stranger", cells.obs_names[0]], "selection": "s"})
    with pytest.raises(InputError, match="None of the selected cells"):
        vs.io.read_selections(cells, table[:1])
    with pytest.warns(VisionWarning, match="stranger"):
        vs.io.read_selections(cells, table)
    assert cells.obs["s"].sum() == 1
