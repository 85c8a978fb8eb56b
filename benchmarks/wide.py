"""Time every public function and figure, other shapes of data, and the commands.

    python benchmarks/wide.py --cells 3000 50000 500000
    python benchmarks/wide.py --cells 50000 --what shapes

Each time is followed by its ratio to the first time of its column, from the same run.
"""

import argparse
import sys
from collections import defaultdict
from pathlib import Path

import commands
import functions
import pandas as pd
import shapes
import workload

PARTS = {"functions": functions, "shapes": shapes, "commands": commands}


def cell(seconds, unit, note=""):
    shown = f"{seconds:.2g}" if seconds < 9.95 else f"{seconds:.0f}"
    return f"{shown} s ({seconds / unit:.2f}){note and ', '}{note}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--cells", type=int, nargs="+", default=[3000])
    parser.add_argument("--what", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--keep", type=Path, help="keep the simulations here, for later runs")
    args = parser.parse_args()
    tables = {what: defaultdict(dict) for what in args.what}
    for n_cells in args.cells:
        with workload.folder(n_cells, args.keep and args.keep.resolve() / str(n_cells)) as folder:
            for what, table in tables.items():
                column, unit = table[f"{n_cells:,} cells"], None
                for name, seconds, *note in PARTS[what].measure(folder, n_cells):
                    unit = unit or seconds
                    column[name] = cell(seconds, unit, *note)
                    print(f"{n_cells:,} cells | {what} | {name} | {column[name]}", file=sys.stderr)
    for table in map(pd.DataFrame, tables.values()):
        print("\n| |", " | ".join(table), "|\n|---|" + "---|" * len(args.cells))
        for name, row in table.fillna("").iterrows():
            print(f"| {name} |", " | ".join(row), "|")
