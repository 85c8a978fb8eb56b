"""The command passes the choice of a table's columns on to the reader."""

import pandas as pd

from vision_sc.cli import main


def test_columns_and_top(cells, library, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    cells.write_h5ad("cells.h5ad")
    rows = [
        (name, f"batch {rank % 2}", gene, -1 - rank)
        for name in ("PROGRAM_1", "PROGRAM_2")
        for rank, gene in enumerate(library[name].up)
    ]
    pd.DataFrame(rows, columns=["set", "group", "Gen", "effect"]).to_csv("a.csv", index=False)
    command = "analyze cells.h5ad -s a.csv --report none --embedding none --obs --n-null 100"
    assert main(command.split()) == 2
    assert "--name" in capsys.readouterr().err
    assert main(f"{command} --name set --gene Gen --weight effect --top 6".split()) == 0
    members = pd.read_csv("vision_results/importance.csv").query("name == 'PROGRAM_1'")
    assert set(members["gene"]) == set(library["PROGRAM_1"].up[-6:])
